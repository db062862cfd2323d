"""A pool of spinning threads, for jobs that take a fraction of a millisecond.

Waking a thread and passing it the GIL takes about as long as stepping a thousand games. So a
worker, once woken, spins in compiled code on a shared control array, until no job has come for a
moment. A job is cut into chunks. Each worker takes its own, which are in its core's cache, and
then steals any that are left, so a late worker delays nobody. The caller is worker 0.
"""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any

import numpy as np

from dicefort.envs.engine.atomics import exchange, fetch_add, load
from dicefort.envs.engine.compile import kernel, rule
from dicefort.envs.engine.numba_internals import compiled_for
from dicefort.envs.engine.pacing import Pacer
from dicefort.support.arrays import Ints
from dicefort.support.threads import helper_pool, usable_cores

Work = Callable[[int, int, int, int, Ints, Any], int]
"""`(job, parameter, first, last, scratch, arrays)`: do a job for those items; return a count."""

MIN_ITEMS_PER_THREAD = 1024
_CHUNK = 128
_MAX_SPINS = 300_000  # One or two tenths of a millisecond.

# Fields of the control array. Those that threads write at once are in different cache lines.
_CACHE_LINE = 16
_JOB = 0
_PARAMETER = 1
_ITEMS = 2
_WORKERS = 3
_CHUNKS_EACH = 4
_UNFINISHED = _CACHE_LINE
_TOTAL = _CACHE_LINE + 1

_CALLER = 0
_STILL_BUSY = -1


@rule
def _chunks_left_at(worker: int) -> int:
    return _CACHE_LINE * (2 + worker)


