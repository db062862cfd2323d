"""Fortify against a policy, which need not share the board's symmetries."""

import functools
from collections.abc import Iterable

import numpy as np

from dicefort.agents.solvers.arena import Arena
from dicefort.agents.solvers.exact_values import for_both_seats
from dicefort.agents.solvers.fortify.numbering import count_positions, numbers_of
from dicefort.agents.solvers.fortify.tables import TableValues, Turns, turns_at
from dicefort.agents.solvers.iteration import solve_arena
from dicefort.agents.solvers.policies import AgentPolicy
from dicefort.agents.values import best_values
from dicefort.envs.core.tree import Moves
from dicefort.envs.engine.rules import FACES, MOVER
from dicefort.envs.fortify.game import Fortify
from dicefort.envs.fortify.layout import COUNTERS, NODES, PLACING, ROLL, forts_at
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.progress import Report, part_of, silently

_MOST_NODES_KEPT = 8  # Of a board whose turns stay in memory. They take about 100 MB.


class PlayedOut(TableValues):
    """The values when `seat` follows `own`, or else plays its best, and the other `enemy`.

    The policies' answers are kept, so the values stay true of an agent that goes on learning.
    """

    def __init__(
        self, game: Fortify, seat: int, own: AgentPolicy | None, enemy: AgentPolicy, report: Report
    ) -> None:
        nodes = 2 * count_positions(game.config[NODES])
        if 1 - seat not in enemy.prepared:
            turns = _turns(game, 1 - seat, part_of(report, 0, 0.25))
            enemy.prepared[1 - seat] = [each.following(enemy, nodes)[0] for each in turns]
        theirs, turns = enemy.prepared[1 - seat], _turns(game, seat, part_of(report, 0.25, 0.5))
        if own is None:
            ours, by_roll = tuple(each.choosing() for each in turns), ()
        else:
            ours, by_roll = zip(*(each.following(own, nodes) for each in turns), strict=True)
        arena = Arena.join([*theirs, *ours] if seat else [*ours, *theirs])
        del ours  # Solving needs the memory.
        solved = solve_arena(arena, part_of(report, 0.5, 1))
        super().__init__(game, solved, functools.partial(_nodes_of, game))
        self._seat, self._policies = seat, (enemy, own) if seat else (own, enemy)
        self._after_roll = None
        if by_roll:
            self._after_roll = -np.concatenate([each @ solved.values for each in by_roll])
        self._placings: dict[bytes, Doubles] = {}
        self.values(game.opening_arrays()[1])  # This asks for every placing.

    def decision_values(self, states: Ints) -> Doubles:
        values, placing = np.empty((len(states), 2)), states[:, PLACING] == 1
        if placing.any():
            values[placing] = self._placing_values(states[placing])
        if not placing.all():
            values[~placing] = self._turn_values(states[~placing])
        return values

    def _turn_values(self, states: Ints) -> Doubles:
        if self._after_roll is None:
            return super().decision_values(states)
        rolls = FACES * numbers_of(self.game, states) + states[:, ROLL] - 1
        return for_both_seats(self._after_roll[rolls], self._seat)

    def _placing_values(self, states: Ints) -> Doubles:
        moves = Moves(self.game, states)
        by_move = self.move_values(moves)
        values = best_values(moves, by_move)
        for seat, policy in enumerate(self._policies):
            if policy is not None and (rows := states[:, MOVER] == seat).any():
                first_seats = moves.by_action(by_move[:, 0], 0.0)[rows]
                chances = self._placing_chances(policy, states[rows])
                values[rows] = for_both_seats((chances * first_seats).sum(axis=1), 0)
        return values

    def _placing_chances(self, policy: AgentPolicy, states: Ints) -> Doubles:
        keys = [state.tobytes() for state in states]
        if new := [row for row, key in enumerate(keys) if key not in self._placings]:
            self._placings |= zip([keys[row] for row in new], policy(states[new]), strict=True)
        return np.array([self._placings[key] for key in keys])


def swap_seats(game: Fortify, states: Ints) -> Ints:
    swapped = states.copy()
    swapped[:, MOVER] ^= 1
    for first in COUNTERS, forts_at(game.config, 0):
        swapped[:, [first, first + 1]] = states[:, [first + 1, first]]
    return game.seal(swapped)


def _nodes_of(game: Fortify, states: Ints) -> Ints:
    return numbers_of(game, states) + count_positions(game.config[NODES]) * states[:, MOVER]


def _turns(game: Fortify, seat: int, report: Report) -> Iterable[Turns]:
    """Every position with `seat` to roll."""
    is_small = game.config[NODES] <= _MOST_NODES_KEPT
    return _kept_turns(game, seat) if is_small else _make_turns(game, seat, report)


@functools.lru_cache(maxsize=4)
def _kept_turns(game: Fortify, seat: int) -> list[Turns]:
    return list(_make_turns(game, seat, silently))


def _make_turns(game: Fortify, seat: int, report: Report) -> Iterable[Turns]:
    numbers = np.arange(count_positions(game.config[NODES]))
    return turns_at(game, seat, numbers, functools.partial(_nodes_of, game), report)
