"""Sharing work between ordinary threads, for kernels that release the GIL.

Numba's own parallel loops are not used: they die in a forked child, and slow down many times
over while another process holds a core. Here the caller does whatever no thread has begun.
"""

import functools
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import suppress
from contextvars import ContextVar
from typing import TypeVar

Part = TypeVar("Part")
Result = TypeVar("Result")

_callers: ContextVar[tuple[threading.Event, ...]] = ContextVar("callers", default=())
"""In a helper: an event for each call that it works for, set once that caller has left."""


@functools.cache
def usable_cores() -> int:
    """Within the CPU affinity, a container's quota, and the share of a job's worker."""
    from loky import cpu_count

    return int(cpu_count())


@functools.cache
def helper_pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since a forked child inherits none of the threads."""
    return ThreadPoolExecutor(max(usable_cores() - 1, 1), "dicefort")


def in_parallel(work: Callable[[Part], Result], parts: Sequence[Part]) -> list[Result]:
    """`[work(part) for part in parts]`, on as many cores as are free.

    Ctrl-C reaches only the caller. A helper then stops at its next part, however deeply nested,
    and the caller waits for that, so that nothing is still being written when it moves on.
    """
    callers, threads = _callers.get(), min(usable_cores(), len(parts))
    if threads < 2 and not callers:
        return [work(part) for part in parts]
    waiting, has_left = enumerate(parts), threading.Event()
    results: dict[int, Result] = {}

    def take_parts() -> None:
        for index, part in waiting:
            if any(caller.is_set() for caller in _callers.get()):
                raise CancelledError
            results[index] = work(part)

    def help_out() -> None:
        _callers.set((*callers, has_left))
        take_parts()

    helpers = []
    try:
        with suppress(RuntimeError):  # No thread can start, as when Python is exiting.
            for _ in range(threads - 1):
                helpers.append(helper_pool(os.getpid()).submit(help_out))
        take_parts()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    finally:
        has_left.set()
        if running := [helper for helper in helpers if not (helper.cancel() or helper.done())]:
            wait(running)
    return [results[index] for index in range(len(parts))]
