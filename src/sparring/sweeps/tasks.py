"""The runs that a sweep lacks, how they are cut into tasks, and the worker that does a task."""

import logging
import os
import traceback
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Protocol

from sparring.errors import SparringError, StorageError
from sparring.executors.worker import is_interrupted, scratch_folder
from sparring.experiments.sources import Origin
from sparring.grouping import group_by_key
from sparring.runs.folder import LOCK
from sparring.settings import Settings
from sparring.storage.lock import is_locked
from sparring.sweeps import merging
from sparring.sweeps.curves import peek_summary
from sparring.sweeps.folder import Failure, SettingFolder
from sparring.sweeps.history import History
from sparring.sweeps.job_wording import spans
from sparring.sweeps.setting import Setting

ShouldStop = Callable[[], bool]
Trainer = Callable[[dict[str, Any], Path, ShouldStop], None]
"""A trainer starts or resumes an experiment in a folder, until it is finished or is told to stop."""

logger = logging.getLogger("sparring")
_MOST_DEATHS = 2  # The first may have been the fault of its node.


@dataclass(frozen=True)
class MissingRuns:
    """These are the seeds with which one setting is still to be run."""

    file_name: str
    family: "Family"
    setting: Setting
    folder: SettingFolder
    seeds: tuple[int, ...]

    def with_seeds(self, seeds: Iterable[int]) -> "MissingRuns":
        return replace(self, seeds=tuple(seeds))

    def without(self, seeds: Collection[int]) -> "MissingRuns":
        return self.with_seeds(seed for seed in self.seeds if seed not in seeds)

    def interrupted(self) -> set[int]:
        """Return the seeds that a process began and never ended, as when they took all its memory."""
        begun = (attempt.seeds for attempt in self.folder.attempts(self.seeds).values())
        return set().union(*begun).intersection(self.seeds)

    def record_failure(self, error: Exception) -> None:
        message = str(error) if isinstance(error, SparringError) else f"{type(error).__name__}: {error}"
        trace = "".join(traceback.format_exception(error))
        logger.info("Failed: %s. %s", self, message)
        self.folder.add_failure(Failure(seeds=list(self.seeds), error=message, traceback=trace))

    def __str__(self) -> str:
        return self.setting.describe(self.file_name)


Task = Sequence[MissingRuns]
"""A task is one training run, or prediction settings with the same seeds that one compiled loop can take."""


class Family(Protocol):
    """A family holds all that differs between sweeps of training and sweeps of prediction."""

    name: Literal["prediction", "training"]
    measures: Sequence[str]
    """Settings are ranked by the first of these metrics that they recorded."""

    def resolve(
        self, origins: Iterable[Origin], history: History, trust: bool
    ) -> Iterator[tuple[Setting, Settings]]:
        """Check each experiment and decide its defaults. Yield its setting, and the resolved model."""

    def units(self, runs: MissingRuns) -> list[MissingRuns]:
        """Cut a setting's runs into the smallest pieces that are worth launching."""

    def tasks(self, units: Sequence[MissingRuns], workers: int) -> Iterable[Task]:
        """Arrange units as tasks, enough of them to keep this many workers busy."""

    def cost(self, unit: MissingRuns) -> float:
        """Return the share of one core of a SLURM job that a unit fills."""

    def run(self, task: Task, trainer: Trainer, should_stop: ShouldStop) -> None:
        """Do a task, and add the curves of each run that ends to its setting's folder."""

    def halves(self, runs: MissingRuns) -> list[MissingRuns]:
        """Split runs that failed together, or return nothing if they would fail with any seed."""


def count_runs(missing: Iterable[MissingRuns]) -> int:
    return sum(len(runs.seeds) for runs in missing)


def still_missing(asked: Iterable[MissingRuns]) -> list[MissingRuns]:
    """Leave out the runs that an earlier attempt or another launch has done since these were planned."""
    left = (runs.without(runs.folder.stored(peek_summary).finished) for runs in asked)
    return [runs for runs in left if runs.seeds]


