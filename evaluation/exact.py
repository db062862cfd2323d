"""Results with no sampling error, on the games that can be solved: matches and best responses."""

from dataclasses import dataclass

from dicefort.agents.solvers import Matchup, matchup_solver
from dicefort.agents.solvers.exact_values import MatchupSolver
from dicefort.agents.solvers.policies import AgentPolicy, agent_policy
from dicefort.agents.specs import game_of
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import as_game
from dicefort.evaluation.scores import score_of_reward
from dicefort.support.progress import progress_bar


@dataclass(frozen=True)
class ExactResult:
    """What one side can expect, with no sampling error and no turn limit. Endless play pays 0.

    - `score` is its chance to win, with an endless game as half. It is None in a game for money.
    - `mean_reward` is its expected reward in a game, over both seats.
    - `going_first` is its expected reward when it makes the game's first move or placing, and
      `going_second` when it does not.
    """

    score: float | None
    mean_reward: float
    going_first: float
    going_second: float


def exploitability(agent: object, game: Game | str | None = None) -> float:
    """Return the exact reward that a best response expects in a game against `agent`.

    It is 0 only for perfect play. `agent` and `game` are as in `best_response`.
    """
    # Both seats count, so anything below 0 is rounding.
    return max(0.0, best_response(agent, game).mean_reward)


def best_response(agent: object, game: Game | str | None = None) -> ExactResult:
    """Return the `ExactResult` of the best opponent of `agent`, who knows its whole policy.

    `agent` is anything that `load_agent` takes. `game` is a small two-player `Game` or its name,
    which you may leave out if the agent was made for one.
    """
    return _play_out(game_of(agent) if game is None else as_game(game), None, agent)


def exact_match(
    agent: object, game: Game | str | None = None, against: object = "random"
) -> ExactResult:
    """Return the `ExactResult` of `agent` against `against`, as endlessly many games would give it.

    Both are anything that `load_agent` takes. `game` is a small two-player `Game` or its name,
    which you may leave out if `agent` was made for one.
    """
    return _play_out(game_of(agent) if game is None else as_game(game), agent, against)


def _play_out(game: Game, agent: object, against: object) -> ExactResult:
    solver = matchup_solver(game)  # It refuses before any time goes on loading agents.
    enemy = _policy(against, game, solver)
    if agent is None:
        own, task = None, f"finding the best response to {enemy.agent.name!r}"
    else:
        is_mirror = enemy.is_seat_blind and agent == against
        own = enemy if is_mirror else _policy(agent, game, solver)
        task = f"playing out {own.agent.name!r} against {enemy.agent.name!r}"
    with progress_bar(task) as report:
        found = Matchup(solver, own, enemy, report)
    score = score_of_reward(game, found.mean_reward)
    return ExactResult(score, found.mean_reward, found.going_first, found.going_second)


def _policy(spec: object, game: Game, solver: MatchupSolver) -> AgentPolicy:
    policy = agent_policy(spec, game, solver.swap_seats)
    # A network tells the seats apart only by rounding, in too few positions to move a mean.
    policy.is_seat_blind |= policy.agent.network is not None
    return policy
