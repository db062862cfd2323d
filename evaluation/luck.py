"""Measuring luck: the value of what the dice brought, minus its expectation.

That has mean 0 whatever the evaluator, so taking it from a result adds no bias. The better the
evaluator, the more variance goes with it.
"""

from typing import NamedTuple

import numpy as np

from dicefort.agents.heuristics import heuristic_evaluator
from dicefort.agents.specs import load_agent
from dicefort.agents.values import Evaluator
from dicefort.envs.arrays import Doubles, Ints
from dicefort.envs.engine.rules import DIE
from dicefort.envs.game import Game
from dicefort.envs.tree import afterstates, roll_every_way
from dicefort.evaluation.matches import Round, Step

_STATES_AT_ONCE = 2048


class Yardstick(NamedTuple):
    """The evaluator that luck is measured with."""

    evaluator: Evaluator
    is_exact: bool
    name: str


def reference_evaluator(game: Game) -> tuple[Evaluator, bool]:
    """The exact table if the game can be solved, or else the heuristic's estimate; and which."""
    from dicefort.agents.solvers import is_solvable, solve

    return (solve(game), True) if is_solvable(game) else (heuristic_evaluator(game), False)


def choose_yardstick(luck: object, game: Game) -> Yardstick | None:
    """What `evaluate`'s `luck` argument asks for."""
    if luck is False or (luck is None and not game.fair_dice):
        return None
    game.require_fair_dice("luck adjustment")
    if luck is None or luck is True:
        evaluator, is_exact = reference_evaluator(game)
        return Yardstick(evaluator, is_exact, "exact" if is_exact else "heuristic")
    from dicefort.agents.solvers import Solution

    if isinstance(luck, Evaluator):
        evaluator, name = luck, type(luck).__name__
    else:
        agent = load_agent(luck, game)
        if not isinstance(own := getattr(agent, "evaluator", None), Evaluator):
            raise ValueError(
                f"agent {agent.name!r} does not judge positions, so it cannot measure luck"
            )
        evaluator, name = own, agent.name
    if evaluator.game != game:
        raise ValueError(f"the evaluator {name!r} judges {evaluator.game}, not {game}")
    is_exact = isinstance(evaluator, Solution)
    return Yardstick(evaluator, is_exact, "exact" if is_exact else name)


class LuckMeter:
    """Follows a round from its opening; `luck` is the agent's total in each game."""

    def __init__(self, yardstick: Yardstick, played: Round) -> None:
        self._yardstick = yardstick
        self._round = played
        opening = self._values(played.batch.states)
        self._standing = played.for_agent(opening)
        # No seat is favoured before the opening roll, so each expects the mean over the seats.
        # In a game that does favour one, the errors cancel within each rotation.
        self.luck: Doubles = self._standing - opening.mean(axis=1)

    def follow(self, step: Step) -> Doubles:
        """Count the dice of a step. Returns what each move cost the agent, before they fell."""
        game, rows = self._round.game, step.rows
        reached = self._round.for_agent(self._values(step.after), rows)
        expected = reached.copy()
        moved = afterstates(game, step.before, step.actions)
        rolling = np.flatnonzero(moved[:, DIE])
        for first in range(0, len(rolling), _STATES_AT_ONCE):
            some = rolling[first : first + _STATES_AT_ONCE]
            outcomes = roll_every_way(game, moved[some])
            means = outcomes.expectation(self._values(outcomes.states))
            expected[some] = self._round.for_agent(means, rows[some])
        self.luck[rows] += reached - expected
        costs = self._standing[rows] - expected
        self._standing[rows] = reached
        return costs

    def _values(self, states: Ints) -> Doubles:
        evaluator, _, name = self._yardstick
        values = np.asarray(evaluator.values(states), np.float64)
        if values.shape != (len(states), evaluator.game.num_players):
            raise ValueError(f"the evaluator {name!r} must give one value a state and seat")
        if not np.isfinite(values).all():
            raise ValueError(f"the evaluator {name!r} gave a value that is not finite")
        return values
