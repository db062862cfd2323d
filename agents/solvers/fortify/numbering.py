"""Numbering two-player Fortify positions, taken before the roll and as the mover sees them.

Forts are a number in base 3, with a digit for each node. Positions with the same forts are
neighbours, ordered by where the counters stand among the nodes that are open to them.
"""

import functools
from typing import NamedTuple

import numpy as np

from dicefort.envs.core.game import Game
from dicefort.envs.engine.bits import count_bits
from dicefort.envs.engine.compile import kernel, rule
from dicefort.envs.engine.rules import DIE, FACES, MOVER
from dicefort.envs.fortify.layout import COUNTERS, NODES, forts_at
from dicefort.support.arrays import Ints

Position = tuple[int, int, int, int]
"""The mover's node, the enemy's node, the mover's forts and the enemy's, as bits."""


class Numbering(NamedTuple):
    digits: Ints
    """For each set of nodes, the base-3 number with a 1 for each member."""
    firsts: Ints
    """For each arrangement of forts, and one more, the number of its first position."""
    own_forts: Ints
    enemy_forts: Ints


def count_positions(nodes: int) -> int:
    """A node with a counter has its owner's fort or none; any other has either's, or none."""
    arrangements: int = 2 * 2 * 3 ** (nodes - 2)
    return nodes * (nodes - 1) * arrangements


@functools.cache
def numbering(nodes: int) -> Numbering:
    owners = np.arange(3**nodes)[:, None] // 3 ** np.arange(nodes) % 3
    bits = 1 << np.arange(nodes)
    members = np.arange(1 << nodes)[:, None] & bits > 0
    open_to_mover, open_to_enemy = (owners != 2).sum(axis=1), (owners != 1).sum(axis=1)
    sizes = open_to_mover * open_to_enemy - (owners == 0).sum(axis=1)
    firsts = np.concatenate([[0], sizes.cumsum()])
    return Numbering(
        members @ 3 ** np.arange(nodes), firsts, (owners == 1) @ bits, (owners == 2) @ bits
    )


@rule
def number_of(numbers: Numbering, position: Position) -> int:
    own, enemy, own_forts, enemy_forts = position
    every_node, below_own = len(numbers.digits) - 1, (1 << own) - 1
    open_to_enemy = every_node & ~own_forts
    # Each earlier node of the mover's leaves the enemy all its open nodes, except that one.
    earlier = count_bits(below_own & ~enemy_forts) * count_bits(open_to_enemy)
    earlier -= count_bits(below_own & ~enemy_forts & open_to_enemy)
    earlier += count_bits(((1 << enemy) - 1) & open_to_enemy & ~(1 << own))
    first: int = numbers.firsts[numbers.digits[own_forts] + 2 * numbers.digits[enemy_forts]]
    return first + earlier


@rule
def position_at(numbers: Numbering, number: int) -> Position:
    """The inverse of `number_of`."""
    low, high = 0, len(numbers.own_forts)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if numbers.firsts[middle] <= number else (low, middle)
    own_forts, enemy_forts = numbers.own_forts[low], numbers.enemy_forts[low]
    every_node, later = len(numbers.digits) - 1, number - numbers.firsts[low]
    for own in range(count_bits(every_node)):
        for enemy in range(count_bits(every_node)):
            if own != enemy and not (enemy_forts >> own & 1 or own_forts >> enemy & 1):
                if later == 0:
                    return own, enemy, own_forts, enemy_forts
                later -= 1
    return 0, 0, 0, 0


def numbers_of(game: Game, states: Ints, nodes: int | None = None) -> Ints:
    """The number of each state's position. Both counters must be on the board.

    `nodes` is the size of their boards, if the game has larger ones too.
    """
    found, numbers = np.empty(len(states), np.int64), numbering(nodes or game.config[NODES])
    _read_positions(game.config, numbers, game.as_rows(states), found)
    return found


def states_at(game: Game, mover: int, wanted: Ints) -> Ints:
    """The states in which `mover` is about to roll, in the positions with those numbers."""
    states = np.zeros((len(wanted), game.state_size), np.int64)
    _write_positions(game.config, numbering(game.config[NODES]), mover, wanted, states)
    return game.seal(states)


@kernel
def _read_positions(config: Ints, numbers: Numbering, states: Ints, found: Ints) -> None:
    for index in range(len(states)):
        state = states[index]
        mover, enemy = state[MOVER], 1 - state[MOVER]
        counters = state[COUNTERS + mover], state[COUNTERS + enemy]
        forts = state[forts_at(config, mover)], state[forts_at(config, enemy)]
        found[index] = number_of(numbers, counters + forts)


@kernel
def _write_positions(
    config: Ints, numbers: Numbering, mover: int, wanted: Ints, states: Ints
) -> None:
    for index in range(len(wanted)):
        state, enemy = states[index], 1 - mover
        own_node, enemy_node, own_forts, enemy_forts = position_at(numbers, wanted[index])
        state[MOVER], state[DIE] = mover, FACES
        state[COUNTERS + mover], state[COUNTERS + enemy] = own_node, enemy_node
        state[forts_at(config, mover)], state[forts_at(config, enemy)] = own_forts, enemy_forts
