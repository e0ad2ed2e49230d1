"""This module puts a run folder back as it was at a checkpoint, without deleting anything."""

from datetime import UTC, datetime
from pathlib import Path

from sparring.runs import folder as layout
from sparring.runs.checkpoints import Checkpoint
from sparring.runs.folder import RunFolder
from sparring.runs.records import RunState
from sparring.storage import journal
from sparring.storage.atomic import move, remove_leftovers, require_in_place
from sparring.storage.tensors import DamagedFileError


def roll_back(folder: RunFolder, state: RunState | None) -> None:
    """Move all that came after the checkpoint into `set-aside`. Doing it twice does no harm."""
    steps, members, logs = (state.position.steps, len(state.members), state.logs) if state else (-1, 0, {})
    aside = folder.path / layout.SET_ASIDE / datetime.now(UTC).strftime("%Y%m%d-%H%M%S-%f")
    remove_leftovers(folder.path)
    for name in layout.SUBFOLDERS:
        (folder.path / name).mkdir(exist_ok=True)
    newer = [file for at, file in folder.numbered("checkpoints").items() if at > steps]
    newer += [file for number, file in folder.numbered("policies").items() if number >= members]
    newer += [file for file in (folder.path / "stages").glob("*.safetensors") if _steps_of(file) > steps]
    journals = [folder.path / name for name in layout.LOGS]
    journals += (folder.path / layout.EVENTS).glob("events.*")
    for file in filter(Path.is_file, journals):
        name = file.relative_to(folder.path).as_posix()
        if name not in logs:
            newer.append(file)
        elif file.stat().st_size > logs[name]:
            journal.cut_back(file, logs[name], _place(aside, folder, file))
    for file in newer:
        move(file, _place(aside, folder, file))


def _steps_of(file: Path) -> float:
    try:
        return Checkpoint.read(file).state.position.steps
    except DamagedFileError:
        return float("inf")


def _place(aside: Path, folder: RunFolder, file: Path) -> Path:
    # TensorBoard reads every file below the run whose name has "tfevents" in it.
    place = aside / file.relative_to(folder.path).with_name(file.name.replace("tfevents", "old"))
    require_in_place()
    place.parent.mkdir(parents=True, exist_ok=True)
    return place
