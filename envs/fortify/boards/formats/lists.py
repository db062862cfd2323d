"""A table as a list: of lines, or of each node's neighbours.

Each reading raises if it cannot account for a cell. `is_sure` says that the user named the form.
"""

import re

from dicefort.envs.fortify.boards.formats.draft import Draft, Link, both_ways, is_number
from dicefort.envs.fortify.boards.formats.headers import HEADER_ADVICE, counts_up, find_body
from dicefort.envs.fortify.boards.formats.rows import SPACE, Row, Table, clean_cell

_NOTHING = {"-", "\u2013", "\u2014", "none", "n/a", "[]"}
_ENOUGH_FOR_A_PATTERN = 5
_AS_LINES = "use `dicefort boards convert FILE OUT.json --form lines`"


def read_lines(table: Table, is_sure: bool) -> Draft | None:
    body = find_body(table.rows, neighbours=False)
    rows = body.rows
    firsts = {row.at(0) for row in rows}
    names = firsts | {row.at(1) for row in rows}
    if not is_sure:
        if body.is_listed and any(len(row.filled) != 2 or _parts(row.at(1), ",;|") for row in rows):
            return None
        _check_spare_cells(rows, names, table.separator)
        _check_numbers(rows, body.is_headed)
    draft, has_marks = Draft("lines in rows"), any(_parts(name, ",;|") for name in firsts)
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
        if not is_sure and second not in firsts and (parts := _parts(second, ",;|")):
            # A name may be `Paris, TX`, but seldom has two commas or another mark.
            if names.issuperset(parts) or not (
                has_marks or second.count(",") == len(parts) - 1 == 1
            ):
                raise ValueError(
                    f"{row.place}: {second[:60]!r} may be several nodes; if so, call its column "
                    f"neighbours, and if not, {_AS_LINES}"
                )
            if not has_marks:
                draft.warnings[:] = [f"{row.place}: {second[:60]!r} is read as one name"]
        draft.links.append(Link(row.place, first, second))
    draft.warnings += [f"column {title!r} names nodes, but is not read" for title in body.unread]
    return draft


def read_neighbours(table: Table, is_sure: bool) -> Draft | None:
    body = find_body(table.rows, neighbours=True)
    is_sure = is_sure or body.is_listed
    if stray := next((row for row in body.rows if not row.at(0)), None):
        raise ValueError(f"{stray.place}: this row lacks its node")
    rows = _split_cells([Row(row.place, row.filled) for row in body.rows], is_sure)
    in_one_cell = any(len(a.cells) > len(b.filled) for a, b in zip(rows, body.rows, strict=True))
    draft = link_neighbours(rows, "neighbours in one cell" if in_one_cell else "neighbours in rows")
    firsts = {row.at(0) for row in rows}
    rowless = [link for link in draft.links if link.second not in firsts]
    widths = {len(row.cells) for row in rows}
    if not is_sure:
        if max(widths) < 3 and (body.is_headed or rowless or 1 not in widths):
            return None
        if len(widths) == 1 < len(rows) and not in_one_cell and not _could_be_neighbours(rows):
            return None
        if len(firsts) < len(rows) or any(len({*row.cells}) < len(row.cells) for row in rows):
            raise ValueError(_repeated(rows))
        if len(rows) > 2 and all(row.at(1) == str(len(row.cells) - 2) for row in rows):
            raise ValueError(f"{rows[0].place}: the second column may be a count; if so, remove it")
    if body.unread:
        raise ValueError(f"column {body.unread[0]!r} names nodes; head it as the neighbours are")
    kinds = set(map(_kind, firsts))
    is_spaced = table.separator == SPACE and "word" in kinds
    for place, _, name in rowless:
        if _kind(name) not in kinds or (is_spaced and not is_sure):
            raise _no_row(place, name)
    return draft


def link_neighbours(rows: list[Row], form: str) -> Draft:
    """From rows that hold a node and then its neighbours."""
    draft = Draft(form)
    firsts = {row.at(0) for row in rows}
    for place, (node, *near) in rows:
        draft.mentioned.setdefault(node, place)
        draft.links += [
            Link(place, node, n) for n in near if n in firsts or n.lower() not in _NOTHING
        ]
    # Where lines are given from both ends, a name with no row is a slip or a note.
    if len(draft.links) > 4 and both_ways({link[1:] for link in draft.links}) > 0.3:
        for place, _, name in draft.links:
            if name not in firsts:
                raise _no_row(place, name)
    return draft


def _split_cells(rows: list[Row], is_sure: bool) -> list[Row]:
    """Open cells such as `Keep, Mill`. Spaces are common in names, so they need more proof."""
    firsts = {row.at(0) for row in rows}
    is_sure = is_sure and all(len(row.cells) < 3 for row in rows)
    for mark in (";", "|", ",", "/", " and ", SPACE):
        cells = {cell for row in rows for cell in row.cells} - firsts
        lists = {cell: parts for cell in cells if (parts := _parts(cell, [mark]))}
        names = firsts | cells
        if mark in ",;|":
            is_free = is_sure and bool(lists) and not any(mark in name for name in firsts)
            is_list = is_free or any(names.intersection(parts) for parts in lists.values())
            is_sure = is_sure and not is_list  # Another mark may be a part of the names.
        else:
            is_list = any(names >= {*p} or "".join(p).isdecimal() for p in lists.values())
        if is_list:
            lists |= {cell: [clean_cell(cell[1:-1])] for cell in cells - {*lists} if cell[0] == "["}
            opened = [[n for c in row.cells for n in lists.get(c, [c]) if n] for row in rows]
            rows = [Row(row.place, cells) for row, cells in zip(rows, opened, strict=True)]
    return rows


