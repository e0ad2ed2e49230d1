"""The layout of a sweep's folder. Any number of processes may read it and add to it at once.

A result is found by the id that ends its folder's name, wherever that folder lies, so renaming a file or
sweeping one more key repeats nothing.
"""

import json
import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError

from sparring.errors import InputError
from sparring.storage.atomic import write_atomic, writing
from sparring.storage.formats import FORMAT_VERSION, check_format
from sparring.storage.tensors import DamagedFileError
from sparring.sweeps import chunks, format_1
from sparring.sweeps.chunks import Chunk, Summary
from sparring.sweeps.identity import ID_LENGTH
from sparring.sweeps.plans import Plan

MARKER = "sweep.json"
PLANS = "plans"
FAILURES = "failed-*.json"

M = TypeVar("M", bound=BaseModel)
logger = logging.getLogger("sparring")


class Marker(BaseModel):
    """Says that this is a sweep's folder, and of which format."""


class Failure(BaseModel):
    seeds: list[int]
    error: str
    traceback: str = ""


@dataclass
class Holding:
    """What the folders of one setting hold. A seed that is there twice counts once."""

    summaries: dict[Path, Summary] = field(default_factory=dict)
    """By file, with only the runs that no earlier file has."""
    finished: set[int] = field(default_factory=set)
    """Seeds, the diverged ones included."""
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
class SweepFolder:
    path: Path

    @property
    def exists(self) -> bool:
        return (self.path / MARKER).is_file()

    def require(self) -> "SweepFolder":
        if not self.exists:
            cause = f"it has no {MARKER}" if self.path.is_dir() else "there is no such folder"
            raise InputError(f"{self.path} is not a sweep: {cause}. Give the --out of `sparring sweep`.")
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
        """Oldest first."""
        files = sorted((self.path / PLANS).glob("[!.]*.json"))
        return sorted(map(_read_plan, files), key=lambda plan: plan.launched)

    def add_plan(self, plan: Plan, earlier: Sequence[Plan]) -> None:
        """Make this the newest plan of its file, whatever the clocks of other machines have said."""
        rivals = [each for each in earlier if each.name == plan.name and each.subjects & plan.subjects]
        if not rivals or rivals[-1].model_copy(update={"launched": plan.launched}) != plan:
            now = max([time.time(), *(each.launched + 1e-3 for each in rivals)])
            self.write_plan(plan.model_copy(update={"launched": now}))

    def write_plan(self, plan: Plan) -> None:
        write_record(self.path / PLANS / plan.file_name, "plan", plan)

    def places(self) -> dict[str, list[Path]]:
        """The folders of each setting, by its id. Copying sweeps together may leave it with several."""
        found = defaultdict(list)
        for place in sorted(self.path.glob(f"*/*/*-{'[0-9a-f]' * ID_LENGTH}")):
            found[place.name[-ID_LENGTH:]].append(place)
        return dict(found)


def _read_plan(file: Path) -> Plan:
    plan = read_record(file, "plan", Plan)
    return plan if "defaults" in plan.model_fields_set else format_1.upgraded(plan, file.parents[1])


def holding(places: Iterable[Path], read: Callable[[Path], Summary] = chunks.read_summary) -> Holding:
    held = Holding()
    for place in places:
        for file in sorted(place.glob(chunks.PATTERN)):
            try:
                held.add(file, read(file))
            except DamagedFileError:
                held.damaged.append(file)
        for file in sorted(place.glob(FAILURES)):
            failure = read_record(file, "failure", Failure)
            held.failed |= dict.fromkeys(failure.seeds, failure.error)
    held.failed = {seed: error for seed, error in held.failed.items() if seed not in held.finished}
    return held


def run_folder(place: Path, seed: int) -> Path:
    """A training run of a sweep is an ordinary run, here."""
    return place / f"seed-{seed}"


def add_chunk(place: Path, chunk: Chunk) -> None:
    make_folder(place)
    chunks.write_chunk(place, chunk)


def add_failure(place: Path, failure: Failure) -> None:
    make_folder(place)
    write_record(place / FAILURES.replace("*", chunks.seeds_name(failure.seeds)), "failure", failure)


def set_aside(damaged: Path) -> None:
    logger.warning("%s is damaged. It is set aside, and its runs are done again.", damaged)
    with writing(damaged):
        damaged.replace(damaged.with_suffix(".damaged"))


def make_folder(path: Path) -> None:
    with writing(path):
        path.mkdir(parents=True, exist_ok=True)


def write_record(file: Path, kind: str, record: BaseModel) -> None:
    content = {"kind": kind, "format": FORMAT_VERSION, **record.model_dump(mode="json")}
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
