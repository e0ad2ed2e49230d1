"""Adding to a sweep's folder what other folders, such as those copied back from a cluster, have more of."""

import logging
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from sparring.errors import InputError
from sparring.runs import folder as layout
from sparring.storage.atomic import write_atomic, writing
from sparring.storage.lock import is_locked
from sparring.sweeps.folder import FAILURES, SettingFolder, SweepFolder, make_folder, setting_folders

Files = Mapping[str, bytes]
"""These are the contents of files, by their paths within a setting's folder."""

logger = logging.getLogger("sparring")


def merge(source: SweepFolder, target: SweepFolder) -> int:
    """Add to `target` what `source` has more of, and return the number of finished runs that are new."""
    known = {plan.file_name: plan.launched for plan in target.plans()}
    for plan in source.plans():
        if plan.launched > known.get(plan.file_name, -1.0):
            target.write_plan(plan)
    added, folders = 0, setting_folders(target)
    for setting, theirs in setting_folders(source).items():
        ours = folders.get(setting) or SettingFolder([target.path / theirs.home.relative_to(source.path)])
        added += _merge_setting(theirs, ours)
    return added


def pack(folder: Path, setting_path: Path) -> Files:
    """Read the files of a folder within a setting's, to send them where no file system is shared."""
    files = (file for file in folder.rglob("[!.]*") if file.is_file() and file.name != layout.LOCK)
    return {file.relative_to(setting_path).as_posix(): file.read_bytes() for file in files}


def unpack(files: Files, scratch: Path) -> SettingFolder:
    for name, content in files.items():
        make_folder((file := scratch / name).parent)
        with writing(file):
            file.write_bytes(content)
    return SettingFolder([scratch])


def merge_packed(files: Files, folder: SettingFolder) -> None:
    with tempfile.TemporaryDirectory(prefix="sparring") as scratch:
        _merge_setting(unpack(files, Path(scratch)), folder)


def _merge_setting(theirs: SettingFolder, ours: SettingFolder) -> int:
    offered, finished = theirs.stored(), ours.stored().finished
    make_folder(ours.home)
    for file in offered.damaged:
        logger.warning("%s is damaged, and left out. Copy it again.", file)
    for run in (run for run in theirs.files("seed-*") if run.name[5:].isdecimal()):
        own = ours.run_folder(int(run.name[5:]))
        if saved_steps(run) > saved_steps(own) and not is_locked(own / layout.LOCK):
            _replace_run(run, own)
    new = [file for file, summary in offered.summaries.items() if set(summary.seeds.tolist()) - finished]
    for file in (*new, *theirs.files(FAILURES)):
        write_atomic(ours.home / file.name, file.read_bytes())
    return len(offered.finished - finished)


def saved_steps(run: Path) -> int:
    """Return the steps at a run's newest whole checkpoint, or -1 if it could not be resumed."""
    try:
        checkpoint = layout.RunFolder(run).checkpoint()
    except InputError:
        return -1
    return checkpoint.state.position.steps if checkpoint else -1


def _replace_run(run: Path, own: Path) -> None:
    """Put a copy of `run` in place of `own` in one rename, since two attempts' files must never mix."""
    arriving, leaving = (own.with_name(f".{own.name}.{stage}") for stage in ("new", "old"))
    with writing(own):
        for leftover in (arriving, leaving):
            shutil.rmtree(leftover, ignore_errors=True)
        shutil.copytree(run, arriving, symlinks=True, ignore=shutil.ignore_patterns(layout.LOCK))
        if own.exists():
            own.rename(leaving)
        arriving.rename(own)
        shutil.rmtree(leaving, ignore_errors=True)
