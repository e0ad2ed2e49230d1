"""This module knows the layout of a run folder and reads from it, which is safe while the run is live."""

import hashlib
import json
import logging
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import ValidationError

from sparring.errors import InputError
from sparring.games.spec import GameSpec
from sparring.policies.files import StoredPolicy
from sparring.policies.names import is_onnx_name
from sparring.runs import tables
from sparring.runs.checkpoints import Checkpoint
from sparring.runs.migration import described, upgraded
from sparring.runs.records import Manifest, Member, Outline, Record
from sparring.storage.formats import check_format
from sparring.storage.tensors import DamagedFileError, digest, peek_header

KIND = "run"
MANIFEST = "manifest.json"
PENDING = "manifest.json.pending"
"""This file marks a folder that is being made into a run, and becomes the manifest."""
EXPERIMENT = "experiment.yaml"
REPORT = "report.html"
METRICS = "metrics.jsonl"
EVALUATIONS = "evaluations.jsonl"
RATINGS = "ratings.jsonl"
RATINGS_LOCK = "ratings.lock"
ACTIVITY = "activity.json"
EVENTS = "tensorboard"
ANSWER = "policy.safetensors"
LOCK = "lock"
STOP = "stop"
SET_ASIDE = "set-aside"
LOGS = (METRICS, EVALUATIONS)
SUBFOLDERS = ("checkpoints", "policies", "stages", "imported", EVENTS)

R = TypeVar("R", bound=Record)

logger = logging.getLogger("sparring")


