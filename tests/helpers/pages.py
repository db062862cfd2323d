"""Reading the tables of a page under docs/, so that tests can hold them to the product."""

import re
from itertools import takewhile

from helpers.paths import ROOT

DOCS = ROOT / "docs"
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]


def table_under(page, heading):
    """The rows of the first table after a heading, as lists of cells without their backticks."""
    text = (DOCS / f"{page}.md").read_text("utf-8")
    section = re.split(rf"(?m)^#+ {re.escape(heading)}$", text)[1]
    lines = section[section.index("\n|") + 1 :].splitlines()
    rows = list(takewhile(lambda line: line.startswith("|"), lines))[2:]
    return [[cell.strip().replace("`", "") for cell in row.split("|")[1:-1]] for row in rows]
