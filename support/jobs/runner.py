"""Running jobs that are not finished yet, and keeping their results."""

import json
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, as_completed
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dicefort.support.checks import whole_number
from dicefort.support.errors import InputError
from dicefort.support.interruptions import unwinding_on_sigterm
from dicefort.support.jobs.executors import cluster_executor, local_executor
from dicefort.support.jobs.keys import key_of, keys_in_0_2
from dicefort.support.jobs.payload import CannotPickleError, Packer, Payload, opened
from dicefort.support.jobs.returned import bring_back
from dicefort.support.jobs.store import Store
from dicefort.support.jobs.workers import Call, OutFolder, Reply, attempt
from dicefort.support.threads import usable_cores

MAX_WORKERS = 1024


@dataclass(frozen=True)
class Job:
    """The call `function(**arguments)`, which returns JSON values (or NumPy's).

    Arguments may be attachments, or anything that pickles. The user's modules behind them travel
    too. A result is kept under a key made from all of that. The label and dicefort's own code are
    not part of it.
    """

    label: str
    function: Callable[..., Any]
    arguments: Mapping[str, Any] = field(default_factory=dict)
    files: Mapping[str, Path] = field(default_factory=dict)
    """Data that the user's code opens, by its relative path on a worker."""
    out: Path | None = None
    """If given, the function gets an empty folder as `out`, and what it leaves there comes here."""
    arguments_in_0_2: Mapping[str, Any] = field(default_factory=dict)
    """Those that had another form in the keys of release 0.2."""
    revision: Sequence[str] = ()
    """Part of the key, for whatever would make an earlier result of the same call outdated."""

    @property
    def call(self) -> Call:
        return self.function, dict(self.arguments) | ({"out": OutFolder} if self.out else {})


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
    other_stores: Sequence[Path] = (),
    set_aside: Callable[[Path], None] = Path.unlink,
    packer: type[Packer] = Packer,
) -> list[Outcome]:
    """An outcome for each job, in their order. A job that fails does not stop the others.

    Finished jobs are kept in the folder `store`, and not run again. `workers` is the number of
    local processes (default: one a core); with 0, jobs run in this process, as do any that cannot
    be pickled. `scheduler` is a Dask address to use instead. `on_done` sees each outcome at once.

    A result in one of `other_stores` is copied into `store`. `set_aside` must take away each file
    that it is given, which lies in the way in a job's `out` and is not that job's.
    """
    if workers is not None and scheduler is not None:
        raise InputError("give workers or a scheduler, not both: a cluster has its own workers")
    count = usable_cores() if workers is None else whole_number("workers", workers, 0, MAX_WORKERS)
    payload, own = Payload(), None if store is None else Store(Path(store))
    stores = [own, *map(Store, other_stores)] if own else []
    outcomes: dict[int, Outcome] = {}
    calls: dict[str, bytes] = {}
    asking: dict[str, list[int]] = {}
    unpicklable: list[int] = []

    def finish(index: int, key: str | None, reply: Reply, reused: bool = False) -> None:
        if out := jobs[index].out:
            bring_back(reply.files, out, key, reused, set_aside)
        value = json.loads(reply.value)
        outcome = Outcome(jobs[index], value, reply.seconds, reply.error, reply.details, reused)
        outcomes[index] = outcome
        if on_done is not None:
            on_done(outcome)

    for index, job in enumerate(jobs):
        try:
            key, call, kept = _pack(job, packer, payload, stores)
        except CannotPickleError as error:
            if scheduler is not None:
                raise InputError(f"{job.label} cannot be sent to a cluster: {error}") from error
            unpicklable.append(index)
            continue
        if kept:
            finish(index, key, kept, reused=True)
        else:
            calls[key] = call
            asking.setdefault(key, []).append(index)

    with unwinding_on_sigterm(), ExitStack() as stack:
        if calls and count:
            submit = stack.enter_context(
                local_executor(payload, min(count, len(calls)))
                if scheduler is None
                else cluster_executor(payload, scheduler)
            )
            keys = {submit(call): key for key, call in calls.items()}
            # Each is dropped once it is read, since a reply holds its job's files.
            replies = ((keys.pop(future), _reply_of(future)) for future in as_completed(keys))
        else:
            folder = stack.enter_context(_holding(payload))
            replies = ((key, attempt(call, folder)) for key, call in calls.items())
        for key, reply in replies:
            if own and reply.error is None:
                own.write(key, jobs[asking[key][0]].label, reply)
            for index in asking[key]:
                finish(index, key, reply)
        for index in unpicklable:
            with _holding(Payload()) as folder:
                finish(index, None, attempt(jobs[index].call, folder))
    return [outcomes[index] for index in range(len(jobs))]


def _pack(
    job: Job, packer: type[Packer], payload: Payload, stores: Sequence[Store]
) -> tuple[str, bytes, Reply | None]:
    """A job's key, its pickled call, and its result if it has one. Its files go into `payload`."""
    packed = packer(job.call)
    payload.files |= packed.files
    code, versions = payload.add_modules(frozenset(packed.modules))
    files = code, payload.add_files(job.files)
    key = key_of((job.function, job.arguments, *job.revision), files, versions, packer)
    for store in stores:
        kept = store.read(key)
        if not kept and store.keys_of_0_2 and not job.revision:
            call = job.function, {**job.arguments, **job.arguments_in_0_2}
            every = dict.fromkeys(packed.modules) | versions
            found = store.keys_of_0_2.intersection(keys_in_0_2(call, files, every, packer))
            kept = next(filter(None, map(store.read, sorted(found))), None)
        if kept:
            if store is not stores[0]:
                stores[0].write(key, job.label, kept)
            return key, packed.pickled, kept
    return key, packed.pickled, None


def _reply_of(future: Future[Reply]) -> Reply:
    """An executor's own failure, such as Dask giving up on a job, fails that job alone."""
    error = future.exception()
    return Reply(error=f"{type(error).__name__}: {error}") if error else future.result()


@contextmanager
def _holding(payload: Payload) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="dicefort-", ignore_cleanup_errors=True) as folder:
        opened(payload.files, Path(folder))
        yield Path(folder)
