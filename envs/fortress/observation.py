"""What a Fortress player sees (version 0): one block a seat, from the observer to the right."""

from dicefort.envs.engine.compile import rule
from dicefort.envs.engine.instructions import spread_8_bits, spread_32_bits
from dicefort.envs.engine.rules import FACES, MOVER, PLAYERS, right_of
from dicefort.envs.fortress.layout import (
    HIGHEST_WALL,
    STAKE_UNIT,
    WALL_DICE,
    monsters_at,
    stake_at,
    wall_at,
)
from dicefort.support.arrays import Floats, Ints

# Entry `6 * k + face - 1` of a hand is 1 when more than `k` of its dice show `face`.
HAND_SIZE = WALL_DICE * FACES

WALL_ENTRIES = 0
MONSTER_ENTRIES = HAND_SIZE
IS_MOVER = 2 * HAND_SIZE
STAKE = IS_MOVER + 1  # As a share of the highest stake.
SEAT_SIZE = STAKE + 1
_LAST_EIGHT = 2 * HAND_SIZE - 8


@rule
def _write_dice(wall: int, monsters: int, block: Floats) -> None:
    """The hands' bits are the entries. Two writes that overlap cover them all."""
    entries = (wall << WALL_ENTRIES) | (monsters << MONSTER_ENTRIES)
    spread_32_bits(entries, block, 0)
    spread_8_bits(entries >> _LAST_EIGHT, block, _LAST_EIGHT)


@rule
def observe(config: Ints, state: Ints, seat: int, out: Floats) -> None:
    for place in range(config[PLAYERS]):
        block = out[place * SEAT_SIZE :]
        _write_dice(state[wall_at(seat)], state[monsters_at(seat)], block)
        block[IS_MOVER] = seat == state[MOVER]
        if config[STAKE_UNIT]:
            block[STAKE] = min(state[stake_at(seat)] / (HIGHEST_WALL * config[STAKE_UNIT]), 1.0)
        seat = right_of(config, seat)
