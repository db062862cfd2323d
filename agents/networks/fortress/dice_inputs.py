"""Fixed first layers for Fortress: each hand sorted, and the dice that can meet compared."""

import itertools

import numpy as np
import torch
from torch import Tensor, nn

from dicefort.envs.core.game import Game
from dicefort.envs.engine.rules import FACES
from dicefort.envs.fortress.game import Fortress
from dicefort.envs.fortress.layout import WALL_DICE
from dicefort.envs.fortress.observation import (
    HAND_SIZE,
    MONSTER_ENTRIES,
    SEAT_SIZE,
    WALL_ENTRIES,
)
from dicefort.support.errors import InputError

_RANKS = range(WALL_DICE)

# A comparison says whether one die, with this many pips more, would be at least another.
_HEAD_STARTS_AGAINST_WALLS = (0, 1, 2)
_HEAD_STARTS_AGAINST_MONSTERS = (-1, 0)


class DiceComparisons(nn.Module):
    """Two linear layers, each clamped to 0 or 1. It has no weights to learn."""

    sorting: Tensor
    ranks: Tensor
    comparing: Tensor
    head_starts: Tensor

    def __init__(self, game: Game) -> None:
        super().__init__()
        if not isinstance(game, Fortress):
            raise InputError(f"the dice network plays Fortress, not {game}")
        # A hand's entry (k, face) turns from "more than k dice show it" into "show at least it".
        at_least = np.tile(np.tri(FACES), (WALL_DICE, WALL_DICE))
        sorting, ranks = np.eye(SEAT_SIZE), np.zeros(SEAT_SIZE)
        for hand in (slice(at, at + HAND_SIZE) for at in (WALL_ENTRIES, MONSTER_ENTRIES)):
            sorting[hand, hand], ranks[hand] = at_least, np.repeat(_RANKS, FACES)
        comparing, head_starts = zip(*_comparisons(game.num_players), strict=True)
        self.size = game.observation_size + len(head_starts)
        tables = {
            "sorting": sorting,
            "ranks": ranks,
            "comparing": np.stack(comparing, axis=1),
            "head_starts": np.array(head_starts),
        }
        for name, table in tables.items():
            self.register_buffer(name, torch.from_numpy(table).float(), persistent=False)

    def forward(self, observations: Tensor) -> Tensor:
        seats = observations.reshape(-1, SEAT_SIZE)
        dice = torch.addmm(-self.ranks, seats, self.sorting).clamp(0, 1)
        dice = dice.reshape(-1, self.comparing.shape[0])
        reaches = torch.addmm(self.head_starts + 1, dice, self.comparing).clamp(0, 1)
        return torch.cat([dice, reaches], 1) - 0.5


def _comparisons(players: int) -> list[tuple[np.ndarray, int]]:
    """For each pair of dice that can meet: weights that give the difference, and a head start."""

    def pips(seat: int, hand: int, rank: int) -> np.ndarray:
        weights = np.zeros(players * SEAT_SIZE)
        first = seat % players * SEAT_SIZE + hand + rank * FACES
        weights[first : first + FACES] = 1
        return weights

    comparisons = []
    for seat, own, other in itertools.product(range(players), _RANKS, _RANKS):
        monster = pips(seat, MONSTER_ENTRIES, own)
        over_wall = monster - pips(seat + 1, WALL_ENTRIES, other)
        comparisons += [(over_wall, pips_more) for pips_more in _HEAD_STARTS_AGAINST_WALLS]
        if seat == 0 or players > 2:
            over_monster = monster - pips(seat + 1, MONSTER_ENTRIES, other)
            comparisons += [(over_monster, more) for more in _HEAD_STARTS_AGAINST_MONSTERS]
    return comparisons
