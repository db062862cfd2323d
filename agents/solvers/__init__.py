"""Exact solutions of two-player games, by each game's `solver` hook."""

from typing import cast

from dicefort.agents.solvers.solution import Solution
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import as_game
from dicefort.support.errors import InputError

__all__ = ["Solution", "is_solvable", "solve", "solver_for"]


def solve(game: Game | str) -> Solution:
    """The game's solution, from the cache if it is there. An error says why there is none."""
    game = as_game(game)
    return solver_for(game)(game)


def is_solvable(game: Game | str) -> bool:
    return _obstacle(as_game(game)) is None


def solver_for(game: Game) -> type[Solution]:
    if obstacle := _obstacle(game):
        raise InputError(f"{game} cannot be solved exactly: {obstacle}")
    return cast(type[Solution], game.hooks.solver)


def _obstacle(game: Game) -> str | None:
    if (solver := game.hooks.solver) is None:
        return "the game has no solver"
    if not (isinstance(solver, type) and issubclass(solver, Solution)):
        raise InputError(f"the solver of {game.name} must be a subclass of Solution")
    if game.num_players != 2:
        return "perfect play is defined only for two players, since more can gang up on one"
    return solver.obstacle(game)
