"""`sweep`: running the jobs of a sweep that are not finished yet, and writing its report."""

import importlib
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import filelock

from dicefort.evaluation.jobs import Outcome, run_jobs
from dicefort.suite.sweeps.config import Sweep
from dicefort.suite.sweeps.folders import STORE
from dicefort.suite.sweeps.plan import Plan
from dicefort.suite.sweeps.report import refuse_other_work, write_report
from dicefort.suite.sweeps.results import SweepResult
from dicefort.suite.sweeps.summary import collect, summarise
from dicefort.support.errors import InputError
from dicefort.support.jobs.sources import importing_afresh
from dicefort.support.toml_files import read_model, validate

SweepSource = str | os.PathLike[str] | Mapping[str, Any]


def sweep(
    config: SweepSource,
    out: str | os.PathLike[str] | None = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    on_done: Callable[[Outcome, int], None] | None = None,
) -> SweepResult:
    """Run a sweep file, or a mapping with the same keys, and write the report into `out`.

    Jobs that `out` holds already are not run again. `workers` is the number of local processes,
    and `scheduler` a Dask address to use instead. `on_done` gets each outcome, and the number of
    jobs in all.
    """
    if isinstance(config, Mapping):
        described, home = validate(Sweep, dict(config), "the sweep"), Path.cwd()
    else:
        described, home = read_model(config, Sweep), Path(config).absolute().parent
    folder = default_folder(config) if out is None else Path(out)
    with ExitStack() as stack:
        stack.enter_context(_importing_from(home))
        plan = Plan(described, home)
        stack.enter_context(importing_afresh(plan.users_modules()))
        plan.check_algorithms(on_cluster=scheduler is not None)
        scales = [plan.scale_job(task) for task in plan.unscaled]
        jobs = [*scales, *(plan.run_job(*run, folder) for run in plan.runs)]
        outcomes = run_jobs(
            jobs,
            store=stack.enter_context(_claimed(folder, described.suite_version)),
            workers=workers,
            scheduler=scheduler,
            on_done=None if on_done is None else lambda done: on_done(done, len(jobs)),
        )
        title = described.title or _name_of(config)
        result = summarise(collect(title, plan, outcomes[: len(scales)], outcomes[len(scales) :]))
        write_report(result, folder)
    return result


def default_folder(config: SweepSource) -> Path:
    return Path("sweeps", _name_of(config))


def _name_of(config: SweepSource) -> str:
    return "sweep" if isinstance(config, Mapping) else Path(config).stem


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """The modules beside a sweep file come first, as those beside a script do."""
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(str(folder))


@contextmanager
def _claimed(folder: Path, suite_version: int) -> Iterator[Path]:
    """Hold `folder` against other sweeps; gives the place for finished jobs."""
    store = folder / STORE
    if not store.is_dir():
        refuse_other_work(folder, suite_version)
    store.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(store / ".lock").acquire(timeout=0)
    except filelock.Timeout:
        raise InputError(f"another sweep is running in {folder}") from None
    with lock:
        yield store
