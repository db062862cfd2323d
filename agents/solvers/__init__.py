"""Exact values of two-player games: under perfect play, or against a fixed opponent."""

import functools
from typing import cast, overload

from dicefort.agents.solvers.exact_values import ExactValues, MatchupSolver
from dicefort.agents.solvers.matchups import Matchup
from dicefort.agents.solvers.policies import AgentPolicy, agent_policy, opponent_policy
from dicefort.agents.solvers.solution import Solution
from dicefort.agents.specs import AGENT_NAMES, parse_spec
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import as_game
from dicefort.support.errors import InputError
from dicefort.support.progress import in_lines, progress_bar

__all__ = [
    "Matchup",
    "Solution",
    "is_solvable",
    "matchup_solver",
    "perfect_values",
    "solve",
    "solver_for",
]

_OPPONENTS_KEPT = 4


@overload
def solve(game: Game | str) -> Solution: ...


@overload
def solve(game: Game | str, *, agent: object = None, against: object) -> Matchup: ...


def solve(game: Game | str, *, agent: object = None, against: object = None) -> Solution | Matchup:
    """Return the exact values of `game`, a two-player `Game` or its name.

    - `solve(game)` gives a `Solution`, with the values of perfect play. Its table is built at the
      first call, which may take up to a minute, and is then kept on disk.
    - With `against`, it gives a `Matchup` with the values of the best response to that opponent.
      These are V* and Q* of the env that has that opponent.
    - With `agent` too, the `Matchup` has V and Q of that agent's policy, as it is now.

    `agent` and `against` are anything that `load_agent` takes. Every result has `value(state)`,
    `action_values(state)`, `state_values(states)` and `q_values(states)`. If the game cannot be
    solved, an `InputError` says why.
    """
    game = as_game(game)
    if against is None:
        if agent is not None:
            raise InputError("an agent's values depend on its opponent: give against= as well")
        return solver_for(game)(game)
    solver = matchup_solver(game)
    is_built_in = isinstance(against, str) and _never_changes(against)
    opponent = (_kept_opponent if is_built_in else _Opponent)(game, against)
    if agent is None:
        return opponent.best_response
    own = agent_policy(agent, game, solver.swap_seats)
    # No bar, since a learning curve asks again and again.
    return Matchup(solver, own, opponent.policy, in_lines(f"valuing {own.agent.name!r}"))


def perfect_values(game: Game) -> ExactValues:
    """Return the values by which the agent "perfect" plays the `Game` `game`.

    Unlike `solve`, this also covers a game that draws one of several solvable boards.
    """
    solver = _solver_hook(game) if game.num_players == 2 else None
    return (solver.in_parts(game) if solver else None) or solve(game)


def is_solvable(game: Game | str) -> bool:
    """Return whether `solve(game)` can find perfect play in `game`, a `Game` or a name."""
    return _obstacle(as_game(game)) is None


def solver_for(game: Game) -> type[Solution]:
    """Return the subclass of `Solution` that solves `game`. An error says why there is none."""
    if obstacle := _obstacle(game):
        raise InputError(f"{game} cannot be solved exactly: {obstacle}")
    return cast(type[Solution], game.hooks.solver)


def matchup_solver(game: Game) -> MatchupSolver:
    """Return how to solve `game` against an agent, or raise an error that says why it cannot be."""
    require_two_player_perfect_information(game)
    return (_solver_hook(game) or Solution).matchup_solver(game)


def require_two_player_perfect_information(game: Game) -> None:
    if game.num_players != 2:
        raise InputError(f"exact values against an agent are for two players, not for {game}")
    game.require_fair_dice("solving")
    if game.hidden_fields is not None:
        raise InputError(f"{game} hides part of its state from the players, so cannot be solved")


def _solver_hook(game: Game) -> type[Solution] | None:
    solver = game.hooks.solver
    if not (solver is None or (isinstance(solver, type) and issubclass(solver, Solution))):
        raise InputError(f"the solver of {game.name} must be a subclass of Solution")
    return solver


def _obstacle(game: Game) -> str | None:
    if (solver := _solver_hook(game)) is None:
        return "the game has no solver"
    if game.num_players != 2:
        return "perfect play is defined only for two players, since more can gang up on one"
    return solver.obstacle(game)


class _Opponent:
    def __init__(self, game: Game, against: object) -> None:
        self.game = game
        self.policy: AgentPolicy = opponent_policy(against, game, matchup_solver(game).swap_seats)

    @functools.cached_property
    def best_response(self) -> Matchup:
        with progress_bar(f"finding the best response to {self.policy.agent.name!r}") as report:
            return Matchup(matchup_solver(self.game), None, self.policy, report)


# Equal games of two classes may differ in their hooks, and so in their `heuristic`.
_kept_opponent = functools.lru_cache(_OPPONENTS_KEPT, typed=True)(_Opponent)


def _never_changes(spec: str) -> bool:
    """A file may be overwritten, and a user's object may go on learning."""
    parsed = parse_spec(spec)
    return parsed.target in AGENT_NAMES and "net" not in parsed.options
