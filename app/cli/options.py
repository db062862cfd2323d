"""What several commands share: options, the game that they select, and the progress bar."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from dicefort.envs.core.game import Game

GAME_HELP = "fortress, fortify, or a built-in task's name."

AgentSpec = Annotated[str, typer.Argument(help="An agent spec, run folder or checkpoint.")]
GameName = Annotated[str | None, typer.Option("--game", metavar="GAME", help=GAME_HELP)]
Players = Annotated[int | None, typer.Option("--players", help="The number of players, 2 to 6.")]
Teams = Annotated[int | None, typer.Option("--teams", help="Fortify: the number of teams.")]
BoardName = Annotated[
    str | None, typer.Option("--board", help="Fortify: a built-in board's name, or a board file.")
]
Gambling = Annotated[bool, typer.Option("--gambling", help="Fortress: play for money.")]
Seed = Annotated[int, typer.Option("--seed", help="The same seed gives the same result.")]
MaxTurns = Annotated[int, typer.Option("--max-turns", help="Truncate a game after so many turns.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Force = Annotated[
    bool, typer.Option("--force", help="Also replace files that this command did not write.")
]
Workers = Annotated[
    int | None,
    typer.Option("--workers", help="Local processes; 0: this one. Default: one a core."),
]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Run on a Dask cluster.")
]

SOME_JOBS_FAILED = 1


def variant_options(
    players: int | None, teams: int | None, board: str | None, gambling: bool
) -> dict[str, Any]:
    """The game options that the flags ask for."""
    given = {"num_players": players, "teams": teams, "board": board, "gambling": gambling or None}
    return {option: value for option, value in given.items() if value is not None}


def select_game(
    name: Game | str | None,
    players: int | None,
    teams: int | None,
    board: str | None,
    gambling: bool,
    *agents: str | None,
) -> Game:
    """The named game or task, or else the one that an agent was made for, varied by the flags."""
    from dicefort.agents.specs import game_of
    from dicefort.envs.core.registry import game_with

    base = game_of(*agents) if name is None else name
    return game_with(base, variant_options(players, teams, board, gambling))


@contextmanager
def working(task: str) -> Iterator[Callable[[int, int], None]]:
    """Gives an `on_progress` that draws a bar. What agents print goes to standard error."""
    from dicefort.support.progress import in_lines, progress_bar

    with redirect_stdout(sys.stderr), ExitStack() as stack:
        # The bar starts late, since a solver may first draw one of its own.
        bar = functools.cache(lambda: stack.enter_context(progress_bar(task)))
        lines = in_lines(task)

        def advance(done: int, total: int) -> None:
            (bar() if sys.stderr.isatty() else lines)(done / total)

        yield advance
