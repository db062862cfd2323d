"""Exact values against a fixed opponent: of the best response, or of an agent's own policy."""

from collections.abc import Callable

import numpy as np

from dicefort.agents.solvers.exact_values import ExactValues, MatchupSolver
from dicefort.agents.solvers.policies import AgentPolicy
from dicefort.envs.core.tree import Moves
from dicefort.envs.engine.rules import MOVER
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.progress import Report


class Matchup(ExactValues):
    """The exact values of one player against a fixed opponent, from `solve(game, against=...)`.

    In every state, that player is the mover. Values have no discount and no turn limit, and a game
    that never ends is worth 0.

    `mean_reward` is the player's expected reward in a game, over both seats. `going_first` and
    `going_second` are the same when it does and does not make the game's first decision. `name` and
    `against` name the two players.
    """

    def __init__(
        self, solver: MatchupSolver, own: AgentPolicy | None, enemy: AgentPolicy, report: Report
    ) -> None:
        """Play out the policy `own`, or with None the best response, against the policy `enemy`.

        `solver` does the work, and calls `report` with the share of it that is done.
        """
        super().__init__(enemy.agent.game)
        self.name = "the best response" if own is None else own.agent.name
        self.against = enemy.agent.name
        first = solver.play_out(0, own, enemy, report)
        if solver.swap_seats is None or enemy.depends_on_seat or (own and own.depends_on_seat):
            self._by_seat = first, solver.play_out(1, own, enemy, report)
        else:
            self._by_seat = first, _SeatsSwapped(first, solver.swap_seats)
        chances, openings = self.game.opening_arrays()
        values = np.stack([self._by_seat[seat].values(openings)[:, seat] for seat in (0, 1)], 1)
        is_first = openings[:, [MOVER]] == [0, 1]
        self.going_first = float(chances @ values[is_first])
        self.going_second = float(chances @ values[~is_first])
        self.mean_reward = (self.going_first + self.going_second) / 2

    def decision_values(self, states: Ints) -> Doubles:
        values = np.empty((len(states), 2))
        for seat, table in enumerate(self._by_seat):
            if (rows := states[:, MOVER] == seat).any():
                values[rows] = table.decision_values(states[rows])
        return values

    def move_values(self, moves: Moves) -> Doubles:
        return self._by_move(moves, lambda table: table.move_values, np.empty((len(moves), 2)))

    def delays(self, moves: Moves) -> Doubles:
        return self._by_move(moves, lambda table: table.delays, np.empty(len(moves)))

    def _by_move(
        self, moves: Moves, method: Callable[[ExactValues], Callable[..., Doubles]], out: Doubles
    ) -> Doubles:
        for seat, table in enumerate(self._by_seat):
            if (rows := moves.states[:, MOVER] == seat).any():
                out[rows[moves.parents]] = method(table)(Moves(self.game, moves.states[rows]))
        return out

    def __repr__(self) -> str:
        return f"<values of {self.name} against {self.against} in {self.game}>"


class _SeatsSwapped(ExactValues):
    """One seat's values, for the same player in the other seat."""

    def __init__(self, table: ExactValues, swap_seats: Callable[[Ints], Ints]) -> None:
        super().__init__(table.game)
        self._table, self._swap_seats = table, swap_seats

    def decision_values(self, states: Ints) -> Doubles:
        return self._table.decision_values(self._swap_seats(states))[:, ::-1]

    def move_values(self, moves: Moves) -> Doubles:
        return self._table.move_values(self._swapped(moves))[:, ::-1]

    def delays(self, moves: Moves) -> Doubles:
        return self._table.delays(self._swapped(moves))

    def _swapped(self, moves: Moves) -> Moves:
        return Moves(self.game, self._swap_seats(moves.states))
