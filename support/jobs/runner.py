"""Running jobs that are not finished yet, and keeping their results."""

import io
import json
import os
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, as_completed
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dicefort.support.checks import check_format_version, whole_number
from dicefort.support.errors import InputError
from dicefort.support.files import write_atomically
from dicefort.support.interruptions import unwinding_on_sigterm
from dicefort.support.jobs.executors import cluster_executor, local_executor
from dicefort.support.jobs.payload import CannotPickleError, Packer, Payload, digest, opened
from dicefort.support.jobs.sources import own_digest
from dicefort.support.jobs.workers import Call, OutFolder, Reply, attempt
from dicefort.support.threads import usable_cores

FORMAT_VERSION = 1
MAX_WORKERS = 1024
_LISTING = ".returned.json"


@dataclass(frozen=True)
class Job:
    """The call `function(**arguments)`, which returns JSON values (or NumPy's).

    Arguments may be attachments, or anything that pickles. The user's modules behind them travel
    too. A result is kept under a key made from all of that and dicefort's own code; the label is
    not part of it.
    """

    label: str
    function: Callable[..., Any]
    arguments: Mapping[str, Any] = field(default_factory=dict)
    files: Mapping[str, Path] = field(default_factory=dict)
    """Data that the user's code opens, by its relative path on a worker."""
    out: Path | None = None
    """If given, the function gets an empty folder as `out`, and what it leaves there comes here."""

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
    packer: type[Packer] = Packer,
) -> list[Outcome]:
    """An outcome for each job, in their order. A job that fails does not stop the others.

    Finished jobs are kept in the folder `store`, and not run again. `workers` is the number of
    local processes (default: one a core); with 0, jobs run in this process, as do any that cannot
    be pickled. `scheduler` is a Dask address to use instead. `on_done` sees each outcome at once.
    """
    if workers is not None and scheduler is not None:
        raise InputError("give workers or a scheduler, not both: a cluster has its own workers")
    count = usable_cores() if workers is None else whole_number("workers", workers, 0, MAX_WORKERS)
    payload = Payload()
    outcomes: dict[int, Outcome] = {}
    calls: dict[str, bytes] = {}
    asking: dict[str, list[int]] = {}
    unpicklable: list[int] = []

    def finish(index: int, reply: Reply, reused: bool = False) -> None:
        if out := jobs[index].out:
            _unzip(reply.files, out)
        value = json.loads(reply.value)
        outcome = Outcome(jobs[index], value, reply.seconds, reply.error, reply.details, reused)
        outcomes[index] = outcome
        if on_done is not None:
            on_done(outcome)

    for index, job in enumerate(jobs):
        try:
            key, call = _pack(job, packer, payload)
        except CannotPickleError as error:
            if scheduler is not None:
                raise InputError(f"{job.label} cannot be sent to a cluster: {error}") from error
            unpicklable.append(index)
            continue
        if store is not None and (kept := _read(Path(store, f"{key}.json"))):
            finish(index, kept, reused=True)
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
            if store is not None and reply.error is None:
                _write(Path(store, f"{key}.json"), jobs[asking[key][0]].label, reply)
            for index in asking[key]:
                finish(index, reply)
        for index in unpicklable:
            with _holding(Payload()) as folder:
                finish(index, attempt(jobs[index].call, folder))
    return [outcomes[index] for index in range(len(jobs))]


def _pack(job: Job, packer: type[Packer], payload: Payload) -> tuple[str, bytes]:
    """The key of a job's result, and its pickled call. Its files go into `payload`."""
    packed = packer(job.call)
    payload.files |= packed.files
    code, data = payload.add_modules(frozenset(packed.modules)), payload.add_files(job.files)
    facts = packer.canonical([own_digest(), job.function, job.arguments, code, data])
    return digest(repr(facts).encode()), packed.pickled


def _reply_of(future: Future[Reply]) -> Reply:
    """An executor's own failure, such as Dask giving up on a job, fails that job alone."""
    error = future.exception()
    return Reply(error=f"{type(error).__name__}: {error}") if error else future.result()


@contextmanager
def _holding(payload: Payload) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="dicefort-", ignore_cleanup_errors=True) as folder:
        opened(payload.files, Path(folder))
        yield Path(folder)


def _unzip(files: bytes, folder: Path) -> None:
    """Replace what an earlier result left in `folder`, and leave any other file alone."""
    listing = folder / _LISTING
    with suppress(FileNotFoundError, ValueError):
        earlier = set(json.loads(listing.read_bytes()))
        for path in list(folder.rglob("*")):
            if path.relative_to(folder).as_posix() in earlier:
                path.unlink()
    if files:
        with zipfile.ZipFile(io.BytesIO(files)) as archive:
            write_atomically(listing, json.dumps(archive.namelist()))
            archive.extractall(folder)


def _write(path: Path, label: str, reply: Reply) -> None:
    record = {"format_version": FORMAT_VERSION, "label": label, "seconds": reply.seconds}
    if reply.files:
        write_atomically(path.with_suffix(".zip"), reply.files)
        record["files"] = digest(reply.files)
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
    archive = path.with_suffix(".zip")
    files = archive.read_bytes() if "files" in record and archive.exists() else b""
    if record.get("files", digest(b"")) != digest(files):
        return None
    return Reply(json.dumps(record["value"]), record["seconds"], files=files)
