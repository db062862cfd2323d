"""Distances and longest walks for every node of a board, at a cost that grows with its lines.

A *terrain* is a set of open nodes. Several are handled at once, each in a lane of one word.
"""

from typing import NamedTuple

import numpy as np

from dicefort.envs.engine.bits import unsigned
from dicefort.envs.engine.compile import rule
from dicefort.envs.fortify.layout import OWN_NODES, neighbour_slots
from dicefort.support.arrays import Ints

LANE_BITS = 8
ROUNDS = 12
"""The longest walk that is measured. One so long has nearly always found a loop."""

# Columns of `Paths.lines`: the two ends, and whether a long enough walk begins in each direction.
_LOW, _HIGH, _UP, _DOWN = range(4)
_UNREACHED = -1


class Paths(NamedTuple):
    """Working memory. All but `lines` have an entry for each node."""

    open: Ints
    """The caller sets a lane to 1 if the node is open in that terrain."""
    lengths: Ints
    once: Ints
    twice: Ints
    distances: Ints
    queue: Ints
    lines: Ints


def new_paths(nodes: int, lines: int) -> Paths:
    return Paths._make([*np.empty((6, nodes), np.int64), np.empty((lines, 4), np.int64)])


@rule
def in_lane(word: int, terrain: int) -> int:
    return word >> terrain * LANE_BITS & (1 << LANE_BITS) - 1


@rule
def _list_lines(board: Ints, paths: Paths) -> int:
    """With the walks of one line."""
    count = 0
    for node in range(board[OWN_NODES]):
        for slot in neighbour_slots(board, node):
            other = board[unsigned(slot)]
            if node < other:
                line = paths.lines[unsigned(count)]
                line[_LOW], line[_HIGH] = node, other
                line[_UP], line[_DOWN] = paths.open[unsigned(other)], paths.open[node]
                count += 1
    return count


@rule
def _count_ways(nodes: int, lines: int, paths: Paths) -> None:
    """Find the nodes where at least one, and at least two, of the walks begin."""
    once, twice = paths.once, paths.twice
    for node in range(nodes):
        once[node] = twice[node] = 0
    for entry in range(lines):
        line = paths.lines[entry]
        low, high, up, down = unsigned(line[_LOW]), unsigned(line[_HIGH]), line[_UP], line[_DOWN]
        twice[low] |= once[low] & up
        once[low] |= up
        twice[high] |= once[high] & down
        once[high] |= down


@rule
def _lengthen(lines: int, paths: Paths) -> bool:
    """Keep the walks that can go one line further; False if all can.

    A walk along a line goes on if its far end has a way other than straight back.
    """
    once, twice, ended = paths.once, paths.twice, 0
    for entry in range(lines):
        line = paths.lines[entry]
        low, high, up, down = unsigned(line[_LOW]), unsigned(line[_HIGH]), line[_UP], line[_DOWN]
        still_up = line[_UP] = up & (twice[high] | once[high] & ~down)
        still_down = line[_DOWN] = down & (twice[low] | once[low] & ~up)
        ended |= up ^ still_up | down ^ still_down
    return ended != 0


@rule
def measure_walks(board: Ints, paths: Paths) -> None:
    """Set `lengths` to the longest walk from each node that never goes straight back, up to ROUNDS.

    `twice` is left at 1 where such a walk can begin in two directions: on loops, and between them.
    """
    nodes, lines, rounds_left = board[OWN_NODES], _list_lines(board, paths), ROUNDS
    for node in range(nodes):
        paths.lengths[node] = 0
    while rounds_left:
        _count_ways(nodes, lines, paths)
        rounds = 1 if _lengthen(lines, paths) else rounds_left
        for node in range(nodes):
            paths.lengths[node] += rounds * paths.once[node]
        rounds_left -= rounds


@rule
def measure_distances(board: Ints, start: int, terrain: int, paths: Paths) -> int:
    """List in `queue` the nodes that open ones join to `start`, and return their number."""
    distances, queue = paths.distances, paths.queue
    for node in range(board[OWN_NODES]):
        distances[node] = _UNREACHED
    queue[0], distances[start], done, found = start, 0, 0, 1
    while done < found:
        node, done = queue[unsigned(done)], done + 1
        if node == start or in_lane(paths.open[unsigned(node)], terrain):
            for slot in neighbour_slots(board, node):
                other = unsigned(board[unsigned(slot)])
                if distances[other] == _UNREACHED:
                    distances[other] = distances[unsigned(node)] + 1
                    queue[unsigned(found)], found = other, found + 1
    return found
