"""Reading rows as a list of lines, or of each node's neighbours.

Lines fit if they pass over no cell that names a node. Neighbours fit if they make a node of no cell
that is a note. One must fit and the other not, unless they give the same board.
"""

import itertools
from collections.abc import Callable

from dicefort.envs.core.hooks import AmbiguousFileError
from dicefort.envs.fortify.boards.formats.draft import Draft, Link
from dicefort.envs.fortify.boards.formats.headers import HEADER_ADVICE
from dicefort.envs.fortify.boards.formats.names import (
    LIST_MARKS,
    both_ways,
    is_number,
    list_reader,
    look,
)
from dicefort.envs.fortify.boards.formats.rows import ARROW, SPACE, Row
from dicefort.support.errors import InputError

REMEDY = (
    "Say which in a header: for lines, title every column, with node1 and node2 over the two "
    "ends; for neighbours, put node over the nodes and neighbours over their first neighbour. "
    "Or, if the nodes are in the first column, use "
    "`dicefort boards convert FILE OUT.json` with `--form lines` or `--form neighbours`"
)
_FEW_ROWS = 2


def read_list(rows: list[Row], form: str | None, separator: str) -> Draft:
    """`rows` have a node, then its neighbour or neighbours, then cells of unknown meaning."""
    if form == "lines":
        return _lines(rows)
    nodes = {row.at(0) for row in rows}
    cells = {c for row in rows for at, c in enumerate(row.cells) if at < 2 or not is_number(c)}
    names_in = list_reader(nodes, cells, may_guess=len(nodes) == len(rows))
    lists = [Row(p, [node, *(n for c in near for n in names_in(c))]) for p, (node, *near) in rows]
    is_parted = any(len(names_in(cell)) > 1 for row in rows for cell in row.cells[1:])
    if not is_parted and all(len(row.filled) == 2 and row.at(1) not in "-" for row in rows):
        return _lines(rows)
    as_neighbours = f"neighbours in {'one cell' if is_parted else 'rows'}"
    if form:
        return read_neighbours(lists, as_neighbours)
    is_spaced = separator == SPACE
    dropped, invented = _node_dropped(rows, names_in, separator), _node_invented(lists, is_spaced)
    pairs = {(row.at(0), name) for row in lists for name in row.cells[1:]}
    is_mirrored = len(nodes) == len(rows) and both_ways(pairs) > 0.5
    # Unless they name each other, nodes hardly all have as many neighbours, nor a first one
    # that never has a row.
    is_even = not is_parted and len({len(row.cells) for row in lists}) == 1
    is_unlikely = is_even or (len(rows) > 1 and nodes.isdisjoint(row.at(1) for row in lists))
    if separator == ARROW and dropped and not is_mirrored and any(row.at(2) for row in rows):
        raise InputError(
            f"{dropped}, along a path or as a neighbour; "
            "give each line a row of its own, or write neighbours as `a: b, c`"
        )
    if not invented and (both_ways(pairs) > 0.7 or (dropped and not is_unlikely)):
        return read_neighbours(lists, as_neighbours)
    if not (dropped or is_mirrored) and (invented or (is_even and len(rows) > _FEW_ROWS)):
        return _lines(rows)
    quotes = " Put double quotes round a name with spaces." * is_spaced
    faults = _fault(lambda: _lines(rows)), _fault(lambda: read_neighbours(lists, as_neighbours))
    if all(faults):
        raise InputError(
            f"{faults[0]}. Nor are the rows neighbours ({faults[1]}), or a matrix with names on "
            f"two sides.{quotes} Put # before a row that is a title or note, and title the ends "
            "of lines node1 and node2 if they do not come first"
        )
    row = next((row for row in lists if len(row.cells) != 2), lists[0])
    doubt = dropped or f"{row.place}: {row.cells[:3][-1]!r} may be a third node"
    why = f", and as neighbours, {invented}" if dropped and invented else ""
    raise AmbiguousFileError(
        f"{doubt}{why}. The rows may be lines with a weight or note, or neighbours."
        f"{quotes} {REMEDY}"
    )


def _fault(read: Callable[[], Draft]) -> InputError | None:
    try:
        read().finish("")
    except InputError as error:
        return error
    return None


