"""Running a pickled call in a worker process. Each thread of an executor has one of its own.

A worker is a loky pool of one process: in a shared pool, one crash would fail every running job,
and nothing would say which job had caused it.
"""

import concurrent.futures
import io
import json
import multiprocessing
import os
import pickle
import shutil
import signal
import sys
import tempfile
import threading
import time
import traceback
import warnings
import zipfile
from collections.abc import Callable
from contextlib import chdir, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import loky
import numpy as np
import psutil
from loky.backend.context import LokyContext

from dicefort.support.errors import format_warning
from dicefort.support.jobs.payload import Payload, opened

ATTEMPTS = 2
_THREAD_COUNTS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")

Call = tuple[Callable[..., Any], dict[str, Any]]


class Reply(NamedTuple):
    value: str = "null"
    """The function's result, as JSON."""
    seconds: float = 0.0
    error: str | None = None
    details: str = ""
    files: bytes = b""
    """A zip archive of what the function left in its `out` folder, if it had one."""


class OutFolder:
    """As the argument `out`, this reaches a function as the path of an empty folder."""


class Run(NamedTuple):
    id: str
    cores: int
    """How many each worker may use."""
    is_remote: bool


def attempt(call: bytes | Call, folder: Path) -> Reply:
    """Make a call here, with its files in `folder`. Whatever goes wrong is part of the reply."""
    started = time.perf_counter()
    with tempfile.TemporaryDirectory(prefix="dicefort-", ignore_cleanup_errors=True) as out:
        try:
            function, arguments = pickle.loads(call) if isinstance(call, bytes) else call
            if arguments.get("out") is OutFolder:
                arguments = arguments | {"out": Path(out)}
            reply = Reply(json.dumps(function(**opened(arguments, folder)), default=_plain))
        except (Exception, SystemExit) as error:
            reply = Reply(error=f"{type(error).__name__}: {error}", details=traceback.format_exc())
        return reply._replace(seconds=time.perf_counter() - started, files=_zipped(Path(out)))


def _zipped(folder: Path) -> bytes:
    paths, buffer = sorted(path for path in folder.rglob("*") if path.is_file()), io.BytesIO()
    with zipfile.ZipFile(buffer, "w", strict_timestamps=False) as archive:
        for path in paths:
            archive.write(path, path.relative_to(folder))
    return buffer.getvalue() if paths else b""


def _plain(value: object) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"a job must return JSON values, not {type(value).__name__}")


class _Context(LokyContext):  # type: ignore[misc]
    """Keeps hold of the pool's process, for its exit code."""

    process: Any = None

    def Process(self, **options: Any) -> Any:
        self.process = super().Process(**options)
        return self.process


class _Worker:
    """With `prefers_copies`, it imports the user's modules as they were packed, not as they are."""

    def __init__(self, run: Run, payload: Payload, prefers_copies: bool) -> None:
        self.run, self.prefers_copies = run, prefers_copies
        self.scratch = tempfile.TemporaryDirectory(prefix="dicefort-", ignore_cleanup_errors=True)
        self.folder = Path(self.scratch.name, "payload")
        self.folder.mkdir()
        opened(payload.files, self.folder)
        copies, usual = str(self.folder), [str(Path(root).absolute()) for root in sys.path]
        # Originals come first where they exist: they have their data files beside them.
        roots = [copies, *usual] if prefers_copies else [*usual, str(Path.cwd()), copies]
        # Sums of floats and orders of sets must not depend on the machine.
        env = {name: os.environ.get(name, "1") for name in _THREAD_COUNTS} | {
            "PYTHONHASHSEED": "0",
            "PYTHONSAFEPATH": "1",  # Or a user's `random.py` would be imported as it starts.
            "LOKY_MAX_CPU_COUNT": str(run.cores),
            "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",  # Or importing torch would pass for a leak.
            "TMPDIR": self.scratch.name,  # A killed job cannot remove its temporary files.
        }
        # Dask's worker processes are daemons, to which `multiprocessing` denies children.
        multiprocessing.current_process().daemon = False
        self.context, self.lifeline = _Context(), multiprocessing.Pipe(duplex=False)
        self.pool = loky.ProcessPoolExecutor(
            1, context=self.context, env=env, initializer=_start, initargs=(roots, self.lifeline[0])
        )

    def close(self) -> None:
        # Halted first, or a job's `Pool` would replace its processes as they are killed.
        with suppress(psutil.Error):
            if self.context.process and self.context.process.is_alive():
                psutil.Process(self.context.process.pid).suspend()
        self.pool.shutdown(kill_workers=True)
        self.scratch.cleanup()


_workers: dict[int, _Worker] = {}
_ended: set[Run] = set()
_lock = threading.Lock()


def run_in_worker(run: Run, payload: Payload, call: bytes) -> Reply:
    """Make the call in this thread's worker, and again in a new one if that dies."""
    thread = threading.get_ident()
    for _ in range(ATTEMPTS):
        copies = run.is_remote or not payload.is_current()
        with suppress(loky.BrokenProcessPool, TimeoutError):
            with _lock:
                worker = _worker_of(thread, run, payload, copies)
                home = worker.folder if run.is_remote else Path.cwd()
                future = worker.pool.submit(_attempt_from, home, call, worker.folder)
            # loky misses a death for as long as a process that the job forked lives on.
            while not (future.done() or worker.context.process.exitcode):
                concurrent.futures.wait([future], timeout=1)
            return Reply(*future.result(timeout=0))
        with _lock:
            _close(thread)
    code = worker.context.process.exitcode or 0
    cause = f"killed by signal {-code}" if code < 0 else f"exit code {code}"
    return Reply(error=f"its process died in each of {ATTEMPTS} attempts ({cause})")


def end_run(run: Run) -> None:
    """Kill the run's workers, with every process that their jobs started."""
    with _lock:
        _ended.add(run)
        for thread in [thread for thread, worker in _workers.items() if worker.run == run]:
            _close(thread)


def _worker_of(thread: int, run: Run, payload: Payload, prefers_copies: bool) -> _Worker:
    if run in _ended:
        raise InterruptedError("the run has ended")
    worker = _workers.get(thread)
    if worker is None or (worker.run, worker.prefers_copies) != (run, prefers_copies):
        _close(thread)
        worker = _workers[thread] = _Worker(run, payload, prefers_copies)
    return worker


def _close(thread: int) -> None:
    if worker := _workers.pop(thread, None):
        worker.close()


def _attempt_from(home: Path, call: bytes, folder: Path) -> Reply:
    with chdir(home):
        return attempt(call, folder)


def _start(roots: list[str], lifeline: Connection) -> None:
    """Set up a worker. Jobs see an empty standard input, and what they print goes to stderr."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches all; the parent acts on it.
    sys.path[:] = roots
    del os.environ["PYTHONSAFEPATH"]
    multiprocessing.set_start_method(None, force=True)  # The platform's own again, not loky's.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    warnings.formatwarning = format_warning  # type: ignore[assignment]
    scratch = os.environ["TMPDIR"]
    threading.Thread(target=_end_with_parent, args=(lifeline, scratch), daemon=True).start()


def _end_with_parent(lifeline: Connection, scratch: str) -> None:
    """The pipe ends when the parent does, even by SIGKILL."""
    with suppress(EOFError, OSError):
        lifeline.recv()
    children = psutil.Process().children(recursive=True)
    shutil.rmtree(scratch, ignore_errors=True)
    for child in children:
        with suppress(OSError):
            os.kill(child.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
    os._exit(1)
