"""Where Fortify keeps things in its config, its state and its action numbers.

The config of a game of many boards has, in place of a board's tables, a whole config for each
board. What reads neighbours takes that of the state's board: `config[board_start(config, state):]`.
Hot code slices only `if config[BOARDS]`, since a slice hides the known constants from the compiler.
"""

from dicefort.envs.engine.bits import unsigned
from dicefort.envs.engine.compile import rule
from dicefort.envs.engine.rules import CONFIG_HEADER, PLAYERS, SIDES, STATE_HEADER
from dicefort.support.arrays import Ints

# Config.
NODES = CONFIG_HEADER  # Of the largest board. Others are padded with nodes that have no lines.
NODE_WORDS = CONFIG_HEADER + 1  # The length of a set of nodes.
NODE_SETS = CONFIG_HEADER + 2  # How many such sets a state has.
SUDDEN_DEATH = CONFIG_HEADER + 3  # The turns before it begins, or NEVER.
BOARDS = CONFIG_HEADER + 4  # How many configs of boards follow; 0 in a board's own.
BOARD_STARTS = CONFIG_HEADER + 5  # Where each begins.

# A board's config has these in place of BOARD_STARTS.
BOARD_INDEX = CONFIG_HEADER + 5
OWN_NODES = CONFIG_HEADER + 6  # Without the padding.
NEIGHBOUR_STARTS = CONFIG_HEADER + 7  # For each node and one more: where its neighbours begin.

NEVER = -1

# State: then a counter for each seat, and a set of forts for each side. With sudden death, the set
# of ruins and the turns left follow. With many boards, the last field is the board's index.
PLACING = STATE_HEADER
ROLL = STATE_HEADER + 1  # 0 unless the mover has rolled.
COUNTERS = STATE_HEADER + 2

# Where a counter is when it is on no node.
UNPLACED = -1
DESTROYED = -2

# The board's index before it is drawn: during the roll for first place, and then during the draw.
UNDRAWN = -2
BEING_DRAWN = -1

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


# Sudden death.


@rule
def has_sudden_death(config: Ints) -> bool:
    is_on: bool = config[SUDDEN_DEATH] != NEVER
    return is_on


@rule
def ruins_at(config: Ints) -> int:
    """The ruins lie where one more side's forts would, since they bar the way as those do."""
    return forts_at(config, config[SIDES])


@rule
def ruin_word(config: Ints, state: Ints, word: int) -> int:
    ruins: int = state[ruins_at(config) + word] if has_sudden_death(config) else 0
    return ruins


@rule
def turns_left_at(config: Ints) -> int:
    return forts_at(config, config[SIDES] + 1)


@rule
def moves_leave_ruins(config: Ints, state: Ints) -> bool:
    return has_sudden_death(config) and state[turns_left_at(config)] == 0


# The board.


@rule
def board_at(config: Ints) -> int:
    return forts_at(config, config[NODE_SETS]) + has_sudden_death(config)


@rule
def board_start(config: Ints, state: Ints) -> int:
    """Where the config of the state's board begins. Until one is drawn, the first stands in."""
    if config[BOARDS] == 0:
        return 0
    start: int = config[BOARD_STARTS + max(state[board_at(config)], 0)]
    return start


@rule
def neighbour_slots(config: Ints, node: int) -> range:
    """The indices of a board's config that hold the node's neighbours."""
    return range(config[NEIGHBOUR_STARTS + node], config[NEIGHBOUR_STARTS + node + 1])


@rule
def neighbour_word(config: Ints, node: int, word: int) -> int:
    """One word of the set of the node's neighbours. The sets follow the lists, word by word."""
    nodes = config[NODES]
    at = config[NEIGHBOUR_STARTS + nodes] + word * nodes + node
    neighbours: int = config[unsigned(at)]
    return neighbours


@rule
def board_flags_at(config: Ints) -> int:
    """What an observation shows of one of many boards, as a set. It follows the neighbours."""
    at: int = config[NEIGHBOUR_STARTS + config[NODES]] + config[NODE_WORDS] * config[NODES]
    return at


@rule
def count_pairs(nodes: int) -> int:
    return nodes * (nodes - 1) >> 1


# Actions.


@rule
def neutralise_action(config: Ints, node: int) -> int:
    action: int = config[NODES] + node
    return action


@rule
def fortify_action(config: Ints) -> int:
    action: int = 2 * config[NODES]
    return action
