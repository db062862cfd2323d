"""A progress bar on standard error, for work that takes seconds or minutes."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SECONDS_BETWEEN_LINES = 10

Report = Callable[[float], None]
"""Takes the share of the work that is done, from 0 to 1."""


def silently(share: float) -> None:
    """A `Report` that shows nothing."""


def part_of(report: Report, begin: float, end: float) -> Report:
    """The `Report` of a step that takes the whole work from `begin` to `end`."""
    return lambda share: report(begin + share * (end - begin))


def in_lines(task: str) -> Report:
    """For a pipe or a log, where a bar cannot be drawn. Quick work prints nothing."""
    last = time.monotonic()

    def report(share: float) -> None:
        nonlocal last
        if (now := time.monotonic()) - last >= _SECONDS_BETWEEN_LINES:
            print(f"dicefort: {task}: {share:.0%}", file=sys.stderr)
            last = now

    return report


@contextmanager
def progress_bar(task: str) -> Iterator[Report]:
    """A bar on a terminal; a line now and then anywhere else."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    if not console.is_terminal:
        print(f"dicefort: {task}", file=sys.stderr)
        yield in_lines(task)
        return
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
    ) as bar:
        row = bar.add_task(task, total=1)
        yield lambda share: bar.update(row, completed=share)
