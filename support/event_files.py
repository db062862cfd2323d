"""Writing TensorBoard's event files.

Each event is appended at once. `SummaryWriter` queues events for a thread instead, which a forked
child lacks, and which must be closed.
"""

import os
import time
from collections.abc import Mapping
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter

from dicefort.support.files import naming


class EventFile:
    def __init__(self, folder: Path) -> None:
        # TensorBoard reads a folder's files in the order of their names.
        self.folder, self._name = folder, f"events.out.tfevents.{time.time():.6f}"

    def start_at(self, step: int) -> None:
        """TensorBoard then forgets what was logged for `step` and later."""
        self._append(Event(step=step, session_log=SessionLog(status=SessionLog.START)))

    def log(self, scalars: Mapping[str, float], step: int) -> None:
        event = Event(step=step)
        for tag, value in scalars.items():
            event.summary.value.add(tag=tag, simple_value=value)
        self._append(event)

    def _append(self, event: Event) -> None:
        path = self.folder / f"{self._name}.{os.getpid()}"
        self.folder.mkdir(parents=True, exist_ok=True)
        with naming(path), path.open("ab") as file:
            heading = [] if file.tell() else [Event(file_version="brain.Event:2")]
            for each in (*heading, event):
                each.wall_time = time.time()
                RecordWriter(file).write(each.SerializeToString())
