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
    rows: list[Row]
    """Each as a node, its neighbour or neighbours, and the cells that no title explains."""
    titles: tuple[str, ...] = ()
    """The titles of the first two, if they say what the columns hold."""
    unread: tuple[str, ...] = ()
    """The titles of other columns that name nodes."""


def find_body(rows: list[Row]) -> Body:
    # A title may end as `Town,Connects to` does, so a fuller header below it comes first.
    for find_columns in (_two_ends, _node_and_neighbours):
        for index, row in enumerate(rows[:MOST_TITLES]):
            below = [each for each in rows[index + 1 :] if each.cells != row.cells]
            if columns := find_columns(row, below):
                names = {each.at(column) for each in below for column in columns}
                titles = {row.at(column) for column in columns}
                if titles.isdisjoint(names.union(*(each.cells for each in rows[:index]))):
                    check_titles(rows[:index], names)
                    return _under_header(row, below, *columns)
                if not index and set(map(str.lower, titles)) in [a | b for a, b in _PAIRS[:2]]:
                    raise _header_or_line(row)
    return _without_header(rows)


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


def words(cell: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell[:60])
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def _stem(cell: str) -> list[str]:
    """`Town` of `Town 2` and of `Town B`."""
    return [word for word in words(cell) if not re.fullmatch(r"\d+|[a-h]|one|two", word)]


def _mentions(cell: str) -> set[str]:
    """The cell, and the names that it holds if it is a list."""
    parts = re.split("[,;|/]", cell) + re.split(r"[\s,;|/]", cell)
    return {cell, *(part.strip(" []'") for part in parts)} - {""}


def _is_mirrored(rows: list[Row], node: int, near: slice) -> bool:
    """Whether the rows name each other as neighbours, which columns do not do by chance."""
    nodes = {row.at(node) for row in rows}
    pairs = {(r.at(node), n) for r in rows for c in r.cells[near] for n in _mentions(c) & nodes}
    return len(pairs) > len(nodes) and both_ways({(a, b) for a, b in pairs if a != b}) > 0.9


def _titled(row: Row, below: list[Row], vocabulary: set[str]) -> int | None:
    """The column with the shortest such title, so that `source` is preferred to `source x`."""
    found = [at for at, cell in enumerate(row.cells) if vocabulary.intersection(words(cell))]
    # A title such as `Roads from A to B` has its words above nothing.
    found = [at for at in found if not below or any(each.at(at) for each in below)]
    return min(found, key=lambda at: len(words(row.at(at))), default=None)


def _two_ends(row: Row, below: list[Row]) -> tuple[int, int] | None:
    """The columns under `id,source,target` or `Town A,Town B`."""
    for firsts, seconds in _PAIRS:
        first, second = _titled(row, below, firsts), _titled(row, below, seconds)
        if first is not None and second is not None and first != second:
            return first, second
    for at, (left, right) in enumerate(itertools.pairwise(map(words, row.cells))):
        numbered = left[-1:] + right[-1:] in (["1", "2"], ["a", "b"], ["one", "two"])
        if not (numbered and left[:-1] == right[:-1] and len("".join(left[:-1])) > 1):
            continue
        names = {cell for each in below for cell in each.cells[at : at + 2]}
        if any(words(name)[:-1] == left[:-1] for name in names):
            return None  # `Room 1,Room 2` above `Room 3,Room 4` is a stray part.
        # `Exit 1,Exit 2` may be the neighbours of a node in an earlier column.
        is_list = left[0] in {"exit", *_NEIGHBOUR} or _stem(row.at(at + 2)) == left[:-1]
        is_list |= any(_is_mirrored(below, node, slice(at, at + 2)) for node in range(at))
        is_list |= any(c in names and not is_number(c) for e in below for c in e.cells[:at] if c)
        return (_node_column(row, below, at), at) if at and is_list else (at, at + 1)
    return None


