"""Counting the steps taken in a task's environments, in whichever process they run."""

import mmap
import os
import secrets
import sys
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_COUNT_BYTES = 8


class StepCounter:
    """Every copy, forked or pickled, counts in a small file of its own; `total` adds them up."""

    def __init__(self) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="dicefort-", ignore_cleanup_errors=True)
        self.__setstate__(self._scratch.name)

    def __getstate__(self) -> str:
        return str(self._folder)

    def __setstate__(self, folder: str) -> None:
        self._folder = Path(folder)
        self._process: int | None = None
        self._lock = threading.Lock()

    def add(self, steps: int) -> None:
        with self._lock:
            if self._process != os.getpid():
                with (self._folder / secrets.token_hex(8)).open("x+b", buffering=0) as file:
                    file.write(bytes(_COUNT_BYTES))
                    self._count = memoryview(mmap.mmap(file.fileno(), _COUNT_BYTES)).cast("q")
                self._process = os.getpid()
            self._count[0] += steps

    @property
    def total(self) -> int:
        counts = (path.read_bytes() for path in self._folder.iterdir())
        return sum(int.from_bytes(count, sys.byteorder) for count in counts)


@dataclass
class _CountedStep:
    step: Callable[..., Any]
    counter: StepCounter
    is_batch: bool

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        result = self.step(*arguments, **keywords)
        if self.is_batch:
            self.counter.add(len(result[0]))
        elif [*arguments, *keywords.values()][0] is not None:  # PettingZoo's step after the end.
            self.counter.add(1)
        return result


def count_steps(stepper: Any, counter: StepCounter, is_batch: bool) -> None:
    """Count what `stepper.step` plays. It is patched, not wrapped, as libraries check its type.

    A batch's step returns first an array with an entry for each action.
    """
    stepper.step = _CountedStep(stepper.step, counter, is_batch)
