"""Letting Ctrl-C and SIGTERM wait for a moment at which the run can be saved."""

import os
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


class _Terminated(BaseException):
    """Not a `SystemExit`, which would pass for a job's own `sys.exit`."""


@contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """SIGTERM runs the block's clean-up before it ends the program, unless it has a handler."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return

    def unwind(number: int, frame: FrameType | None) -> None:
        if os.getpid() != process:  # A forked child just dies, as `Pool.terminate` expects.
            os._exit(128 + number)
        raise _Terminated

    process = os.getpid()
    signal.signal(signal.SIGTERM, unwind)
    try:
        yield
    except _Terminated:
        raise interruption(signal.SIGTERM) from None
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def interruption(number: int) -> BaseException:
    """What ends a program as that signal would have."""
    return KeyboardInterrupt() if number == signal.SIGINT else SystemExit(128 + number)
