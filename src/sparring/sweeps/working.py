"""Doing a task and filing what comes of it. It is the same in the launcher, a worker and a SLURM job."""

import os
import tempfile
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from sparring.errors import DivergenceError, SparringError, StorageError
from sparring.runs.folder import LOCK, METRICS
from sparring.runs.run import Run
from sparring.storage.lock import is_locked
from sparring.sweeps import attempts, merging
from sparring.sweeps.chunks import Chunk, Series
from sparring.sweeps.contents import require_unchanged
from sparring.sweeps.curves import chunk_of
from sparring.sweeps.folder import Failure, add_chunk, add_failure, run_folder
from sparring.sweeps.tasks import Task, Want, tasks_of

Trainer = Callable[[dict[str, Any], Path, Callable[[], bool]], None]
"""Starts or resumes an experiment in a folder, until it is finished or is told to stop."""
Parcel = Mapping[str, bytes]

_PREDICTION_TAIL = 0.1
_MOST_DEATHS = 2  # The first may have been its node's.


@dataclass(frozen=True)
class Worker:
    trainer: Trainer
    launch: str = field(default_factory=lambda: os.urandom(8).hex())
    """It tells this launch's marks from those of earlier ones."""

    def do(self, task: Task, should_stop: Callable[[], bool] = lambda: False) -> None:
        """Whatever a run raises is filed as its failure, except that results cannot be written."""
        remaining = [want for want in map(Want.remaining, task) if want.seeds]
        for seeds in dict.fromkeys(want.seeds for want in remaining):
            alike = [want for want in remaining if want.seeds == seeds]
            try:
                self._attempt(alike, should_stop)
            except StorageError:
                raise
            except Exception as error:
                parts = _smaller(alike)
                if not parts:
                    file_failure(alike[0], error)
                for part in parts:
                    self.do([part], should_stop)

    def do_lane(self, wants: Sequence[Want], should_stop: Callable[[], bool]) -> None:
        """One core's share of a SLURM job. If the process dies, the job comes back to it."""

        def deaths(task: Task) -> int:
            return attempts.deaths(task[0].places, task[0].seeds, self.launch)

        for task in sorted(tasks_of(map(Want.remaining, wants)), key=deaths):
            if should_stop():
                return
            if deaths(task) < _MOST_DEATHS:
                self.do(task, should_stop)
            else:
                cause = (
                    f"its process died {_MOST_DEATHS} times. It may need more memory than memPerCpu gives."
                )
                file_failure(task[0], SparringError(f"In {task[0]}, {cause}"))

    def do_far_away(self, job: tuple[Task, Sequence[Parcel]]) -> list[Parcel]:
        """Without the launcher's file system: each setting's files go in, and come back with the results."""
        with tempfile.TemporaryDirectory(prefix="sparring") as scratch:
            task = [replace(want, places=(Path(scratch, want.point.id),)) for want in job[0]]
            for want, parcel in zip(task, job[1], strict=True):
                merging.unpack(parcel, want.places[0])
            self.do(task)
            return [merging.pack(want.places[0], want.places[0]) for want in task]

    def _attempt(self, task: Task, should_stop: Callable[[], bool]) -> None:
        training = task[0].family == "training"
        if training and is_locked(run_of(task[0]) / LOCK):
            return  # Another launch is training it.
        with ExitStack() as stack:
            for want in task:
                require_unchanged(want.point)
                stack.enter_context(
                    attempts.marking(want.places[0], want.seeds, self.launch, alone=len(task) == 1)
                )
            if training:
                self._train(task[0], should_stop)
            else:
                _predict(task)

    def _train(self, want: Want, should_stop: Callable[[], bool]) -> None:
        folder, diverged = run_of(want), False
        try:
            self.trainer(want.point.setting | {"seed": want.seeds[0]}, folder, should_stop)
        except DivergenceError:
            diverged = True
        run = Run(folder)
        if diverged or run.status().state == "finished":
            for damage in (each for each in run.damage() if each.file.name == METRICS):
                raise SparringError(f"{damage.message} Delete {folder} to train it again.")
            add_chunk(folder.parent, chunk_of(run, diverged=diverged))


def run_of(want: Want) -> Path:
    """The folder of a training run: the one that it was started in, if it was."""
    folders = [run_folder(place, want.seeds[0]) for place in want.places]
    return next((folder for folder in folders if folder.exists()), folders[0])


def file_failure(want: Want, error: Exception) -> None:
    explained = isinstance(error, SparringError)
    message = str(error) if explained else f"{type(error).__name__}: {error}"
    trace = "".join(traceback.format_exception(error))
    add_failure(want.places[0], Failure(seeds=list(want.seeds), error=message, traceback=trace))


def _predict(task: Task) -> None:
    from sparring.prediction.running import run

    for curves in run([want.prediction() for want in task], task[0].seeds):
        series = {name: Series(curves.steps, values) for name, values in curves.metrics.items()}
        add_chunk(
            task[curves.setting].places[0], Chunk(curves.seeds, curves.diverged, series, _PREDICTION_TAIL)
        )


def _smaller(task: Task) -> Sequence[Want]:
    """Parts to try alone, so that a failure stops no other run. Only a user's problem can fail by seed."""
    if len(task) > 1:
        return task
    want, half = task[0], len(task[0].seeds) // 2
    if half and want.prediction().problem.factory:
        return [replace(want, seeds=want.seeds[:half]), replace(want, seeds=want.seeds[half:])]
    return []
