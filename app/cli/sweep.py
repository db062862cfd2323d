"""`dicefort sweep` and `dicefort report`."""

from __future__ import annotations

import itertools
import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dicefort.cli import options

if TYPE_CHECKING:
    from dicefort.suite.sweeps.results import SweepResult
    from dicefort.support.jobs.runner import Outcome

commands = typer.Typer()


@commands.command()
def sweep(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="SWEEP.toml",
            help="A file that lists the algorithms, and perhaps the tasks and seeds, as in: "
            "algorithms = ['td', 'my_module:train']",
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            metavar="DIR",
            file_okay=False,
            help="The folder for the report and the finished jobs. Default: sweeps/NAME for a file "
            "called NAME.toml.",
        ),
    ] = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.AsJson = False,
    force: options.Force = False,
) -> None:
    """Compare learning algorithms on the benchmark suite.

    Each algorithm is trained on each task with each seed, and a report compares them with the
    shipped baselines. Finished jobs are kept, so run the same command again to continue a sweep.
    """
    from dicefort.evaluation.reports.tables import printable
    from dicefort.suite.sweeps import runner

    finished = itertools.count(1)

    def announce(outcome: Outcome, total: int) -> None:
        place = f"[{next(finished)}/{total}]"
        if not outcome.reused:
            status = f"FAILED: {outcome.error}" if outcome.error else f"{outcome.seconds:.1f} s"
            typer.echo(printable(f"{place} {outcome.job.label}: {status[:300]}"), err=True)

    try:
        with redirect_stdout(sys.stderr):  # A user's algorithm may print.
            result = runner.sweep(
                file, out, workers=workers, scheduler=scheduler, on_done=announce, force=force
            )
    except KeyboardInterrupt:
        typer.echo("Stopped. Finished jobs are kept: the same command continues.", err=True)
        raise
    jobs = f"Jobs run: {result.jobs_run}. Finished earlier: {result.jobs_reused}."
    _present(result, as_json, jobs)
    if result.failures:
        raise typer.Exit(options.SOME_JOBS_FAILED)


@commands.command()
def report(
    sweeps: Annotated[
        list[Path],
        typer.Argument(metavar="SWEEP_FOLDER...", help="The folders of the sweeps to merge."),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            metavar="DIR",
            file_okay=False,
            help="The folder for the report. Default: the sweep's own folder if there is one "
            "sweep, and otherwise sweeps/merged.",
        ),
    ] = None,
    as_json: options.AsJson = False,
    force: options.Force = False,
) -> None:
    """Merge finished sweeps into one report.

    It reads their stored results, and trains nothing.
    """
    from dicefort.suite.sweeps import merging

    _present(merging.report(sweeps, out, force=force), as_json)


def _present(result: SweepResult, as_json: bool, *notes: str) -> None:
    from dicefort.evaluation.reports.tables import print_sections
    from dicefort.suite.sweeps.report import text_sections

    if as_json:
        print(json.dumps(result.to_json()))
    else:
        print_sections(
            [*text_sections(result), *notes, f"Report: {Path(result.folder or '', 'report.html')}"]
        )
