"""A table's titles: the columns that they name, and the rows that they take up."""

import itertools
import re
from collections import Counter

from dicefort.envs.core.hooks import AmbiguousFileError
from dicefort.envs.fortify.boards.formats.draft import UnsettledError
from dicefort.envs.fortify.boards.formats.names import are_unlike, is_number, list_reader
from dicefort.envs.fortify.boards.formats.rows import Row, column, select, width
from dicefort.support.errors import InputError

MOST_TITLES = 20
NODES_WITHIN = 6  # Columns from the left.
_SAMPLE_ROWS = 2_000
LISTS = {"neighbours", "neighbors", "borders", "connections", "adjacencies", "links", "exits"}
NEIGHBOUR = LISTS | {"neighbour", "neighbor", "adjacent", "connects", "connected"}
NEIGHBOUR |= {"border", "connection", "exit", "nachbar", "nachbarn", "voisin", "voisins"}
_FROM = {"source", "src", "from", "start", "origin", "first", "begin", "tail", "parent", "u"}
_FROM |= {"departure", "location", "von", "quelle", "de", "origine", "origen", "desde", "da", "van"}
_TO = {"target", "tgt", "dst", "dest", "destination", "to", "end", "second", "head", "child", "v"}
_TO |= {"arrival", "finish", "nach", "ziel", "zu", "\u00e0", "vers", "cible", "destino", "hasta"}
_PAIRS = [({"source"}, {"target"}), ({"from"}, {"to"}), (_FROM, _TO | {"para", "naar"})]
_PLACES = {"node", "vertex", "name", "id", "town", "city", "country", "station", "territory"}
_LETTERS = ("ab", "xy", "ij", "01")  # pandas titles its columns 0 and 1.
_COUNTING = re.compile(
    r"\d+|[a-h]|one|two|st|[nr]d|th|first|second|third|(four|fif|six|seven|eigh|nin|ten)th"
)


def words(cell: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell[:60])
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def stem(cell: str) -> list[str]:
    """`Town` of `Town 2`, `Town B` and `2nd town`."""
    return [word for word in words(cell) if not _COUNTING.fullmatch(word)]


def are_alike(title: str, other: str) -> bool:
    """Whether two titles are the same, or differ only as `Stop 1` and `Stop 2` do."""
    are_counted = all([] != stem(each) != words(each) for each in (title, other))
    return title == other != "" or (are_counted and stem(title) == stem(other))


def two_ends(titles: list[str]) -> tuple[int, int] | None:
    """The columns under `id,source,target` or `Town A,Town B`."""
    for firsts, seconds in [*_PAIRS, ({"node", "vertex"}, NEIGHBOUR)]:
        first, second = _column(titles, firsts), _column(titles, seconds)
        if first is not None and second is not None and first != second:
            return first, second
    for at, (left, right) in enumerate(itertools.pairwise(map(words, titles))):
        is_numbered = sorted(left[-1:] + right[-1:]) in (["1", "2"], ["a", "b"], ["one", "two"])
        shared = "".join(left[:-1])
        if is_numbered and left[:-1] == right[:-1] and (len(shared) > 1 or shared in ("n", "v")):
            return at, at + 1
    return None


def find_header(rows: list[Row]) -> tuple[int, list[int]] | None:
    """The row whose titles say where the nodes and their neighbours are, and those columns."""
    # A title may end as `Town,Connects to` does, so a fuller header below it comes first.
    tops = sorted(enumerate(rows[:MOST_TITLES]), key=lambda top: not two_ends(top[1].cells))
    for index, header in tops:
        # A title such as `Roads from A to B` has its last words above nothing.
        below = [row for row in rows[index + 1 : _SAMPLE_ROWS] if row.cells != header.cells]
        titles = header.cells[: width(below) or None]
        ends = two_ends(titles)
        near = _column(titles, NEIGHBOUR | {"to"})
        if ends and ends[0] and (shared := stem(titles[ends[0]])) == stem(titles[ends[1]]):
            # `Road 1,Road 2` may be the neighbours of a node in an earlier column.
            left = select(below, range(ends[0]))
            earlier = {cell for row in left for cell in row.filled if not is_number(cell)}
            if NEIGHBOUR.intersection(shared) or earlier & {*column(below, ends[0])}:
                near = ends[0]
                ends = None
        if not ends and near is not None and header.filled[1:]:
            ends = _whose(near, header, below)
        if not ends:
            continue
        own, other = (stem(header.at(at)) for at in ends)
        names = {name for row in select(below, ends) for name in row.filled}
        names.update(*(row.cells for row in rows[:index]))
        # `Room 1,Room 2` above `Room 3,Room 4` is a line.
        if own and own == other and own in map(stem, names):
            continue
        if names.isdisjoint(map(header.at, ends)):
            alike = [at for at, title in enumerate(titles) if title and stem(title) == other != own]
            return index, [*ends, *(at for at in alike if at not in ends)]
    return None


