"""A result against a fixed opponent, measured by the exact values of the best response to it."""

import warnings
from typing import Any

import numpy as np

from dicefort.agents.base import Agent
from dicefort.agents.external import CheckedEvaluator
from dicefort.agents.networks.base import NetworkValues
from dicefort.agents.networks.functions import FunctionNetwork
from dicefort.agents.solvers import Matchup, is_solvable, solve
from dicefort.agents.values import Evaluator
from dicefort.envs.core.batch import DEFAULT_MAX_TURNS
from dicefort.envs.core.game import Game
from dicefort.envs.core.opponents import AgentError
from dicefort.envs.engine.rules import MOVER
from dicefort.evaluation.intervals import FEW_SAMPLES, Tally
from dicefort.evaluation.matches import Match, Round, Step, Watcher
from dicefort.evaluation.results import Scoreboard
from dicefort.suite.tasks import Task
from dicefort.support.arrays import Doubles, Ints

# An exact result asks the agent about every decision. In a game of more positions than this, which
# lies between boards of 8 nodes and of 9, that would take longer than training for each point.
_MOST_POSITIONS_FOR_CURVES = 400_000


def play_exactly(player: object, task: Task, dice: int, for_curve: bool) -> dict[str, Any]:
    """The fields of a `Measurement`.

    The regret of every move of the sampled games is exact. Where it can, the expectation over all
    games then takes the place of their mean.
    """
    (game,) = task.test_games
    solution = solve(game, against=task.reference)
    match = Match(game, task.games, dice, DEFAULT_MAX_TURNS)
    with match.seating([player, task.reference]) as players:
        agent = players[0]
        board, meter = Scoreboard(None), _ValueMeter(solution, agent)
        match.play(players, [board, meter])
        low, high = meter.regrets.interval(0, 2, float(match.rotations < FEW_SAMPLES))
        reward, margin = solution.mean_reward - meter.regrets.mean, (high - low) / 2
        if not (for_curve and _is_large(game)):
            try:
                reward, margin = solve(game, agent=agent, against=task.reference).mean_reward, 0.0
            except AgentError as error:  # It has memory, or chance that it does not state.
                warnings.warn(f"the regret is a mean over sampled games: {error}", stacklevel=1)
    played, errors = board.figures(), np.concatenate([[], *meter.errors])
    return {
        "reward": reward,
        "margin": margin,
        "luck_adjusted": True,
        "raw_reward": played["mean_reward"],
        **{name: played[name] for name in ("win_rate", "games", "truncated")},
        "bias": float(errors.mean()) if errors.size else None,
        "error": float(np.sqrt(np.square(errors).mean())) if errors.size else None,
    }


def _is_large(game: Game) -> bool:
    return is_solvable(game) and solve(game).positions > _MOST_POSITIONS_FOR_CURVES


class _ValueMeter(Watcher):
    """Compares the agent's moves, and its estimates if it has any, with the optimal values."""

    def __init__(self, solution: Matchup, agent: Agent) -> None:
        self._solution, self._agent = solution, agent
        self.regrets = Tally()
        """Of a game, as each rotation's mean."""
        self.errors: list[Doubles] = []
        """Each decision's estimate less its optimal value."""

    def begin(self, played: Round) -> None:
        self._lost, self._expected = np.zeros((2, len(played)))

    def follow(self, played: Round, step: Step) -> None:
        rows, states, actions = (each[step.by_agent] for each in step[:3])
        if not len(rows):
            return
        q_values, places = self._solution.q_values(states), np.arange(len(rows))
        optimal, self._expected[rows] = q_values.max(axis=1), q_values[places, actions]
        self._lost[rows] += optimal - self._expected[rows]
        if (evaluator := self._agent.evaluator) and _has_values(evaluator, states):
            to_come = evaluator.values(states) - played.game.returns(states)
            self.errors.append(to_come[places, states[:, MOVER]] - optimal)

    def end(self, played: Round) -> None:
        """Putting a win off costs nothing at any move, but a game that is cut off never pays it."""
        self.regrets.add(played.by_rotation(self._lost + played.truncated * self._expected))


def _has_values(evaluator: Evaluator, states: Ints) -> bool:
    """A user's module may give a policy alone, also through their subclass of `TorchAgent`."""
    own = evaluator.inner if isinstance(evaluator, CheckedEvaluator) else evaluator
    network = own.network if isinstance(own, NetworkValues) else None
    return not isinstance(network, FunctionNetwork) or network.gives_values(states[:1])
