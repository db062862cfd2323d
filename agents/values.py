"""Evaluators, which say how good positions are, and the agent that follows one."""

from collections.abc import Callable
from typing import TypeVar, cast

import numpy as np

from dicefort.agents.base import ScoringAgent
from dicefort.agents.networks.seats import by_seat
from dicefort.agents.wins import wins_first
from dicefort.envs.core.game import Game
from dicefort.envs.core.policies import CompiledPolicy
from dicefort.envs.core.registry import as_game
from dicefort.envs.core.tree import Moves, roll_every_way
from dicefort.envs.engine.rules import MOVER, NOBODY, OUT
from dicefort.envs.engine.tree_kernels import count_moves
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.threads import in_parallel

# Expanding this many moves at a time bounds memory, and keeps a layer in the processor's cache.
MOVES_AT_ONCE = 8192

_SIGNS_FOR_TWO = np.array([[1.0, -1.0], [-1.0, 1.0]])

Answer = TypeVar("Answer", bound=np.ndarray)


def in_chunks(
    work: Callable[[Ints], Answer],
    game: Game,
    states: Ints,
    moves: int = MOVES_AT_ONCE,
    on_free_cores: bool = True,
) -> Answer:
    """`work(states)`, done in pieces that have about `moves` legal moves each."""
    starts = np.empty(len(states) + 1, np.int64)
    count_moves(game.config, game.as_rows(states), starts)
    if starts[-1] <= moves:
        return work(states)
    pieces = np.split(states, np.flatnonzero(np.diff(starts[:-1] // moves)) + 1)
    answers = in_parallel(work, pieces) if on_free_cores else list(map(work, pieces))
    return cast(Answer, np.concatenate(answers))


class Evaluator:
    """A value function for `game`, a `Game` or a name. Subclass it to write your own.

    It estimates each seat's total reward at the end of the game, including the reward so far. It
    plays wherever an agent does, and can guide a search, measure luck or review a game.

    A subclass defines `decision_values` or `move_values`, and the other follows from the rules.
    Both may be called from several threads at once.
    """

    may_put_off_wins = False
    """Whether its agent follows it even past a win in one move: it is exact, or a yardstick."""
    is_search = False
    before_roll = False
    """Whether it can value a move without trying each way that the dice then fall."""

    def __init__(self, game: Game | str) -> None:
        self.game = as_game(game)

    def values(self, states: Ints) -> Doubles:
        """Return each seat's value in the state rows `states`, with shape (states, num_players).

        The value of a finished game is its rewards.
        """
        values = self.game.returns(states)
        live = np.flatnonzero(states[:, MOVER] != NOBODY)
        if len(live):
            values[live] = in_chunks(self.decision_values, self.game, states[live])
        return values

    def decision_values(self, states: Ints) -> Doubles:
        """Return each seat's value in the state rows `states`, with shape (states, num_players).

        None of the games is over. By default, these are the values of the mover's best move.
        """
        moves = Moves(self.game, states)
        return best_values(moves, self.move_values(moves))

    def move_values(self, moves: Moves) -> Doubles:
        """Return each seat's value after each of `moves`, with shape (moves, num_players).

        `moves` lists every legal move of some states: move `i` plays `moves.actions[i]` in
        `moves.states[moves.parents[i]]`. By default, its value is the mean over the dice.
        """
        outcomes = roll_every_way(self.game, moves.afterstates)
        return outcomes.expectation(self.values(outcomes.states))

    def score_actions(self, states: Ints) -> Doubles:
        """Return each action's value to the mover in the state rows `states`.

        The array has shape (states, num_actions), and an illegal action has -inf.
        """

        def score(piece: Ints) -> Doubles:
            moves = Moves(self.game, piece)
            return moves.by_action(for_movers(moves, self.move_values(moves)), -np.inf)

        return in_chunks(score, self.game, states)

    def preferences(self, states: Ints) -> Doubles:
        """Return the scores that it plays by in `states`, with shape (states, num_actions).

        They are those of `score_actions`, but no estimate comes before a win in one move.
        """
        scores = self.score_actions(states)
        return scores if self.may_put_off_wins else wins_first(self.game, states, scores)

    def best_actions(self, states: Ints) -> Ints:
        """Return the action that it prefers in each of the state rows `states`."""
        best: Ints = self.preferences(states).argmax(axis=1)
        return best

    def compiled_policy(self) -> CompiledPolicy | None:
        """Return `best_actions` as a compiled rule, or None if it has no such form."""
        return None

    def reseed(self, seed: int) -> None:
        """Restart any random choices that it makes from the whole number `seed`."""


def total_values(game: Game, states: Ints, to_go: Doubles) -> Doubles:
    """(states, seats), from the return to go of the mover, or of each seat from the mover on."""
    movers, to_go = states[:, MOVER], to_go.reshape(len(states), -1)
    if to_go.shape[1] > 1:
        return game.returns(states) + by_seat(to_go, movers)
    if game.num_players == game.num_sides == 2:  # The usual case of what follows, and far quicker.
        gains: Doubles = to_go * _SIGNS_FOR_TWO.take(movers, axis=0)
        return game.returns(states) + gains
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
    """Plays by an evaluator's values of the moves."""

    evaluator: Evaluator
    values_moves = True

    def __init__(
        self, evaluator: Evaluator, seed: int | None = 0, temperature: float = 0.0
    ) -> None:
        super().__init__(evaluator.game, seed, temperature)
        self.evaluator = evaluator

    def scores(self, states: Ints) -> Doubles:
        return self.evaluator.preferences(states)

    def best_actions(self, states: Ints) -> Ints:
        return self.evaluator.best_actions(states)

    def compiled_policy(self) -> CompiledPolicy | None:
        return None if self.temperature else self.evaluator.compiled_policy()
