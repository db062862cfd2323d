"""Exact solvers: two-player Fortress, and two-player Fortify on small boards."""

from dicefort.agents.solvers.fortify.solution import FortifySolution
from dicefort.agents.solvers.fortress.solution import FortressSolution
from dicefort.agents.solvers.solution import Solution
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import as_game

__all__ = ["Solution", "is_solvable", "solve", "solver_for"]

_SOLVERS: dict[str, type[Solution]] = {"fortress": FortressSolution, "fortify": FortifySolution}


def solve(game: Game | str) -> Solution:
    """The game's solution, from the cache if it is there. ValueError says why there is none."""
    game = as_game(game)
    return solver_for(game)(game)


def is_solvable(game: Game | str) -> bool:
    return _obstacle(as_game(game)) is None


def solver_for(game: Game) -> type[Solution]:
    if obstacle := _obstacle(game):
        raise ValueError(f"{game} cannot be solved exactly: {obstacle}")
    return _SOLVERS[game.name]


def _obstacle(game: Game) -> str | None:
    if game.name not in _SOLVERS:
        return f"there are solvers only for {' and '.join(_SOLVERS)}"
    if game.num_players != 2:
        return "perfect play is defined only for two players, since more can gang up on one"
    return _SOLVERS[game.name].obstacle(game)
