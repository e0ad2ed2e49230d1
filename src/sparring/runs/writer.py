"""A run folder has one writer, which makes it, appends to its logs and saves its checkpoints."""

import struct
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from tensorboardX.proto.event_pb2 import Event, SessionLog
from tensorboardX.proto.summary_pb2 import Summary
from tensorboardX.record_writer import masked_crc32c

from sparring.errors import InputError, StorageError
from sparring.policies.files import StoredPolicy
from sparring.runs import folder as layout
from sparring.runs import tables
from sparring.runs.checkpoints import Checkpoint
from sparring.runs.folder import RunFolder
from sparring.runs.records import Manifest, RunState
from sparring.runs.rollback import roll_back
from sparring.storage.atomic import move, remove, require_in_place, sync_folder, write_atomic, writing
from sparring.storage.formats import FORMAT_VERSION, to_json
from sparring.storage.journal import Journal, checksum_of
from sparring.storage.lock import Lock, is_locked

_FOLDERS = (*layout.SUBFOLDERS, tables.FOLDER, layout.SET_ASIDE)
_CONTENTS = (*layout.LOGS, layout.RATINGS, layout.EXPERIMENT, layout.ANSWER, *_FOLDERS)


def require_unused(path: Path) -> None:
    """Refuse a folder that holds anything but what an interrupted attempt to make a run has left."""
    if RunFolder(path).exists:
        if is_locked(path / layout.LOCK):
            raise InputError(f"{path} holds a run that is training now. Choose another --out.")
        raise InputError(
            f"{path} already holds a run. Continue it with `sparring resume`, or choose another --out."
        )
    leftovers = {path / layout.LOCK, *path.glob(".*.tmp")}
    if (path / layout.PENDING).exists():
        leftovers |= {path / name for name in (layout.PENDING, *_CONTENTS)}
    if path.exists() and (not path.is_dir() or set(path.iterdir()) - leftovers):
        raise InputError(f"{path} exists and is not an empty folder. Choose another --out.")


@contextmanager
def claim(path: Path) -> Iterator[RunFolder]:
    """Lock an unused folder. It becomes a run at `commit`, and until then the next claim empties it."""
    require_unused(path)
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot create {path}: {error.strerror}. Choose another --out.") from error
    with Lock(path / layout.LOCK):
        if RunFolder(path).exists:
            raise InputError(f"Another process has just made a run in {path}. Choose another --out.")
        _discard_attempt(path)
        try:
            write_atomic(path / layout.PENDING, b"")
            yield RunFolder(path)
        finally:
            with suppress(StorageError):
                _discard_attempt(path)


def write_manifest(folder: RunFolder, manifest: Manifest) -> None:
    content = {"kind": layout.KIND, "format": FORMAT_VERSION, **manifest.model_dump(mode="json")}
    commit(folder, to_json(content, indent=2).encode())


def commit(folder: RunFolder, manifest: bytes) -> None:
    """Make the folder a run. One rename adds the manifest and removes the mark of an unfinished attempt."""
    write_atomic(folder.path / layout.PENDING, manifest)
    move(folder.path / layout.PENDING, folder.path / layout.MANIFEST)
    with writing(folder.path):
        sync_folder(folder.path)


def write_answer(folder: RunFolder, checkpoint: Checkpoint) -> None:
    folder.answer(checkpoint).write(folder.path / layout.ANSWER)


@contextmanager
def reopening(folder: RunFolder, checkpoint: Checkpoint) -> Iterator[None]:
    """Record a new total before the slow start of a resume, and take it back if that start is refused."""
    file, report = folder.checkpoint_path(checkpoint.state.position.steps), folder.path / layout.REPORT
    before = {each: each.read_bytes() for each in (file, report) if each.is_file()}
    checkpoint.state.position.saved_on_exit = False
    checkpoint.write(file)
    try:
        remove(report)
        yield
    except BaseException:
        for each, content in before.items():
            write_atomic(each, content)
        raise


class Writer:
    """The writer appends to a locked run from a checkpoint on, having set aside whatever is newer."""

    def __init__(self, folder: RunFolder, state: RunState | None, keep: int) -> None:
        self.folder, self._keep = folder, keep
        with writing(folder.path):
            roll_back(folder, state)
        for name in (layout.STOP, layout.ACTIVITY, layout.REPORT):
            remove(folder.path / name)
        self._lengths, self._checksums = (dict(state.logs), dict(state.log_checksums)) if state else ({}, {})
        with ExitStack() as stack:
            self._journals = {name: stack.enter_context(closing(self._open(name))) for name in layout.LOGS}
            for each in self._journals.values():
                each.end_line()
            steps = state.position.steps if state else 0
            self._events = stack.enter_context(closing(EventLog(folder.path / layout.EVENTS, steps)))
            self.close = stack.pop_all().close

    @property
    def asked_to_stop(self) -> bool:
        require_in_place()
        return (self.folder.path / layout.STOP).exists()

    def add_member(self, number: int, policy: StoredPolicy) -> None:
        policy.write(self.folder.member_path(number))

    def log(self, row: Mapping[str, Any]) -> None:
        """Write one line of metrics. Its numbers go to TensorBoard too, under the learner's name."""
        self._journals[layout.METRICS].append(_line(row))
        numbers = {
            f"{row['learner']}/{name}": value
            for name, value in row.items()
            if isinstance(value, int | float) and name != "steps"
        }
        self._events.add(row["steps"], numbers)

    def log_evaluation(self, row: Mapping[str, Any]) -> None:
        self._journals[layout.EVALUATIONS].append(_line(row))

    def show_activity(self, activity: Mapping[str, Any]) -> None:
        write_atomic(self.folder.path / layout.ACTIVITY, _line(activity))

    def save(self, checkpoint: Checkpoint, *, ends_stage: bool = False) -> None:
        """Make this checkpoint current. Older ones go only once it is safe."""
        state = checkpoint.state
        logs = self._journals | {f"{layout.EVENTS}/{self._events.journal.path.name}": self._events.journal}
        state.logs = self._lengths | {name: log.sync() for name, log in logs.items()}
        state.log_checksums = self._checksums | {name: log.checksum for name, log in logs.items()}
        if ends_stage:
            checkpoint.write(self.folder.stage_path(state.position.stage_name))
        checkpoint.write(self.folder.checkpoint_path(state.position.steps))
        write_answer(self.folder, checkpoint)
        for file in list(self.folder.numbered("checkpoints").values())[: -self._keep]:
            remove(file)

    def _open(self, name: str) -> Journal:
        """The checksum goes on from the recorded one, so that earlier damage stays in evidence."""
        file, length = self.folder.path / name, self._lengths.get(name, 0)
        if name not in self._checksums and file.is_file() and file.stat().st_size == length:
            return Journal(file, checksum_of(file, length))  # Format 1 recorded none.
        return Journal(file, self._checksums.get(name, 0))


class EventLog:
    """An event log is a new file for TensorBoard, which takes over from the earlier ones after `steps`.

    It is written without a background thread, so that a checkpoint knows its length.
    """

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
        record = b"".join(part + struct.pack("<I", masked_crc32c(part)) for part in (length, data))
        self.journal.append(record)


def _line(row: Mapping[str, Any]) -> bytes:
    return to_json(row).encode() + b"\n"


def _discard_attempt(path: Path) -> None:
    """Empty a folder that never became a run. The mark goes last, so that this can be interrupted too."""
    if (path / layout.PENDING).exists():
        for name in (*_CONTENTS, layout.PENDING):
            remove(path / name)
