"""The one writer of a run folder."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sparring.errors import InputError
from sparring.policies.files import StoredPolicy
from sparring.runs import folder as layout
from sparring.runs.checkpoints import Checkpoint
from sparring.runs.events import EventLog
from sparring.runs.folder import RunFolder
from sparring.runs.records import Manifest, RunState
from sparring.storage import journal
from sparring.storage.atomic import remove_leftovers, write_atomic, writing
from sparring.storage.formats import FORMAT_VERSION
from sparring.storage.lock import Lock, is_locked
from sparring.storage.strict_json import to_json
from sparring.storage.tensors import DamagedFileError

_JOURNALS = (layout.METRICS, layout.EVALUATIONS)
_SUBFOLDERS = ("checkpoints", "policies", "stages", "imported", layout.EVENTS)


def require_unused(path: Path) -> None:
    """Refuse a folder that holds anything but what a start that was killed at once may leave."""
    if RunFolder(path).exists:
        if is_locked(path / layout.LOCK):
            raise InputError(f"{path} holds a run that is training now. Choose another --out.")
        raise InputError(
            f"{path} already holds a run. Continue it with `sparring resume`, or choose another --out."
        )
    leftovers = {path / layout.LOCK, *path.glob(".*.tmp")}
    if path.exists() and (not path.is_dir() or set(path.iterdir()) - leftovers):
        raise InputError(f"{path} exists and is not an empty folder. Choose another --out.")


@contextmanager
def claim(path: Path) -> Iterator[RunFolder]:
    """Lock an unused folder. It becomes a run when its manifest is written."""
    require_unused(path)
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot create {path}: {error.strerror}. Choose another --out.") from error
    with Lock(path / layout.LOCK):
        if RunFolder(path).exists:
            raise InputError(f"Another process has just made a run in {path}. Choose another --out.")
        yield RunFolder(path)


def write_manifest(folder: RunFolder, manifest: Manifest) -> None:
    content = {"kind": layout.KIND, "format": FORMAT_VERSION, **manifest.model_dump(mode="json")}
    write_atomic(folder.path / layout.MANIFEST, json.dumps(content, indent=2).encode())


def write_answer(folder: RunFolder, checkpoint: Checkpoint) -> None:
    folder.answer(checkpoint).write(folder.path / layout.ANSWER)


def copy_run(source: RunFolder, checkpoint: Checkpoint, copy: RunFolder) -> None:
    """Fill a claimed folder with the run as it was at this checkpoint."""
    if copy.path.resolve().is_relative_to(source.path.resolve()):
        raise InputError(f"{copy.path} is inside the run that it would copy. Choose another --out.")
    with writing(copy.path):
        for name in (*_JOURNALS, "policies/*", "stages/*", "imported/*", f"{layout.EVENTS}/*"):
            for file in (file for file in source.path.glob(name) if not file.name.startswith(".")):
                (place := copy.path / file.relative_to(source.path)).parent.mkdir(exist_ok=True)
                shutil.copyfile(file, place)
        _roll_back(copy, checkpoint.state)
        shutil.rmtree(copy.path / layout.SET_ASIDE, ignore_errors=True)
    checkpoint.write(copy.checkpoint_path(checkpoint.state.position.steps))
    write_answer(copy, checkpoint)
    write_manifest(copy, source.manifest())


class Writer:
    """Appends to a locked run from a checkpoint on, having set aside whatever is newer."""

    def __init__(self, folder: RunFolder, state: RunState | None, keep: int) -> None:
        self.folder, self._keep = folder, keep
        self._stop_file = folder.path / layout.STOP
        with writing(folder.path):
            _roll_back(folder, state)
            self._stop_file.unlink(missing_ok=True)
            (folder.path / layout.ACTIVITY).unlink(missing_ok=True)
        self._older_logs = dict(state.logs) if state else {}
        with ExitStack() as stack:
            self._journals = {
                name: stack.enter_context(closing(journal.Journal(folder.path / name))) for name in _JOURNALS
            }
            steps = state.position.steps if state else 0
            self._events = stack.enter_context(closing(EventLog(folder.path / layout.EVENTS, steps)))
            self.close = stack.pop_all().close

    @property
    def asked_to_stop(self) -> bool:
        return self._stop_file.exists()

    def add_member(self, number: int, policy: StoredPolicy) -> None:
        policy.write(self.folder.member_path(number))

    def log(self, row: Mapping[str, Any]) -> None:
        """One line of metrics. Its numbers go to TensorBoard too, under the learner's name."""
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
        events = f"{layout.EVENTS}/{self._events.path.name}"
        lengths = {name: each.sync() for name, each in self._journals.items()}
        state.logs = self._older_logs | lengths | {events: self._events.sync()}
        if ends_stage:
            checkpoint.write(self.folder.stage_path(state.position.stage_name))
        checkpoint.write(self.folder.checkpoint_path(state.position.steps))
        write_answer(self.folder, checkpoint)
        for file in list(self.folder.numbered("checkpoints").values())[: -self._keep]:
            file.unlink(missing_ok=True)


def _line(row: Mapping[str, Any]) -> bytes:
    return to_json(row).encode() + b"\n"


def _roll_back(folder: RunFolder, state: RunState | None) -> None:
    """Move all that came after the checkpoint into `set-aside`. Doing it twice does no harm."""
    steps, members, logs = (state.position.steps, len(state.members), state.logs) if state else (-1, 0, {})
    aside = folder.path / layout.SET_ASIDE / datetime.now(UTC).strftime("%Y%m%d-%H%M%S-%f")
    remove_leftovers(folder.path)
    for name in _SUBFOLDERS:
        (folder.path / name).mkdir(exist_ok=True)
    newer = [file for at, file in folder.numbered("checkpoints").items() if at > steps]
    newer += [file for number, file in folder.numbered("policies").items() if number >= members]
    newer += [file for file in (folder.path / "stages").glob("*.safetensors") if _steps_of(file) > steps]
    for file in (
        *(folder.path / name for name in _JOURNALS),
        *(folder.path / layout.EVENTS).glob("events.*"),
    ):
        name = file.relative_to(folder.path).as_posix()
        if file.is_file() and name not in logs:
            newer.append(file)
        elif file.is_file() and file.stat().st_size > logs[name]:
            journal.cut_back(file, logs[name], _place(aside, folder, file))
    for file in newer:
        file.rename(_place(aside, folder, file))


def _steps_of(file: Path) -> float:
    try:
        return Checkpoint.read(file).state.position.steps
    except DamagedFileError:
        return float("inf")


def _place(aside: Path, folder: RunFolder, file: Path) -> Path:
    # TensorBoard reads every file below the run whose name has "tfevents" in it.
    place = aside / file.relative_to(folder.path).with_name(file.name.replace("tfevents", "old"))
    place.parent.mkdir(parents=True, exist_ok=True)
    return place
