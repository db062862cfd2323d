"""Fortress's features: each hand, and the pairs of hands that meet.

Seats count from the viewer's, so one network can play for any number of players. Stakes are left
out: they change what surviving is worth, which `bounds` gives, but hardly how to survive.
"""

import itertools

import numpy as np

from dicefort.envs.core.features import Axis, FeatureList, Features, add_feature, table_starts
from dicefort.envs.core.game import Game
from dicefort.envs.engine.compile import rule
from dicefort.envs.engine.rules import FACES, MOVER, PLAYERS, right_of
from dicefort.envs.fortress.hands import pack
from dicefort.envs.fortress.layout import (
    HIGHEST_WALL,
    STAKE_UNIT,
    WALL_DICE,
    in_air_at,
    monsters_at,
    stake_at,
    wall_at,
)
from dicefort.support.arrays import Ints

MOST_PLAYERS = 6
PACKED_HANDS = [
    pack(faces)
    for dice in range(WALL_DICE + 1)
    for faces in itertools.combinations_with_replacement(range(1, FACES + 1), dice)
]
HANDS = len(PACKED_HANDS)

# A hash that no two hands share, so that a hand's number is one small lookup.
_MODULUS = next(
    size for size in itertools.count(HANDS) if len({hand % size for hand in PACKED_HANDS}) == HANDS
)
_HAND_NUMBERS = np.zeros(_MODULUS, np.uint8)
_HAND_NUMBERS[np.array(PACKED_HANDS) % _MODULUS] = range(HANDS)

NEAR_ROLES = 2
"""The viewer and its attacker: the seats whose fights involve the viewer's monsters."""

# Where each table starts, in `scratch`.
TURN, MONSTERS, WALLS, FRONTS, FIGHTS, WALL_PAIRS = range(6)


@rule
def role_of(place: int, players: int) -> int:
    """0 for the viewer, 1 for its attacker, 2 for its target, and so on outwards."""
    return min(2 * place, 2 * (players - place) - 1)


@rule
def _number(hand: int) -> int:
    return np.int64(_HAND_NUMBERS[np.uint32(hand) % np.uint32(_MODULUS)])  # type: ignore[return-value]


@rule
def write(config: Ints, state: Ints, seat: int, starts: Ints, out: FeatureList) -> None:
    players = config[PLAYERS]
    for place in range(players):
        role, target = role_of(place, players), right_of(config, seat)
        monsters, wall = _number(state[monsters_at(seat)]), _number(state[wall_at(target)])
        moves = seat == state[MOVER]
        if moves:
            add_feature(out, starts[TURN] + players * MOST_PLAYERS + place, 1)
        kind = (role * 2 + moves) * 2 + state[in_air_at(seat)]
        add_feature(out, starts[MONSTERS] + kind * HANDS + monsters, 1)
        add_feature(out, starts[WALLS] + (role * 2 + moves) * HANDS + wall, 1)
        add_feature(out, starts[FRONTS] + (role * HANDS + monsters) * HANDS + wall, 1)
        if role < min(NEAR_ROLES, players - 1):
            enemies = _number(state[monsters_at(target)])
            add_feature(out, starts[FIGHTS] + (role * HANDS + monsters) * HANDS + enemies, 1)
        if role == 0:
            add_feature(out, starts[WALL_PAIRS] + _number(state[wall_at(seat)]) * HANDS + wall, 1)
        seat = target


@rule
def bounds(config: Ints, state: Ints, seat: int) -> tuple[float, float]:
    survivors = config[PLAYERS] - 1
    if not config[STAKE_UNIT]:
        return -1.0, 1 / survivors
    pot, stake, scale = 0, state[stake_at(seat)], HIGHEST_WALL * config[STAKE_UNIT]
    for player in range(config[PLAYERS]):
        pot += state[stake_at(player)]
    return -stake / scale, (-(-pot // survivors) - stake) / scale


def features(game: Game, any_variant: bool) -> Features:
    roles = MOST_PLAYERS if any_variant else game.num_players
    tables: dict[str, list[Axis]] = {
        "turn": [MOST_PLAYERS + 1, MOST_PLAYERS],
        "monsters": [roles, 2, 2, HANDS],
        "walls": [roles, 2, HANDS],
        "fronts": [roles, HANDS, HANDS],
        "fights": [min(NEAR_ROLES, roles - 1), HANDS, HANDS],
        "wall pairs": [HANDS, HANDS],
    }
    return Features(
        write,
        tables,
        most=3 * game.num_players + NEAR_ROLES + 2,
        before_roll=True,
        bounds=bounds,
        scratch=np.array(table_starts(tables)),
        in_tensors="dicefort.agents.networks.fortress.features:TensorFeatures",
    )
