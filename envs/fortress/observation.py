"""What a Fortress player sees (version 0): one block a seat, from the observer to the right."""

from dicefort.envs.arrays import Floats, Ints
from dicefort.envs.engine.compile import rule
from dicefort.envs.engine.rules import FACES, MOVER, PLAYERS, right_of
from dicefort.envs.fortress.layout import (
    HIGHEST_WALL,
    STAKE_UNIT,
    WALL_DICE,
    monsters_at,
    stake_at,
    wall_at,
)

# Entry `6 * k + face - 1` of a hand is 1 when more than `k` of its dice show `face`.
HAND_SIZE = WALL_DICE * FACES

WALL_ENTRIES = 0
MONSTER_ENTRIES = HAND_SIZE
IS_MOVER = 2 * HAND_SIZE
STAKE = IS_MOVER + 1  # As a share of the highest stake.
SEAT_SIZE = STAKE + 1


@rule
def _write_hand(hand: int, out: Floats) -> None:
    for entry in range(HAND_SIZE):
        out[entry] = (hand >> entry) & 1


@rule
def observe(config: Ints, state: Ints, seat: int, out: Floats) -> None:
    for place in range(config[PLAYERS]):
        block = out[place * SEAT_SIZE :]
        _write_hand(state[wall_at(seat)], block[WALL_ENTRIES:])
        _write_hand(state[monsters_at(seat)], block[MONSTER_ENTRIES:])
        block[IS_MOVER] = seat == state[MOVER]
        if config[STAKE_UNIT]:
            block[STAKE] = min(state[stake_at(seat)] / (HIGHEST_WALL * config[STAKE_UNIT]), 1.0)
        seat = right_of(config, seat)
