"""Fortify's heuristic: strength grows with forts and mobility, and shrinks with fatal rolls.

The weights were the best of a small search, in matches between versions of this heuristic.
"""

import math

import numpy as np

from dicefort.envs.core.hooks import Heuristic
from dicefort.envs.engine.bits import (
    bit_of,
    count_bits,
    count_members,
    has_bit,
    lowest_bit,
    spread_bit,
    unsigned,
    without_lowest_bit,
    word_of,
)
from dicefort.envs.engine.compile import rule
from dicefort.envs.engine.dice import branch
from dicefort.envs.engine.rules import DIE, FACES, MOVER, PLAYERS, SIDES
from dicefort.envs.fortify.boards.board import MAX_NODES
from dicefort.envs.fortify.layout import (
    BOARD_INDEX,
    BOARDS,
    COUNTERS,
    DESTROYED,
    FORTIFYING_ROLL,
    NEUTRALISING_ROLL,
    NODE_WORDS,
    UNPLACED,
    board_start,
    forts_at,
    neighbour_word,
    side_of,
)
from dicefort.envs.fortify.walks import (
    begin_walk,
    enemy_word,
    extend_walk,
    frontier_word,
    unstoppable_start,
)
from dicefort.support.arrays import Doubles, Ints

# What each fact adds to the logarithm of a counter's strength.
FATAL_ROLL = -0.15
ROOT_OF_DESTINATIONS = 0.05  # For each roll.
ROOT_OF_FORTS = 0.75
YET_TO_PLACE = 1.4  # About what a first fort and an open board are worth.

# The share of a fort that counts while one roll could add or erase it. At a full sixth, the
# heuristic counts on it so much that deeper search plays worse.
FORT_ONE_ROLL_AWAY = 0.1

# Remembered walks, two words each: the closed nodes; then a byte for the start and for each roll.
_MEMORY_SIZE = 1 << 17
_BYTE = 0xFF

_ROOTS = np.sqrt(np.arange(MAX_NODES + 2))  # Faster to look up.


@rule
def taken_word(config: Ints, state: Ints, seat: int, word: int) -> int:
    """One word of the set of nodes that the seat may pass but not stop on."""
    nodes = unstoppable_start(config, state, seat, word)
    for mate in range(side_of(config, seat), config[PLAYERS], config[SIDES]):
        node = state[COUNTERS + mate]
        nodes |= bit_of(node) * ((word_of(node) == word) & (mate != seat))
    return nodes


@rule
def is_next_to_fort(config: Ints, state: Ints, node: int, side: int) -> bool:
    forts = 0
    for word in range(config[NODE_WORDS]):
        forts |= neighbour_word(config, node, word) & state[forts_at(config, side) + word]
    return forts != 0


@rule
def saving_rolls(config: Ints, state: Ints, seat: int) -> int:
    """A bit for each roll that offers something other than a move."""
    can_neutralise = False
    for side in range(config[SIDES]):
        can_neutralise |= is_next_to_fort(config, state, state[COUNTERS + seat], side)
    return can_neutralise << NEUTRALISING_ROLL | 1 << FORTIFYING_ROLL


@rule
def is_threatened(config: Ints, state: Ints, side: int) -> bool:
    """Whether an opponent stands next to one of the side's forts."""
    threatened = False
    for seat in range(config[PLAYERS]):
        if side_of(config, seat) != side and state[COUNTERS + seat] >= 0:
            threatened |= is_next_to_fort(config, state, state[COUNTERS + seat], side)
    return threatened


@rule
def survey_walks(config: Ints, state: Ints, seat: int, scratch: Ints) -> tuple[float, int]:
    """The sum of the roots of each roll's destinations, and a bit for each roll that has none."""
    mobility, stuck = 0.0, 0
    size = begin_walk(config, state, seat, scratch)
    for roll in range(1, FACES + 1):
        destinations = size = extend_walk(config, scratch, size)
        for word in range(config[NODE_WORDS]):
            taken = taken_word(config, state, seat, word)
            destinations -= count_bits(frontier_word(scratch, word) & taken)
        mobility += _ROOTS[destinations]
        stuck |= (destinations == 0) << roll
    return mobility, stuck


