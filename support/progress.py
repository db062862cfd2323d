"""A progress bar on standard error, for work that takes seconds or minutes."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Report = Callable[[float], None]
"""Takes the share of the work that is done, from 0 to 1."""


def silently(share: float) -> None:
    """A `Report` that shows nothing."""


def part_of(report: Report, begin: float, end: float) -> Report:
    """The `Report` of a step that takes the whole work from `begin` to `end`."""
    return lambda share: report(begin + share * (end - begin))


@contextmanager
def progress_bar(task: str) -> Iterator[Report]:
    """A bar on a terminal; one line anywhere else."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    if not console.is_terminal:
        print(f"dicefort: {task}", file=sys.stderr)
        yield silently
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
