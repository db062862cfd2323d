"""Letting Ctrl-C and SIGTERM wait for a moment at which the run can be saved."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Gives the list of signals received so far. A second one interrupts at once."""
    received: list[int] = []
    if threading.current_thread() is not threading.main_thread():
        yield received
        return

    def note(number: int, frame: FrameType | None) -> None:
        if received:
            raise interruption(number)
        received.append(number)

    earlier = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield received
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def interruption(number: int) -> BaseException:
    """What ends a program as that signal would have."""
    return KeyboardInterrupt() if number == signal.SIGINT else SystemExit(128 + number)
