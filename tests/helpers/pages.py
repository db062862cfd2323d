"""Reading the tables of a page under docs/, so that tests can hold them to the product."""

import re
from itertools import takewhile

from helpers.paths import ROOT

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]


def page_text(name):
    """Of the one page with this name, in whichever folder it lies."""
    [page] = (page for page in PAGES if page.stem == name)
    return page.read_text("utf-8")


def table_under(page, heading):
    """The rows of the first table after a heading, as lists of cells without their backticks."""
    section = re.split(rf"(?m)^#+ {re.escape(heading)}$", page_text(page))[1]
    lines = section[section.index("\n|") + 1 :].splitlines()
    rows = list(takewhile(lambda line: line.startswith("|"), lines))[2:]
    return [[cell.strip().replace("`", "") for cell in row.split("|")[1:-1]] for row in rows]
