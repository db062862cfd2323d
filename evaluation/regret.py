"""How much an agent's moves give away, by the exact values of a solved game."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dicefort.envs.core.state import State
from dicefort.evaluation.intervals import FEW_SAMPLES, Interval, Tally
from dicefort.evaluation.luck import LuckMeter
from dicefort.evaluation.matches import Round, Step, Watcher

TOLERANCE = 1e-5
"""A move this close to the best counts as best: the tables are only good to 1e-6."""


@dataclass(frozen=True)
class Blunder:
    """A move that lost `regret` in expected reward, compared with the best move.

    In `position`, the agent played `action` where `best_action` was best. `move` and `best_move`
    are the same in words.
    """

    regret: float
    position: dict[str, Any]
    action: int
    move: str
    best_action: int
    best_move: str


@dataclass(frozen=True)
class Regret:
    """The expected reward that an agent's moves gave away, compared with perfect ones.

    - `per_game` is the mean loss in a game, and `per_game_interval` its 95% interval.
    - `decisions` counts the agent's decisions that had more than one legal move. `per_decision` is
      the mean loss in those, and `best_move_share` the share in which it played a best move.
    - `blunders` lists the costliest moves as `Blunder`s, worst first.
    """

    decisions: int
    per_decision: float
    per_game: float
    per_game_interval: Interval
    best_move_share: float
    blunders: list[Blunder]


class RegretMeter(Watcher):
    """Gathers the regret of the evaluated agent's moves over a match. It watches after `exact`."""

    def __init__(self, exact: LuckMeter, blunders: int) -> None:
        self._exact = exact
        self._solution = exact.evaluator
        self._blunders_wanted = blunders
        self._worst: dict[tuple[bytes, int], tuple[float, State]] = {}
        self._decisions = self._mistakes = 0
        self._per_game = Tally()
        self._totals = np.zeros(0)

    def begin(self, played: Round) -> None:
        self._totals = np.zeros(len(played))

    def follow(self, played: Round, step: Step) -> None:
        costs = self._exact.costs
        choices = played.game.masks(step.before[step.by_agent]).sum(axis=1)
        self._decisions += int((choices > 1).sum())
        mistakes = np.flatnonzero(step.by_agent & (costs > TOLERANCE))
        self._mistakes += len(mistakes)
        self._totals[step.rows[mistakes]] += costs[mistakes]
        if self._blunders_wanted:
            for index in mistakes[np.argsort(-costs[mistakes], kind="stable")]:
                state = State(played.game, step.before[index])
                if not self._keep(state, int(step.actions[index]), float(costs[index])):
                    break

    def end(self, played: Round) -> None:
        self._per_game.add(played.by_rotation(self._totals))

    def summary(self) -> Regret:
        tally, decisions = self._per_game, max(self._decisions, 1)
        total = tally.mean * tally.count * self._solution.game.num_sides
        # One move can at worst turn a win into a loss, but a game may hold many such moves.
        highest = 2 + 2 * tally.mean
        ranked = sorted(self._worst.items(), key=lambda entry: -entry[1][0])
        return Regret(
            decisions=self._decisions,
            per_decision=total / decisions,
            per_game=tally.mean,
            per_game_interval=tally.interval(0, highest, float(tally.count < FEW_SAMPLES)),
            best_move_share=1 - self._mistakes / decisions,
            blunders=[self._describe(state, action, cost) for (_, action), (cost, state) in ranked],
        )

    def _keep(self, state: State, action: int, cost: float) -> bool:
        """Add a move to the worst ones, unless it is not bad enough."""
        worst = self._worst
        # By what the mover sees, the same blunder from another seat counts once.
        move = state.game.observations(state.array[None]).tobytes(), action
        if move not in worst and len(worst) == self._blunders_wanted:
            mildest = min(worst, key=lambda each: worst[each][0])
            if cost <= worst[mildest][0]:
                return False
            del worst[mildest]
        worst[move] = cost, state
        return True

    def _describe(self, state: State, action: int, cost: float) -> Blunder:
        best = int(self._solution.score_actions(state.array[None].copy())[0].argmax())
        describe = state.game.describe
        return Blunder(cost, state.position(), action, describe(action), best, describe(best))
