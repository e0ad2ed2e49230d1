"""Adding to a sweep's folder what other folders, such as those copied back from a cluster, have more of."""

import logging
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from sparring.errors import InputError
from sparring.runs import folder as layout
from sparring.storage.atomic import write_atomic, writing
from sparring.storage.lock import is_locked
from sparring.sweeps.folder import FAILURES, SweepFolder, holding, make_folder

logger = logging.getLogger("sparring")


def merge(source: SweepFolder, target: SweepFolder) -> int:
    """Gives the number of finished runs that are new. The source is only read."""
    known = {plan.file_name: plan.launched for plan in target.plans()}
    for plan in source.plans():
        if plan.launched > known.get(plan.file_name, -1.0):
            target.write_plan(plan)
    added, homes = 0, target.places()
    for setting, places in source.places().items():
        ours = homes.get(setting) or [target.path / places[0].relative_to(source.path)]
        added += _merge_setting(places, ours)
    return added


def pack(folder: Path, place: Path) -> dict[str, bytes]:
    """A folder's files by their paths from a setting's `place`, to send where no file system is shared."""
    files = (file for file in folder.rglob("[!.]*") if file.is_file() and file.name != layout.LOCK)
    return {file.relative_to(place).as_posix(): file.read_bytes() for file in files}


def unpack(files: Mapping[str, bytes], scratch: Path) -> None:
    for name, content in files.items():
        make_folder((file := scratch / name).parent)
        with writing(file):
            file.write_bytes(content)


def deliver(files: Mapping[str, bytes], places: Sequence[Path]) -> None:
    """Merge what was packed into a setting's folders."""
    with tempfile.TemporaryDirectory(prefix="sparring") as scratch:
        unpack(files, Path(scratch))
        _merge_setting([Path(scratch)], places)


def _merge_setting(theirs: Sequence[Path], ours: Sequence[Path]) -> int:
    offered, held = holding(theirs), holding(ours)
    make_folder(home := ours[0])
    for file in offered.damaged:
        logger.warning("%s is damaged, and left out. Copy it again.", file)
    for run in (run for place in theirs for run in place.glob("seed-*") if run.name[5:].isdecimal()):
        twin = next((place / run.name for place in ours if (place / run.name).exists()), home / run.name)
        if _progress(run) > _progress(twin) and not is_locked(twin / layout.LOCK):
            _replace_run(run, twin)
    new = [file for file, summary in offered.summaries.items() if set(summary.seeds.tolist()) - held.finished]
    for file in (*new, *(file for place in theirs for file in place.glob(FAILURES))):
        write_atomic(home / file.name, file.read_bytes())
    return len(offered.finished - held.finished)


def _progress(run: Path) -> int:
    """The steps at its newest whole checkpoint, or -1 if nothing could be resumed from it."""
    try:
        checkpoint = layout.RunFolder(run).checkpoint()
    except InputError:
        return -1
    return checkpoint.state.position.steps if checkpoint else -1


def _replace_run(run: Path, twin: Path) -> None:
    """The files of two attempts must never mix, so the copy takes its place in one rename."""
    arriving, leaving = (twin.with_name(f".{twin.name}.{stage}") for stage in ("new", "old"))
    with writing(twin):
        for leftover in (arriving, leaving):
            shutil.rmtree(leftover, ignore_errors=True)
        shutil.copytree(run, arriving, symlinks=True, ignore=shutil.ignore_patterns(layout.LOCK))
        if twin.exists():
            twin.rename(leaving)
        arriving.rename(twin)
        shutil.rmtree(leaving, ignore_errors=True)