def units_of(missing: Iterable[MissingRuns]) -> tuple[list[MissingRuns], list[MissingRuns]]:
    """Return the units, with the interrupted ones apart. Those go last and alone, and so stop no other."""
    usual: list[MissingRuns] = []
    interrupted: list[MissingRuns] = []
    for runs in (runs for runs in missing if runs.seeds):
        seeds = runs.interrupted()
        for unit in runs.family.units(runs):
            (usual if seeds.isdisjoint(unit.seeds) else interrupted).append(unit)
    return usual, interrupted


def tasks_of(missing: Iterable[MissingRuns], workers: int = 1) -> list[Task]:
    """Return the tasks in the order in which to do them. Prediction is quick, so it comes before training."""
    usual, interrupted = units_of(missing)
    by_family = group_by_key((unit.family.name, unit) for unit in usual)
    groups = [(by_family[name], workers) for name in sorted(by_family)]
    groups += [([unit], 1) for unit in interrupted]
    return [task for units, count in groups for task in units[0].family.tasks(units, count)]


@dataclass(frozen=True)
class TaskRunner:
    """A runner does tasks and files their results, alike in the launcher, in a worker and in a SLURM job."""

    trainer: Trainer
    launch: str = field(default_factory=lambda: os.urandom(8).hex())
    """This random name tells the attempts of this launch from those of earlier ones."""

    def run(self, task: Task, should_stop: ShouldStop = lambda: False) -> None:
        """Do a task. Whatever a run raises is filed as its failure, unless results cannot be written."""
        missing = still_missing(task)
        for seeds in dict.fromkeys(runs.seeds for runs in missing):
            alike = [runs for runs in missing if runs.seeds == seeds]
            try:
                self._attempt(alike, should_stop)
            except StorageError:
                raise
            except Exception as error:
                parts = alike if len(alike) > 1 else alike[0].family.halves(alike[0])
                if not parts:
                    alike[0].record_failure(error)
                for part in parts:  # Each is tried alone, so that a failure stops no other run.
                    self.run([part], should_stop)

    def run_in_worker(self, task: Task) -> None:
        self.run(task, is_interrupted)

    def run_on_slurm(self, units: Sequence[MissingRuns], should_stop: ShouldStop) -> None:
        """Do one core's share of a SLURM job. If the process dies, the job is queued again and comes back."""

        def deaths(task: Task) -> int:
            return task[0].folder.deaths(task[0].seeds, self.launch)

        for task in sorted(tasks_of(still_missing(units)), key=deaths):
            if should_stop():
                return
            if deaths(task) < _MOST_DEATHS:
                with _logged(task):
                    self.run(task, should_stop)
            else:
                cause = f"its process died {_MOST_DEATHS} times. It may need more memory than memPerCpu gives"
                task[0].record_failure(SparringError(f"In {task[0]}, {cause}."))

    def run_on_ray(self, job: tuple[Task, Sequence[merging.Files]]) -> list[merging.Files]:
        """Do a task without the launcher's file system. Each setting's files are sent, and are sent back."""
        with scratch_folder() as scratch:
            task = [
                replace(runs, folder=merging.unpack(files, scratch / runs.setting.id))
                for runs, files in zip(*job, strict=True)
            ]
            self.run_in_worker(task)
            return [merging.pack(runs.folder.home, runs.folder.home) for runs in task]

    def _attempt(self, task: Task, should_stop: ShouldStop) -> None:
        if is_locked(task[0].folder.run_folder(task[0].seeds[0]) / LOCK):
            return  # Another launch is training it.
        with ExitStack() as stack:
            for runs in task:
                runs.setting.require_unchanged()
                stack.enter_context(runs.folder.attempting(runs.seeds, self.launch, alone=len(task) == 1))
            task[0].family.run(task, self.trainer, should_stop)


@contextmanager
def _logged(task: Task) -> Iterator[None]:
    """Say in a job's log which runs begin, and how far they came."""
    for runs in task:
        logger.info("Beginning %s, with the seeds %s.", runs, spans(runs.seeds))
    try:
        yield
    finally:
        left = still_missing(task)
        for runs in left:
            if (steps := merging.saved_steps(runs.folder.run_folder(runs.seeds[0]))) >= 0:
                logger.info("Saved %s at step %s.", runs, f"{steps:,}")
        logger.info("Finished %d of these %d runs.", count_runs(task) - count_runs(left), count_runs(task))
