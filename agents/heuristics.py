"""The `heuristic` agent, which looks one move ahead. It is a yardstick: its play is frozen."""

import functools

import numpy as np

from dicefort.agents.base import Agent
from dicefort.agents.spec_syntax import Spec
from dicefort.agents.values import Evaluator, GreedyAgent
from dicefort.envs.core.game import Game
from dicefort.envs.core.hooks import Heuristic, Score
from dicefort.envs.core.tree import Moves, distinct_rows
from dicefort.envs.engine.compile import kernel, rule
from dicefort.envs.engine.rules import MOVER, NOBODY, Rules
from dicefort.support.arrays import Doubles, Ints


@rule
def _nothing_more(config: Ints, state: Ints, scratch: Ints, values: Doubles) -> None:
    """`values` arrives holding the reward so far."""


REWARD_SO_FAR = Heuristic(_nothing_more, before_roll=False)


@functools.cache
def scoring(rules: Rules, heuristic: Heuristic) -> Score:
    """The heuristic's rule, extended to finished games."""
    payoff, score = rules.payoff, heuristic.score

    @rule
    def score_any(config: Ints, state: Ints, scratch: Ints, values: Doubles) -> None:
        for seat in range(len(values)):
            values[seat] = payoff(config, state, seat)
        if state[MOVER] != NOBODY:
            score(config, state, scratch, values)

    return score_any


@functools.cache
def _score_kernel(rules: Rules, heuristic: Heuristic) -> Score:
    score = scoring(rules, heuristic)

    @kernel
    def score_states(config: Ints, states: Ints, scratch: Ints, values: Doubles) -> None:
        for index in range(len(states)):
            score(config, states[index], scratch, values[index])

    return score_states


class HeuristicEvaluator(Evaluator):
    def __init__(self, game: Game, heuristic: Heuristic) -> None:
        super().__init__(game)
        self.before_roll = heuristic.before_roll
        self.heuristic = heuristic

    def decision_values(self, states: Ints) -> Doubles:
        return super().decision_values(states) if self.before_roll else self._score(states)

    def move_values(self, moves: Moves) -> Doubles:
        if not self.before_roll:
            return super().move_values(moves)
        # Sibling decisions differ only in the roll, so they share most of their afterstates.
        firsts, copies = distinct_rows(moves.afterstates)
        return self._score(moves.afterstates[firsts])[copies]

    def _score(self, states: Ints) -> Doubles:
        game = self.game
        values = np.empty((len(states), game.num_players))
        _score_kernel(game.rules, self.heuristic)(
            game.config, game.as_rows(states), game.new_scratch(), values
        )
        return values


def heuristic_of(game: Game) -> Heuristic:
    return game.hooks.heuristic or REWARD_SO_FAR


def heuristic_evaluator(game: Game) -> Evaluator:
    return HeuristicEvaluator(game, heuristic_of(game))


def build(spec: Spec, game: Game, seed: int | None) -> Agent:
    spec.allow_only("temperature")
    return GreedyAgent(heuristic_evaluator(game), seed, spec.number("temperature", 0.0))