@rule
def count_in_one_word(config: Ints, start: int, closed: int, taken: int, scratch: Ints) -> int:
    """A byte for each roll's destinations. On up to 64 nodes, `walks`' sets fit in registers."""
    frontier, counts = bit_of(start), 0
    lone = previous = previous_lone = two_lines_ago = 0
    for roll in range(1, FACES + 1):
        once = twice = 0
        waiting = frontier
        while waiting:
            node = lowest_bit(waiting)
            waiting = without_lowest_bit(waiting)
            exits_at = unsigned(2 * node + (roll & 1))
            came_from_here = scratch[exits_at] & spread_bit(two_lines_ago, node) & previous_lone
            origin = previous & ~came_from_here & spread_bit(lone, node)
            exits = scratch[exits_at] = neighbour_word(config, node, 0) & ~origin
            twice |= once & exits
            once |= exits
        two_lines_ago, previous, previous_lone = previous, frontier, lone
        frontier, lone = once & ~closed, once & ~twice
        counts |= count_bits(frontier & ~taken) << 8 * roll
    return counts


@rule
def survey_in_one_word(config: Ints, state: Ints, seat: int, scratch: Ints) -> tuple[float, int]:
    """As `survey_walks`. The same walks recur, so they are remembered if `scratch` has room."""
    closed, taken = enemy_word(config, state, seat, 0), taken_word(config, state, seat, 0)
    start = state[COUNTERS + seat]
    # The same start and closed nodes on another board have another slot, so need no other mark.
    at = len(scratch) - 2 - ((branch(closed, start) ^ 2 * config[BOARD_INDEX]) & _MEMORY_SIZE - 2)
    remembers = len(scratch) > _MEMORY_SIZE and not taken
    if remembers and scratch[at] == closed and scratch[at + 1] & _BYTE == start + 1:
        counts = scratch[at + 1]
    else:
        counts = count_in_one_word(config, start, closed, taken, scratch)
        if remembers:
            scratch[at], scratch[at + 1] = closed, counts | start + 1
    mobility, stuck = 0.0, 0
    for roll in range(1, FACES + 1):
        destinations = counts >> 8 * roll & _BYTE
        mobility += _ROOTS[destinations]
        stuck |= (destinations == 0) << roll
    return mobility, stuck


@rule
def root_of_forts(config: Ints, state: Ints, seat: int) -> float:
    """Allowing for the next rolls: a 6 may add a fort, and an opponent's 1 may erase one."""
    side = side_of(config, seat)
    forts = count_members(state, forts_at(config, side), config[NODE_WORDS])
    can_add = 1 - has_bit(state, forts_at(config, side), state[COUNTERS + seat])
    now: float = _ROOTS[unsigned(forts)]
    # Changes of 0, rather than branches to mispredict.
    added: float = _ROOTS[unsigned(forts + can_add)] - now
    erased: float = _ROOTS[unsigned(forts - is_threatened(config, state, side))] - now
    return now + FORT_ONE_ROLL_AWAY * added + FORT_ONE_ROLL_AWAY * erased


@rule
def strength(config: Ints, state: Ints, seat: int, scratch: Ints) -> float:
    if state[COUNTERS + seat] == DESTROYED:
        return 0.0
    if state[COUNTERS + seat] == UNPLACED:
        return math.exp(YET_TO_PLACE)
    if config[NODE_WORDS] == 1:
        mobility, stuck = survey_in_one_word(config, state, seat, scratch)
    else:
        mobility, stuck = survey_walks(config, state, seat, scratch)
    fatal_rolls = count_bits(stuck & ~saving_rolls(config, state, seat))
    survives = 1 - fatal_rolls / FACES if state[DIE] and seat == state[MOVER] else 1.0
    return survives * math.exp(
        FATAL_ROLL * fatal_rolls
        + ROOT_OF_DESTINATIONS * mobility
        + ROOT_OF_FORTS * root_of_forts(config, state, seat)
    )


@rule
def score(config: Ints, state: Ints, scratch: Ints, values: Doubles) -> None:
    for side in range(config[SIDES]):
        values[side] = 0.0
    board = config[board_start(config, state) :] if config[BOARDS] else config
    all_strength = 0.0
    for seat in range(config[PLAYERS]):
        seat_strength = strength(board, state, seat, scratch)
        values[side_of(config, seat)] += seat_strength
        all_strength += seat_strength
    for side in range(config[SIDES]):
        wins = values[side] / all_strength
        values[side] = wins - (1 - wins) / (config[SIDES] - 1)
    for seat in range(config[SIDES], config[PLAYERS]):
        values[seat] = values[side_of(config, seat)]


HEURISTIC = Heuristic(score, before_roll=True, memory_size=_MEMORY_SIZE)