class Damage(NamedTuple):
    """A file of a run is missing, or is not as the run wrote it."""

    file: Path
    message: str
    """The message is in whole sentences, and names the file."""
    is_fatal: bool = False
    """The damage is fatal if the run cannot go on without the file."""


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def exists(self) -> bool:
        return (self.path / MANIFEST).is_file()

    def manifest(self) -> Manifest:
        file = self.path / MANIFEST
        if not self.exists and (self.path / PENDING).exists():
            raise InputError(f"{self.path} is not a run yet. If its command has ended, give that again.")
        if not self.exists:
            cause = f"it has no {MANIFEST}" if self.path.is_dir() else "there is no such folder"
            advice = advice_on_runs_in(self.path) or "Give the folder that `sparring train` printed."
            raise InputError(f"{self.path} is not a run: {cause}. {advice}")
        try:
            content = json.loads(file.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError, RecursionError) as error:
            raise DamagedFileError(f"{file} cannot be read: {error}") from error
        check_format(content, KIND, file)
        manifest = _validated(Manifest, content, file)
        _validated(Outline, manifest.experiment, file, "experiment")
        manifest.sha256 = hashlib.sha256(json.dumps(content).encode()).hexdigest()
        if content["format"] == 1:
            manifest.experiment = upgraded(manifest.experiment, self._recorded_game())
            manifest.description = described(manifest.experiment)
        manifest.experiment = tables.located(manifest.experiment, self.path)
        return manifest

    def _recorded_game(self) -> GameSpec | None:
        """Return the game as the first member that can be read describes it."""
        for file in self.numbered("policies").values():
            with suppress(InputError):
                return StoredPolicy.read(file).header.game
        return None

    def member_path(self, number: int) -> Path:
        return self.path / "policies" / f"{number:06d}.safetensors"

    def member(self, member: Member) -> StoredPolicy:
        policy = StoredPolicy.read(file := self.member_path(member.number))
        if digest(policy.weights) != member.sha256:
            raise DamagedFileError(f"{file} is not the policy that the run froze there.")
        return policy

    def answer(self, checkpoint: Checkpoint) -> StoredPolicy:
        """Return what the run delivers: its mixture, or else each team's first learner."""
        state = checkpoint.state
        if not state.mixture:
            return checkpoint.learners_policy()
        members = [self.member(state.members[number]) for number in state.mixture]
        info = {"steps": state.position.steps, "members": list(state.mixture)}
        return StoredPolicy.mixed(members, list(state.mixture.values()), info)

    def imported_path(self, reference: str) -> Path:
        """The run keeps its own copy of an outside policy here, since the original may change or vanish."""
        suffix = ".onnx" if is_onnx_name(reference) else ".safetensors"
        return self.path / "imported" / (hashlib.sha256(reference.encode()).hexdigest()[:16] + suffix)

    def checkpoint_path(self, steps: int) -> Path:
        return self.path / "checkpoints" / f"{steps:012d}.safetensors"

    def stage_path(self, name: str) -> Path:
        return self.path / "stages" / f"{name}.safetensors"

    def numbered(self, subfolder: str) -> dict[int, Path]:
        """Return the checkpoints by step, or the policies by number, in rising order."""
        files = (self.path / subfolder).glob("*.safetensors")
        return dict(sorted((int(file.stem), file) for file in files if file.stem.isdecimal()))

    def sha256(self, name: str) -> str:
        with (self.path / name).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def edited_manifest(self, manifest: Manifest, checkpoint: Checkpoint | None) -> list[Damage]:
        """Report the manifest as damaged if the checkpoint was trained under another."""
        if checkpoint is None or checkpoint.state.belongs_to(manifest.sha256):
            return []
        file = self.path / MANIFEST
        message = f"{file} has changed since the run began, or its checkpoints are another run's."
        return [Damage(file, message)]

    def stage(self, name: str, latest: Checkpoint) -> Checkpoint:
        """Read the checkpoint at the end of a stage, or the latest if the run is still in that stage."""
        if name == latest.state.position.stage_name:
            return latest
        end = Checkpoint.read(file := self.stage_path(name))
        if end.state.position.stage_name != name or not end.state.belongs_to(latest.state.manifest_sha256):
            raise DamagedFileError(f"{file} is not the checkpoint at the end of this run's stage {name}.")
        return end

    def checkpoint_at(self, steps: int) -> Checkpoint:
        checkpoint = Checkpoint.read(file := self.checkpoint_path(steps))
        if checkpoint.state.position.steps != steps:
            raise DamagedFileError(f"{file} is not the checkpoint that the run saved there.")
        return checkpoint

    def checkpoint(self) -> Checkpoint | None:
        """Read the newest whole checkpoint, if the run has saved one, and warn of any that is newer."""
        checkpoint, passed_over = self.newest()
        warn_of(passed_over)
        return checkpoint

    def newest(self) -> tuple[Checkpoint | None, list[Damage]]:
        """Return the newest whole checkpoint, and the newer ones that are damaged or gone."""
        # The policy and the rows follow a checkpoint, so they are looked at first in case the run is live.
        has_saved, delivered = self._has_saved(), self.saved_steps()
        files, damaged = self.numbered("checkpoints"), []
        for steps, file in reversed(files.items()):
            try:
                checkpoint = self.checkpoint_at(steps)
            except InputError as error:
                if not file.exists() and self.numbered("checkpoints") != files:
                    return self.newest()  # The live run has moved on.
                if not isinstance(error, DamagedFileError):
                    raise
                damaged.append((file, str(error)))
                continue
            if delivered > max(files):
                damaged.append((lost := self.checkpoint_path(delivered), f"{lost} is missing."))
            remedy = f"Falling back to the checkpoint at step {steps:,}."
            return checkpoint, [Damage(each, f"{cause} {remedy}") for each, cause in damaged]
        if damaged or has_saved:
            raise self._without_checkpoints([cause for _, cause in damaged])
        return None, []

    def _has_saved(self) -> bool:
        metrics = self.path / METRICS
        return (self.path / ANSWER).exists() or (metrics.is_file() and metrics.stat().st_size > 0)

    def saved_steps(self) -> int:
        """Give the steps at the last checkpoint, from the small header of the policy that follows it."""
        match peek_header(self.path / ANSWER):
            case {"info": {"steps": int(steps)}}:
                return steps
        return 0

    def _without_checkpoints(self, causes: list[str]) -> DamagedFileError:
        if causes:
            message = f"Every checkpoint of {self.path} is damaged. {causes[0]}"
        else:
            message = f"The checkpoints in {self.path / 'checkpoints'} are gone."
        if policies := [*self.numbered("policies").values(), *self.path.glob(ANSWER)]:
            message += f" A new run can start from its policy, with --set start_from={policies[-1]}"
        return DamagedFileError(message)


def warn_of(found: Iterable[Damage]) -> None:
    for damage in found:
        logger.warning("%s", damage.message)


def _validated(model: type[R], content: Any, file: Path, *within: str) -> R:
    try:
        return model.model_validate(content)
    except ValidationError as error:
        key = ".".join(map(str, (*within, *error.errors()[0]["loc"])))
        raise DamagedFileError(f"{file} is damaged at '{key}'. Restore it from a copy.") from error


def advice_on_runs_in(folder: Path) -> str | None:
    """Point to a run inside a folder that was given in the place of one."""
    inside = min(folder.glob(f"*/{MANIFEST}"), default=None)
    return None if inside is None else f"Name the runs that it holds, such as {inside.parent}."
