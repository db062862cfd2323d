"""Telling a table's titles and header from its body.

Boards are connected, so a row whose names appear nowhere else cannot be part of one. It is passed
over only if it also looks like a heading: otherwise it may be a stray part.
"""

import itertools
import re
from collections import Counter
from typing import NamedTuple

from dicefort.envs.fortify.boards.formats.draft import both_ways, is_number
from dicefort.envs.fortify.boards.formats.rows import Row

MOST_TITLES = 20
HEADER_ADVICE = "if it is a title or header, put # before it"
LISTS = {"neighbours", "neighbors", "borders", "connections", "adjacencies", "links", "exits"}
_NEIGHBOUR = LISTS | {"neighbour", "neighbor", "adjacent", "connects", "connected"}
_FROM = {"source", "src", "from", "start", "origin", "first", "begin", "tail", "parent", "u"}
_FROM |= {"von", "quelle", "de", "origine", "origen", "desde", "da", "van"}
_TO = {"target", "tgt", "dst", "dest", "destination", "to", "end", "second", "head", "child", "v"}
_TO |= {"nach", "ziel", "zu", "\u00e0", "vers", "cible", "destino", "hasta", "para", "naar"}
_PAIRS = [({"source"}, {"target"}), ({"from"}, {"to"}), (_FROM, _TO)]
_PAIRS += [({"node", "vertex"}, _NEIGHBOUR)]


class Body(NamedTuple):
    """Each row as a node, its first neighbour, and the cells that may be more neighbours."""

    rows: list[Row]
    is_headed: bool = False
    is_listed: bool = False
    """Whether the header says that a row holds several neighbours."""
    unread: tuple[str, ...] = ()
    """The titles of other columns that name nodes."""


def find_body(rows: list[Row], neighbours: bool) -> Body:
    # A title may end as `Town,Connects to` does, so a fuller header below it comes first.
    for loosely in (False, True):
        for index, row in enumerate(rows[:MOST_TITLES]):
            below = [each for each in rows[index + 1 :] if each.cells != row.cells]
            if below and (columns := _named_columns(row, below, loosely)):
                names = {each.at(column) for each in below for column in columns}
                titles = {row.at(column) for column in columns}
                if titles.isdisjoint(names.union(*(each.cells for each in rows[:index]))):
                    check_titles(rows[:index], names)
                    return _under_header(row, below, *columns)
                if not index and set(map(str.lower, titles)) in [a | b for a, b in _PAIRS[:2]]:
                    raise _header_or_line(row)
    return _without_header(rows, neighbours)


def check_titles(titles: list[Row], names: set[str]) -> None:
    """Refuse to pass over a row that names nodes."""
    for row in titles:
        cells = row.filled if len(row.filled) > 1 else re.split(r"[\s,;|]+", row.filled[0])
        known = [cell for cell in cells[:2] if cell in names]
        # In a title such as `Board 2`, the number is no node.
        if len(known) > (len(cells) > 3) and not (known == cells[1:2] and is_number(known[0])):
            raise ValueError(
                f"{row.place}: this names node {known[0]!r}, but is not laid out as the rows below "
                f"it are; {HEADER_ADVICE}, and if it starts a table of nodes, remove that"
            )


def counts_up(cells: list[str]) -> bool:
    return any(cells == [str(n + start) for n in range(len(cells))] for start in (0, 1))


def words(cell: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell[:60])
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def _stem(cell: str) -> list[str]:
    """`Town` of `Town 2` and of `Town B`."""
    return [word for word in words(cell) if not re.fullmatch(r"\d+|[a-h]|one|two", word)]


def _named_columns(row: Row, below: list[Row], loosely: bool) -> tuple[int, int] | None:
    """The columns of a node and its neighbour, under `id,source,target` or `Town A,Town B`."""
    cells = [words(cell) for cell in row.cells]
    # The shortest match, so that `source` is preferred to `source x`.
    by_length = sorted(range(len(cells)), key=lambda column: len(cells[column]))

    def find(vocabulary: set[str]) -> int | None:
        found = next((at for at in by_length if vocabulary.intersection(cells[at])), None)
        # A title such as `Roads from A to B` has its words above nothing.
        return found if found is not None and any(each.at(found) for each in below) else None

    def owner(column: int) -> int:
        """The earlier column that holds most of the names in this one."""
        named = {word for each in below for word in words(each.at(column))}
        known = [{w for each in below for w in words(each.at(at))} & named for at in range(column)]
        # Beside single numbers, a first column that counts up is more likely the rows' numbers.
        left = below[0].cells.index(below[0].filled[0])
        is_index = loosely and column > left + 1 and counts_up([each.at(left) for each in below])
        is_index = is_index and all((e.at(column - 1) + e.at(column)).isdecimal() for e in below)
        start = left + 1 if is_index else 0
        return max(range(start, column), key=lambda at: (len(known[at]), bool(cells[at])))

    if loosely:
        second = find(_NEIGHBOUR | {"to"})
        return (owner(second), second) if second and any(cells[:second]) else None
    for firsts, seconds in _PAIRS:
        first, second = find(firsts), find(seconds)
        if first is not None and second is not None and first != second:
            return first, second
    for at, (left, right) in enumerate(itertools.pairwise(cells)):
        numbered = left[-1:] + right[-1:] in (["1", "2"], ["a", "b"], ["one", "two"])
        if not (numbered and left[:-1] == right[:-1] and len("".join(left[:-1])) > 1):
            continue
        if any(words(cell)[:-1] == left[:-1] for each in below for cell in each.cells[at : at + 2]):
            return None  # `Room 1,Room 2` above `Room 3,Room 4` is a stray part.
        # `Exit 1,Exit 2` may be the neighbours of a node in an earlier column.
        first = owner(at) if at else at
        pairs = {(each.at(first), cell) for each in below for cell in each.cells[at : at + 2]}
        shared = {node for node, _ in pairs} & {cell for _, cell in pairs}
        is_ragged = not all(each.at(at + 1) for each in below) or _stem(row.at(at + 2)) == left[:-1]
        may_list = is_ragged or both_ways(pairs) > 0.9 or not all(map(is_number, shared))
        is_list = (shared and may_list) or left[0] in ("neighbour", "neighbor", "exit")
        return (first, at) if at and is_list else (at, at + 1)
    return None


