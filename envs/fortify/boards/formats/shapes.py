"""Telling what a table's rows hold, where they can hold only one thing."""

from collections.abc import Iterator

from dicefort.envs.core.hooks import AmbiguousFileError
from dicefort.envs.fortify.boards.board import MAX_NODES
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
            for at in range(width(rows))
            if at != own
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
    ends = _two_columns(rows)
    for doubt in _doubts(rows, ends, separator):
        raise AmbiguousFileError(doubt)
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
        if (is_counted or is_apart) and _is_board(*(cells[at] for at in ends)):
            if is_counted and firsts & seconds and not _is_board(cells[0], cells[1]):
                return ends
            # Along a path or round a ring, the nodes count the rows too.
            is_chain = cells[1][:-1] == cells[0][1:] and cells[2][:-1] != cells[1][1:]
            if not (is_chain and (len(rows) > 4 or cells[1][-1] in cells[0])):
                raise AmbiguousFileError(f"column {note + 1} may hold nodes, or only notes")
    return [0, 1]


def _is_board(firsts: list[str], seconds: list[str]) -> bool:
    import networkx

    if len({*firsts, *seconds}) > MAX_NODES:
        return False
    graph = networkx.Graph(zip(firsts, seconds, strict=True))
    return networkx.is_connected(graph) and not networkx.number_of_selfloops(graph)


def _doubts(rows: list[Row], ends: list[int], separator: str) -> Iterator[str]:
    """Why rows that would pass for lines may as well be something else."""
    firsts, seconds = (column(rows, at) for at in ends)
    names, sizes = {*firsts, *seconds}, {len(row.filled) for row in rows}
    lines = {frozenset(pair) for pair in zip(firsts, seconds, strict=True)}
    is_once, is_even = len({*firsts}) == len(rows), len(sizes) == 1
    names_in = list_reader({*firsts})
    for row, cell in zip(rows, seconds, strict=True):
        if names_in(cell)[1:] and (is_once or names.issuperset(names_in(cell))):
            yield f"{row.place}: {cell[:60]!r} may be one node or several"

    # A further cell may be a neighbour, or the next stop on a path.
    others = [at for at in range(width(rows)) if at not in ends]
    notes: dict[str, str] = {}
    for row in select(rows, others):
        notes |= {cell: row.place for cell in row.filled if cell not in notes}
    texts = {cell for cell in notes if not is_number(cell)}
    are_notes = len(lines) >= len(names) and (is_even or not is_once)
    are_notes |= is_even and 2 * len(texts) <= len(rows)
    is_unclear = {*firsts}.isdisjoint(seconds) or (separator == SPACE and not is_even)
    are_weights = len(rows) > 2 if is_even else not is_once and max(sizes) < 4
    are_weights &= separator != ARROW and any(column(rows, 2))
    looks = set(map(look, names))
    for cell, place in notes.items():
        is_named = cell in texts and (is_unclear or not names.isdisjoint(names_in(cell)))
        if is_named or (look(cell) in looks and not (are_notes if cell in texts else are_weights)):
            yield f"{place}: {cell[:60]!r} may be a node, or only a note"

    if notes and name_their_rows([row.filled for row in rows[:MAX_NODES]]):
        yield "these may be lines, or neighbours that lack their node at the start of each row"
    if not any(map(is_number, firsts)) and 2 * sum(map(is_number, seconds)) >= len(rows) > 2:
        yield f"the numbers in column {ends[1] + 1} may not be nodes"
    if (
        rows[0].cells[:2] == [str(len(names) - 1), str(len(rows) - 1)]
        and seconds[0] not in firsts + seconds[1:]
    ):
        yield f"{rows[0].place} may be a line, or the numbers of nodes and lines, which need a #"
    # A block that gives each node once, beside something that no line ends at.
    end = next((at for at, node in enumerate(firsts[:MAX_NODES]) if node in firsts[:at]), 0)
    kinds, is_apart = {*seconds[:end]}, {*firsts[:end]} == {*firsts[end:], *seconds[end:]}
    if is_apart and 1 < len(kinds - {*firsts}) == len(kinds) <= end // 3:
        yield f"{rows[0].place} may start a table of nodes; if so, remove that"
