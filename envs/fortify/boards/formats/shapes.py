"""Telling what a table's rows hold, where they can hold only one thing.

That is so if it has two columns of names and no other column names a node; if its titles name a
line's ends or a node's neighbours; if its rows name each other as neighbours; or if it is a matrix.
"""

from dicefort.envs.core.hooks import AmbiguousFileError
from dicefort.envs.fortify.boards.board import MAX_NODES
from dicefort.envs.fortify.boards.formats.draft import UnsettledError
from dicefort.envs.fortify.boards.formats.names import (
    are_unlike,
    both_ways,
    is_counting,
    is_number,
    list_reader,
    look,
    name_their_rows,
)
from dicefort.envs.fortify.boards.formats.rows import ARROW, SPACE, Row, column, select, width
from dicefort.envs.fortify.boards.formats.titles import NODES_WITHIN

_MOST_CELLS_COMPARED = 100_000


def agreeing_columns(rows: list[Row]) -> list[int]:
    """Where rows name each other, which is never chance: the nodes' column, then the others."""
    rows = [row for row in rows if row.filled[1:]]
    if len(rows) > 2 * MAX_NODES or len(rows) * width(rows) > _MOST_CELLS_COMPARED:
        return []
    for own in range(NODES_WITHIN):
        nodes = {*column(rows, own)}
        if len(nodes) < max(0.9 * len(rows), 3):
            continue
        names_in = list_reader(nodes)
        listed = {
            at: {(row.at(own), name) for row in rows for name in names_in(row.at(at))}
            for at in range(own + 1, width(rows))
        }
        every = {(a, b) for pairs in listed.values() for a, b in pairs if a != b}
        near = [
            at
            for at, pairs in listed.items()
            if 2 * sum(pair[::-1] in every for pair in pairs) >= len(pairs) > 0
        ]
        named = {b for at in near for _, b in listed[at]}
        pairs = {(a, b) for at in near for a, b in listed[at] if a in named}
        if len(pairs) > len(named) > len(nodes) / 2 and pairs <= every and both_ways(pairs) > 0.8:
            return [own, *near]
    return []


def neighbour_lists(rows: list[Row], is_sure: bool = False) -> list[Row]:
    """Each row as its node, and then every name in its other cells."""
    names_in = list_reader({*column(rows, 0)}, is_sure)
    return [
        Row(place, [node, *(name for cell in near for name in names_in(cell))])
        for place, (node, *near) in rows
    ]


def find_ends(rows: list[Row], separator: str) -> list[int]:
    """The two columns of rows that are lines; none if they are neighbours. It raises in doubt."""
    if _are_neighbours(rows):
        return []
    _check_rows(rows, separator)
    ends = _two_columns(rows)
    _check_ends(select(rows, ends), ends[1])
    _check_notes(rows, ends, separator)
    return ends


def _are_neighbours(rows: list[Row]) -> bool:
    """Whether each node has one row, with a list in one cell or mostly nodes with rows."""
    if len(nodes := {*column(rows, 0)}) < len(rows):
        return False
    lists = [row.cells for row in neighbour_lists(rows)]
    sizes, pairs = {*map(len, lists)}, {(node, name) for node, *near in lists for name in near}
    is_paired = max(sizes) < 3 and all(row.at(1) not in "-" for row in rows)
    if is_paired or any(len({*names}) < len(names) for names in lists):
        return False
    if not any(any(row.cells[2:]) for row in rows) and max(sizes) > 2:
        return any(names[2:] and nodes.intersection(names[1:]) for names in lists)
    named = {name for _, name in pairs}
    is_closed = named <= nodes and len(sizes) > 1 and (1 in sizes or not any(map(is_number, nodes)))
    # Paths would not start at most of their stops.
    is_mostly_closed = len(named & nodes) >= max(len(named - nodes), 3) and len(sizes) > 2
    return both_ways(pairs) > 0.5 or is_closed or is_mostly_closed


def _two_columns(rows: list[Row]) -> list[int]:
    """The first two, unless one is plainly a number or a note, as in `7,Gate,Keep`."""
    cells = [column(rows, at) for at in range(3)]
    for note, ends in ((0, [1, 2]), (1, [0, 2])):
        firsts, seconds = ({*cells[at]} for at in ends)
        names, is_counted = firsts | seconds, not note and is_counting(cells[0])
        if "" in names or len({*map(is_number, names)}) > 1:
            continue
        if firsts & seconds and not is_number(min(names)) and are_unlike(cells[note], names):
            return ends
        is_apart = firsts & seconds and {*cells[0]}.isdisjoint(cells[1])
        if (is_counted or is_apart) and is_board(*(cells[at] for at in ends)):
            if is_counted and firsts & seconds and not is_board(cells[0], cells[1]):
                return ends
            # Along a path or round a ring, the nodes count the rows too.
            is_chain = cells[1][:-1] == cells[0][1:] and cells[2][:-1] != cells[1][1:]
            if not (is_chain and (len(rows) > 4 or cells[1][-1] in cells[0])):
                raise AmbiguousFileError(f"column {note + 1} may hold nodes, or only notes")
    return [0, 1]


