"""The CPU time that a run's own work takes, in all its processes."""

import os
import threading
import time
import weakref
from contextlib import suppress

import psutil
from numba.core import event

from dicefort.suite.counting import Counter

_WATCH_SECONDS = 0.25
# Windows keeps no account of the children that have finished.
_MUST_WATCH = os.name == "nt"


class Clock:
    """CPU seconds since it was made, of this process and its descendants, less any compiling.

    Only a first run compiles, so that is no cost of an algorithm.
    """

    def __init__(self) -> None:
        self._compiling = Counter()
        self._children: dict[psutil.Process, float] = {}
        self._not_charged = self._total()
        _COMPILER.report_to(self._compiling)
        if _MUST_WATCH:
            threading.Thread(target=_watch, args=(weakref.ref(self),), daemon=True).start()

    def __getstate__(self) -> tuple[Counter, float]:
        return self._compiling, self._not_charged

    def __setstate__(self, state: tuple[Counter, float]) -> None:
        (self._compiling, self._not_charged), self._children = state, {}
        _COMPILER.report_to(self._compiling)

    @property
    def seconds(self) -> float:
        return max(self._total() - self._not_charged, 0.0)

    def turn_back_to(self, seconds: float) -> None:
        self._not_charged = self._total() - seconds

    def look_at_children(self) -> None:
        seen = dict(self._children) if _MUST_WATCH else {}
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                seen[child] = sum(child.cpu_times()[:4])
        self._children = seen

    def _total(self) -> float:
        self.look_at_children()
        times = os.times()  # psutil has no figures for finished children on macOS.
        children = sum(self._children.values()) + times.children_user + times.children_system
        return time.process_time() + children - self._compiling.total / 1e9


def _watch(reference: weakref.ref[Clock]) -> None:
    while clock := reference():
        clock.look_at_children()
        del clock
        time.sleep(_WATCH_SECONDS)


class _CompilerWatch(event.Listener):  # type: ignore[misc]
    """Counts the nanoseconds in which Numba compiles, or loads what it compiled before."""

    def __init__(self) -> None:
        self._counters: weakref.WeakValueDictionary[str, Counter] = weakref.WeakValueDictionary()
        self._thread = threading.local()

    def report_to(self, counter: Counter) -> None:
        self._counters.setdefault(str(counter.folder), counter)  # Its copies share one total.

    def on_start(self, _: object) -> None:
        vars(self._thread).setdefault("starts", []).append(time.thread_time_ns())

    def on_end(self, _: object) -> None:
        starts = vars(self._thread).get("starts")
        started = starts.pop() if starts else None
        if started is not None and not starts:  # Compiling one function compiles those it calls.
            for counter in list(self._counters.values()):
                with suppress(OSError):  # The run that it belongs to has ended.
                    counter.add(time.thread_time_ns() - started)


_COMPILER = _CompilerWatch()
event.register("numba:compiler_lock", _COMPILER)
