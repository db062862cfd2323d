"""Where Fortify keeps things in its config, its state and its action numbers."""

from dicefort.envs.engine.bits import unsigned
from dicefort.envs.engine.compile import rule
from dicefort.envs.engine.rules import CONFIG_HEADER, PLAYERS, SIDES, STATE_HEADER
from dicefort.support.arrays import Ints

# Config.
NODES = CONFIG_HEADER
NODE_WORDS = CONFIG_HEADER + 1  # The length of a set of nodes.
NEIGHBOUR_STARTS = CONFIG_HEADER + 2  # For each node and one more: where its neighbours begin.

# State: then a counter for each seat, and a set of forts for each side.
PLACING = STATE_HEADER
ROLL = STATE_HEADER + 1  # 0 unless the mover has rolled.
COUNTERS = STATE_HEADER + 2

# Where a counter is when it is on no node.
UNPLACED = -1
DESTROYED = -2

NEUTRALISING_ROLL = 1
FORTIFYING_ROLL = 6


@rule
def side_of(config: Ints, seat: int) -> int:
    side = seat
    while side >= config[SIDES]:  # Cheaper than a division.
        side -= config[SIDES]
    return side


@rule
def forts_at(config: Ints, side: int) -> int:
    at: int = COUNTERS + config[PLAYERS] + side * config[NODE_WORDS]
    return at


@rule
def neighbour_slots(config: Ints, node: int) -> range:
    """The indices of `config` that hold the node's neighbours."""
    return range(config[NEIGHBOUR_STARTS + node], config[NEIGHBOUR_STARTS + node + 1])


@rule
def neighbour_word(config: Ints, node: int, word: int) -> int:
    """One word of the set of the node's neighbours. The sets follow the lists, word by word."""
    nodes = config[NODES]
    at = config[NEIGHBOUR_STARTS + nodes] + word * nodes + node
    neighbours: int = config[unsigned(at)]
    return neighbours


@rule
def neutralise_action(config: Ints, node: int) -> int:
    action: int = config[NODES] + node
    return action


@rule
def fortify_action(config: Ints) -> int:
    action: int = 2 * config[NODES]
    return action
