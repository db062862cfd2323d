"""What a run records beside its score: figures for TensorBoard, and the machine it ran on."""

import functools
import os
import platform
import re
import time
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import dicefort
from dicefort.support.errors import InputError
from dicefort.support.files import naming

_LIBRARIES = ("numpy", "numba", "torch", "sb3-contrib", "gymnasium")


def log_scalars(folder: Path, figures: Mapping[str, Any], step: int) -> None:
    """Each process appends to its own file, so nothing needs closing, even after a fork."""
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.summary.writer.record_writer import RecordWriter

    event = Event(wall_time=time.time(), step=step)
    for name, figure in figures.items():
        try:
            event.summary.value.add(tag=str(name), simple_value=float(figure))
        except (TypeError, ValueError, RuntimeError):
            raise InputError(f"task.log takes numbers, but {name!r} is {figure!r:.80}") from None
    path = folder / f"events.out.tfevents.{os.getpid()}"
    with naming(path), path.open("ab") as file:
        heading = [] if file.tell() else [Event(file_version="brain.Event:2")]
        for each in (*heading, event):
            RecordWriter(file).write(each.SerializeToString())


@functools.cache
def machine() -> dict[str, str]:
    """The hardware, and the versions of what runs on it."""
    facts = Path("/proc/cpuinfo")  # On Linux, `platform` does not know the processor's name.
    named = facts.exists() and re.search(r"model name\s*: (.*)", facts.read_text())
    processor = named[1] if named else platform.processor()
    return {
        "hardware": f"{processor} ({platform.system()} {platform.machine()})".strip(),
        "dicefort": dicefort.__version__,
        "python": platform.python_version(),
        **{library: version(library) for library in _LIBRARIES},
    }
