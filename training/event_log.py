"""Figures for TensorBoard.

Its own writer works in a thread, where a full disk ends in a traceback that names no file.
"""

import time
from collections.abc import Mapping
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter


class EventLog:
    """A new event file in `folder`. TensorBoard forgets what earlier ones logged after `steps`."""

    def __init__(self, folder: Path, steps: int) -> None:
        folder.mkdir(exist_ok=True)
        self._path = folder / f"events.out.tfevents.{time.time_ns()}"
        self._append(Event(file_version="brain.Event:2"))
        self._append(Event(step=steps + 1, session_log=SessionLog(status=SessionLog.START)))

    def add(self, steps: int, figures: Mapping[str, float]) -> None:
        values = [{"tag": tag, "simple_value": figure} for tag, figure in figures.items()]
        self._append(Event(step=steps, summary={"value": values}))

    def _append(self, event: Event) -> None:
        event.wall_time = time.time()
        try:
            with self._path.open("ab") as file:
                RecordWriter(file).write(event.SerializeToString())
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._path)) from error
