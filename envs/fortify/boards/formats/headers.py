"""Finding a table's header, and the columns that hold its nodes.

Boards are connected, so a row whose names appear nowhere else cannot be part of one. It is passed
over only if it also looks like a heading: otherwise it may be a stray part.
"""

import itertools
import re
from collections import Counter, defaultdict
from typing import NamedTuple

from dicefort.envs.fortify.boards.board import MAX_NODES
from dicefort.envs.fortify.boards.formats.names import both_ways, is_number, list_reader, look
from dicefort.envs.fortify.boards.formats.rows import Row
from dicefort.support.errors import InputError

MOST_TITLES = 20
HEADER_ADVICE = "if it is a title or header, put # before it"
LISTS = {"neighbours", "neighbors", "borders", "connections", "adjacencies", "links", "exits"}
NEIGHBOUR = LISTS | {"neighbour", "neighbor", "adjacent", "connects", "connected"}
NEIGHBOUR |= {"border", "connection", "exit"}
_FROM = {"source", "src", "from", "start", "origin", "first", "begin", "tail", "parent", "u"}
_FROM |= {"departure", "location", "von", "quelle", "de", "origine", "origen", "desde", "da", "van"}
_TO = {"target", "tgt", "dst", "dest", "destination", "to", "end", "second", "head", "child", "v"}
_TO |= {"arrival", "finish"}
_TO |= {"nach", "ziel", "zu", "\u00e0", "vers", "cible", "destino", "hasta", "para", "naar"}
_PAIRS = [({"source"}, {"target"}), ({"from"}, {"to"}), (_FROM, _TO)]
_PAIRS += [({"node", "vertex"}, NEIGHBOUR)]
_NODES_WITHIN = 5  # Columns from the left.
_LETTERS = (["a", "b"], ["x", "y"], ["i", "j"])


class Body(NamedTuple):
    rows: list[Row]
    """Each as a node, its neighbour or neighbours, and the cells that no title explains."""
    form: str | None = None
    """What the header, or the rows themselves, show them to be."""
    unread: tuple[str, ...] = ()
    """The titles of other columns that name nodes."""


def find_body(rows: list[Row]) -> Body:
    return _mirrored(rows) or _titled(rows) or _untitled(rows)


def words(cell: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell[:60])
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def two_ends(titles: list[str]) -> tuple[int, int] | None:
    """The columns under `id,source,target` or `Town A,Town B`."""
    for firsts, seconds in _PAIRS:
        first, second = _column(titles, firsts), _column(titles, seconds)
        if first is not None and second is not None and first != second:
            return first, second
    for at, (left, right) in enumerate(itertools.pairwise(map(words, titles))):
        is_numbered = sorted(left[-1:] + right[-1:]) in (["1", "2"], ["a", "b"], ["one", "two"])
        stem = "".join(left[:-1])
        if is_numbered and left[:-1] == right[:-1] and (len(stem) > 1 or stem in ("n", "v")):
            return at, at + 1
    return None


def check_titles(titles: list[Row], names: set[str]) -> None:
    """Refuse to pass over a row that names nodes."""
    for row in titles:
        cells = row.filled if len(row.filled) > 1 else re.split(r"[\s,;|]+", row.filled[0])
        known = [cell for cell in cells[:2] if cell in names]
        # In a title such as `Board 2`, the number is no node.
        if len(known) > (len(cells) > 3) and not (known == cells[1:2] and is_number(known[0])):
            raise InputError(
                f"{row.place}: this names node {known[0]!r}, but is not laid out as the rows below "
                f"it are; {HEADER_ADVICE}, and if it starts a table of nodes, remove that"
            )


def _mirrored(rows: list[Row]) -> Body | None:
    """Rows that name each other show their own columns, since that never happens by chance."""
    cells = {cell for row in rows for cell in row.cells}
    if len(rows) > MAX_NODES + MOST_TITLES or len(cells) > MOST_TITLES * MAX_NODES:
        return None
    for own in range(min(len(rows[-1].cells), _NODES_WITHIN)):
        counts = Counter(row.at(own) for row in rows if row.at(own))
        if len(counts) < max(counts.total() * 0.9, 3):
            continue
        names_in = list_reader({*counts}, cells, may_guess=False)
        columns: dict[int, set[tuple[str, str]]] = defaultdict(set)
        for row in rows:
            for at, cell in enumerate(row.cells):
                columns[at] |= {(row.at(own), name) for name in names_in(cell) if at != own}
        every = {(a, b) for pairs in columns.values() for a, b in pairs if a != b}
        near = [
            at
            for at, pairs in columns.items()
            if 2 * sum(pair[::-1] in every for pair in pairs) > len(pairs) - (len(pairs) > 1)
        ]
        pairs = {pair for at in near for pair in columns[at]}
        joined = {a for a, b in pairs if (b, a) in pairs}
        joined |= {a for a, _ in pairs} - {a for a, b in pairs if b not in counts}
        pairs = {(a, b) for a, b in pairs if a in joined}
        if len(pairs) > len(joined) > len(counts) / 2 and both_ways(pairs) > 0.85:
            top = next(at for at, row in enumerate(rows) if row.at(own) in joined)
            titles = [row for row in rows[:top] if row.at(near[0]) or row.at(1)]
            start = rows.index(titles[-1]) + 1 if titles else top
            header = titles[-1] if titles else Row("", [])
            if _heads_lines(header, own):
                return None
            return _under(header, rows[start:], own, near)._replace(form="neighbours")
    return None


