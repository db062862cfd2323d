"""Running a game's heuristic on many states."""

import functools

import numpy as np

from dicefort.envs.core.game import Game
from dicefort.envs.core.hooks import Heuristic, Score
from dicefort.envs.engine.compile import kernel, rule
from dicefort.envs.engine.rules import MOVER, NOBODY, Rules
from dicefort.support.arrays import Doubles, Ints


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
    def score_rows(config: Ints, states: Ints, scratch: Ints, values: Doubles) -> None:
        for index in range(len(states)):
            score(config, states[index], scratch, values[index])

    return score_rows


def score_states(game: Game, heuristic: Heuristic, states: Ints) -> Doubles:
    values = np.empty((len(states), game.num_players))
    score_rows = _score_kernel(game.rules, heuristic)
    score_rows(game.config, game.as_rows(states), game.new_scratch(), values)
    return values