def _node_dropped(
    rows: list[Row], names_in: Callable[[str], list[str]], separator: str
) -> str | None:
    """Why the rows cannot be lines."""
    firsts, seconds = {row.at(0) for row in rows}, {row.at(1) for row in rows}
    ends, further = firsts | seconds, {cell for row in rows for cell in row.cells[2:] if cell}
    widths = {len(row.filled) for row in rows}
    # One number is a weight, even if a node has that number too.
    are_nodes = len(widths) > 2 or (further <= ends and (len(widths) > 1 or len(further) > 2))
    are_nodes |= not any(row.at(2) for row in rows)  # A second table, beyond an empty column.
    # Where the second column is unlike the first, it is the likelier note.
    looks = set(map(look, firsts)) if {*map(look, firsts)}.isdisjoint(map(look, seconds)) else ()
    for row in rows:
        if not row.at(0) or row.at(1) in "-":
            return _not_two_names(row)
        for at, cell in enumerate(row.cells[1:], 1):
            names = names_in(cell) if at == 1 or not is_number(cell) else []
            if len(names) > 1 and ends.issuperset(names):
                return f"{row.place}: {cell[:60]!r} may be several nodes"
            is_name = any(name in ends or look(name) in looks for name in names)
            is_name |= bool(names) and separator == SPACE and len(widths) > 1
            is_name |= separator == ARROW and cell in ends and len(widths) > 1  # `1 - 2 - 3`
            if at > 1 and (is_name or (are_nodes and cell in ends and len(row.filled) > 3)):
                return f"{row.place}: {cell[:60]!r} may be a third node"
    return None


def _node_invented(lists: list[Row], is_spaced: bool) -> str | None:
    """Why the rows cannot be neighbours."""
    nodes = {row.at(0): row for row in lists}
    rowless = {name for row in lists for name in row.cells} - nodes.keys()
    looks = set(map(look, nodes)) - {"word", "small"} if is_spaced else set(map(look, nodes))
    # Numbered nodes are numbered in even steps, unlike weights.
    numbers = sorted(int(name) for name in {*nodes, *rowless} if look(name) == "whole")
    steps = [later - number for number, later in itertools.pairwise(numbers)]
    if len(set(steps)) > 1:
        looks.discard("whole")
    for row in lists:
        if nodes[row.at(0)] is not row:
            return f"{row.at(0)[:60]!r} has two rows"
        if len({*row.cells}) < len(row.cells):
            return f"{row.place} has a name twice"
        for name in rowless.intersection(row.cells):
            if look(name) not in looks:
                return f"{name[:60]!r} is unlike the nodes"
    return None


def _lines(rows: list[Row]) -> Draft:
    has_notes = any(any(row.cells[2:]) for row in rows)
    draft = Draft("lines with a weight or note" if has_notes else "lines in rows")
    firsts = {row.at(0) for row in rows}
    names = firsts | {row.at(1) for row in rows}
    marks = [mark for mark in LIST_MARKS if not any(mark in name for name in firsts)]
    for row in rows:
        first, second = row.cells[:2]
        if not (first and second):
            raise InputError(_not_two_names(row))
        name, _, remark = second.partition(" #")
        if remark and name in names and second not in firsts:
            second = name
        if not draft.warnings and any(mark in second for mark in marks):
            draft.warnings.append(f"{row.place}: {second[:60]!r} is read as one name")
        draft.links.append(Link(row.place, first, second))
    return draft


def _not_two_names(row: Row) -> str:
    return (
        f"{row.place}: a line needs two node names, separated as in the other rows, "
        f"but this has {' '.join(row.filled)[:60]!r}"
    )


def read_neighbours(lists: list[Row], form: str) -> Draft:
    """From rows that hold a node and then its neighbours."""
    draft = Draft(
        form, [Link(place, node, name) for place, (node, *near) in lists for name in near]
    )
    top = lists[0]
    numbers = [str(number) for number in range(1, max(len(row.cells) for row in lists))]
    is_named = is_number(top.at(0)) or any(link.second == top.at(0) for link in draft.links)
    if top.cells[1:] == numbers and len(lists) > 2 and not is_named:
        raise InputError(f"{top.place}: {top.at(0)!r} would be a node; {HEADER_ADVICE}")
    for place, (node, *_) in lists:
        if not node:
            raise InputError(f"{place}: this row lacks its node")
        draft.mentioned.setdefault(node, place)
    # Where lines are given from both ends, a name with no row is a slip or a note.
    is_mirrored = len(draft.links) > 4 and both_ways({link[1:] for link in draft.links}) > 0.3
    kinds = set(map(is_number, draft.mentioned))
    for place, _, name in draft.links:
        if name not in draft.mentioned and (is_mirrored or is_number(name) not in kinds):
            raise InputError(
                f"{place}: {name[:60]!r} is not listed with its own neighbours; "
                "list it if it is a node, or else correct or remove it"
            )
    return draft
