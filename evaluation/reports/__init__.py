"""Results for people: terminal tables, CSV and self-contained HTML pages.

A report is a list of sections: `tables.Table`s, `plots.Plot`s and paragraphs of text. Whatever
users have named stays text in every form.
"""
