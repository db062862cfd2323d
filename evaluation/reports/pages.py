"""One HTML page that needs no other file, no script and no network."""

from collections.abc import Sequence
from importlib.resources import files

import jinja2

from dicefort.evaluation.reports.plots import Plot
from dicefort.evaluation.reports.tables import Table, printable

Section = Table | Plot | str


def html_page(title: str, sections: Sequence[Section]) -> str:
    """Tables, plots and paragraphs under a heading. All text is escaped."""
    environment = jinja2.Environment(
        autoescape=True,
        finalize=lambda value: printable(str(value)),
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.tests["plot"] = lambda section: isinstance(section, Plot)
    template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(title=title, sections=sections)
