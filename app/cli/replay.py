"""The commands on a saved game: `dicefort replay` and `dicefort analyze`."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from dicefort.cli import options
from dicefort.support.errors import InputError

ReplayFile = Annotated[
    Path,
    typer.Argument(
        metavar="REPLAY", help="A game that `dicefort play` or `dicefort evaluate --replays` saved."
    ),
]
_JUDGE_HELP = (
    "The agent that says how good each position is. Default: exact values if the game "
    "can be solved, or else pretrained, or else heuristic."
)
_BLUNDER_HELP = (
    "Call a move a blunder if it gives up this much of the chance of winning. "
    "Default: 0.05, which is five percentage points."
)

commands = typer.Typer()


@commands.command()
def replay(
    file: ReplayFile,
    gif: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.gif",
            help="Write the game to this file as an animation, and do not print it.",
        ),
    ] = None,
    seconds: Annotated[
        float, typer.Option(help="How many seconds the GIF shows each move for.")
    ] = 1.0,
    force: options.Force = False,
) -> None:
    """Show a saved game move by move, or make a GIF of it."""
    from dicefort.envs.core.replay import Replay
    from dicefort.play.animation import save_gif
    from dicefort.play.transcripts import print_replay

    recorded = Replay.load(file)
    if gif is None:
        print_replay(recorded)
        return
    if gif.suffix.lower() != ".gif":
        raise InputError(f"an animation's name must end in .gif, unlike {gif}")
    save_gif(recorded, gif, seconds, force=force)
    print(f"Wrote {gif}.")


@commands.command()
def analyze(
    file: ReplayFile,
    judge: Annotated[str | None, typer.Option(metavar="AGENT", help=_JUDGE_HELP)] = None,
    blunder: Annotated[float | None, typer.Option(help=_BLUNDER_HELP)] = None,
    as_json: options.AsJson = False,
) -> None:
    """Review a saved game for its luck, skill and blunders.

    It shows each player's chance of winning after every move, and how much of the result came from
    the dice and how much from the moves.
    """
    from dicefort.evaluation import analysis
    from dicefort.play.transcripts import print_review

    with redirect_stdout(sys.stderr):  # A user's judge may print.
        review = analysis.analyze(file, judge, analysis.BLUNDER if blunder is None else blunder)
    if as_json:
        print(json.dumps(review.to_json()))
    else:
        print_review(review)
