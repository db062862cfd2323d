"""Evaluators, which say how good positions are, and the agent that follows one."""

from collections.abc import Callable, Sized
from typing import Any

import numpy as np

from dicefort.agents.base import ScoringAgent
from dicefort.agents.networks.seats import by_seat
from dicefort.agents.wins import wins_first
from dicefort.envs.core.game import Game
from dicefort.envs.core.opponents import AgentError, consult, name_of, reseed
from dicefort.envs.core.tree import Moves, roll_every_way
from dicefort.envs.engine.rules import MOVER, NOBODY, OUT
from dicefort.envs.engine.tree_kernels import count_moves
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.threads import in_parallel

# Expanding this many moves at a time bounds memory, and keeps a layer in the processor's cache.
_MOVES_AT_ONCE = 8192


def in_chunks(
    work: Callable[[Ints], Doubles], game: Game, states: Ints, moves: int = _MOVES_AT_ONCE
) -> Doubles:
    """`work(states)`, done on free cores in pieces that have about `moves` legal moves each."""
    starts = np.empty(len(states) + 1, np.int64)
    count_moves(game.config, game.as_rows(states), starts)
    if starts[-1] <= moves:
        return work(states)
    pieces = np.split(states, np.flatnonzero(np.diff(starts[:-1] // moves)) + 1)
    return np.concatenate(in_parallel(work, pieces))


class Evaluator:
    """Estimates each seat's total reward at the end, the reward so far included.

    A subclass defines `decision_values` or `move_values`, and the other follows from the rules.
    Both may be called from several threads at once.
    """

    may_put_off_wins = False
    """Whether its agent follows it even past a win in one move: it is exact, or a yardstick."""

    def __init__(self, game: Game) -> None:
        self.game = game

    def values(self, states: Ints) -> Doubles:
        """(states, seats), for decisions and endings. An ending's value is its returns."""
        values = self.game.returns(states)
        live = np.flatnonzero(states[:, MOVER] != NOBODY)
        if len(live):
            values[live] = in_chunks(self.decision_values, self.game, states[live])
        return values

    def decision_values(self, states: Ints) -> Doubles:
        """(states, seats), for decisions only. By default, the values of the mover's best move."""
        moves = Moves(self.game, states)
        return best_values(moves, self.move_values(moves))

    def move_values(self, moves: Moves) -> Doubles:
        """(moves, seats). By default, the average over the dice of what each move leads to."""
        outcomes = roll_every_way(self.game, moves.afterstates)
        return outcomes.expectation(self.values(outcomes.states))

    def score_actions(self, states: Ints) -> Doubles:
        """(states, actions): each action's value to the mover, and -inf if it is illegal."""

        def score(piece: Ints) -> Doubles:
            moves = Moves(self.game, piece)
            return moves.by_action(for_movers(moves, self.move_values(moves)), -np.inf)

        return in_chunks(score, self.game, states)


class CheckedEvaluator(Evaluator):
    """A user's evaluator, whose failures and wrong answers raise an error that names it."""

    def __init__(self, inner: Evaluator) -> None:
        self.inner, self.name = inner, name_of(inner)
        if not isinstance(getattr(inner, "game", None), Game):
            raise AgentError(f"evaluator {self.name!r} must call Evaluator.__init__(game)")
        methods = ("values", "decision_values", "move_values")
        if all(getattr(type(inner), each) is getattr(Evaluator, each) for each in methods):
            raise AgentError(f"evaluator {self.name!r} must define decision_values or move_values")
        super().__init__(inner.game)

    def values(self, states: Ints) -> Doubles:
        return self._ask(self.inner.values, states)

    def decision_values(self, states: Ints) -> Doubles:
        return self._ask(self.inner.decision_values, states)

    def move_values(self, moves: Moves) -> Doubles:
        return self._ask(self.inner.move_values, moves)

    def reseed(self, seed: int) -> None:
        reseed(self.inner, seed)

    def _ask(self, method: Callable[[Any], Doubles], asked: Sized) -> Doubles:
        values = consult(self.name, np.asarray, consult(self.name, method, asked), np.float64)
        if values.shape != (len(asked), self.game.num_players):
            raise AgentError(f"the evaluator {self.name!r} must give one value a state and seat")
        if not np.isfinite(values).all():
            raise AgentError(f"the evaluator {self.name!r} gave a value that is not finite")
        return values


def total_values(game: Game, states: Ints, to_go: Doubles) -> Doubles:
    """(states, seats), from the return to go of the mover, or of each seat from the mover on."""
    movers, to_go = states[:, MOVER], to_go.reshape(len(states), -1)
    if to_go.shape[1] > 1:
        return game.returns(states) + by_seat(to_go, movers)
    # The mover's gain is the loss, in equal shares, of the other sides still in the game.
    sides = np.array(game.sides)
    allies = sides == sides[movers, None]
    rivals = ~allies & (states[:, OUT, None] >> np.arange(game.num_players) & 1 == 0)
    share = allies.sum(axis=1, keepdims=True) / rivals.sum(axis=1, keepdims=True).clip(1)
    values: Doubles = game.returns(states) + to_go * (allies - rivals * share)
    return values


def for_movers(moves: Moves, values: Doubles) -> Doubles:
    """From (moves, seats) values, each move's value to the seat that makes it."""
    return values[np.arange(len(moves)), moves.movers]


def best_values(moves: Moves, values: Doubles) -> Doubles:
    """From (moves, seats) values, those of the move that each state's mover prefers."""
    return values[moves.best(for_movers(moves, values))]


class GreedyAgent(ScoringAgent):
    """Scores each move by its value to the mover. No estimate comes before a win in one move."""

    def __init__(
        self, evaluator: Evaluator, seed: int | None = 0, temperature: float = 0.0
    ) -> None:
        super().__init__(evaluator.game, seed, temperature)
        self.evaluator = evaluator

    def scores(self, states: Ints) -> Doubles:
        scores = self.evaluator.score_actions(states)
        leaves = getattr(self.evaluator, "leaves", self.evaluator)  # None stands for the heuristic.
        if leaves is None or getattr(leaves, "may_put_off_wins", False):
            return scores
        return wins_first(self.game, states, scores)
