"""`dicefort train`."""

import json
import sys
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

import dicefort
from dicefort.cli import options

_REPORT_FILE = "evaluation.json"
_OPPONENT_HELP = (
    "Train against this agent. Give self for self-play, or past for the learner's earlier selves. "
    "Repeat the flag to give several an equal share of the games. Default: the recipe's."
)
_SEED = 1 << 61  # Far from the seeds of training, and of choosing checkpoints.
_YARDSTICKS = ("random", "heuristic")

commands = typer.Typer()


@commands.command()
@options.with_variant
def train(
    recipe: Annotated[
        str,
        typer.Argument(
            metavar="GAME|CONFIG.toml",
            help="What to train: a game such as fortress, a built-in recipe such as fortify-graph, "
            "or a recipe file of your own.",
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            metavar="DIR",
            help="A new or empty folder for the run. Default: a new one in runs/.",
        ),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option("--seed", help="Fix the run's random choices. Default: the recipe's seed."),
    ] = None,
    steps: Annotated[
        int | None,
        typer.Option(
            "--steps", help="How many decisions to learn from. Default: the recipe's number."
        ),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="Change a setting of the recipe, as in td.epochs=4. Repeat the flag for more.",
        ),
    ] = None,
    resume: Annotated[
        bool,
        typer.Option(
            "--resume", help="Continue the run in --out, or else the latest run of this name."
        ),
    ] = False,
    device: Annotated[
        str | None,
        typer.Option("--device", help="Where a torch network trains, such as cpu, cuda or cuda:1."),
    ] = None,
    variant: options.Variant = options.NO_FLAGS,
    as_json: options.AsJson = False,
    algorithm: Annotated[
        str | None,
        typer.Option(
            "--algorithm",
            help="The algorithm: ppo, td (temporal-difference learning), or maskable-ppo "
            "(sb3-contrib's). Default: the recipe's.",
        ),
    ] = None,
    init: Annotated[
        str | None,
        typer.Option(
            "--init",
            metavar="AGENT",
            help="Start from this agent, such as pretrained or a run folder. Its weights are "
            "copied if they fit, and otherwise its play is imitated.",
        ),
    ] = None,
    opponents: Annotated[
        list[str] | None, typer.Option("--opponent", metavar="AGENT", help=_OPPONENT_HELP)
    ] = None,
    trust: Annotated[
        bool,
        typer.Option(
            "--trust",
            help="Let the recipe stored in a run folder import the Python code that it names.",
        ),
    ] = False,
) -> None:
    """Train an agent, and show how well it plays.

    Training follows a recipe, which holds the game, the algorithm and their settings. Most flags
    change one of those. The result is a run folder, which other commands take as an agent. Ctrl-C
    saves the run, and --resume continues it.
    """
    from dicefort.agents.formats.checkpoints import read_checkpoint
    from dicefort.agents.formats.headers import read_header
    from dicefort.evaluation.reports import matches
    from dicefort.evaluation.reports.tables import print_sections
    from dicefort.support.files import write_atomically
    from dicefort.training.loading import parse_change

    changes = {f"game.{option}": value for option, value in variant.items()}
    flags = {"algorithm": algorithm, "init": init, "opponents": dict(Counter(opponents))}
    changes |= {key: value for key, value in flags.items() if value}
    changes |= dict(map(parse_change, settings or []))
    with redirect_stdout(sys.stderr):  # A user's opponent or network may print.
        run = dicefort.train(
            recipe,
            out,
            seed=seed,
            steps=steps,
            device=device,
            changes=changes,
            resume=resume,
            trust=trust,
        )
        games = run.recipe["evaluation"]["games"]
        # The recipe's code has just been run, but a stranger's checkpoint may name other code.
        is_own = read_header(run.best).network.kind == run.recipe["network"]["kind"]
        best = read_checkpoint(run.best, trust=is_own).agent()
        best.name = str(run.path)
        results = [dicefort.evaluate(best, None, each, games, _SEED, False) for each in _YARDSTICKS]
    summary = {
        "format_version": 1,
        "run": str(run.path),
        "checkpoint": str(run.best),
        "results": [result.to_json() for result in results],
    }
    write_atomically(run.path / _REPORT_FILE, json.dumps(summary, indent=1))
    if as_json:
        print(json.dumps(summary))
    else:
        table = matches.opponents_table(f"The best checkpoint, on new dice: {run.best}", results)
        spec = f"{run.path}" + ":trust=true" * best.network.shape.imports_code
        print_sections([table, f"Measure it further with: dicefort evaluate {spec}"])