def _node_and_neighbours(row: Row, below: list[Row]) -> tuple[int, int] | None:
    """The columns under `Region,Town,Borders`, where only the neighbours' title is known."""
    near = _titled(row, below, _NEIGHBOUR | {"to"})
    if near is None or len(row.filled) < 2 or any({*row.filled[:2]} & {*e.cells} for e in below):
        return None
    return _node_column(row, below, near), near


def _node_column(header: Row, rows: list[Row], near: int) -> int:
    """The one column that holds the nodes that the neighbours' column names."""
    named = {name for row in rows for name in _mentions(row.at(near))}
    is_numeric = all(map(is_number, named - {row.at(near) for row in rows} or named))
    found = [at for at, title in enumerate(header.cells) if _stem(title) != _stem(header.at(near))]
    for could_be in (
        lambda at: all(row.at(at) for row in rows),
        lambda at: any(is_number(r.at(at)) if is_numeric else r.at(at) in named for r in rows),
        lambda at: _is_mirrored(rows, at, slice(near, near + 1)),
        lambda at: at < near,
    ):
        found = [at for at in found if could_be(at)] or found
    if len(found) != 1:
        raise ValueError(
            f"{header.place}: it is not clear whose neighbours are under {header.at(near)!r}; "
            "call that column neighbours, and the nodes' column node"
        )
    return found[0]


def _under_header(header: Row, rows: list[Row], first: int, second: int) -> Body:
    names = {row.at(column) for row in rows for column in (first, second)}
    width = max((len(row.cells) for row in rows), default=0)
    others = [at for at in range(width) if at not in (first, second)]
    stem = _stem(header.at(second))
    alike = [at for at in others if _stem(header.at(at)) == stem != _stem(header.at(first))]
    # R and pandas leave out the first title, so titles that fall short explain nothing.
    is_short = all(row.at(len(header.cells)) for row in rows)
    later = [at for at in others if at > second and (is_short or not header.at(at))]
    spare = sorted({*alike, *later})
    unread = []
    for at in (at for at in others if header.at(at) and at not in spare):
        cells = [row.at(at) for row in rows if row.at(at)]
        if 2 * sum(cell in names and not is_number(cell) for cell in cells) > len(cells):
            unread.append(header.at(at))
    body = [Row(row.place, [row.at(at) for at in (first, second, *spare)]) for row in rows]
    near = "neighbours" if alike or LISTS.intersection(stem) else header.at(second)
    return Body(body, (header.at(first), near), tuple(unread))


def _without_header(rows: list[Row]) -> Body:
    start = next((index for index, row in enumerate(rows) if len(row.filled) > 1), 0)
    indent = min((row.cells.index(row.filled[0]) for row in rows[start + 1 :] or rows), default=0)
    table = [Row(row.place, [*row.cells[indent:], "", ""]) for row in rows[start:]]

    def named(row: Row) -> set[str]:
        further = [cell for cell in row.cells[2:] if is_number(cell) == is_number(row.at(0))]
        return {row.at(0), *_mentions(row.at(1)), *further} - {""}

    counts = Counter(name for row in table for name in named(row))
    last = min(len(table) - 1, MOST_TITLES)
    top = next((at for at in range(last) if any(counts[n] > 1 for n in named(table[at]))), last)
    body = table[top:]
    names = {name for row in body for name in row.cells[:2] if name}
    check_titles(rows[:start], names)
    for row in table[:top]:
        titles = [title.casefold() for title in row.cells[:2]]
        is_wider = len(row.filled) > max(len(each.filled) for each in body)
        is_heading = (
            _heads_numbers(row, body, 0)
            or (titles == ["0", "1"] and not any(map(is_number, names)))  # As pandas writes.
            or (titles in (["a", "b"], ["x", "y"], ["i", "j"]) and all(n[1:] for n in names))
            or (is_wider and not is_number(row.at(2)))
            or _is_mirrored(body, 0, slice(1, None))
        )
        if len(row.filled) > 1 and not (is_heading and len(body) >= top):
            raise ValueError(
                f"{row.place}: the board has disconnected parts: nothing else is joined to "
                f"{row.filled[0]!r} and {row.filled[1]!r}; {HEADER_ADVICE}"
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
