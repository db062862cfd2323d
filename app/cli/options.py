"""What several commands share: options, the game that they select, and the progress bar."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from dicefort.envs.core.game import Game

GAME_HELP = "The game: fortress, fortify, or a named variant such as fortify-petersen."
AGENT_HELP = (
    "An agent is random, heuristic, expectimax, mcts, perfect or pretrained; a folder or file "
    "that training wrote; or py:module:name for your own. Options follow colons, as in "
    "mcts:sims=50."
)
POSITION_HELP = (
    'A position is JSON, as in {"to_move": 0, "walls": [[6], [6]], "monsters": [[6], [4]]} for '
    "Fortress. The manual's page on each game gives its keys."
)
_OWN_GAME_HELP = f"{GAME_HELP} A trained agent supplies its own."

AgentSpec = Annotated[str, typer.Argument(help=f"The agent that plays. {AGENT_HELP}")]
GameName = Annotated[str | None, typer.Option("--game", metavar="GAME", help=_OWN_GAME_HELP)]
Players = Annotated[int | None, typer.Option("--players", help="The number of players, 2 to 6.")]
Teams = Annotated[int | None, typer.Option("--teams", help="Fortify: the number of teams, 2 or 3.")]
BoardName = Annotated[
    str | None,
    typer.Option(
        "--board", help="Fortify: a board file, or a built-in board that `dicefort boards` lists."
    ),
]
BoardFolder = Annotated[
    str | None,
    typer.Option(
        "--boards",
        metavar="FOLDER",
        help="Fortify: play each game on a random board from this folder.",
    ),
]
SuddenDeath = Annotated[
    int | None,
    typer.Option(
        "--sudden-death",
        metavar="T",
        help="Fortify: after T turns, each move leaves a ruin that nobody may enter, so that "
        "games end.",
    ),
]
Gambling = Annotated[bool, typer.Option("--gambling", help="Fortress: play for money.")]
Seed = Annotated[
    int, typer.Option("--seed", help="Fix the random choices. The same seed gives the same result.")
]
MaxTurns = Annotated[
    int, typer.Option("--max-turns", help="Stop a game, unfinished, after this many turns.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON, and nothing else.")]
Force = Annotated[
    bool,
    typer.Option(
        "--force",
        help="Replace existing files, even if this command did not write them or you have "
        "changed them.",
    ),
]
Workers = Annotated[
    int | None,
    typer.Option(
        "--workers",
        help="How many processes to work in. With 0, the work is done in this one. Default: "
        "one for each core.",
    ),
]
Scheduler = Annotated[
    str | None,
    typer.Option(
        "--scheduler",
        metavar="ADDRESS",
        help="Run on the Dask cluster whose scheduler has this address.",
    ),
]

Variant = dict[str, Any]

NO_FLAGS: Variant = {}
SOME_JOBS_FAILED = 1


def variant_options(
    players: Players = None,
    teams: Teams = None,
    board: BoardName = None,
    boards: BoardFolder = None,
    sudden_death: SuddenDeath = None,
    gambling: Gambling = False,
) -> Variant:
    """The game options that the flags ask for."""
    given = {"num_players": players, "teams": teams, "board": board, "gambling": gambling or None}
    given |= {"boards": boards, "sudden_death": sudden_death}
    return {option: value for option, value in given.items() if value is not None}


def with_variant(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's parameter `variant` with the flags of `variant_options`."""
    flags = inspect.signature(variant_options, eval_str=True).parameters

    @functools.wraps(command)
    def run(**given: Any) -> None:
        variant = variant_options(**{name: given.pop(name) for name in flags})
        command(variant=variant, **given)

    parameters: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command, eval_str=True).parameters.items():
        parameters += flags.values() if name == "variant" else [parameter]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return run


def select_game(name: Game | str | None, variant: Variant, *agents: str | None) -> Game:
    """The named game or task, or else the one that an agent was made for, varied by the flags."""
    from dicefort.agents.specs import game_of
    from dicefort.envs.core.registry import game_with

    return game_with(game_of(*agents) if name is None else name, variant)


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
