"""This module copies a run, as it was at a checkpoint, into a folder of its own."""

from collections.abc import Callable, Iterable
from pathlib import Path

from sparring.errors import InputError
from sparring.runs import folder as layout
from sparring.runs import tables, writer
from sparring.runs.checkpoints import Checkpoint
from sparring.runs.folder import RunFolder
from sparring.runs.rollback import roll_back
from sparring.storage.atomic import remove, write_atomic, writing

_POLICIES = ("policies/*", "stages/*", "imported/*")
_RECORDS = (*layout.LOGS, layout.RATINGS, f"{layout.EVENTS}/*", layout.EXPERIMENT, f"{tables.FOLDER}/*")


def require_room(source: RunFolder, out: Path) -> None:
    writer.require_unused(out)
    if out.resolve().is_relative_to(source.path.resolve()):
        raise InputError(f"{out} is inside the run that it would copy. Choose another --out.")


def copy_run(source: RunFolder, checkpoint: Checkpoint, copy: RunFolder) -> None:
    """Fill a claimed folder with the whole run."""
    _copy(source, checkpoint, copy, (*_POLICIES, *_RECORDS))
    writer.commit(copy, (source.path / layout.MANIFEST).read_bytes())


def copy_changed(
    source: RunFolder,
    checkpoint: Checkpoint,
    copy: RunFolder,
    change: Callable[[Checkpoint], Checkpoint],
    *,
    with_logs: bool,
) -> Checkpoint:
    """Fill a claimed folder with the members and the changed checkpoints. It gets no manifest."""
    changed = change(checkpoint)
    _copy(source, changed, copy, (*_POLICIES, *_RECORDS) if with_logs else _POLICIES)
    for file in (copy.path / "stages").glob("*.safetensors"):
        change(Checkpoint.read(file)).write(file)
    return changed


def _copy(source: RunFolder, checkpoint: Checkpoint, copy: RunFolder, patterns: Iterable[str]) -> None:
    files = [file for each in patterns for file in source.path.glob(each) if not file.name.startswith(".")]
    with writing(copy.path):
        for file in files:
            (place := copy.path / file.relative_to(source.path)).parent.mkdir(exist_ok=True)
            write_atomic(place, file.read_bytes())
        roll_back(copy, checkpoint.state)
        remove(copy.path / layout.SET_ASIDE)
    checkpoint.write(copy.checkpoint_path(checkpoint.state.position.steps))
    writer.write_answer(copy, checkpoint)
