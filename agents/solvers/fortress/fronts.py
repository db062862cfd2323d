"""Numbering Fortress positions.

A *front* is a wall together with the monsters that attack it; the two have equally many dice.
A position is the mover's front and the enemy's, so values make a square table.
"""

import functools
import itertools
from dataclasses import dataclass

import numpy as np

from dicefort.envs.core.tree import Moves
from dicefort.envs.engine.rules import FACES, MOVER
from dicefort.envs.fortress.game import Fortress
from dicefort.envs.fortress.hands import pack, unpack
from dicefort.envs.fortress.layout import (
    HIGHEST_WALL,
    WALL,
    WALL_DICE,
    monsters_at,
    stake_at,
    wall_at,
)
from dicefort.envs.fortress.positions import offer_attacks_in
from dicefort.support.arrays import Flags, Ints

SIZES = range(1, WALL_DICE + 1)
FALLEN = -1
"""What an attack on the last wall die leaves of a front."""

_HAND_CODES = 1 << (WALL_DICE * FACES)


@functools.cache
def hands_of(size: int) -> Ints:
    faces = itertools.combinations_with_replacement(range(1, FACES + 1), size)
    return np.array([pack(hand) for hand in faces], np.int64)


@functools.cache
def hand_ranks() -> Ints:
    """For each packed hand, its place among the hands of its size."""
    ranks = np.zeros(_HAND_CODES, np.int64)
    for size in SIZES:
        ranks[hands_of(size)] = np.arange(len(hands_of(size)))
    return ranks


def is_wall_attack(actions: Ints) -> Flags:
    attacks: Flags = actions // FACES % 2 == WALL
    return attacks


@dataclass(frozen=True)
class Fronts:
    """Every front. Those of one wall are neighbours, in the order of `hand_ranks`."""

    walls: Ints
    stakes: Ints
    """What the wall's owner has staked, in stake units; 0 with no money at stake."""
    monsters: Ints
    firsts: Ints
    """By stake and packed wall: the wall's first front."""

    def __len__(self) -> int:
        return len(self.walls)

    def walls_of(self, size: int) -> Ints:
        """The first front of each wall that has `size` dice."""
        return np.flatnonzero(self.monsters == hands_of(size)[0])

    def find(self, game: Fortress, states: Ints, seat: int) -> Ints:
        """The front of the seat's wall in each state."""
        stakes = states[:, stake_at(seat)] // game.stake_unit if game.gambling else 0
        first = self.firsts[np.minimum(stakes, HIGHEST_WALL), states[:, wall_at(seat)]]
        found: Ints = first + hand_ranks()[states[:, monsters_at(1 - seat)]]
        return found

    def decisions(self, game: Fortress, mover: int, own: Ints, enemy: Ints) -> Ints:
        """The states in which `mover` is to move, behind the fronts `own`."""
        states = np.zeros((len(own), game.state_size), np.int64)
        states[:, MOVER] = mover
        for seat, fronts in (mover, own), (1 - mover, enemy):
            states[:, wall_at(seat)] = self.walls[fronts]
            states[:, stake_at(seat)] = self.stakes[fronts] * game.stake_unit
            states[:, monsters_at(1 - seat)] = self.monsters[fronts]
        offer_attacks_in(game.config, states)
        return game.seal(states)


@functools.cache
def all_fronts(gambling: bool) -> Fronts:
    """For money, a wall counts once for each stake that its lost dice allow."""
    rows: list[tuple[int, int, int]] = []
    for size in SIZES:
        lost = WALL_DICE - size
        for wall in hands_of(size).tolist():
            pips = sum(unpack(wall))
            allowed = range(pips + lost, pips + lost * FACES + 1) if gambling else [0]
            rows += itertools.product([wall], allowed, hands_of(size).tolist())
    walls, stakes, monsters = np.array(rows).T.copy()
    firsts = np.zeros((stakes.max() + 1, _HAND_CODES), np.int64)
    leading = np.flatnonzero(hand_ranks()[monsters] == 0)
    firsts[stakes[leading], walls[leading]] = leading
    return Fronts(walls, stakes, monsters, firsts)


@functools.cache
def wall_attacks(gambling: bool) -> tuple[Ints, Ints, Ints]:
    """Where each front's attacks start in two lists: their actions, and the fronts they leave."""
    game, fronts = Fortress(gambling=gambling), all_fronts(gambling)
    every = np.arange(len(fronts))
    moves = Moves(game, fronts.decisions(game, 0, every, every))
    attacks = is_wall_attack(moves.actions)
    after = moves.afterstates[attacks]
    left = np.where(after[:, MOVER] == 1, fronts.find(game, after, 1), FALLEN)
    starts = np.searchsorted(moves.parents[attacks], np.arange(len(fronts) + 1))
    return starts, moves.actions[attacks], left
