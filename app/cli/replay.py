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
    Path, typer.Argument(metavar="REPLAY", help="A game saved by `play` or `evaluate`.")
]
_JUDGE_HELP = "An agent that judges positions. Default: the solver, pretrained or heuristic."
_BLUNDER_HELP = "The chance of winning that a blunder gives up, at least. Default: 0.05."

commands = typer.Typer()


@commands.command()
def replay(
    file: ReplayFile,
    gif: Annotated[
        Path | None, typer.Option(metavar="FILE.gif", help="Write an animation instead.")
    ] = None,
    seconds: Annotated[float, typer.Option(help="How long the GIF shows each move.")] = 1.0,
    force: options.Force = False,
) -> None:
    """Show a saved game move by move, or export it as a GIF."""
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
    """Review a saved game: chances, luck, skill and blunders."""
    from dicefort.evaluation import analysis
    from dicefort.play.transcripts import print_review

    with redirect_stdout(sys.stderr):  # A user's judge may print.
        review = analysis.analyze(file, judge, analysis.BLUNDER if blunder is None else blunder)
    if as_json:
        print(json.dumps(review.to_json()))
    else:
        print_review(review)