def _heads_lines(header: Row, own: int) -> bool:
    """Whether the header plainly puts the ends of lines elsewhere, as `id,from,to` does."""
    ends = two_ends(header.cells) or (own,)
    title = header.at(ends[0]).casefold()
    return own not in ends and (title in ("from", "source", "node1") or title.endswith(" a"))


def _titled(rows: list[Row]) -> Body | None:
    # A title may end as `Town,Connects to` does, so a fuller header below it comes first.
    for find, index in itertools.product((_both_titled, _one_titled), range(MOST_TITLES)):
        header = rows[min(index, len(rows) - 1)]
        below = [row for row in rows[index + 1 :] if row.cells != header.cells]
        # A title such as `Roads from A to B` has its words above nothing.
        titles = [t * any(r.at(at) for r in below or [header]) for at, t in enumerate(header.cells)]
        if columns := find(titles, below):
            names = {row.at(column) for row in below for column in columns}
            own = {header.at(column) for column in columns}
            if own.isdisjoint(names.union(*(row.cells for row in rows[:index]))):
                check_titles(rows[:index], names)
                return _under(header, below, columns[0], [columns[1]])
            if not index and set(map(str.lower, own)) in [a | b for a, b in _PAIRS[:2]]:
                raise _header_or_line(header)
    return None


def _both_titled(titles: list[str], below: list[Row]) -> tuple[int, int] | None:
    if not (ends := two_ends(titles)) or (stem := _stem(titles[ends[0]])) != _stem(titles[ends[1]]):
        return ends
    names = {row.at(column) for row in below for column in ends}
    if stem in map(_stem, names):
        return None  # `Room 1,Room 2` above `Room 3,Room 4` is a stray part.
    # `Exit 1,Exit 2` may be the neighbours of a node in an earlier column.
    earlier = {cell for row in below for cell in row.cells[: ends[0]] if not is_number(cell)}
    is_list = names & earlier - {""} or "" in names or NEIGHBOUR.intersection(stem)
    return _whose(ends[0], below) if ends[0] and is_list else ends


def _one_titled(titles: list[str], below: list[Row]) -> tuple[int, int] | None:
    """The columns under `Region,Town,Borders`, where only the neighbours' title is known."""
    near = _column(titles, NEIGHBOUR | {"to"})
    if near is None or sum(map(bool, titles)) < 2:
        return None
    # In `Town,Next town,Adjacent by`, the first two columns name each other.
    earlier = [{row.at(at) for row in below} for at in range(near) if titles[at]]
    shared = earlier[0] & earlier[1] if len(earlier) > 1 else set()
    return _whose(near, below) if all(map(is_number, shared - {""})) else None


def _whose(near: int, rows: list[Row]) -> tuple[int, int] | None:
    """Beside a column of neighbours, the one column whose cells they name."""
    cells, found = {row.at(near) for row in rows}, []
    for at in range(min(near or 2, _NODES_WITHIN)):
        nodes = {row.at(at) for row in rows}
        names = {name for each in map(list_reader(nodes, cells, False), cells) for name in each}
        # With many columns to choose from, it takes more than a chance match of two numbers.
        is_apart = all(row.at(at) not in ("", row.at(near)) for row in rows)
        if is_apart and (near < 2 or 4 * len(names & nodes) > len(names)):
            found.append(at)
    if len(found) > 1 and rows:
        raise InputError(
            f"{rows[0].place}: it is not clear whose neighbours are in column {near + 1}; "
            "call the nodes' column from, and that one to"
        )
    return (found[0], near) if found else None


def _under(header: Row, rows: list[Row], own: int, near: list[int]) -> Body:
    """Columns of neighbours go on under like titles, or none; other titles are over notes."""
    cells_read = {row.at(column) for row in rows for column in (own, *near)}
    names = cells_read.union(*map(_listed, cells_read))
    stem = _stem(header.at(near[0]))
    # R and pandas leave out the first title, so titles that fall short explain nothing.
    is_short = all(row.at(len(header.cells)) for row in rows)
    alike, spare, unread = [], [], []
    for at in sorted({*range(max((len(row.cells) for row in rows), default=0))} - {own, *near}):
        cells = [row.at(at) for row in rows if row.at(at)]
        if header.at(at) and header.at(at) == header.at(own):
            raise InputError(f"{header.place}: two tables stand side by side; make them one")
        if header.at(at) and _stem(header.at(at)) == stem != _stem(header.at(own)):
            alike.append(at)
        elif at > near[0] and (is_short or not header.at(at)):
            spare.append(at)
        elif _names_nodes(cells, names, header.at(at), len(cells) < len(rows)):
            unread.append(header.at(at) or str(at + 1))
    body = [Row(row.place, [row.at(at) for at in (own, *near, *alike, *spare)]) for row in rows]
    form = "neighbours" if alike or LISTS.intersection(stem) else None
    return Body(body, "lines" if header.at(own) == "node1" and not spare else form, tuple(unread))


