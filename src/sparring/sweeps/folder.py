"""The layout of a sweep's folder. Any number of processes may read it and add to it at once.

A setting's results are found by the id that ends their folder's name, wherever that folder lies, so renaming
a file or sweeping one more key repeats nothing.
"""

import json
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError

from sparring.errors import InputError
from sparring.grouping import group_by_key
from sparring.runs.folder import advice_on_runs_in
from sparring.storage.atomic import write_atomic, writing
from sparring.storage.formats import FORMAT_VERSION, check_format
from sparring.storage.tensors import DamagedFileError
from sparring.sweeps import curves, format_1
from sparring.sweeps.curves import Chunk, Summary, seeds_name
from sparring.sweeps.setting import ID_LENGTH, Plan

MARKER = "sweep.json"
PLANS = "plans"
FAILURES = "failed-*.json"
ATTEMPTS = "started-*.json"

M = TypeVar("M", bound=BaseModel)


class Marker(BaseModel):
    """The marker says that this is a sweep's folder, and of which format."""


class Failure(BaseModel):
    seeds: list[int]
    error: str
    traceback: str = ""


class Attempt(BaseModel):
    """An attempt marks runs that are under way. One that is left behind shows what a process died of."""

    seeds: list[int]
    launch: str
    alone: int
    """The launch has begun these runs this often with no other setting beside them, and not ended them."""


@dataclass
class StoredRuns:
    """These are the runs in a setting's folder, by seed. A seed that is there twice counts once."""

    summaries: dict[Path, Summary] = field(default_factory=dict)
    """Each file's summary has only the runs that no earlier file has."""
    finished: set[int] = field(default_factory=set)
    """The finished runs include those that diverged."""
    diverged: set[int] = field(default_factory=set)
    failed: dict[int, str] = field(default_factory=dict)
    damaged: list[Path] = field(default_factory=list)

    def add(self, file: Path, summary: Summary) -> None:
        new = np.array([seed not in self.finished for seed in summary.seeds.tolist()], bool)
        if new.any():
            scores = {key: values[new] for key, values in summary.scores.items()}
            self.summaries[file] = Summary(summary.seeds[new], summary.diverged[new], scores)
            self.finished.update(summary.seeds[new].tolist())
            self.diverged.update(summary.seeds[new & summary.diverged].tolist())


@dataclass(frozen=True)
class SettingFolder:
    """A setting keeps its results here. Copying sweeps together may leave it several paths, read as one."""

    paths: Sequence[Path]

    @property
    def home(self) -> Path:
        """New results go to this path."""
        return self.paths[0]

    def files(self, pattern: str) -> list[Path]:
        return [file for path in self.paths for file in sorted(path.glob(pattern))]

    def stored(self, read: Callable[[Path], Summary] = curves.read_summary) -> StoredRuns:
        runs = StoredRuns()
        for file in self.files(curves.CHUNKS):
            try:
                runs.add(file, read(file))
            except DamagedFileError:
                runs.damaged.append(file)
        for file in self.files(FAILURES):
            failure = read_record(file, "failure", Failure)
            runs.failed |= {seed: failure.error for seed in failure.seeds if seed not in runs.finished}
        return runs

    def run_folder(self, seed: int) -> Path:
        """Return the folder of a training run: the one that it was started in, if it was."""
        folders = [path / f"seed-{seed}" for path in self.paths]
        return next(filter(Path.exists, folders), folders[0])

    def add_chunk(self, chunk: Chunk) -> None:
        curves.write_chunk(self._new_file(curves.CHUNKS, chunk.seeds.tolist()), chunk)

    def add_failure(self, failure: Failure) -> None:
        write_record(self._new_file(FAILURES, failure.seeds), "failure", failure)

    def attempts(self, seeds: Collection[int]) -> dict[Path, Attempt]:
        """Return the attempts at any of these seeds whose process has died, or is still at work."""
        found = {}
        for file in self.files(ATTEMPTS):
            with suppress(DamagedFileError):  # Its process may just have removed it.
                found[file] = read_record(file, "attempt", Attempt)
        return {file: attempt for file, attempt in found.items() if not set(attempt.seeds).isdisjoint(seeds)}

    def deaths(self, seeds: Collection[int], launch: str) -> int:
        """Count the processes of this launch that died while they ran nothing but these seeds."""
        return max((each.alone for each in self.attempts(seeds).values() if each.launch == launch), default=0)

    @contextmanager
    def attempting(self, seeds: Sequence[int], launch: str, *, alone: bool) -> Iterator[None]:
        """Keep an attempt in the folder for as long as the block runs, and then remove earlier ones too."""
        attempt = Attempt(seeds=sorted(seeds), launch=launch, alone=self.deaths(seeds, launch) + alone)
        write_record(self._new_file(ATTEMPTS, seeds), "attempt", attempt)
        try:
            yield
        finally:
            for file in self.attempts(seeds):
                file.unlink(missing_ok=True)

    def _new_file(self, pattern: str, seeds: Sequence[int]) -> Path:
        make_folder(self.home)
        return self.home / pattern.replace("*", seeds_name(seeds))