def is_board(firsts: list[str], seconds: list[str]) -> bool:
    import networkx

    if "" in seconds or len({*firsts, *seconds}) > MAX_NODES:
        return False
    graph = networkx.Graph(zip(firsts, seconds, strict=True))
    return networkx.is_connected(graph) and not networkx.number_of_selfloops(graph)


def _check_rows(rows: list[Row], separator: str) -> None:
    """Refuse rows that would pass for lines, but may as well be something else."""
    (top, *rest), firsts, seconds = rows, column(rows, 0), column(rows, 1)
    if any(column(rows, 2)) and name_their_rows([row.filled for row in rows[:MAX_NODES]]):
        raise UnsettledError(
            "these may be lines, or neighbours that lack their node at the start of each row; "
            "if they do, put it there"
        )
    # Data sets start with their sizes, and route problems with a start and a goal.
    numbers = str(sum(map(is_number, {*firsts[1:], *seconds[1:]})))
    has_sizes = top.cells[:2] == [numbers, str(len(rest))] and firsts[1:2] != seconds[:1]
    has_size = top.at(1) == numbers and not is_number(top.at(0)) and firsts.count(top.at(0)) == 1
    lacks_weight = not is_number(top.at(2)) and all(map(is_number, column(rest, 2)))
    if rest[3:] and (has_sizes or has_size or (lacks_weight and separator == SPACE)):
        raise UnsettledError(f"{top.place} may be a line, or a heading, which needs a # before it")
    # A block that gives each node once, beside something that no line ends at.
    end = next((at for at, node in enumerate(firsts[:MAX_NODES]) if node in firsts[:at]), 0)
    kinds, is_apart = {*seconds[:end]}, {*firsts[:end]} == {*firsts[end:], *seconds[end:]}
    if is_apart and kinds.isdisjoint(firsts) and 1 < len(kinds) <= end // 3:
        raise UnsettledError(f"{top.place} may start a table of nodes; if so, remove that")


def _check_ends(rows: list[Row], second: int) -> None:
    """Refuse second ends that may be lists or weights."""
    firsts, seconds = column(rows, 0), column(rows, 1)
    names, names_in = {*firsts, *seconds}, list_reader({*firsts})
    is_once = len({*firsts}) == len(rows)
    for place, (_, cell) in rows:
        if names_in(cell)[1:] and (is_once or names.issuperset(names_in(cell))):
            raise AmbiguousFileError(f"{place}: {cell[:60]!r} may be one node or several")
    if not any(map(is_number, firsts)) and 2 * sum(map(is_number, seconds)) >= len(rows) > 2:
        raise AmbiguousFileError(f"the numbers in column {second + 1} may not be nodes")


def _check_notes(rows: list[Row], ends: list[int], separator: str) -> None:
    """Refuse a further cell that may be a neighbour, or the next stop on a path."""
    firsts, seconds = (column(rows, at) for at in ends)
    names, sizes = {*firsts, *seconds}, {len(row.filled) for row in rows}
    is_once, is_even = len({*firsts}) == len(rows), len(sizes) == 1
    others = select(rows, [at for at in range(width(rows)) if at not in ends])
    texts = {cell for row in others for cell in row.filled if not is_number(cell)}

    # Neighbours and paths have rows of many lengths, and their first two columns lack most loops.
    has_loop = len({*map(frozenset, zip(firsts, seconds, strict=True))}) >= len(names)
    follow_weights = all(map(is_number, column(others, 0))) and not any(map(is_number, names))
    are_notes = 2 * len(texts) <= len(rows) or has_loop if is_even else has_loop and not is_once
    are_weights = len(rows) > 2 if is_even else not is_once and max(sizes) < 4
    are_weights &= separator != ARROW and any(column(rows, 2))
    is_unclear = {*firsts}.isdisjoint(seconds) or (separator == SPACE and not is_even)

    looks, names_in = set(map(look, names)), list_reader({*firsts})
    for row in others:
        for cell in row.filled:
            is_named = cell in texts and (is_unclear or not names.isdisjoint(names_in(cell)))
            is_explained = are_notes or follow_weights if cell in texts else are_weights
            if is_named or (not is_explained and look(cell) in looks):
                doubt = f"{row.place}: {cell[:60]!r} may be a node, or only a note"
                raise AmbiguousFileError(doubt)