def _listed(cell: str) -> list[str]:
    return re.split(r"; ?|, | ?\| ?", cell)


def _names_nodes(cells: list[str], names: set[str], title: str, has_gaps: bool) -> bool:
    """Numbers may match nodes by chance, unless they are in lists, or titled as neighbours are."""
    lists = [[cell] if is_number(cell) else _listed(cell) for cell in cells]
    is_meant = any(each[1:] for each in lists) or (has_gaps and NEIGHBOUR & {*words(title)})
    named = [each[0] in names and (is_meant or not is_number(each[0])) for each in lists]
    return 2 * sum(map(bool, named)) > len(cells)


def _untitled(rows: list[Row]) -> Body:
    start = next((index for index, row in enumerate(rows) if len(row.filled) > 1), 0)
    indent = min(row.cells.index(row.filled[0]) for row in rows[start + 1 :] or rows)
    table = _ends_first([Row(row.place, [*row.cells[indent:], "", ""]) for row in rows[start:]])
    names_in = list_reader({r.at(0) for r in table}, {r.at(1) for r in table}, may_guess=False)

    def named(row: Row) -> set[str]:
        further = [*row.cells[2:], *names_in(row.at(1))]
        alike = [cell for cell in further if is_number(cell) == is_number(row.at(0))]
        return {*row.cells[:2], *alike} - {""}

    counts = Counter(name for row in table for name in named(row))
    last = min(len(table) - 1, MOST_TITLES)
    top = next((at for at in range(last) if any(counts[n] > 1 for n in named(table[at]))), last)
    body = table[top:]
    names = {name for row in body for name in row.cells[:2] if name}
    check_titles(rows[:start], names)
    for row in table[:top]:
        titles = [title.casefold() for title in row.cells[:2]]
        is_heading = (
            _heads_numbers(row, body, 0)
            or (titles == ["0", "1"] and not any(map(is_number, names)))  # As pandas writes.
            or (titles in _LETTERS and all(name[1:] for name in names))
            or (len(row.filled) > max(len(e.filled) for e in body) and not is_number(row.at(2)))
        )
        if len(row.filled) > 1 and not (is_heading and len(body) >= top):
            raise InputError(
                f"{row.place}: the board has disconnected parts: nothing else is joined to "
                f"{row.filled[0]!r} and {row.filled[1]!r}; {HEADER_ADVICE}, "
                "or title the nodes' columns from and to"
            )
    is_new = not top and len(body) > 2 and 1 in map(counts.get, body[0].cells[:2])
    if is_new and _heads_numbers(body[0], body[1:], 2):
        raise _header_or_line(body[0])
    return Body(body)


def _ends_first(rows: list[Row]) -> list[Row]:
    """Move the note to the end of rows such as `Gate,3,Keep` or `road,Gate,Keep`."""
    for at in (0, 1):
        notes, firsts, seconds = ({row.at(c) for row in rows} for c in (at, 1 - at, 2))
        ends = firsts | seconds
        are_names = firsts & seconds and "" not in ends and not any(map(is_number, ends))
        if are_names and {*map(look, notes)}.isdisjoint(map(look, ends)):
            return [Row(place, [*c[:at], *c[at + 1 :], c[at]]) for place, c in rows]
    return rows


def _column(titles: list[str], vocabulary: set[str]) -> int | None:
    """The one with the shortest such title, so that `source` is preferred to `source x`."""
    found = [at for at, title in enumerate(titles) if vocabulary.intersection(words(title))]
    return min(found, key=lambda at: len(words(titles[at])), default=None)


def _stem(cell: str) -> list[str]:
    """`Town` of `Town 2` and of `Town B`."""
    return [word for word in words(cell) if not re.fullmatch(r"\d+|[a-h]|one|two", word)]


def _heads_numbers(row: Row, body: list[Row], first_column: int) -> bool:
    """Whether the row has a word above a column of numbers."""
    return any(
        cell and not is_number(cell) and all(is_number(each.at(at)) for each in body)
        for at, cell in enumerate(row.cells[first_column:], first_column)
    )


def _header_or_line(row: Row) -> InputError:
    return InputError(
        f"{row.place}: {row.filled[0]!r} and {row.filled[1]!r} may be a header or two nodes; "
        f"{HEADER_ADVICE}, and if not, put a header such as node1,node2 above it"
    )