def _under_header(header: Row, rows: list[Row], first: int, second: int) -> Body:
    names = {row.at(column) for row in rows for column in (first, second)}
    stem = _stem(header.at(second))
    others = [at for at in range(max(len(row.cells) for row in rows)) if at not in (first, second)]
    alike = [at for at in others if _stem(header.at(at)) == stem != _stem(header.at(first))]
    spare = [at for at in others if at in alike or (at > second and not header.at(at))]
    unread = []
    for at in (at for at in others if header.at(at) and at not in spare):
        cells = [row.at(at) for row in rows if row.at(at)]
        if 2 * sum(cell in names and not is_number(cell) for cell in cells) > len(cells):
            unread.append(header.at(at))
    body = [Row(row.place, [row.at(at) for at in (first, second, *spare)]) for row in rows]
    return Body(body, True, bool(alike or LISTS.intersection(stem)), tuple(unread))


def _without_header(rows: list[Row], neighbours: bool) -> Body:
    start = next((index for index, row in enumerate(rows) if len(row.filled) > 1), 0)
    indent = min(row.cells.index(row.filled[0]) for row in rows[start + 1 :] or rows)
    table = [Row(row.place, [*row.cells[indent:], "", ""]) for row in rows[start:]]

    def named(row: Row) -> set[str]:
        parts = [part.strip() for cell in row.filled for part in re.split("[,;|]", cell)]
        return {*row.filled, *parts, *row.at(1).split()} if neighbours else {*row.cells[:2]} - {""}

    counts = Counter(name for row in table for name in named(row))
    last = min(len(table) - 1, MOST_TITLES)
    top = next((at for at in range(last) if any(counts[n] > 1 for n in named(table[at]))), last)
    body = table[top:]
    names = {name for row in body for name in row.cells[:2] if name}
    check_titles(rows[:start], names)
    # Where every neighbour has a row, a row whose names have none is not a part of the board.
    is_whole = neighbours and both_ways({(r.at(0), n) for r in body for n in named(r)}) > 0.9
    for row in table[:top]:
        titles = [title.casefold() for title in row.cells[:2]]
        is_wider = len(row.filled) > max(len(each.filled) for each in body)
        is_heading = (
            is_whole
            or _heads_numbers(row, body, 0)
            or (titles == ["0", "1"] and not any(map(is_number, names)))  # As pandas writes.
            or (titles in (["a", "b"], ["x", "y"], ["i", "j"]) and all(n[1:] for n in names))
            or (is_wider and not is_number(row.at(2)) and names.isdisjoint(row.cells))
        )
        if len(row.filled) > 1 and not (is_heading and len(body) >= top):
            raise ValueError(
                f"{row.place}: the board has disconnected parts: nothing else is joined to "
                f"{row.filled[0]!r} and {row.filled[1]!r}; {HEADER_ADVICE}"
            )
    has_index = top and table[top - 1].at(0).lower() in ("", "id") and table[top - 1].at(2)
    if has_index and not is_whole and counts_up([row.at(0) for row in body]):
        raise ValueError(
            f"{table[top - 1].place}: the first column may be nodes or row numbers; "
            "call the columns of a line's two ends from and to"
        )
    is_new = not top and len(body) > 2 and 1 in map(counts.get, body[0].cells[:2])
    if is_new and _heads_numbers(body[0], body[1:], 2):
        raise _header_or_line(body[0])
    return Body(body)


def _heads_numbers(row: Row, body: list[Row], first_column: int) -> bool:
    """Whether the row has a word above a column of numbers."""
    return any(
        cell and not is_number(cell) and all(is_number(each.at(at)) for each in body)
        for at, cell in enumerate(row.cells[first_column:], first_column)
    )


def _header_or_line(row: Row) -> ValueError:
    return ValueError(
        f"{row.place}: {row.filled[0]!r} and {row.filled[1]!r} may be a header or two nodes; "
        f"{HEADER_ADVICE}, and if not, put a header such as node1,node2 above it"
    )