def _parts(cell: str, marks: str | list[str]) -> list[str]:
    """The names in a cell that holds one of the marks, with or without a list's brackets."""
    parts = re.split("|".join(map(re.escape, marks)), re.sub(r"^[\[{](.*)[\]}]$", r"\1", cell))
    return [name for name in map(clean_cell, parts) if name] if len(parts) > 1 else []


def _could_be_neighbours(rows: list[Row]) -> bool:
    """Whether rows of one length are more than lines with a column of weights or notes."""
    pairs = {(row.at(0), cell) for row in rows for cell in row.cells[1:]}
    if not all(node.isdecimal() and cell.isdecimal() for node, cell in pairs):
        return {cell for _, cell in pairs} <= {node for node, _ in pairs}
    ascend = all(sorted(row.cells, key=float) == row.cells for row in rows)
    return (ascend and not _are_numbered(rows)) or both_ways(pairs) > 0.5


def _check_spare_cells(rows: list[Row], names: set[str], separator: str) -> None:
    """Cells that no header explains may be weights, but also neighbours or parts of names."""
    spare = [[cell for cell in row.cells[2:] if cell] for row in rows]
    is_ragged = len(set(map(len, spare))) > 1
    values = {cell for cells in spare for cell in cells}
    is_mirrored = both_ways({(row.at(0), c) for row in rows for c in row.filled[1:]}) == 1
    are_nodes = values <= names and (is_ragged or is_mirrored or len(values) > 2)
    most_weights = int(not is_mirrored or len(rows) > len(names)) if are_nodes else 2
    if values and len(names) == 2 < len(rows):
        raise ValueError(f"{rows[0].place}: if this is a matrix, put names along its top and left")
    for row, cells in zip(rows, spare, strict=True):
        for cell in cells:
            if is_number(cell):
                unclear = (are_nodes or is_ragged) and len(cells) > most_weights
            else:
                unclear = cell in names or (separator == SPACE and is_ragged)
            if unclear:
                quotes = ", or part of a name that needs double quotes" * (separator == SPACE)
                raise ValueError(f"{row.place}: {cell[:60]!r} may be a third node{quotes}")


def _check_numbers(rows: list[Row], is_headed: bool) -> None:
    """Refuse to make nodes of places, counts or row numbers."""
    top, firsts, seconds = rows[0], [row.at(0) for row in rows], [row.at(1) for row in rows]
    kinds = set(map(_kind, firsts))
    odd = [row for row in rows if is_number(row.at(1)) and _kind(row.at(1)) not in kinds]
    if len({row.at(0) for row in odd}) > 1 and not (is_headed and len(odd) == len(rows)):
        is_tally = len(odd) == len(rows) and len({*firsts}) > len({*seconds})
        if is_tally or sum(is_number(row.at(2)) for row in odd) > 1:
            raise ValueError(
                f"{odd[0].place}: the number {odd[0].at(1)} would be a node; "
                "if this is a table of nodes, remove it and keep the table of lines; if the number "
                f"is a node, {_AS_LINES}"
            )
    others = {*firsts[1:], *seconds[1:]}
    is_counts = top.cells[:2] == [str(len(others)), str(len(rows) - 1)] and top.at(1) not in others
    if is_counts and len(rows) >= _ENOUGH_FOR_A_PATTERN and not is_headed:
        raise ValueError(
            f"{top.place}: this may be a line, or the numbers of nodes and lines; {HEADER_ADVICE}"
        )
    if _are_numbered(rows):
        raise ValueError(f"{top.place}: the first column may be row numbers")


def _are_numbered(rows: list[Row]) -> bool:
    """Whether rows look like `1,a,b` then `2,b,c`. Round a ring, the second column follows on."""
    firsts, seconds, thirds = ([row.at(column) for row in rows] for column in range(3))
    kinds = {*map(_kind, seconds + thirds)}
    if len(rows) < 2 or not (counts_up(firsts) and all(thirds) and len(kinds) == 1):
        return False
    is_loose = seconds[:-1] != firsts[1:] and all(row.at(1) != row.at(2) for row in rows)
    return kinds == {"word"} or (is_loose and len(rows) >= _ENOUGH_FOR_A_PATTERN)


def _kind(name: str) -> str:
    return "whole" if name.isdecimal() else "number" if is_number(name) else "word"


def _repeated(rows: list[Row]) -> str:
    seen = set()
    for place, cells in rows:
        if cells[0] in seen:
            return f"{place}: {cells[0]!r} has a second row"
        seen.add(cells[0])
    return f"{next(r.place for r in rows if len({*r.cells}) < len(r.cells))}: a name is repeated"


def _no_row(place: str, name: str) -> ValueError:
    return ValueError(
        f"{place}: {name[:60]!r} is not listed with its own neighbours; "
        "list it if it is a node, or else correct or remove it"
    )
