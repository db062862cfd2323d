"""Results with no sampling error, on the games that can be solved: matches and best responses."""

import functools
from dataclasses import dataclass, field

import numpy as np

from dicefort.agents.base import Agent
from dicefort.agents.solvers import solver_for
from dicefort.agents.solvers.policies import AgentPolicy
from dicefort.agents.solvers.solution import OpeningValues
from dicefort.agents.specs import game_of, load_agent
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import as_game
from dicefort.envs.engine.rules import MOVER
from dicefort.evaluation.scores import score_of_reward
from dicefort.support.progress import progress_bar


@dataclass(frozen=True)
class ExactResult:
    """What one side can expect, over both seats. There is no turn limit: endless play pays 0."""

    score: float | None
    """Its chance to win, with an endless game as half. None in a game for money."""
    mean_reward: float
    going_first: float
    """When it makes the game's first decision: the first move, or the first placing."""
    going_second: float
    openings: OpeningValues = field(repr=False, compare=False)
    """What it expects from each opening, in seat 0."""


def exploitability(agent: object, game: Game | str | None = None) -> float:
    """What a best response earns a game against the agent. It is 0 only for perfect play."""
    # The games are fair, so anything below 0 is rounding.
    return max(0.0, best_response(agent, game).mean_reward)


def best_response(agent: object, game: Game | str | None = None) -> ExactResult:
    """The result of the best possible opponent of an agent, who knows its whole policy."""
    game = _solvable(agent, game)
    loaded = load_agent(agent, game)
    return _play_out(game, None, loaded, f"finding the best response to {loaded.name!r}")


def exact_match(
    agent: object, game: Game | str | None = None, against: object = "random"
) -> ExactResult:
    """What `evaluate` would find with endlessly many games."""
    game = _solvable(agent, game)
    first = load_agent(agent, game)
    second = first if against == agent else load_agent(against, game)
    return _play_out(game, first, second, f"playing out {first.name!r} against {second.name!r}")


def _solvable(agent: object, game: Game | str | None) -> Game:
    """The game; refused before any time goes on loading agents."""
    game = game_of(agent) if game is None else as_game(game)
    solver_for(game)
    return game


def _play_out(game: Game, agent: Agent | None, against: Agent, task: str) -> ExactResult:
    solver = solver_for(game)
    swap_seats = functools.partial(solver.swap_seats, game)
    enemy = AgentPolicy(against, swap_seats)
    own = None if agent is None else enemy if agent is against else AgentPolicy(agent, swap_seats)
    with progress_bar(task) as report:
        openings = solver.play_out(game, (own, enemy), report)
    by_seat = [_by_order(openings, 0)]
    if enemy.depends_on_seat or (own is not None and own.depends_on_seat):
        with progress_bar(f"{task}, with the seats swapped") as report:
            by_seat.append(_by_order(solver.play_out(game, (enemy, own), report), 1))
    first, second = np.mean(by_seat, axis=0).tolist()
    mean = (first + second) / 2
    return ExactResult(score_of_reward(game, mean), mean, first, second, openings)


def _by_order(openings: OpeningValues, seat: int) -> list[float]:
    """The seat's expected reward when it goes first, and when it goes second."""
    is_first = openings.states[:, MOVER] == seat
    values = -openings.values if seat else openings.values
    return [
        float(np.average(values[rows], weights=openings.chances[rows]))
        for rows in (is_first, ~is_first)
    ]
