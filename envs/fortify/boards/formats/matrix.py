"""A table as an adjacency matrix: of numbers or crosses, whole or a triangle."""

import functools
import itertools

from dicefort.envs.fortify.boards.board import MAX_NODES
from dicefort.envs.fortify.boards.formats.draft import Draft, Link
from dicefort.envs.fortify.boards.formats.headers import (
    MOST_TITLES,
    NEIGHBOUR,
    check_titles,
    two_ends,
    words,
)
from dicefort.envs.fortify.boards.formats.names import is_number
from dicefort.envs.fortify.boards.formats.rows import SPACE, Row, Table
from dicefort.support.errors import InputError

_YES = {*"x\u00d7\u2705\u2713\u2714\u2717\u2022\u25cf*+y", "yes", "true", "wahr", "vrai"}
_NO = {*"-\u2013\u2014.\\\u221en", "", "no", "false", "falsch", "faux", "inf", "na", "nan"}
_MARKS = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)


def read_matrix(table: Table, is_sure: bool) -> Draft | None:
    """None if the table does not look like a matrix."""
    rows = table.rows
    for index, top in enumerate(rows[:MOST_TITLES] if len(rows) <= MAX_NODES + MOST_TITLES else []):
        margin = min(row.cells.index(row.filled[0]) for row in rows[index + 1 :] or [top])
        top, *below = (Row(row.place, row.cells[margin:]) for row in rows[index:])
        found = _labelled(top, below, is_sure) or _unlabelled(top, below, is_sure)
        if not found and top.at(1) and not any(row.at(0) in top.cells[2:] for row in below):
            # Row numbers or regions may come before the names.
            inner = [Row(row.place, row.cells[1:]) for row in (top, *below)]
            found = _labelled(inner[0], inner[1:], is_sure=False)
        if found:
            check_titles(rows[:index], set(found[0]))
            return _link(*found, table.separator, is_sure)
        if not _may_be_title(top, below, is_sure):
            break
    return None


def _may_be_title(top: Row, below: list[Row], is_sure: bool) -> bool:
    """Only a title can be above a matrix: not marks, nodes, or the header of a list."""
    is_marked = len(top.filled) > 2 and None not in map(joins, top.filled[1:])
    is_header = two_ends(top.cells) or NEIGHBOUR.intersection(words(" ".join(top.filled[1:])))
    names = {*top.filled[:1], *(cell for cell in top.filled[1:2] if not is_number(cell))}
    has_nodes = any(names.intersection(row.cells[:2]) for row in below)
    return not (is_marked or has_nodes or (is_header and not is_sure))


@functools.lru_cache(maxsize=4096)
def joins(cell: str) -> bool | None:
    """Whether a cell joins its row and column; None if it is no mark."""
    if is_number(cell):
        return not cell.startswith("-") and bool(cell.lower().partition("e")[0].strip("+0.,"))
    return _MARKS.get(cell.lower().removesuffix("\ufe0f"))  # Which makes a tick an emoji.


def _labelled(top: Row, rows: list[Row], is_sure: bool) -> tuple[list[str], list[Row]] | None:
    """The columns' names, and each row as its name and marks, where the two sets of names meet."""
    names = [row.at(0) for row in rows]
    # R, and text in columns, leave out the corner.
    is_short = any(r.at(len(top.filled)) or len(r.cells) > len(top.cells) for r in rows)
    has_no_corner = top.at(0) and top.at(0) in names and is_short
    corner, *columns = ([""] if has_no_corner else []) + (top.cells or [""])
    marks = [cell for row in rows for cell in row.cells[1:] if cell]
    if 2 * len({*names} & {*columns} - {""}) < max(len(names), 3):
        return None
    # Marks that we do not know still show a matrix, if they repeat and are not names.
    is_framed = {*names} - {""} == {*columns} - {""} and 2 * len({*marks}) <= len(marks)
    is_framed &= {*marks}.isdisjoint(top.cells)
    if 2 * sum(joins(cell) is not None for cell in marks) <= len(marks) and not is_framed:
        return None
    # A list of numbered nodes, or of nodes called x and y, can pass for a matrix thus far.
    is_like_a_list = is_number(top.at(0)) or (corner and {"x", "y", "n"} & {*marks} & {*top.cells})
    is_clear = len({*names}) == len(names) and len(top.filled) > 2
    if is_like_a_list and not (is_clear and (is_sure or _is_regular(rows))):
        return None
    heads = [name for name in columns if name]
    if len({*heads}) < len(heads) or len({*names}) < len(names):
        raise InputError(f"{top.place}: two rows or columns have one name; rename one")
    # A triangle may lack the first node's row and the last one's column, or the reverse.
    if (odd := {*names} - {""} ^ {*heads}) and names[:-1] != heads[1:] and names[1:] != heads[:-1]:
        if is_like_a_list and not is_sure:
            return None
        place = next((row.place for row in rows if row.at(0) == min(odd)), top.place)
        raise InputError(
            f"{place}: {min(odd)!r} needs both a row and a column; "
            "add the other, even if empty, or remove it if it is no node"
        )
    return columns, rows


def _unlabelled(top: Row, below: list[Row], is_sure: bool) -> tuple[list[str], list[Row]] | None:
    """The same for a square with names on one side, or on none."""
    rows = [top, *below]
    numbers = [str(number) for number in range(len(rows))]
    for names, body, start in (
        ([row.at(0) for row in rows], rows, 1),
        (top.filled, below, 0),
        (numbers, rows, 0),
    ):
        size = len(body)
        if not len({*names}) == len(names) == size > 2 or len(top.filled) < 2:
            continue
        named = [Row(r.place, [n, *r.cells[start:]]) for n, r in zip(names, body, strict=True)]
        is_square = not any(any(row.cells[size + 1 :]) for row in named)
        if is_square and all(joins(c) is not None for row in named for c in row.cells[1:]):
            # With blanks in the top row, only symmetry shows that it is the first.
            is_full = len(named[0].filled) == size + 1
            if (is_sure and is_full) or _is_regular(named, must_mirror=not is_full):
                return names, named
    return None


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
    draft = Draft("a matrix", mentioned={row.at(0): row.place for row in rows})
    draft.mentioned = dict.fromkeys(filter(None, columns), rows[0].place) | draft.mentioned
    # Short rows are safe to read only if it is plain that they lack their last cells.
    counts = [len(row.filled) for row in rows]
    steps = {later - count for count, later in itertools.pairwise(counts)}
    is_packed = all(row.cells[: len(row.filled)] == row.filled for row in rows)
    is_whole = {*counts} == {len(columns) + 1} or (steps == {1} and counts[0] < 3)
    if (is_packed and steps == {-1}) or (separator == SPACE and not is_whole):
        raise InputError(f"{rows[1].place}: cells are missing; write 0 in each empty one")
    # Some people cross out the whole diagonal.
    diagonal = {row.at(columns.index(row.at(0)) + 1) for row in rows if row.at(0) in columns}
    weights = set()
    for place, (node, *cells) in rows:
        for at, cell in enumerate(cells):
            other = columns[at] if at < len(columns) else ""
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
        raise InputError(
            f"{rows[0].place}: every pair is marked, as in a table of distances; "
            "write 1 for a line, and 0 for none"
        )
    return draft
