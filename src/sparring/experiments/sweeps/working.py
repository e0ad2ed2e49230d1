"""Doing a task and filing what comes of it. It is the same in the launcher, a worker and a SLURM job."""

import tempfile
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sparring.errors import DivergenceError, SparringError, StorageError
from sparring.experiments.sweeps import merging
from sparring.experiments.sweeps.chunks import Chunk, Series
from sparring.experiments.sweeps.contents import require_unchanged
from sparring.experiments.sweeps.curves import chunk_of
from sparring.experiments.sweeps.folder import Failure, add_chunk, add_failure, run_folder
from sparring.experiments.sweeps.tasks import Task, Want, tasks_of
from sparring.runs.folder import LOCK
from sparring.runs.run import Run
from sparring.storage.lock import is_locked

Trainer = Callable[[dict[str, Any], Path, Callable[[], bool]], None]
"""Starts or resumes an experiment in a folder, until it is finished or is told to stop."""
Parcel = Mapping[str, bytes]

_PREDICTION_TAIL = 0.1


@dataclass(frozen=True)
class Worker:
    trainer: Trainer
    code_is_shipped: bool = False

    def do(self, task: Task, should_stop: Callable[[], bool] = lambda: False) -> None:
        """Whatever a run raises is filed as its failure, except that results cannot be written."""
        remaining = [want for want in map(Want.remaining, task) if want.seeds]
        for seeds in dict.fromkeys(want.seeds for want in remaining):
            alike = [want for want in remaining if want.seeds == seeds]
            try:
                named = {name: known for want in alike for name, known in want.point.contents.items()}
                require_unchanged(named, code_is_shipped=self.code_is_shipped)
                if alike[0].family == "training":
                    self._train(alike[0], should_stop)
                else:
                    _predict(alike)
            except StorageError:
                raise
            except Exception as error:
                parts = _smaller(alike)
                if not parts:
                    file_failure(alike[0], error)
                for part in parts:
                    self.do([part], should_stop)

    def do_lane(self, wants: Sequence[Want], should_stop: Callable[[], bool]) -> None:
        """One core's share of a SLURM job."""
        for task in tasks_of(wants):
            if should_stop():
                return
            self.do(task, should_stop)

    def do_far_away(self, job: tuple[Task, Sequence[Parcel]]) -> list[Parcel]:
        """Without the launcher's file system: each setting's files go in, and come back with the results."""
        with tempfile.TemporaryDirectory(prefix="sparring") as scratch:
            task = [replace(want, places=(Path(scratch, want.point.id),)) for want in job[0]]
            for want, parcel in zip(task, job[1], strict=True):
                merging.unpack(parcel, want.places[0])
            self.do(task)
            return [merging.pack(want.places[0], want.places[0]) for want in task]

    def _train(self, want: Want, should_stop: Callable[[], bool]) -> None:
        folder, diverged = run_of(want), False
        if is_locked(folder / LOCK):
            return  # Another launch is training it.
        try:
            self.trainer(want.point.setting | {"seed": want.seeds[0]}, folder, should_stop)
        except DivergenceError:
            diverged = True
        run = Run(folder)
        if diverged or run.status().state == "finished":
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
