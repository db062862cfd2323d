"""A child process that runs one job at a time.

It is not one of `multiprocessing`'s: those import the user's script again, and cannot be
started by a Dask worker. A job that crashes takes down only its own child.
"""

import functools
import json
import os
import pickle
import queue
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

from dicefort.evaluation.workers.packing import Reply, attempt, unload, unpack

ATTEMPTS = 2

# Ctrl-C reaches every process of the terminal; the parent alone acts on it.
_BOOTSTRAP = (
    "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "import json, sys; sys.path[:] = json.loads(sys.argv.pop()); "
    "from dicefort.evaluation.workers.process import serve; serve(sys.argv.pop())"
)
_THREAD_COUNTS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


class JobProcess:
    """Starts with its first job, and again after it has died. Any thread may close it."""

    def __init__(self, contents: Mapping[str, bytes], remote: bool = False) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="dicefort-", ignore_cleanup_errors=True)
        self._folder = Path(self._scratch.name)
        unload(contents, self._folder)
        self._remote = self._prefers_copies = remote
        self._child: subprocess.Popen[bytes] | None = None
        self._closed = False
        self._lock = threading.Lock()

    def prefer_copies(self) -> None:
        """From now on, import the user's modules as they were packed, not as they are."""
        if not self._prefers_copies:
            self._prefers_copies = True
            self._stop()

    def run(self, pickled: bytes) -> Reply:
        for _ in range(ATTEMPTS):
            child = self._running_child()
            assert child.stdin is not None and child.stdout is not None
            try:
                _send(pickled, child.stdin)
                return Reply(*pickle.load(child.stdout))
            except (EOFError, OSError, ValueError, pickle.UnpicklingError):
                with suppress(subprocess.TimeoutExpired):
                    child.wait(timeout=5)
                self._stop()
        code = child.returncode
        cause = f"killed by signal {-code}" if code < 0 else f"exit code {code}"
        return Reply(error=f"its process died in each of {ATTEMPTS} attempts ({cause})")

    def close(self) -> None:
        self._closed = True
        self._stop()
        self._scratch.cleanup()

    def _running_child(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._closed:
                raise InterruptedError("the run has ended")
            if self._child is None:
                copies, usual = str(self._folder), [str(Path(root).absolute()) for root in sys.path]
                # Originals come first where they exist: they have their data files beside them.
                roots = [copies, *usual]
                if not self._prefers_copies:
                    roots = [*usual, str(Path.cwd()), copies]
                self._child = subprocess.Popen(
                    [sys.executable, "-P", "-c", _BOOTSTRAP, copies, json.dumps(roots)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    cwd=self._folder if self._remote else None,
                    # Sums of floats and orders of sets must not depend on the machine.
                    env={**dict.fromkeys(_THREAD_COUNTS, "1"), **os.environ, "PYTHONHASHSEED": "0"},
                )
            return self._child

    def _stop(self) -> None:
        with self._lock:
            child, self._child = self._child, None
        if child is not None:
            with suppress(OSError), child:
                child.kill()
            child.wait()


def serve(folder: str) -> None:
    """The child's side. Jobs see an empty standard input, and what they print goes to stderr."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    if hasattr(os, "register_at_fork"):  # Or a job's own children would hide this one's death.
        os.register_at_fork(after_in_child=functools.partial(os.dup2, nothing, replies.fileno()))
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox, folder), daemon=True).start()
    home = Path.cwd()
    while True:
        reply = attempt(functools.partial(unpack, inbox.get(), Path(folder)))
        os.chdir(home)
        with suppress(OSError):
            _send(tuple(reply), replies)


def _listen(requests: IO[bytes], inbox: queue.SimpleQueue[bytes], folder: str) -> None:
    """The pipe ends when the parent does, however that happens; then so does a running job."""
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            inbox.put(pickle.load(requests))
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()
