"""Doing a sweep's runs now: in this process, in workers or on Ray."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

from sparring.errors import SparringError, StorageError
from sparring.executors import backends
from sparring.executors.contract import Resources, WorkerError
from sparring.executors.pool import Pool, wait
from sparring.sweeps import merging
from sparring.sweeps.tasks import (
    MissingRuns,
    ShouldStop,
    Task,
    TaskRunner,
    count_runs,
    still_missing,
    tasks_of,
)

_LONGEST_WAIT = 0.5
"""The launcher waits so many seconds for its workers, before it looks for a request to stop."""


@dataclass(frozen=True)
class Workers:
    """These workers do the runs. On Ray they fill the cluster by default."""

    count: int | None
    ray: str | None
    needs: Resources


def run_now(
    missing: Sequence[MissingRuns],
    runner: TaskRunner,
    workers: Workers | None,
    should_stop: ShouldStop,
    report: Callable[[int, int], None],
) -> None:
    """Do the runs. After each task, `report` how many have ended, of how many."""
    if workers:
        tasks = _run_in_pool(missing, runner, workers, should_stop)
    else:
        tasks = _run_here(missing, runner, should_stop)
    total = count_runs(missing)
    with closing(tasks):
        for ended in accumulate(map(count_runs, tasks), initial=0):
            if not should_stop():
                report(ended, total)


def _run_here(
    missing: Sequence[MissingRuns], runner: TaskRunner, should_stop: ShouldStop
) -> Generator[Task, None, None]:
    """Do the runs in this process, and yield each task as it ends."""
    for task in tasks_of(missing):
        if should_stop():
            return
        runner.run(task, should_stop)
        yield task


def _run_in_pool(
    missing: Sequence[MissingRuns], runner: TaskRunner, workers: Workers, should_stop: ShouldStop
) -> Generator[Task, None, None]:
    """Do the runs in workers, and yield each task as it ends. Those on Ray send their files here."""
    ray = workers.ray
    factory = partial(getattr, runner, "run_on_ray" if ray else "run_in_worker")
    code = {name for runs in missing for name in runs.setting.portable_names}
    with backends.open_executor(ray) as executor:
        size = workers.count or max(1, executor.room_for(workers.needs))
        tasks = tasks_of(missing, size)
        with Pool(executor, "sweep", min(size, len(tasks)), factory, workers.needs, code) as pool:
            waiting = list(enumerate(tasks))[::-1]
            while waiting or pool.pending():
                if should_stop():
                    waiting.clear()
                    pool.interrupt()
                while waiting and len(pool.pending()) < 2 * size:  # Files are read only when nearly due.
                    number, task = waiting.pop()
                    pool.submit(number, (task, [_begun_run(runs) for runs in task]) if ray else task)
                for finished in wait([pool], _LONGEST_WAIT):
                    task = tasks[finished.id]
                    if isinstance(finished.error, WorkerError) and len(task) > 1:  # Any one may be the cause.
                        waiting[:0] = enumerate(([runs] for runs in task), len(tasks))
                        tasks += [[runs] for runs in task]
                    else:
                        _receive(task, finished.result, finished.error)
                        yield task


def _begun_run(runs: MissingRuns) -> merging.Files:
    """Return the files of a training run that was begun, so that a worker elsewhere can resume it."""
    folder = runs.folder.run_folder(runs.seeds[0])
    return merging.pack(folder, folder.parent)


def _receive(task: Task, results: Sequence[merging.Files] | None, error: Exception | None) -> None:
    if isinstance(error, StorageError):
        raise error
    for runs, files in zip(task, results or (), strict=False):
        merging.merge_packed(files, runs.folder)
    for runs in still_missing(task) if error else ():
        runs.record_failure(SparringError(f"In {runs}: {error}"))
