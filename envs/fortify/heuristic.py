"""Fortify's heuristic: strength grows with forts and mobility, and shrinks with fatal rolls.

The weights were the best of a small search, in matches between versions of this heuristic.
"""

import math

from dicefort.envs.core.hooks import Heuristic
from dicefort.envs.engine.bits import count_members, has_bit
from dicefort.envs.engine.compile import rule
from dicefort.envs.engine.rules import DIE, FACES, MOVER, PLAYERS, SIDES
from dicefort.envs.fortify.layout import (
    COUNTERS,
    DESTROYED,
    FORTIFYING_ROLL,
    NEUTRALISING_ROLL,
    NODE_WORDS,
    UNPLACED,
    forts_at,
    neighbour_slots,
    side_of,
)
from dicefort.envs.fortify.rules import has_fort
from dicefort.envs.fortify.walks import begin_walk, extend_walk, frontier_node
from dicefort.support.arrays import Doubles, Ints

# What each fact adds to the logarithm of a counter's strength.
FATAL_ROLL = -0.15
ROOT_OF_DESTINATIONS = 0.05  # For each roll.
ROOT_OF_FORTS = 0.75
YET_TO_PLACE = 1.4  # About what a first fort and an open board are worth.

# The share of a fort that counts while one roll could add or erase it. At a full sixth, the
# heuristic counts on it so much that deeper search plays worse.
FORT_ONE_ROLL_AWAY = 0.1


@rule
def count_destinations(config: Ints, state: Ints, seat: int, scratch: Ints, size: int) -> int:
    """The frontier's nodes, less those that a teammate stands on."""
    destinations = size
    for mate in range(side_of(config, seat), config[PLAYERS], config[SIDES]):
        if mate != seat:
            for entry in range(size):
                destinations -= frontier_node(scratch, entry) == state[COUNTERS + mate]
    return destinations


@rule
def is_saved(config: Ints, state: Ints, seat: int, roll: int) -> bool:
    """Whether the roll offers something other than a move."""
    if roll == NEUTRALISING_ROLL:
        for slot in neighbour_slots(config, state[COUNTERS + seat]):
            if has_fort(config, state, config[slot]):
                return True
    return roll == FORTIFYING_ROLL


@rule
def is_threatened(config: Ints, state: Ints, side: int) -> bool:
    """Whether an opponent stands next to one of the side's forts."""
    for seat in range(config[PLAYERS]):
        if side_of(config, seat) != side and state[COUNTERS + seat] >= 0:
            for slot in neighbour_slots(config, state[COUNTERS + seat]):
                if has_bit(state, forts_at(config, side), config[slot]):
                    return True
    return False


@rule
def root_of_forts(config: Ints, state: Ints, seat: int) -> float:
    """Allowing for the next rolls: a 6 may add a fort, and an opponent's 1 may erase one."""
    side = side_of(config, seat)
    forts = count_members(state, forts_at(config, side), config[NODE_WORDS])
    root = now = math.sqrt(forts)
    if not has_bit(state, forts_at(config, side), state[COUNTERS + seat]):
        root += FORT_ONE_ROLL_AWAY * (math.sqrt(forts + 1) - now)
    if is_threatened(config, state, side):
        root += FORT_ONE_ROLL_AWAY * (math.sqrt(forts - 1) - now)
    return root


@rule
def strength(config: Ints, state: Ints, seat: int, scratch: Ints) -> float:
    if state[COUNTERS + seat] == DESTROYED:
        return 0.0
    if state[COUNTERS + seat] == UNPLACED:
        return math.exp(YET_TO_PLACE)
    fatal_rolls, mobility = 0, 0.0
    size = begin_walk(config, state, seat, scratch)
    for roll in range(1, FACES + 1):
        size = extend_walk(config, scratch, size)
        destinations = count_destinations(config, state, seat, scratch, size)
        mobility += math.sqrt(destinations)
        fatal_rolls += destinations == 0 and not is_saved(config, state, seat, roll)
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
    all_strength = 0.0
    for seat in range(config[PLAYERS]):
        seat_strength = strength(config, state, seat, scratch)
        values[side_of(config, seat)] += seat_strength
        all_strength += seat_strength
    for side in range(config[SIDES]):
        wins = values[side] / all_strength
        values[side] = wins - (1 - wins) / (config[SIDES] - 1)
    for seat in range(config[SIDES], config[PLAYERS]):
        values[seat] = values[side_of(config, seat)]


HEURISTIC = Heuristic(score, before_roll=True)