def split_off(
    rows: list[Row], columns: list[int], start: int, is_chosen: bool
) -> tuple[Row, list[Row], list[str]]:
    """The header, the rows below it, and a remark on each title that may have been a line.

    `start` is the row below the header, if its titles are known.
    """
    shown = select(rows, columns) if columns else rows
    used = [at for at, row in enumerate(shown) if row.filled]
    is_known = bool(start) or len(columns) == 1 or not used
    start = start if is_known else used[_count_titles([shown[at] for at in used])]
    header = rows[start - 1] if start else Row("", [])
    kept = [at for at in used if at >= start and rows[at].cells != header.cells]
    if not (body := [shown[at] for at in kept]):
        raise InputError("it has no lines between nodes")
    ends = {name for row in body for name in row.filled[:2]}
    names = {*itertools.filterfalse(is_number, ends)}
    for row in shown[: max(start - 1, 0)]:
        if row.filled and names.issuperset(re.split("[;,|]", ",".join(row.filled[:2]))):
            raise InputError(f"{row.place}: this names nodes, but is above the titles")
    # Rows that agree with each other leave no doubt of what is above them.
    above = [] if is_known or (columns and not is_chosen) else shown[:start]
    strays = [row for row in above if not _is_heading(row, body)]
    if not is_chosen and not all(are_unlike(row.filled[:2], ends) for row in strays):
        raise AmbiguousFileError(
            f"{strays[0].place} may be titles, or a line that no other is connected to"
        )
    first, later = body[0], {cell for row in body[1:] for cell in row.cells}
    is_odd = body[3:] and not later.issuperset(first.filled[:2]) and _heads_numbers(first, body[1:])
    is_titled = {cell.lower() for cell in first.cells[:2]} in [a | b for a, b in _PAIRS[:2]]
    if (is_odd or is_titled) and not (start or is_chosen):
        raise UnsettledError(f"{first.place} may be titles, or two nodes; put # before titles")
    return header, [rows[at] for at in kept], [f"{row.place} is read as titles" for row in strays]


def _count_titles(rows: list[Row]) -> int:
    """How many rows at the top are titles. A board is connected, so their names recur nowhere."""
    firsts = {row.filled[0] for row in rows if row.filled[1:] or row.filled[0].isidentifier()}
    names_in = list_reader(firsts)
    has_numbers = all(is_number(name) for cell in rows[-1].filled[:2] for name in names_in(cell))
    named = [{name.casefold() for cell in row.filled for name in names_in(cell)} for row in rows]
    counts = Counter(name for names in named for name in names)
    joined = {name for name in counts if counts[name] > 1 and name != ";"}  # It may end each row.
    joined = joined if has_numbers else {*itertools.filterfalse(is_number, joined)}
    tops = range(_count_sizes(rows), min(len(rows), 5 * MOST_TITLES))
    wide = [at for at in tops if rows[at].filled[1:] or rows[at].at(0).endswith(":")]
    for top in (at for at in tops if named[at] & joined):
        return max((at + 1 for at in wide if at < top), default=top)
    return min(wide, default=0)


def _count_sizes(rows: list[Row]) -> int:
    """How many rows at the top give the numbers of nodes and lines, as many data sets start."""
    count = next((at for at, row in enumerate(rows[:3]) if row.filled[1:]), 0) or 1
    given, body = [cell for row in rows[:count] for cell in row.filled], rows[count:]
    nodes, lines = len({*column(body, 0), *column(body, 1)}), len(body)
    sizes = [[nodes], [lines], [nodes, lines], [nodes, nodes], [nodes, nodes, lines]]
    may_be_a_line = len(rows[0].filled) == width(body) == len({*given}) and lines <= nodes
    return count * (given in [[*map(str, each)] for each in sizes] and not may_be_a_line)


def _is_heading(row: Row, body: list[Row]) -> bool:
    return (
        not row.filled[1:]
        or (len(row.filled) > max(len(each.filled) for each in body) and row.at(2).isalpha())
        or not _PLACES.isdisjoint(map(str.lower, row.cells))
        or _heads_numbers(row, body)
        or (
            "".join(row.filled).lower() in _LETTERS
            and all(each.filled[0][1:] for each in body)
            and not is_number(body[0].filled[0])
        )
        or _count_sizes([row, *body]) > 0
    )


def _heads_numbers(row: Row, body: list[Row]) -> bool:
    """Whether the row has something else above a column of numbers."""
    return any(
        not is_number(cell) and all(map(is_number, column(body, at)))
        for at, cell in enumerate(row.cells)
    )


def _whose(near: int, header: Row, rows: list[Row]) -> tuple[int, int] | None:
    """Beside a column of neighbours, the one column whose cells they name."""

    def is_named(at: int) -> bool:
        nodes = {*column(rows, at)}
        names = {name for each in map(list_reader(nodes), column(rows, near)) for name in each}
        is_apart = not any(row.at(at) == row.at(near) != "" for row in rows)
        return is_apart and 4 * len(names & nodes) > len(names)

    used = [at for at in range(NODES_WITHIN) if at != near and any(column([header, *rows], at))]
    found = [at for at in used if at < near] or used[:1]
    found = [*filter(is_named, found)] if found[1:] else found
    return (found[0], near) if len(found) == 1 else None


def _column(titles: list[str], vocabulary: set[str]) -> int | None:
    """The one with the shortest such title, so that `source` is preferred to `source x`."""
    found = [at for at, title in enumerate(titles) if vocabulary.intersection(words(title))]
    return min(found, key=lambda at: len(stem(titles[at])), default=None)
