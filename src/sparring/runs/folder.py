"""The layout of a run folder, and reading from it. Safe while a run is live."""

import hashlib
import json
import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from sparring.errors import InputError
from sparring.games.spec import GameSpec
from sparring.policies.files import StoredPolicy
from sparring.runs.checkpoints import Checkpoint
from sparring.runs.migration import upgraded
from sparring.runs.records import Manifest
from sparring.storage.formats import check_format
from sparring.storage.tensors import DamagedFileError

KIND = "run"
MANIFEST = "manifest.json"
EXPERIMENT = "experiment.yaml"
REPORT = "report.html"
METRICS = "metrics.jsonl"
EVALUATIONS = "evaluations.jsonl"
ACTIVITY = "activity.json"
EVENTS = "tensorboard"
ANSWER = "policy.safetensors"
LOCK = "lock"
STOP = "stop"
SET_ASIDE = "set-aside"

logger = logging.getLogger("sparring")


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def exists(self) -> bool:
        return (self.path / MANIFEST).is_file()

    def manifest(self) -> Manifest:
        file = self.path / MANIFEST
        if not self.exists:
            cause = f"it has no {MANIFEST}" if self.path.is_dir() else "there is no such folder"
            raise InputError(
                f"{self.path} is not a run: {cause}. Give the folder that `sparring train` printed."
            )
        try:
            content = json.loads(file.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError, RecursionError) as error:
            raise DamagedFileError(f"{file} cannot be read: {error}") from error
        check_format(content if isinstance(content, dict) else {}, KIND, file)
        try:
            manifest = Manifest.model_validate(content)
        except ValidationError as error:
            raise DamagedFileError(f"{file} is damaged at '{error.errors()[0]['loc'][0]}'") from error
        if content["format"] == 1:
            manifest.experiment = upgraded(manifest.experiment, self._recorded_game())
        return manifest

    def _recorded_game(self) -> GameSpec | None:
        """The game as the first member that can be read describes it."""
        for file in self.numbered("policies").values():
            with suppress(InputError):
                return StoredPolicy.read(file).header.game
        return None

    def member_path(self, number: int) -> Path:
        return self.path / "policies" / f"{number:06d}.safetensors"

    def member(self, number: int) -> StoredPolicy:
        return StoredPolicy.read(self.member_path(number))

    def answer(self, checkpoint: Checkpoint) -> StoredPolicy:
        """What the run delivers: its mixture, or else for each team the first learner that learns there."""
        state = checkpoint.state
        if state.mixture:
            info = {"steps": state.position.steps, "members": list(state.mixture)}
            return StoredPolicy.mixed(
                [self.member(number) for number in state.mixture], list(state.mixture.values()), info
            )
        return StoredPolicy.by_team(
            [(checkpoint.learner(name), each.teams) for name, each in state.learners.items()]
        )

    def imported_path(self, reference: str) -> Path:
        """The run's own copy of an outside policy, which may later change or vanish."""
        return self.path / "imported" / f"{hashlib.sha256(reference.encode()).hexdigest()[:16]}.safetensors"

    def checkpoint_path(self, steps: int) -> Path:
        return self.path / "checkpoints" / f"{steps:012d}.safetensors"

    def stage_path(self, name: str) -> Path:
        return self.path / "stages" / f"{name}.safetensors"

    def numbered(self, subfolder: str) -> dict[int, Path]:
        """The checkpoints by step, or the policies by number, in rising order."""
        files = (self.path / subfolder).glob("*.safetensors")
        return dict(sorted((int(file.stem), file) for file in files if file.stem.isdecimal()))

    def checkpoint(self) -> Checkpoint | None:
        """The newest whole checkpoint. None if the run has not yet written one."""
        files, damaged = list(self.numbered("checkpoints").values()), []
        for file in reversed(files):
            try:
                checkpoint = Checkpoint.read(file)
            except InputError as error:
                if not file.exists() and list(self.numbered("checkpoints").values()) != files:
                    return self.checkpoint()  # The live run has moved on.
                if not isinstance(error, DamagedFileError):
                    raise
                damaged.append(str(error))
                continue
            for cause in damaged:
                logger.warning(
                    "%s\nFalling back to the checkpoint at step %s.",
                    cause,
                    f"{checkpoint.state.position.steps:,}",
                )
            return checkpoint
        if damaged:
            raise DamagedFileError(
                f"Every checkpoint of {self.path} is damaged. {damaged[0]}\n"
                f"A new run can start from a snapshot, with --set start_from={self.path}/policies/FILE"
            )
        return None
