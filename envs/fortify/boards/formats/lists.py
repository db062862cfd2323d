"""Reading rows as a list: of lines, or of each node's neighbours."""

import re

from dicefort.envs.fortify.boards.formats.draft import Draft, Link, both_ways, is_number
from dicefort.envs.fortify.boards.formats.rows import SPACE, Row, clean_cell

REMEDY = (
    "Say which in a header: for lines, title every column, with node1 and node2 over the two "
    "ends; for neighbours, put node over the nodes and neighbours over their first neighbour. "
    "Or, if the nodes are in the first column, use "
    "`dicefort boards convert FILE OUT.json` with `--form lines` or `--form neighbours`"
)
_NOTHING = {"-", "\u2013", "\u2014", "n/a", "[]"}
_LIST_MARKS = (";", "|", ",", " / ")
_NAME_MARKS = ("/", " and ", "&", "+", SPACE)  # These part lists too, but are common in names.


def look(name: str) -> str:
    """How a name is written. A board's nodes are written alike, and mostly unlike its notes."""
    if is_number(name):
        return "whole" if name.isdecimal() else "number"
    if len(name) == 1 and name.isascii():
        return "letter"
    if any(map(str.isdigit, name)):
        return "numbered"
    return "capitals" if name.isupper() else "small" if name.split()[-1].islower() else "word"


def read_lines(rows: list[Row]) -> Draft:
    has_notes = any(any(row.cells[2:]) for row in rows)
    draft = Draft("lines with a weight or note" if has_notes else "lines in rows")
    firsts = {row.at(0) for row in rows}
    names = firsts | {row.at(1) for row in rows}
    marks = [mark for mark in _LIST_MARKS if not any(mark in name for name in firsts)]
    for row in rows:
        first, second = row.cells[:2]
        if not (first and second) or (second.lower() in _NOTHING and second not in firsts):
            raise ValueError(
                f"{row.place}: a line needs two node names, "
                f"separated as in the other rows, but this has {' '.join(row.filled)[:60]!r}"
            )
        name, _, remark = second.partition(" #")
        if remark and name in names and second not in firsts:
            second = name
        if not draft.warnings and any(mark in second for mark in marks):
            draft.warnings.append(f"{row.place}: {second[:60]!r} is read as one name")
        draft.links.append(Link(row.place, first, second))
    return draft


def read_neighbours(rows: list[Row], form: str) -> Draft:
    """From rows that hold a node and then its neighbours."""
    draft = Draft(form)
    firsts = {row.at(0) for row in rows}
    for place, (node, *near) in rows:
        if not node:
            raise ValueError(f"{place}: this row lacks its node")
        draft.mentioned.setdefault(node, place)
        near = [name for name in near if name in firsts or name.lower() not in {"none", *_NOTHING}]
        draft.links += [Link(place, node, name) for name in near if name]
    # Where lines are given from both ends, a name with no row is a slip or a note.
    is_mirrored = len(draft.links) > 4 and both_ways({link[1:] for link in draft.links}) > 0.3
    kinds = set(map(is_number, firsts))
    for place, _, name in draft.links:
        if name not in firsts and (is_mirrored or is_number(name) not in kinds):
            raise ValueError(
                f"{place}: {name[:60]!r} is not listed with its own neighbours; "
                "list it if it is a node, or else correct or remove it"
            )
    return draft


def open_cells(rows: list[Row], is_declared: bool) -> list[Row]:
    """Part a cell such as `Keep, Mill` if it must be a list, and refuse it if it only may be."""
    firsts = {row.at(0) for row in rows}
    may_list = is_declared or len(firsts) == len(rows)
    near = [[row.at(1)] for row in rows]
    for mark in (*_LIST_MARKS, *_NAME_MARKS):
        cells = {c: r for r, each in zip(rows, near, strict=True) for c in (r.at(0), *each) if c}
        lists = {cell: parts for cell in cells if len(parts := _parts(cell, mark)) > 1}
        known = cells.keys() - lists.keys()
        looks = set(map(look, known))
        is_in_names = not firsts.isdisjoint(lists)
        is_parted = any(len(each) > 1 for each in near) or any(any(r.cells[2:]) for r in rows)
        proven, possible = [], []
        for cell, parts in lists.items():
            alike = [part for part in parts if look(part) in looks]
            is_coded = alike == parts and {*map(look, parts)} <= {"whole", "letter", "numbered"}
            if known.issuperset(parts) and cells[cell].at(1) and cells[cell].at(0) not in parts:
                proven += [cell] * (mark != SPACE or (may_list and not is_in_names))
            elif is_in_names or not (may_list or is_coded):
                continue
            elif is_declared and (is_coded or (mark in _LIST_MARKS and alike == parts)):
                proven.append(cell)
            elif is_coded or not known.isdisjoint(parts):
                possible += [cell] * (mark != SPACE or not is_parted)
            elif not is_parted and (is_declared or (mark != SPACE and len(alike) > 1)):
                possible.append(cell)
        if proven and may_list and not is_in_names:
            near = [[name for cell in each for name in _parts(cell, mark)] for each in near]
        elif doubt := next(iter(proven + possible), None):
            advice = "Part names with semicolons, and give a node so named a row of its own"
            raise ValueError(
                f"{cells[doubt].place}: {doubt[:60]!r} may be one name or several neighbours. "
                f"{advice if is_declared else REMEDY}"
            )
    return [
        Row(row.place, [row.at(0), *(each or [""]), *row.cells[2:]])
        for row, each in zip(rows, near, strict=True)
    ]


def _parts(cell: str, mark: str) -> list[str]:
    """The names in a cell, with or without a list's brackets."""
    parts = re.sub(r"^[\[{](.*)[\]}]$", r"\1", cell).split(mark)
    return [name for name in map(clean_cell, parts) if name]
