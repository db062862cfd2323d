"""What can be asked of exact values, whoever is playing."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dicefort.agents.solvers.arena import TIE
from dicefort.agents.solvers.policies import AgentPolicy
from dicefort.agents.values import Evaluator, for_movers, in_chunks
from dicefort.envs.core.state import Rows, State
from dicefort.envs.core.tree import Moves
from dicefort.envs.engine.rules import MOVER, NOBODY
from dicefort.support.arrays import Doubles, Flags, Ints
from dicefort.support.errors import InputError
from dicefort.support.progress import Report


class ExactValues(Evaluator):
    """Expected rewards, with no discount and no turn limit. A game that never ends is worth 0."""

    may_put_off_wins = True

    def q_values(self, states: Rows) -> Doubles:
        """Return the reward still to come to the mover after each action, in each of `states`.

        `states` is a list of `State`s, or state rows from a batch, a simulator or a vector env. The
        array has shape (states, num_actions). An illegal action has -inf, as has every action of a
        finished game.
        """
        rows = self.game.as_rows(states)
        values = np.full((len(rows), self.game.num_actions), -np.inf)
        if len(live := np.flatnonzero(rows[:, MOVER] != NOBODY)):
            so_far = self.game.returns(rows)[live, rows[live, MOVER]]
            values[live] = self.score_actions(rows[live]) - so_far[:, None]
        return values

    def state_values(self, states: Rows) -> Doubles:
        """Return the reward still to come to the mover in each of `states`, with shape (states,).

        `states` is a list of `State`s, or state rows. A finished game has 0.
        """
        rows = self.game.as_rows(states)
        to_come = self.values(rows) - self.game.returns(rows)
        return to_come[np.arange(len(rows)), rows[:, MOVER]]

    def values(self, states: Rows) -> Doubles:
        return super().values(self.game.as_rows(states))

    def value(self, state: State) -> float:
        """Return the mover's expected total reward in `state`, a `State` of an unfinished game."""
        return float(self.values(self._decision(state))[0, state.to_move])

    def action_values(self, state: State) -> dict[int, float]:
        """Return a dict from each legal action in `state` to the mover's expected total reward."""
        if self.game.check_state(state).is_over:
            return {}
        scores = self.score_actions(self._decision(state))[0]
        return {action: float(scores[action]) for action in state.legal_actions()}

    def best_actions(self, states: Rows) -> Ints:
        """Return a best action for each of `states`, a list of `State`s or state rows.

        Of equally good moves, it is the one that brings the end nearest. No game may be over.
        """
        rows = self.game.as_rows(states)
        if (rows[:, MOVER] == NOBODY).any():
            raise InputError("a game is over, so there is nothing to choose")
        return in_chunks(self._best_actions, self.game, rows).astype(np.int64, copy=False)

    def delays(self, moves: Moves) -> Doubles:
        """Return a number for each of `moves`. Of equally good moves, the lowest makes progress."""
        return np.zeros(len(moves))

    def _best_actions(self, states: Ints) -> NDArray[Any]:
        moves = Moves(self.game, states)
        scores = for_movers(moves, self.move_values(moves))
        highest = np.maximum.reduceat(scores, moves.starts[:-1])
        is_best: Flags = scores >= highest[moves.parents] - TIE
        return moves.actions[moves.best(np.where(is_best, scores - self.delays(moves), -np.inf))]

    def _decision(self, state: State) -> Ints:
        if self.game.check_state(state).is_over:
            raise InputError("the game is over, so nobody is to move; see state.returns()")
        return state.array[None].copy()


class MatchupSolver(NamedTuple):
    """How one game is solved against an agent."""

    play_out: Callable[[int, AgentPolicy | None, AgentPolicy, Report], ExactValues]
    """`(seat, own, enemy, report)`: the values when `seat` follows `own`, or else plays its best.
    They need only cover the openings, and that seat's decisions and moves."""
    swap_seats: Callable[[Ints], Ints] | None = None
    """The same decisions, with the players in each other's seats, if the rules treat both alike."""


def for_both_seats(values: Doubles, seats: Ints | int) -> Doubles:
    """(states, 2), from the values of `seats`. What one seat wins, the other loses."""
    first_seats = values * (1 - 2 * seats)
    return np.stack([first_seats, -first_seats], axis=1)
