"""Results for people: terminal tables, CSV and self-contained HTML pages.

A report is a list of sections: `tables.Table`s, `plots.Plot`s and paragraphs of text. Names
that come from users are escaped in every form.
"""
