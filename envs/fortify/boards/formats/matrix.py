"""A table as an adjacency matrix: of numbers or crosses, whole or a triangle."""

import functools
import itertools
from collections.abc import Iterator

from dicefort.envs.core.hooks import AmbiguousFileError
from dicefort.envs.fortify.boards.board import MAX_NODES
from dicefort.envs.fortify.boards.formats.draft import Draft, Link, UnsettledError
from dicefort.envs.fortify.boards.formats.names import is_counting, is_number
from dicefort.envs.fortify.boards.formats.rows import SPACE, Row, Table, column, select, width
from dicefort.envs.fortify.boards.formats.titles import MOST_TITLES, two_ends
from dicefort.support.errors import InputError

_YES = {*"x\u00d7\u2705\u2713\u2714\u2717\u2022\u25cf*+y", "yes", "true", "wahr", "vrai"}
_NO = {*"-\u2013\u2014.\\\u221en", "", "no", "false", "falsch", "faux", "inf", "na", "nan"}
_MARKS = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)


@functools.lru_cache(maxsize=4096)
def joins(cell: str) -> bool | None:
    """Whether a cell joins its row and column; None if it is no mark."""
    if is_number(cell):
        return not cell.startswith("-") and bool(cell.lower().partition("e")[0].strip("+0.,"))
    return _MARKS.get(cell.lower().removesuffix("\ufe0f"))  # Which makes a tick an emoji.


def read_matrix(table: Table, columns: list[int], is_sure: bool) -> Draft | None:
    """None if the table is not a matrix."""
    rows = [row for row in select(table.rows, columns) if row.filled] if columns else table.rows
    for index, top in enumerate(rows[:MOST_TITLES] if len(rows) <= MAX_NODES + MOST_TITLES else []):
        margin = min(row.cells.index(row.filled[0]) for row in rows[index + 1 :] or [top])
        inner = [Row(row.place, row.cells[margin:]) for row in rows[index:]]
        for heads, body in _frames(inner[0], inner[1:], is_sure):
            draft = _link(heads, body, table.separator, is_sure)
            draft.columns = columns or [*range(margin, width(rows))]
            return draft
        # Only a title can be above a matrix: not marks, nodes, or the header of a list.
        is_marked = len(top.filled) > 2 and None not in map(joins, top.filled[1:])
        has_node = any(top.filled[0] in row.filled[:2] for row in inner[1:])
        if is_marked or has_node or (two_ends(top.cells) and not is_sure):
            break
    return None


def _frames(top: Row, below: list[Row], is_sure: bool) -> Iterator[tuple[list[str], list[Row]]]:
    """The columns' names, and each row as its name and marks, wherever those make a matrix."""
    for left in (0, 1):  # Row numbers or regions may come before the names.
        body, corner = [Row(row.place, row.cells[left:]) for row in below], top.at(left)
        names, heads = column(body, 0), top.cells[left + 1 :]
        if has_no_corner := corner and corner in names and corner not in heads:  # As R writes.
            heads = [corner, *heads]
        marks = [cell for row in body for cell in row.cells[1:] if cell]
        is_framed = 2 * len({*names} & {*heads} - {""}) >= max(len(names), 3)
        is_marked = 2 * sum(joins(cell) is not None for cell in marks) > len(marks)
        is_marked |= not corner and names == heads and {*marks}.isdisjoint(heads)
        # A list of numbered nodes, or of nodes called x and y, can pass for a matrix thus far.
        is_like_a_list = corner and (
            is_number(corner)
            or (left and joins(corner) is not None)
            or {*"xyn"} & {*marks} & {*heads}
        )
        is_square = is_framed and names == [*filter(None, heads)]
        is_square = is_square and (has_no_corner or is_counting(names) or "0" not in names)
        is_clear = not left and is_square and (is_sure or _is_regular(body))
        if is_framed and is_marked and (is_clear or not is_like_a_list):
            yield heads, body
    # A square with names on one side, or on none.
    rows = [top, *below]
    numbers = [str(number) for number in range(len(rows))]
    for names, body, start in (
        (column(rows, 0), rows, 1),
        (top.filled, below, 0),
        (numbers, rows, 0),
    ):
        if len({*names}) == len(names) == len(body) >= width(body) - start and top.filled[1:]:
            body = [Row(r.place, [n, *r.cells[start:]]) for n, r in zip(names, body, strict=True)]
            is_marked = all(joins(cell) is not None for row in body for cell in row.cells[1:])
            # With blanks in the top row, only symmetry shows that it is the first.
            is_full = len(body[0].filled) > len(body)
            if is_marked and ((is_sure and is_full) or _is_regular(body, must_mirror=not is_full)):
                yield names, body


def _is_regular(rows: list[Row], must_mirror: bool = False) -> bool:
    """Whether the marks have an empty diagonal, and are symmetrical, a triangle or all alike."""
    marks = {
        (r, c): m for r, row in enumerate(rows) for c, m in enumerate(row.cells[1:]) if joins(m)
    }
    if len(rows) < 3 or not marks or any(r == c for r, c in marks):
        return False
    if all(marks.get((c, r)) == mark for (r, c), mark in marks.items()):
        return True
    return not must_mirror and 1 in (len({r < c for r, c in marks}), len({*marks.values()}))


def _link(columns: list[str], rows: list[Row], separator: str, is_sure: bool) -> Draft:
    names, heads = column(rows, 0), [name for name in columns if name]
    draft = Draft("a matrix", mentioned={row.at(0): row.place for row in rows}, form="matrix")
    if len({*heads}) < len(heads) or len({*names}) < len(names):
        raise InputError("two rows or columns have one name; rename one")
    # A triangle may lack the first node's row and the last one's column, or the reverse.
    if (odd := {*names} - {""} ^ {*heads}) and names[:-1] != heads[1:] and names[1:] != heads[:-1]:
        place = draft.mentioned.get(min(odd), "the top row")
        raise AmbiguousFileError(f"{place}: {min(odd)!r} needs both a row and a column, or neither")
    # Short rows are safe to read only if it is plain that they lack their last cells.
    counts = [len(row.filled) for row in rows]
    steps = {later - count for count, later in itertools.pairwise(counts)}
    is_packed = all(row.cells[: len(row.filled)] == row.filled for row in rows)
    is_whole = {*counts} == {len(heads) + 1} or (steps == {1} and counts[0] < 3)
    if (is_packed and steps == {-1}) or (separator == SPACE and not is_whole):
        raise InputError(f"{rows[1].place}: cells are missing; write 0 in each empty one")
    # Some people cross out the whole diagonal.
    diagonal = {row.at(columns.index(row.at(0)) + 1) for row in rows if row.at(0) in columns}
    weights = set()
    for place, (node, *cells) in rows:
        for other, cell in itertools.zip_longest(columns, cells, fillvalue=""):
            if other == node and len(diagonal) == 1:
                continue
            if joins(cell) is None or (cell and not (node and other)):
                raise InputError(
                    f"{place}: {cell[:60]!r} is no mark between two nodes' names; "
                    "write 1 or x for a line, and 0 or nothing for none"
                )
            if joins(cell):
                weights.add(cell)
                draft.links.append(Link(place, node, other))
    if draft.is_complete() and len(weights) > 1 and not is_sure:
        raise UnsettledError(
            "every pair is marked, as in a table of distances; write 0 where there is no line"
        )
    return draft
