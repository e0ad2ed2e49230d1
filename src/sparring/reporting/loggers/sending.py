"""Each logger reads the run's folder from a thread of its own, so it can neither end nor delay the run.

It sends only the rows that a checkpoint has made final, and notes how far it has come. So no row is sent
twice after a crash, and whatever a logger has missed goes with its next attempt, or with the next resume.
"""

import json
import logging
import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from sparring import plugins
from sparring.reporting.loggers.record import Ending, Point, Record
from sparring.runs import folder as layout
from sparring.runs.folder import RunFolder
from sparring.runs.run import Run
from sparring.storage.atomic import write_atomic
from sparring.storage.journal import Row, parse_row

logger = logging.getLogger("sparring")

_RECORDS = {"wandb": "WandbRecord", "mlflow": "MlflowRecord"}
_FINAL_FILES = (layout.ANSWER, layout.EXPERIMENT, layout.REPORT)
_POLL_SECONDS = 5.0
_PATIENCE_SECONDS = 120.0
"""A run that has ended waits this long for each logger."""
_ROWS_AT_ONCE = 500


def require_installed(names: Sequence[str]) -> None:
    for name in names:
        plugins.import_extra(name, f"sparring[{name}]")


@contextmanager
def sending(folder: RunFolder, names: Sequence[str]) -> Iterator[None]:
    """Send the run's metrics for the length of the block, and its final files afterwards."""
    senders, failed = [_Sender(folder, name) for name in dict.fromkeys(names)], False
    try:
        yield
    except Exception:
        failed = True
        raise
    finally:
        for sender in senders:
            sender.finish(failed=failed)


class _Sender:
    def __init__(self, folder: RunFolder, name: str) -> None:
        self._folder, self._name, self._note = folder, name, folder.path / f"{name}.json"
        self._record: Record | None = None
        self._sent, self._failed, self._ended = 0, False, threading.Event()
        self._thread = threading.Thread(target=self._follow, name=name, daemon=True)
        self._thread.start()

    def finish(self, *, failed: bool) -> None:
        self._failed = failed
        self._ended.set()
        self._thread.join(_PATIENCE_SECONDS)
        if self._thread.is_alive():
            self._warn(f"it has not answered for {_PATIENCE_SECONDS:g} s", is_last=True)

    def _follow(self) -> None:
        has_warned = is_last = False
        while not is_last:
            is_last = self._ended.is_set()
            try:
                self._send(is_last)
            except Exception as error:
                if is_last or not has_warned:
                    self._warn(f"{type(error).__name__}: {error}", is_last=is_last)
                has_warned = True
            self._ended.wait(_POLL_SECONDS)

    def _send(self, is_last: bool) -> None:
        record = self._record = self._record or self._open()
        while (unsent := _saved_points(self._folder, self._sent))[1] > self._sent:
            record.add(unsent[0])
            self._note_sent(record, unsent[1])
        if is_last:
            files = [file for name in _FINAL_FILES if (file := self._folder.path / name).is_file()]
            record.finish(files, self._ending())

    def _open(self) -> Record:
        require_installed([self._name])
        module = plugins.import_module(f"sparring.reporting.loggers.{self._name}_record")
        noted = json.loads(self._note.read_bytes()) if self._note.exists() else {}
        record: Record = getattr(module, _RECORDS[self._name])(Run(self._folder.path), noted.get("id"))
        self._note_sent(record, noted.get("sent", 0))
        return record

    def _note_sent(self, record: Record, length: int) -> None:
        self._sent = length
        write_atomic(self._note, json.dumps({"id": record.id, "sent": length}).encode())

    def _ending(self) -> Ending:
        if self._failed:
            return "failed"
        return "finished" if Run(self._folder.path).checkpoint().state.position.finished else "stopped"

    def _warn(self, cause: str, *, is_last: bool) -> None:
        remedy = "`sparring resume` sends the rest" if is_last else "It tries again, and training goes on"
        logger.warning(
            "The logger %s could not send %s (%s). %s.", self._name, self._folder.path, cause, remedy
        )


def _saved_points(folder: RunFolder, start: int) -> tuple[list[Point], int]:
    """Read on from a byte of the metrics, up to the last checkpoint. Give the byte that is reached too."""
    saved, points = folder.saved_steps(), list[Point]()
    with suppress(FileNotFoundError), (folder.path / layout.METRICS).open("rb") as file:
        file.seek(start)
        while len(points) < _ROWS_AT_ONCE and (line := file.readline()).endswith(b"\n"):
            with suppress(ValueError):  # `status` reports a damaged line.
                if (row := parse_row(line))["steps"] > saved:
                    break
                points.append(_point(row))
            start += len(line)
    return points, start


def _point(row: Row) -> Point:
    numbers = {name: value for name, value in row.items() if isinstance(value, int | float)}
    steps = int(numbers.pop("steps"))
    return Point(steps, {f"{row['learner']}/{name}": x for name, x in numbers.items() if math.isfinite(x)})
