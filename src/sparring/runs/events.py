"""TensorBoard's events are written without a background thread, so that a checkpoint knows their length."""

import struct
import time
from collections.abc import Mapping
from pathlib import Path

from tensorboardX.proto.event_pb2 import Event, SessionLog
from tensorboardX.proto.summary_pb2 import Summary
from tensorboardX.record_writer import masked_crc32c

from sparring.storage.journal import Journal


class EventLog:
    """An event log is a new file, which takes over from the earlier ones after `steps`."""

    def __init__(self, folder: Path, steps: int) -> None:
        self.journal = Journal(folder / f"events.out.tfevents.{time.time():.6f}.sparring")
        self.close = self.journal.close
        self._write(Event(file_version="brain.Event:2"))
        # A TensorBoard that is already open drops what it has read from this step on.
        self._write(Event(step=steps + 1, session_log=SessionLog(status=SessionLog.START)))

    def add(self, steps: int, scalars: Mapping[str, float]) -> None:
        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in scalars.items()]
        self._write(Event(step=steps, summary=Summary(value=values)))

    def _write(self, event: Event) -> None:
        event.wall_time = time.time()
        data = event.SerializeToString()
        length = struct.pack("<Q", len(data))
        self.journal.append(
            b"".join(part + struct.pack("<I", masked_crc32c(part)) for part in (length, data))
        )
