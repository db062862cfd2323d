"""`sweep`: running the jobs of a sweep that are not finished yet, and writing its report."""

import importlib
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import filelock

from dicefort.evaluation.jobs import fingerprint, run_jobs
from dicefort.suite.sweeps.config import Sweep
from dicefort.suite.sweeps.destination import Destination
from dicefort.suite.sweeps.folders import STORE
from dicefort.suite.sweeps.plan import Plan
from dicefort.suite.sweeps.results import SweepResult
from dicefort.suite.sweeps.summary import collect, summarise
from dicefort.support.errors import InputError
from dicefort.support.jobs.payload import CannotPickleError, digest
from dicefort.support.jobs.runner import Outcome
from dicefort.support.jobs.sources import importing_afresh
from dicefort.support.toml_files import read_model, validate

SweepSource = str | os.PathLike[str] | Mapping[str, Any]

_HOME, _UNNAMED = Path("sweeps"), "sweep"


def sweep(
    config: SweepSource,
    out: str | os.PathLike[str] | None = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    on_done: Callable[[Outcome, int], None] | None = None,
    force: bool = False,
) -> SweepResult:
    """Run algorithms on tasks over several seeds, write a report, and return a `SweepResult`.

    - `config` is a TOML file, or a dict with the same keys, such as `{"algorithms": [train],
      "tasks": ["fortress"], "seeds": 3}`. An algorithm is a built-in name, or a function
      `(task, steps, seed)` that returns an agent. A file names a function as "module:name".
    - `out` is the folder for the report and the finished jobs, which are not run again. By default
      it is in sweeps/, and the result's `folder` says where. Each different dict gets its own
      folder there, and reuses the jobs that it shares with the others.
    - `workers` is the number of local processes, by default one for each core. With 0, jobs run in
      this process. `scheduler` is the address of a Dask scheduler to use instead.
    - `on_done(outcome, total)` is called for each of the `total` jobs as it ends. The outcome has
      `job.label`, `seconds`, `reused` and any `error`.
    - Without `force`, the report replaces only files that a sweep wrote and that are unchanged.
    """
    if isinstance(config, Mapping):
        described, home = validate(Sweep, dict(config), "the sweep"), Path.cwd()
    else:
        described, home = read_model(config, Sweep), Path(config).absolute().parent
    name, others = _UNNAMED if isinstance(config, Mapping) else Path(config).stem, []
    folder = _HOME / name if out is None else Path(out)
    if out is None and isinstance(config, Mapping):
        folder = _HOME / f"{name}-{_digest_of(described)[:8]}"
        others = sorted(_HOME.glob(f"{name}*/{STORE}"))
    with ExitStack() as stack:
        stack.enter_context(_importing_from(home))
        plan = Plan(described, home)
        stack.enter_context(importing_afresh(plan.users_modules()))
        plan.check_algorithms(on_cluster=scheduler is not None)
        scales = [plan.scale_job(task) for task in plan.unscaled]
        jobs = [*scales, *(plan.run_job(*run, folder) for run in plan.runs)]
        destination = Destination(folder, "sweep", [task.name for task in plan.tasks], force)
        outcomes = run_jobs(
            jobs,
            store=stack.enter_context(_claimed(folder)),
            workers=workers,
            scheduler=scheduler,
            on_done=None if on_done is None else lambda done: on_done(done, len(jobs)),
            other_stores=others,
            set_aside=destination.set_aside,
        )
        title = described.title or name
        result = summarise(collect(title, plan, outcomes[: len(scales)], outcomes[len(scales) :]))
        destination.write(result)
    return replace(result, folder=folder)


def _digest_of(described: Sweep) -> str:
    tables = [*described.algorithms, *described.tasks]
    facts = [dict(described) | {"algorithms": None, "tasks": None}, *map(dict, tables)]
    try:
        return fingerprint(facts)
    except CannotPickleError:  # Then its jobs are not kept either.
        return digest(repr(facts).encode())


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
def _claimed(folder: Path) -> Iterator[Path]:
    """Hold `folder` against other sweeps; gives the place for finished jobs."""
    store = folder / STORE
    store.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(store / ".lock").acquire(timeout=0)
    except filelock.Timeout:
        raise InputError(f"another sweep is running in {folder}") from None
    with lock:
        yield store
