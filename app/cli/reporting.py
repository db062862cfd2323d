"""What the commands that play matches share: their options, progress and reports."""

import functools
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

import typer

MaxTurns = Annotated[int, typer.Option("--max-turns", help="Truncate a game after so many turns.")]
LuckBy = Annotated[
    str | None,
    typer.Option(
        "--luck-by", metavar="AGENT", help="Measure luck with this agent's values, as pretrained."
    ),
]
HtmlReport = Annotated[
    Path | None,
    typer.Option("--report", metavar="FILE.html", dir_okay=False, help="Write a page with plots."),
]
CsvReport = Annotated[
    Path | None,
    typer.Option("--csv", metavar="FILE.csv", dir_okay=False, help="Write a spreadsheet."),
]


def choose_luck(wanted: bool | None, judge: str | None) -> object:
    """The `luck` argument that `--luck`, `--no-luck` and `--luck-by` ask for."""
    if wanted is False and judge is not None:
        raise ValueError("give --no-luck or --luck-by, not both")
    return wanted if judge is None else judge


def check_destinations(html: Path | None, csv: Path | None) -> None:
    """Before any game is played: a report may replace an older report, but no other file."""
    for path, suffixes in ((html, (".html", ".htm")), (csv, (".csv",))):
        if path and path.suffix.lower() not in suffixes:
            raise ValueError(f"the name of the report {path} must end in {suffixes[0]}")
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)


@contextmanager
def working(task: str) -> Iterator[Callable[[int, int], None]]:
    """Gives an `on_progress` that draws a bar. What agents print goes to standard error."""
    from dicefort.support.progress import progress_bar

    with redirect_stdout(sys.stderr), ExitStack() as stack:
        # The bar starts late, since a solver may first draw one of its own.
        bar = functools.cache(lambda: stack.enter_context(progress_bar(task)))

        def advance(done: int, total: int) -> None:
            if sys.stderr.isatty():
                bar()(done / total)

        yield advance


def present(
    result: Any, report: ModuleType, as_json: bool, html: Path | None, csv: Path | None
) -> None:
    """Print a result and write its files, with its module of `evaluation.reports`."""
    from dicefort.evaluation.reports.tables import csv_text, print_sections
    from dicefort.support.files import write_atomically

    if as_json:
        print(json.dumps(result.to_json(), allow_nan=False))
    else:
        print_sections([report.title(result), *report.sections(result)])
    if html:
        write_atomically(html, report.page(result))
    if csv:
        write_atomically(csv, csv_text(report.records(result)))