@rule
def _post(control: Ints, job: int, parameter: int, items: int, workers: int) -> None:
    each = -(-items // (_CHUNK * workers))
    control[_JOB], control[_PARAMETER] = job, parameter
    control[_ITEMS], control[_CHUNKS_EACH] = items, each
    control[_UNFINISHED], control[_TOTAL] = each * workers, 0
    exchange(control, _WORKERS, workers)
    for worker in range(workers):
        exchange(control, _chunks_left_at(worker), each)


@rule
def _claim(control: Ints, worker: int) -> int:
    """Take a chunk for this worker, and return its first item; -1 if none is left."""
    workers = load(control, _WORKERS)
    for step in range(workers):
        owner = (worker + step) % workers
        if load(control, _chunks_left_at(owner)) > 0:
            left = fetch_add(control, _chunks_left_at(owner), -1)
            if left > 0:
                first: int = ((owner + 1) * control[_CHUNKS_EACH] - left) * _CHUNK
                return first
    return -1


@rule
def _spin_until(control: Ints, at: int, positive: bool) -> bool:
    """Spin until `(control[at] > 0) == positive`. Return False on timing out."""
    for _ in range(_MAX_SPINS):  # noqa: SIM110 (Numba compiles no generators)
        if (load(control, at) > 0) == positive:
            return True
    return False


def pool_kernel(work: Work) -> Callable[..., int]:
    """The kernel that a `WorkerPool` runs. `work` is a `routine` whose counts are not negative."""

    @rule
    def do_chunks(worker: int, control: Ints, scratch: Ints, arrays: Any) -> None:
        chunks = total = 0
        first = _claim(control, worker)
        while first >= 0:
            last = min(first + _CHUNK, control[_ITEMS])
            total += work(control[_JOB], control[_PARAMETER], first, last, scratch, arrays)
            chunks += 1
            first = _claim(control, worker)
        if chunks:
            fetch_add(control, _TOTAL, total)
            fetch_add(control, _UNFINISHED, -chunks)

    @kernel
    def serve(
        job: int,
        parameter: int,
        items: int,
        workers: int,
        worker: int,
        control: Ints,
        scratch: Ints,
        arrays: Any,
    ) -> int:
        if workers == 1:
            return work(job, parameter, 0, items, scratch, arrays)
        if worker == _CALLER:
            _post(control, job, parameter, items, workers)
            do_chunks(worker, control, scratch, arrays)
            finished = _spin_until(control, _UNFINISHED, False)
            return load(control, _TOTAL) if finished else _STILL_BUSY
        while _spin_until(control, _chunks_left_at(worker), True):
            do_chunks(worker, control, scratch, arrays)
        return 0

    return serve


class WorkerPool:
    """Up to `threads` threads, the caller's included, that run `serve` on one set of arrays."""

    def __init__(
        self, serve: Callable[..., int], arrays: Any, threads: int, scratch_size: int
    ) -> None:
        self.threads = min(threads, usable_cores())
        self.lock = threading.RLock()
        """Held around jobs that belong together, since all jobs share the same arrays."""
        self._arrays = arrays
        self._scratch_size = scratch_size
        self._control = np.zeros(_chunks_left_at(self.threads), np.int64)
        self._caller_arguments = self._arguments_for(_CALLER)
        self._serve: Callable[..., int] = compiled_for(serve, 0, 0, 0, 1, *self._caller_arguments)
        self._pid = os.getpid()
        self._futures: dict[int, Future[None]] = {}
        self._running: set[int] = set()
        self._pacer = Pacer()

    def run(self, job: int, parameter: int, items: int) -> int:
        """Do a job for every item, and return the sum of the counts."""
        workers = min(self.threads, items // MIN_ITEMS_PER_THREAD)
        if workers < 2:
            return self._serve(job, parameter, items, 1, *self._caller_arguments)
        began = time.perf_counter()
        if not self._pacer.should_share(job, began):
            total = self._serve(job, parameter, items, 1, *self._caller_arguments)
            self._pacer.note_alone(job, items, began, time.perf_counter())
            return total
        try:
            if len(self._running) < workers - 1 or self._pid != os.getpid():
                self._start_workers(workers)
            total = self._serve(job, parameter, items, workers, *self._caller_arguments)
        except BaseException:
            self._join_workers()  # No worker may still be writing when the caller moves on.
            raise
        if total == _STILL_BUSY:
            total = self._join_workers()
        self._pacer.note_shared(job, items, began, time.perf_counter())
        return total

    def _start_workers(self, workers: int) -> None:
        if self._pid != os.getpid():  # A forked child has none of its parent's workers.
            self._pid, self._futures, self._running = os.getpid(), {}, set()
        for worker in range(1, workers):
            if worker not in self._running:
                with suppress(RuntimeError):  # No thread can start, as when Python is exiting.
                    self._start_worker(worker, workers)

    def _start_worker(self, worker: int, workers: int) -> None:
        executor, running = helper_pool(self._pid), self._running
        future = executor.submit(self._run_worker, worker, workers)
        self._futures[worker] = future
        running.add(worker)
        future.add_done_callback(lambda _: running.discard(worker))

    def _run_worker(self, worker: int, workers: int) -> None:
        arguments = (0, 0, 0, workers, *self._arguments_for(worker))
        self._serve(*arguments)
        # Returning needs the GIL, so the caller may have posted another job in the meantime.
        while self._control[_chunks_left_at(worker)] > 0:
            self._serve(*arguments)

    def _join_workers(self) -> int:
        """Block until every worker has stopped, and return the last job's total."""
        started = [future for future in self._futures.values() if not future.cancel()]
        wait(started)
        total = int(self._control[_TOTAL])
        self._control.fill(0)
        self._futures.clear()
        for future in started:
            future.result()  # Re-raises an error from a rule.
        return total

    def _arguments_for(self, worker: int) -> tuple[int, Ints, Ints, Any]:
        """The last of `serve`'s arguments. Padding keeps scratches from sharing a cache line."""
        scratch = np.zeros(self._scratch_size + 2 * _CACHE_LINE, np.int64)[_CACHE_LINE:-_CACHE_LINE]
        return worker, self._control, scratch, self._arrays
