"""Monster fights, swept for many pairs of walls at once.

A fight leaves the walls alone, so all pairs of walls of the same sizes share one graph of
fights. Values are (rows, lanes): a *row* is the monsters of both players, and a *lane* is a pair
of walls. Attacks on a wall are the graph's *exits*. Values are always the mover's.
"""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from dicefort.agents.solvers.fortress.fronts import all_fronts, hands_of, is_wall_attack
from dicefort.envs.core.tree import Moves
from dicefort.envs.engine.compile import kernel, rule
from dicefort.envs.engine.rules import FACES
from dicefort.envs.fortress.game import Fortress
from dicefort.envs.fortress.hands import with_die
from dicefort.envs.fortress.layout import monsters_at
from dicefort.support.arrays import Doubles, Ints


class Fights(NamedTuple):
    """The mover's rows: first the decisions, then those with a die in the air."""

    own_offsets: Ints
    """For each decision, what it adds to the first front of the mover's wall."""
    enemy_offsets: Ints
    starts: Ints
    """Where each decision's fights begin in `actions` and `replies`."""
    actions: Ints
    replies: Ints
    """The enemy's row after each fight."""
    landings: Ints
    """For each row with a die in the air, the earlier rows that its faces lead to."""


@functools.cache
def _rows(own_wall: int, enemy_wall: int) -> dict[tuple[int, int], int]:
    """The row of each pair of packed hands: the enemy's monsters, and the mover's."""
    pairs = itertools.chain.from_iterable(
        itertools.product(
            hands_of(own_wall - theirs).tolist(), hands_of(enemy_wall - mine).tolist()
        )
        for theirs, mine in itertools.product((0, 1), repeat=2)
    )
    return {pair: row for row, pair in enumerate(pairs)}


@functools.cache
def fights_between(own_wall: int, enemy_wall: int) -> Fights:
    """The fights of a mover whose wall has `own_wall` dice, as the engine plays them."""
    game, fronts = Fortress(), all_fronts(gambling=False)
    own, enemy = np.indices((len(hands_of(own_wall)), len(hands_of(enemy_wall)))).reshape(2, -1)
    first_own, first_enemy = fronts.walls_of(own_wall)[0], fronts.walls_of(enemy_wall)[0]
    moves = Moves(game, fronts.decisions(game, 0, first_own + own, first_enemy + enemy))
    fights = ~is_wall_attack(moves.actions)
    monsters_after = moves.afterstates[fights][:, [monsters_at(0), monsters_at(1)]]
    rows, enemy_rows = _rows(own_wall, enemy_wall), _rows(enemy_wall, own_wall)
    landings = [
        [
            rows[(with_die(theirs, face), mine)]
            if theirs.bit_count() < own_wall
            else rows[(theirs, with_die(mine, face))]
            for face in range(1, FACES + 1)
        ]
        for theirs, mine in list(rows)[len(own) :]
    ]
    return Fights(
        own,
        enemy,
        np.searchsorted(moves.parents[fights], np.arange(len(own) + 1)),
        moves.actions[fights],
        np.array([enemy_rows[mine, theirs] for mine, theirs in monsters_after.tolist()]),
        np.array(landings),
    )


@kernel
def land_dice(landings: Ints, values: Doubles) -> None:
    """Fill in the rows with a die in the air."""
    first = len(values) - len(landings)
    for row in range(len(landings)):
        one, two, three, four, five, six = landings[row]
        for lane in range(values.shape[1]):
            low = values[one, lane] + values[two, lane] + values[three, lane]
            high = values[four, lane] + values[five, lane] + values[six, lane]
            values[first + row, lane] = (low + high) / FACES


@rule
def _copy_row(source: Doubles, target: Doubles, row: int) -> None:
    for lane in range(target.shape[1]):
        target[row, lane] = source[row, lane]


@kernel
def choose_best(
    starts: Ints, replies: Ints, exits: Doubles, enemy_values: Doubles, values: Doubles
) -> None:
    """Give each decision the value of its best exit or fight."""
    for row in range(len(exits)):
        _copy_row(exits, values, row)
        for fight in range(starts[row], starts[row + 1]):
            reply = np.uint64(replies[fight])
            for lane in range(values.shape[1]):
                best, value = values[row, lane], -enemy_values[reply, lane]
                values[row, lane] = value if value > best else best


@kernel
def follow_policy(
    starts: Ints,
    replies: Ints,
    chances: Doubles,
    exits: Doubles,
    enemy_values: Doubles,
    values: Doubles,
) -> None:
    """Give each decision its mean value. `exits` are already weighted by their chances."""
    for row in range(len(exits)):
        _copy_row(exits, values, row)
        for fight in range(starts[row], starts[row + 1]):
            reply = np.uint64(replies[fight])
            for lane in range(values.shape[1]):
                values[row, lane] -= chances[fight, lane] * enemy_values[reply, lane]
