"""Evaluators, which say how good positions are, and the agent that follows one."""

import numpy as np

from dicefort.agents.base import Agent, softmax
from dicefort.envs.arrays import Doubles, Ints
from dicefort.envs.engine.rules import MOVER, NOBODY
from dicefort.envs.game import Game
from dicefort.envs.tree import Moves, roll_every_way

# Expanding this many states at a time keeps the tree's layers in the processor's cache.
_STATES_AT_ONCE = 2048


class Evaluator:
    """Estimates each seat's total reward at the end, the reward so far included.

    A subclass defines `decision_values` or `move_values`, and the other follows from the rules.
    """

    def __init__(self, game: Game) -> None:
        self.game = game

    def values(self, states: Ints) -> Doubles:
        """(states, seats), for decisions and endings. An ending's value is its returns."""
        values = self.game.returns(states)
        live = np.flatnonzero(states[:, MOVER] != NOBODY)
        for first in range(0, len(live), _STATES_AT_ONCE):
            rows = live[first : first + _STATES_AT_ONCE]
            values[rows] = self.decision_values(states[rows])
        return values

    def decision_values(self, states: Ints) -> Doubles:
        """(states, seats), for decisions only. By default, the values of the mover's best move."""
        moves = Moves(self.game, states)
        values = self.move_values(moves)
        return values[moves.best(for_movers(moves, values))]

    def move_values(self, moves: Moves) -> Doubles:
        """(moves, seats). By default, the average over the dice of what each move leads to."""
        outcomes = roll_every_way(self.game, moves.afterstates)
        return outcomes.expectation(self.values(outcomes.states))

    def score_actions(self, states: Ints) -> Doubles:
        """(states, actions): each action's value to the mover, and -inf if it is illegal."""
        table = np.empty((len(states), self.game.num_actions))
        for first in range(0, len(states), _STATES_AT_ONCE):
            moves = Moves(self.game, states[first : first + _STATES_AT_ONCE])
            scores = for_movers(moves, self.move_values(moves))
            table[first : first + _STATES_AT_ONCE] = moves.by_action(scores, -np.inf)
        return table


def for_movers(moves: Moves, values: Doubles) -> Doubles:
    """From (moves, seats) values, each move's value to the seat that makes it."""
    return values[np.arange(len(moves)), moves.movers]


class GreedyAgent(Agent):
    """Plays the move that its evaluator values most; with a temperature, a softmax of values."""

    def __init__(
        self, evaluator: Evaluator, seed: int | None = 0, temperature: float = 0.0
    ) -> None:
        super().__init__(evaluator.game, seed)
        self.evaluator = evaluator
        self.temperature = temperature

    def actions(self, states: Ints) -> Ints:
        if self.temperature:
            return super().actions(states)
        return self.evaluator.score_actions(states).argmax(axis=1)

    def probabilities(self, states: Ints) -> Doubles:
        if self.temperature:
            return softmax(self.evaluator.score_actions(states), self.temperature)
        return super().probabilities(states)
