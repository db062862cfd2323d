"""A judge is a compiled guess at who is winning; this module makes an evaluator of one."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dicefort.agents.values import Evaluator
from dicefort.envs.arrays import Doubles, Ints
from dicefort.envs.engine.compile import kernel, rule
from dicefort.envs.engine.rules import MOVER, NOBODY, Rules
from dicefort.envs.game import Game
from dicefort.envs.tree import Moves, distinct_rows

Score = Callable[[Ints, Ints, Ints, Doubles], None]


class Judge(NamedTuple):
    score: Score
    """The rule `(config, state, scratch, values)`: write each seat's expected total reward."""
    before_roll: bool
    """Whether it looks at the state right after a move, or at the next decision."""


@rule
def _nothing_more(config: Ints, state: Ints, scratch: Ints, values: Doubles) -> None:
    """`values` arrives holding the reward so far."""


REWARD_SO_FAR = Judge(_nothing_more, before_roll=False)


@functools.cache
def scoring(rules: Rules, judge: Judge) -> Score:
    """The judge's rule, extended to finished games."""
    payoff, score = rules.payoff, judge.score

    @rule
    def score_any(config: Ints, state: Ints, scratch: Ints, values: Doubles) -> None:
        for seat in range(len(values)):
            values[seat] = payoff(config, state, seat)
        if state[MOVER] != NOBODY:
            score(config, state, scratch, values)

    return score_any


@functools.cache
def _score_kernel(rules: Rules, judge: Judge) -> Score:
    score = scoring(rules, judge)

    @kernel
    def score_states(config: Ints, states: Ints, scratch: Ints, values: Doubles) -> None:
        for index in range(len(states)):
            score(config, states[index], scratch, values[index])

    return score_states


class HeuristicEvaluator(Evaluator):
    def __init__(self, game: Game, judge: Judge) -> None:
        super().__init__(game)
        self.before_roll = judge.before_roll
        self.judge = judge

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
        _score_kernel(game.rules, self.judge)(
            game.config, game.as_rows(states), game.new_scratch(), values
        )
        return values