@dataclass(frozen=True)
class SweepFolder:
    path: Path

    @property
    def exists(self) -> bool:
        return (self.path / MARKER).is_file()

    def require(self) -> "SweepFolder":
        if not self.exists:
            cause = f"it has no {MARKER}" if self.path.is_dir() else "there is no such folder"
            advice = advice_on_runs_in(self.path) or "Give the --out of `sparring sweep`."
            raise InputError(f"{self.path} is not a sweep: {cause}. {advice}")
        read_record(self.path / MARKER, "sweep", Marker)
        return self

    def require_usable(self) -> None:
        """Refuse a place that cannot become a sweep's folder."""
        if self.exists:
            self.require()
        elif (self.path / "manifest.json").exists():
            raise InputError(f"{self.path} holds a single run. Choose another --out.")
        elif self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file, and a folder is needed. Choose another --out.")

    def create(self) -> None:
        self.require_usable()
        try:
            (self.path / PLANS).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot create {self.path}: {error.strerror}. Choose another --out.") from error
        if not self.exists:
            write_record(self.path / MARKER, "sweep", Marker())

    def plans(self) -> list[Plan]:
        """Return the plans, oldest first."""
        plans = []
        for file in sorted((self.path / PLANS).glob("[!.]*.json")):
            plan = read_record(file, "plan", Plan)
            plans.append(plan if "defaults" in plan.model_fields_set else format_1.upgraded(plan, self.path))
        return sorted(plans, key=lambda plan: plan.launched)

    def add_plan(self, plan: Plan, earlier: Sequence[Plan]) -> None:
        """Make this the newest plan of its file, whatever the clocks of other machines have said."""
        rivals = [each for each in earlier if each.name == plan.name and each.subjects & plan.subjects]
        if not rivals or rivals[-1].model_copy(update={"launched": plan.launched}) != plan:
            now = max([time.time(), *(each.launched + 1e-3 for each in rivals)])
            self.write_plan(plan.model_copy(update={"launched": now}))

    def write_plan(self, plan: Plan) -> None:
        write_record(self.path / PLANS / plan.file_name, "plan", plan)


def setting_folders(*sweeps: SweepFolder) -> dict[str, SettingFolder]:
    """Return the folder of each setting that has one in any of these sweeps, by the setting's id."""
    pattern = f"*/*/*-{'[0-9a-f]' * ID_LENGTH}"
    paths = (path for sweep in sweeps for path in sorted(sweep.path.glob(pattern)))
    by_id = group_by_key((path.name[-ID_LENGTH:], path) for path in paths)
    return {setting: SettingFolder(found) for setting, found in by_id.items()}


def make_folder(path: Path) -> None:
    with writing(path):
        path.mkdir(parents=True, exist_ok=True)


def write_record(file: Path, kind: str, record: BaseModel) -> None:
    content = {"kind": kind, "format": FORMAT_VERSION, **record.model_dump(mode="json", by_alias=True)}
    write_atomic(file, json.dumps(content).encode() + b"\n")


def read_record(file: Path, kind: str, model: type[M]) -> M:
    advice = "Copy it again, or delete it and launch the sweep again."
    try:
        content: Any = json.loads(file.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise DamagedFileError(f"{file} cannot be read: {error}. {advice}") from error
    check_format(content, kind, file)
    try:
        return model.model_validate(content)
    except ValidationError as error:
        raise DamagedFileError(f"{file} is damaged at '{error.errors()[0]['loc'][0]}'. {advice}") from error
