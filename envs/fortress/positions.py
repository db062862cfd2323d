"""Fortress positions as JSON, and the list of all openings."""

import itertools
from collections import Counter
from typing import Any

import numpy as np

from dicefort.envs.engine.compile import kernel, rule
from dicefort.envs.engine.rules import DIE, FACES, MOVER, NOBODY, PLAYERS, right_of
from dicefort.envs.fortress import loaded
from dicefort.envs.fortress.hands import highest, pack, unpack, without_die
from dicefort.envs.fortress.layout import (
    DICE_EACH,
    LOADED,
    STAKE_UNIT,
    WALL_DICE,
    in_air_at,
    monsters_at,
    stake_at,
    wall_at,
)
from dicefort.envs.fortress.rules import finish_opening, offer_attacks
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.checks import list_of, mapping_with, whole_number
from dicefort.support.errors import InputError

MAX_STAKE = 10**12


def write_position(config: Ints, state: Ints) -> dict[str, Any]:
    seats = range(config[PLAYERS])
    position: dict[str, Any] = {
        "to_move": None if state[MOVER] == NOBODY else int(state[MOVER]),
        "walls": [unpack(state[wall_at(seat)]) for seat in seats],
        "monsters": [unpack(state[monsters_at(seat)]) for seat in seats],
    }
    if config[STAKE_UNIT]:
        position["stakes"] = [int(state[stake_at(seat)]) for seat in seats]
    return position


def read_position(config: Ints, position: object, state: Ints) -> None:
    players = int(config[PLAYERS])
    keys = ["to_move", "walls", "monsters", *(["stakes"] if config[STAKE_UNIT] else [])]
    given = mapping_with("the position", position, keys, ["stakes"])
    if "stakes" in given and not config[STAKE_UNIT]:
        raise InputError("the position has stakes, but the game is not for money (gambling=True)")
    state[MOVER] = whole_number("to_move", given["to_move"], 0, players - 1)
    walls = _read_hands("walls", given["walls"], players)
    monsters = _read_hands("monsters", given["monsters"], players)
    for seat in range(players):
        target = right_of(config, seat)
        if len(monsters[seat]) != len(walls[target]):
            raise InputError(
                f"player {seat} has {len(monsters[seat])} monsters, but must have as many as "
                f"their target, player {target}, has wall dice: {len(walls[target])}"
            )
        state[wall_at(seat)] = pack(walls[seat])
        state[monsters_at(seat)] = pack(monsters[seat])
        state[in_air_at(seat)] = 0
        if config[STAKE_UNIT]:
            stake = list_of("stakes", given["stakes"], players)[seat]
            state[stake_at(seat)] = whole_number(f"stakes[{seat}]", stake, 1, MAX_STAKE)
    if config[LOADED]:
        _show_faces(config, state)
    state[DIE] = 0
    offer_attacks_in(config, state[None])


def _read_hands(what: str, value: object, players: int) -> list[list[int]]:
    hands = []
    for seat, hand in enumerate(list_of(f"{what} (one for each player)", value, players)):
        dice = list_of(f"{what}[{seat}]", hand)
        if not 1 <= len(dice) <= WALL_DICE:
            raise InputError(
                f"{what}[{seat}] has {len(dice)} dice; while a game goes on it has 1 to {WALL_DICE}"
            )
        hands.append([whole_number(f"a die in {what}[{seat}]", die, 1, FACES) for die in dice])
    return hands


@rule
def _show_faces(config: Ints, state: Ints) -> None:
    """Make each seat's first loaded dice its monsters, from the highest down."""
    for seat in range(config[PLAYERS]):
        monsters = state[monsters_at(seat)]
        for die in range(seat * DICE_EACH, (seat + 1) * DICE_EACH):
            face = highest(monsters) if monsters else loaded.RETIRED
            state[loaded.face_at(config, die)] = face
            if monsters:
                monsters = without_die(monsters, face)


@kernel
def deal_loaded_dice(config: Ints, states: Ints, keys: Ints) -> None:
    for index in range(len(states)):
        loaded.deal(config, states[index], keys[index])
        _show_faces(config, states[index])


@kernel
def offer_attacks_in(config: Ints, states: Ints) -> None:
    """Fill in the legal actions of decisions that were put together by hand."""
    for index in range(len(states)):
        offer_attacks(config, states[index])


@kernel
def _finish_openings(config: Ints, states: Ints) -> None:
    for index in range(len(states)):
        finish_opening(config, states[index])


def two_player_openings(config: Ints, state_size: int) -> tuple[Doubles, Ints]:
    """The probability and state of every first decision. Ties are rolled again, so drop out."""
    rolls = Counter(map(pack, itertools.product(range(1, FACES + 1), repeat=DICE_EACH)))
    hands, ways = np.array(list(rolls)), np.array(list(rolls.values()), np.float64)
    states = np.zeros((len(hands) ** 2, state_size), np.int64)
    states[:, monsters_at(0)] = np.repeat(hands, len(hands))
    states[:, monsters_at(1)] = np.tile(hands, len(hands))
    _finish_openings(config, states)
    stands = states[:, DIE] == 0
    states, weights = states[stands], np.outer(ways, ways).ravel()[stands]
    offer_attacks_in(config, states)
    return weights / weights.sum(), states
