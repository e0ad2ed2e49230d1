"""`learn` keeps a run where ML-Agents would, with a model for each behaviour beside the run's own files."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from sparring.api.inputs import load_policy
from sparring.errors import InputError
from sparring.experiments.ml_agents.settings import RunSettings
from sparring.policies.export.writing import export_onnx
from sparring.runs import folder as layout
from sparring.runs.folder import RunFolder
from sparring.runs.writer import require_unused
from sparring.storage.atomic import move
from sparring.storage.lock import is_locked

logger = logging.getLogger("sparring")

_UNSAFE = r'[\x00-\x1f<>:"/\\|?*]'
_LONGEST_NAME = 200
_OF_ML_AGENTS = ("run_logs", "configuration.yaml")


def run_path(settings: RunSettings) -> Path:
    """Give the run's folder, which lies directly in the results folder."""
    name = settings.run_id
    if not name.strip(". ") or re.search(_UNSAFE, name) or len(name.encode(errors="replace")) > _LONGEST_NAME:
        raise InputError(
            f"The run id {name[:80]!r} should be the name of a folder, with no slashes and at most "
            f"{_LONGEST_NAME} bytes. To put it elsewhere, use --results-dir."
        )
    return Path(settings.results_dir).expanduser() / name


def require_run(path: Path, flag: str) -> Path:
    """Refuse a folder that holds no run of Sparring's."""
    if RunFolder(path).exists:
        return path
    if _is_of_ml_agents(path):
        raise InputError(f"{flag}: ML-Agents trained {path}, and Sparring cannot read its weights.")
    raise InputError(f"{flag}: there is no run in {path}. Check the run id and --results-dir.")


@contextmanager
def room_for_run(path: Path, force: bool) -> Iterator[None]:
    """With `force`, move an earlier run aside. It is moved back if the block makes no new one."""
    if not (RunFolder(path).exists or _is_of_ml_agents(path)):
        try:
            require_unused(path)
        except InputError:
            raise InputError(f"{path} is in use, and holds no run. Choose another --run-id.") from None
        yield
        return
    if is_locked(path / layout.LOCK):
        raise InputError(f"{path} holds a run that is training now. Choose another --run-id.")
    if not force:
        raise InputError(
            f"{path} already holds a run. Go on with --resume, move it aside with --force, "
            "or choose another --run-id."
        )
    names = (path.with_name(f"{path.name}.old-{number}") for number in count(1))
    aside = next(name for name in names if not (name.exists() or name.is_symlink()))
    move(path, aside)
    logger.warning("The earlier run is now in %s.", aside)
    try:
        yield
    finally:
        if not RunFolder(path).exists:
            with suppress(OSError):  # Only an empty folder gives way.
                aside.rename(path)
                logger.warning("No new run has begun, so the earlier one is back in %s.", path)


def write_models(path: Path, trust: bool) -> None:
    """Export each behaviour of the last checkpoint, if there is one."""
    if RunFolder(path).exists and RunFolder(path).checkpoint():
        policy = load_policy(path, trust=trust)
        for role in policy.roles:
            export_onnx(policy, path / model_name(role), role=role, layout="unity")


def model_name(behaviour: str) -> str:
    """Name a behaviour's file. What no file name can hold is escaped, as in a URL."""
    return re.sub(f"{_UNSAFE}|%", lambda found: f"%{ord(found[0]):02X}", behaviour) + ".onnx"


def _is_of_ml_agents(path: Path) -> bool:
    return any((path / name).exists() for name in _OF_ML_AGENTS)
