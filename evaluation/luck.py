"""Measuring luck: the value of what the dice brought, minus its expectation.

That has mean 0 whatever the evaluator, so taking it from a result adds no bias. The better the
evaluator, the more variance goes with it.
"""

import numpy as np

from dicefort.agents.external import CheckedEvaluator
from dicefort.agents.heuristics import heuristic_evaluator
from dicefort.agents.solvers import Solution, is_solvable, solve
from dicefort.agents.specs import load_evaluator
from dicefort.agents.values import Evaluator
from dicefort.envs.core.game import Game
from dicefort.envs.core.tree import afterstates, roll_every_way
from dicefort.evaluation.intervals import FEW_SAMPLES, NEGLIGIBLE_STD
from dicefort.evaluation.matches import Round, Step, Watcher
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.errors import InputError

_STATES_AT_ONCE = 2048
_WORTHWHILE_SAVING = 0.1


class LuckMeter(Watcher):
    """Measures the evaluated agent's luck with an evaluator, whose values may be exact."""

    def __init__(self, evaluator: Evaluator, name: str) -> None:
        self.evaluator = evaluator
        self._values = CheckedEvaluator(evaluator).values
        self.is_exact = isinstance(evaluator, Solution)
        self.name = "exact" if self.is_exact else name
        self.luck: Doubles = np.zeros(0)
        """The total so far in each game of the round."""
        self.weights: Doubles = np.zeros(0)
        """Once the round has ended: how much of each game's luck to take from its result."""
        self._halves = (_LuckWeight(), _LuckWeight())
        self.costs: Doubles = np.zeros(0)
        """What each move of the latest step lost the agent, before its dice fell."""

    def begin(self, played: Round) -> None:
        opening = self._values(played.batch.states)
        self._agents_values = played.for_agent(opening)
        # No seat is favoured before the opening roll, so each expects the mean over the seats.
        # In a game that does favour one, the errors cancel within each rotation.
        self.luck = self._agents_values - opening.mean(axis=1)

    def follow(self, played: Round, step: Step) -> None:
        rows, game = step.rows, played.game
        moved = afterstates(game, step.before, step.actions)
        rolled_and_expected = np.empty((2, len(rows), game.num_players))
        for first in range(0, len(rows), _STATES_AT_ONCE):
            some = slice(first, first + _STATES_AT_ONCE)
            rolled_and_expected[:, some] = self._rolled_and_expected(moved[some], step.after[some])
        reached, expected = (played.for_agent(values, rows) for values in rolled_and_expected)
        self.luck[rows] += reached - expected
        self.costs = self._agents_values[rows] - expected
        self._agents_values[rows] = reached

    def end(self, played: Round) -> None:
        """Each half of the rotations gets a weight fitted on the other, so no bias comes in."""
        rewards, luck = played.by_rotation(played.rewards), played.by_rotation(self.luck)
        for parity, half in enumerate(self._halves):
            half.add(rewards[parity::2], luck[parity::2])
        crossed = [half.weight() for half in reversed(self._halves)]
        self.weights = np.resize(crossed, len(luck)).repeat(played.game.num_sides)

    @property
    def adjustments(self) -> Doubles:
        """What to take from the reward of each game of the round that has ended."""
        return self.weights * self.luck

    def _rolled_and_expected(self, moved: Ints, reached: Ints) -> tuple[Doubles, Doubles]:
        """The values of the states that afterstates `reached`, and of all that they could have."""
        outcomes = roll_every_way(self.evaluator.game, moved)
        values = self._values(outcomes.states)
        parents = np.repeat(np.arange(len(moved)), np.diff(outcomes.starts))
        came = (outcomes.states[outcomes.children] == reached[parents]).all(axis=1)
        places = np.full(len(moved), -1)
        places[parents[came]] = outcomes.children[came]
        if (places < 0).any():
            raise InputError(
                f"{self.evaluator.game} reached a state that its rules do not list as an outcome, "
                "so luck cannot be measured (--no-luck)"
            )
        return values[places], outcomes.expectation(values)


def reference_evaluator(game: Game) -> tuple[Evaluator, bool]:
    """The exact table if the game can be solved, or else the heuristic's estimate; and which."""
    if is_solvable(game):
        return solve(game), True
    return heuristic_evaluator(game), False


def luck_meter(luck: object, game: Game) -> LuckMeter | None:
    """What `evaluate`'s `luck` argument asks for."""
    if luck is False or (luck is None and not game.fair_dice):
        return None
    game.require_fair_dice("luck adjustment")
    if luck is None or luck is True:
        return LuckMeter(reference_evaluator(game)[0], "heuristic")
    return LuckMeter(*load_evaluator(luck, game))


class _LuckWeight:
    """The coefficient of luck as a control variate: the one that leaves the least variance.

    A weight of 1 is right if the evaluator describes the players. Against a weak opponent, or
    with a poor evaluator, the dice matter less than it claims, and its full luck would add noise.
    """

    def __init__(self) -> None:
        self._products = np.zeros((3, 3))

    def add(self, rewards: Doubles, luck: Doubles) -> None:
        columns = np.stack([np.ones(len(luck)), rewards, luck])
        self._products += columns @ columns.T

    def weight(self) -> float:
        count, *sums = self._products[0]
        if 2 * count < FEW_SAMPLES:
            return 1.0
        scatter = self._products[1:, 1:] - np.outer(sums, sums) / count
        (reward_variance, covariance), (_, luck_variance) = (scatter / count).tolist()
        if luck_variance < NEGLIGIBLE_STD**2:
            return 1.0

        def variance_left(weight: float) -> float:
            return float(reward_variance - 2 * weight * covariance + weight**2 * luck_variance)

        best = float(np.clip(covariance / luck_variance, 0, 1))
        return best if variance_left(best) < (1 - _WORTHWHILE_SAVING) * variance_left(1) else 1.0
