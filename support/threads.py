"""Sharing work between ordinary threads, for kernels that release the GIL.

Numba's own parallel loops are not used: they die in a forked child, and slow down many times
over while another process holds a core. Here the caller does whatever no thread has begun.
"""

import functools
import math
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar

CGROUP = Path("/sys/fs/cgroup")

Part = TypeVar("Part")
Result = TypeVar("Result")

_callers: ContextVar[tuple[threading.Event, ...]] = ContextVar("callers", default=())
"""In a helper: an event for each call that it works for, set once that caller has left."""


@functools.cache
def usable_cores() -> int:
    """Within the CPU affinity, a container's quota, and the share of a job's worker.

    `loky.cpu_count` says the same, but importing it would add 20 ms to every start.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1]
    with suppress(KeyError, ValueError):
        limits.append(int(os.environ["LOKY_MAX_CPU_COUNT"]))
    for names in ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]:
        with suppress(OSError, ValueError):  # No quota reads as "max" or -1.
            quota, period = (int(n) for name in names for n in (CGROUP / name).read_text().split())
            if quota > 0:
                limits.append(math.ceil(quota / period))
    return max(min(limits), 1)


@functools.cache
def helper_pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since a forked child inherits none of the threads."""
    return ThreadPoolExecutor(max(usable_cores() - 1, 1), "dicefort")


def in_parallel(work: Callable[[Part], Result], parts: Sequence[Part]) -> list[Result]:
    """`[work(part) for part in parts]`, on as many cores as are free.

    Ctrl-C reaches only the caller. A helper then stops at its next part, however deeply nested.
    """
    callers = _callers.get()

    def work_here(part: Part) -> Result:
        if any(caller.is_set() for caller in callers):
            raise CancelledError
        return work(part)

    if len(parts) < 2 or usable_cores() < 2:
        return [work_here(part) for part in parts]
    has_left, pool = threading.Event(), helper_pool(os.getpid())

    def work_in_helper(part: Part) -> Result:
        _callers.set((*callers, has_left))
        return in_parallel(work, [part])[0]

    try:
        # Helpers take parts from the back while the caller works from the front.
        futures = [pool.submit(work_in_helper, part) for part in parts[:0:-1]]
        results = [work_here(parts[0])]
        for part, future in zip(parts[1:], reversed(futures), strict=True):
            results.append(work_here(part) if future.cancel() else future.result())
    finally:
        has_left.set()
    return results
