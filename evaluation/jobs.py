"""Running independent jobs on local processes or a Dask cluster, and keeping their results.

jobs = [Job("a against b", play, {"game": game, "first": attach_agent("runs/a"), "seed": 0})]
for outcome in run_jobs(jobs, store="results", scheduler=None):
    print(outcome.error or outcome.value)
"""

import functools
import json
import os
import tempfile
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dicefort.evaluation.workers.cluster import run_on_cluster
from dicefort.evaluation.workers.local import run_locally
from dicefort.evaluation.workers.packing import (
    CannotTravelError,
    Cargo,
    Reply,
    attempt,
    pack,
    unload,
    unpack,
    with_paths,
)
from dicefort.evaluation.workers.parcels import attach_agent, attach_code, attach_file
from dicefort.support.checks import check_format_version, whole_number
from dicefort.support.files import write_atomically
from dicefort.support.threads import usable_cores

__all__ = ["Job", "Outcome", "attach_agent", "attach_code", "attach_file", "run_jobs"]

FORMAT_VERSION = 1
MAX_WORKERS = 1024


@dataclass(frozen=True)
class Job:
    """The call `function(**arguments)`, which returns JSON values (or NumPy's).

    Arguments may be JSON values, games, anything that pickles, and what `attach_agent`,
    `attach_code` and `attach_file` return. The user's modules behind them travel too. A result is
    kept under a key made from all of that and dicefort's own code; the label is not part of it.
    """

    label: str
    function: Callable[..., Any]
    arguments: Mapping[str, Any] = field(default_factory=dict)
    files: Mapping[str, Path] = field(default_factory=dict)
    """Data that the user's code opens, by its relative path on a worker."""


@dataclass(frozen=True)
class Outcome:
    job: Job
    value: Any = None
    seconds: float = 0.0
    error: str | None = None
    """Why the job failed, in a line; None if it finished."""
    details: str = ""
    """The traceback of a failure."""
    reused: bool = False
    """Whether an earlier run had finished the job."""


def run_jobs(
    jobs: Sequence[Job],
    *,
    store: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    on_done: Callable[[Outcome], None] | None = None,
) -> list[Outcome]:
    """An outcome for each job, in their order. A job that fails does not stop the others.

    Finished jobs are kept in the folder `store`, and not run again. `workers` is the number of
    local processes (default: one a core); with 0, jobs run in this process, as do any that cannot
    be pickled. `scheduler` is a Dask address to use instead. `on_done` sees each outcome at once.
    """
    if workers is not None and scheduler is not None:
        raise ValueError("give workers or a scheduler, not both: a cluster has its own workers")
    count = usable_cores() if workers is None else whole_number("workers", workers, 0, MAX_WORKERS)
    cargo = Cargo()
    outcomes: dict[int, Outcome] = {}
    calls: dict[str, bytes] = {}
    asking: dict[str, list[int]] = {}
    stuck_here: list[int] = []

    def finish(index: int, reply: Reply, reused: bool = False) -> None:
        value = json.loads(reply.value)
        outcome = Outcome(jobs[index], value, reply.seconds, reply.error, reply.details, reused)
        outcomes[index] = outcome
        if on_done is not None:
            on_done(outcome)

    for index, job in enumerate(jobs):
        try:
            key, call = pack(job.function, job.arguments, job.files, cargo)
        except CannotTravelError as error:
            if scheduler is not None:
                raise ValueError(f"{job.label} cannot be sent to a cluster: {error}") from error
            stuck_here.append(index)
            continue
        if store is not None and (kept := _read(Path(store, f"{key}.json"))):
            finish(index, kept, reused=True)
        else:
            calls[key] = call
            asking.setdefault(key, []).append(index)

    if scheduler is not None:
        replies = run_on_cluster(calls, cargo, scheduler)
    else:
        replies = run_locally(calls, cargo, count) if count else _run_here(calls, cargo)
    with closing(replies):
        for key, reply in replies:
            if store is not None and reply.error is None:
                _write(Path(store, f"{key}.json"), jobs[asking[key][0]].label, reply)
            for index in asking[key]:
                finish(index, reply)
    for index in stuck_here:
        finish(index, _run_unpickled(jobs[index]))
    return [outcomes[index] for index in range(len(jobs))]


def _run_here(calls: Mapping[str, bytes], cargo: Cargo) -> Generator[tuple[str, Reply], None, None]:
    with tempfile.TemporaryDirectory(prefix="dicefort-", ignore_cleanup_errors=True) as folder:
        unload(cargo.contents, Path(folder))
        for key, call in calls.items():
            yield key, attempt(functools.partial(unpack, call, Path(folder)))


def _run_unpickled(job: Job) -> Reply:
    with tempfile.TemporaryDirectory(prefix="dicefort-", ignore_cleanup_errors=True) as folder:
        return attempt(lambda: (job.function, with_paths(dict(job.arguments), Path(folder))))


def _write(path: Path, label: str, reply: Reply) -> None:
    record = {"format_version": FORMAT_VERSION, "label": label, "seconds": reply.seconds}
    write_atomically(path, json.dumps(record | {"value": json.loads(reply.value)}))


def _read(path: Path) -> Reply | None:
    """A kept result; None if there is none or it is damaged, so that the job runs again."""
    try:
        record = json.loads(path.read_bytes())
        version = record["format_version"]
    except (FileNotFoundError, ValueError, KeyError, TypeError, RecursionError):
        return None
    check_format_version(str(path), version, FORMAT_VERSION)
    if "value" not in record or not isinstance(record.get("seconds"), float):
        return None
    return Reply(json.dumps(record["value"]), record["seconds"])
