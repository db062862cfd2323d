"""Where a counter can be after each line of a walk, without listing paths.

The *frontier* is the list of nodes that some walk ends on. A node reached from a single
neighbour remembers it as its *origin*, since the next line may not lead back there. A node
reached from several has no origin: whichever way it goes on, some walk allows it.
"""

from dicefort.envs.arrays import Ints
from dicefort.envs.engine.bits import add_bit, has_bit
from dicefort.envs.engine.compile import rule
from dicefort.envs.engine.rules import PLAYERS, SIDES
from dicefort.envs.fortify.layout import (
    COUNTERS,
    NODE_WORDS,
    NODES,
    forts_at,
    neighbour_slots,
    side_of,
)

NO_ORIGIN = -1

# Scratch has a record for each node, and a spare one; then the set of closed nodes.
_FRONTIER_NODE = 0  # The first three fields are lists, not facts about the record's node.
_FRONTIER_ORIGIN = 1
_CANDIDATE = 2
_ARRIVALS = 3  # Zero between calls.
_RECORD = 4

# Each arrival adds this and the node it came from, so a lone arrival gives its origin away.
_ONE_ARRIVAL = 1 << 32


@rule
def closed_at(nodes: int) -> int:
    return _RECORD * (nodes + 1)


@rule
def frontier_node(scratch: Ints, entry: int) -> int:
    node: int = scratch[_RECORD * entry + _FRONTIER_NODE]
    return node


@rule
def frontier_origin(scratch: Ints, entry: int) -> int:
    origin: int = scratch[_RECORD * entry + _FRONTIER_ORIGIN]
    return origin


@rule
def close_enemy_nodes(config: Ints, state: Ints, seat: int, scratch: Ints) -> None:
    """Opponents' forts and counters bar the way."""
    closed, own_side = closed_at(config[NODES]), side_of(config, seat)
    for word in range(config[NODE_WORDS]):
        enemy_forts = 0
        for side in range(config[SIDES]):
            enemy_forts |= state[forts_at(config, side) + word] * (side != own_side)
        scratch[closed + word] = enemy_forts
    for other in range(config[PLAYERS]):
        if state[COUNTERS + other] >= 0 and side_of(config, other) != own_side:
            add_bit(scratch, closed, state[COUNTERS + other])


@rule
def begin_walk(config: Ints, state: Ints, seat: int, scratch: Ints) -> int:
    """Put the frontier on the seat's counter, and return its size."""
    close_enemy_nodes(config, state, seat, scratch)
    scratch[_FRONTIER_NODE] = state[COUNTERS + seat]
    scratch[_FRONTIER_ORIGIN] = NO_ORIGIN
    return 1


@rule
def extend_walk(config: Ints, scratch: Ints, size: int) -> int:
    """Move the frontier on by one line, and return its new size.

    Lists grow by adding a condition to their length: a branch here would be mispredicted.
    """
    candidates = 0
    for entry in range(size):
        node, origin = frontier_node(scratch, entry), frontier_origin(scratch, entry)
        for slot in neighbour_slots(config, node):
            neighbour = config[slot]
            goes_on = neighbour != origin
            arrivals = scratch[_RECORD * neighbour + _ARRIVALS]
            scratch[_RECORD * neighbour + _ARRIVALS] = arrivals + goes_on * (_ONE_ARRIVAL + node)
            scratch[_RECORD * candidates + _CANDIDATE] = neighbour
            candidates += goes_on & (arrivals == 0)
    closed, size = closed_at(config[NODES]), 0
    for entry in range(candidates):
        node = scratch[_RECORD * entry + _CANDIDATE]
        origin = scratch[_RECORD * node + _ARRIVALS] - _ONE_ARRIVAL
        scratch[_RECORD * node + _ARRIVALS] = 0
        scratch[_RECORD * size + _FRONTIER_NODE] = node
        scratch[_RECORD * size + _FRONTIER_ORIGIN] = origin if origin < _ONE_ARRIVAL else NO_ORIGIN
        size += 1 - has_bit(scratch, closed, node)
    return size
