"""Loaded dice: which physical die lies where, unseen by the players.

Each seat holds six dice. For each we track who brought it and, while it is a monster, its face.
Wall dice are never rolled again, so they need no tracking. With fair dice none of this runs.
"""

from dicefort.envs.engine.compile import rule
from dicefort.envs.engine.dice import below, branch
from dicefort.envs.engine.rules import FACES, PLAYERS
from dicefort.envs.fortress.layout import BAG, DICE_EACH, THRESHOLDS, seats_end
from dicefort.support.arrays import Ints

IN_AIR = 0
RETIRED = -1
FIELDS_PER_DIE = 2
THRESHOLD_BITS = 53


@rule
def bringer_at(config: Ints, die: int) -> int:
    return seats_end(config[PLAYERS]) + FIELDS_PER_DIE * die


@rule
def face_at(config: Ints, die: int) -> int:
    return bringer_at(config, die) + 1


@rule
def deal(config: Ints, state: Ints, key: int) -> None:
    """Give everyone their own dice, or six from the mixed bag."""
    for die in range(config[PLAYERS] * DICE_EACH):
        other = below(branch(key, die), die + 1) if config[BAG] else die
        state[bringer_at(config, die)] = state[bringer_at(config, other)]
        state[bringer_at(config, other)] = die // DICE_EACH


@rule
def find(config: Ints, state: Ints, seat: int, face: int, key: int) -> int:
    """One of the seat's dice that show `face`, chosen by `key`. Key 0 gives the first."""
    dice = range(seat * DICE_EACH, (seat + 1) * DICE_EACH)
    alike = 0
    for die in dice:
        alike += state[face_at(config, die)] == face
    skip = below(key, alike)
    for die in dice:
        if state[face_at(config, die)] == face:
            if skip == 0:
                return die
            skip -= 1
    return seat * DICE_EACH


@rule
def turn(config: Ints, state: Ints, seat: int, face: int, new_face: int, key: int) -> None:
    state[face_at(config, find(config, state, seat, face, key))] = new_face


@rule
def throw_all(config: Ints, state: Ints) -> None:
    for die in range(config[PLAYERS] * DICE_EACH):
        state[face_at(config, die)] = IN_AIR


@rule
def draw_face(config: Ints, state: Ints, seat: int, key: int) -> int:
    """What the first of the seat's dice in the air shows."""
    bringer = state[bringer_at(config, find(config, state, seat, IN_AIR, 0))]
    chance = key & ((1 << THRESHOLD_BITS) - 1)
    face = 1
    for lower in range(FACES - 1):
        face += chance >= config[THRESHOLDS + bringer * FACES + lower]
    return face
