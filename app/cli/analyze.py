"""`dicefort analyze`."""

import json
from typing import Annotated

import typer

from dicefort.cli import options
from dicefort.cli.replay import ReplayFile

_JUDGE_HELP = "An agent that judges positions. Default: the solver, pretrained or heuristic."
_BLUNDER_HELP = "The chance of winning that a blunder gives up, at least. Default: 0.05."


def analyze(
    file: ReplayFile,
    judge: Annotated[str | None, typer.Option(metavar="AGENT", help=_JUDGE_HELP)] = None,
    blunder: Annotated[float | None, typer.Option(help=_BLUNDER_HELP)] = None,
    as_json: options.AsJson = False,
) -> None:
    """Review a saved game: chances, luck, skill and blunders."""
    from dicefort.evaluation import analysis
    from dicefort.play.transcripts import print_review

    review = analysis.analyze(file, judge, analysis.BLUNDER if blunder is None else blunder)
    if as_json:
        print(json.dumps(review.to_json()))
    else:
        print_review(review)
