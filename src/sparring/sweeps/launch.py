"""One launch of a sweep: its plans, the runs that they lack, where those are done, and the status after."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from pathlib import Path

from sparring.errors import InputError, SparringError, StorageError
from sparring.executors.slurm_cluster import Cluster
from sparring.grouping import group_by_key
from sparring.objects.registry import names_object
from sparring.storage.atomic import writing
from sparring.sweeps import merging
from sparring.sweeps.curves import peek_summary
from sparring.sweeps.folder import SettingFolder, SweepFolder, setting_folders
from sparring.sweeps.history import History
from sparring.sweeps.setting import Plan
from sparring.sweeps.slurm import Queue
from sparring.sweeps.sweep_file import SweepFile, require_size
from sparring.sweeps.tasks import MissingRuns, Task, TaskRunner, still_missing, tasks_of

logger = logging.getLogger("sparring")
_MOST_NAMED = 3


@dataclass(frozen=True)
class Job:
    """A job is a task that a dry run would do, or one job of a SLURM array."""

    runs: int
    settings: dict[str, list[int]]
    """These are the indices of its settings, by file."""
    array: int | None = None
    """It is in this one of the launch's SLURM arrays, which has the flags `sbatch`."""
    sbatch: str | None = None
    id: str | None = None
    """SLURM gave the array this id, if it was submitted."""


@dataclass(frozen=True)
class SweepStatus:
    """This is how a launch leaves a sweep. Each run is finished, failed, queued or yet to be launched."""

    out: str
    settings: int
    runs: int
    finished: int
    """The finished runs include those that diverged, and those of earlier launches."""
    diverged: int
    failed: int
    queued: int
    launched: int
    """This launch ran or submitted so many runs, or would have. One may serve several equal settings."""
    errors: list[str]
    jobs: list[Job] = field(default_factory=list)
    """Only a dry run and a launch on SLURM have jobs."""
    interrupted: list[str] = field(default_factory=list)
    """A process began a run of each of these settings, and never ended it."""


class Launch:
    """A launch checks every setting as it is made. With `dry_run`, it never writes or submits anything."""

    def __init__(
        self,
        files: Sequence[SweepFile],
        folder: SweepFolder,
        runs: int,
        seed: int | None,
        index: int | None,
        *,
        dry_run: bool,
    ) -> None:
        self._folder, self._dry_run = folder, dry_run
        _require_sizes(files, runs, index)
        folder.require_usable()
        history, folders = History(folder), setting_folders(folder)
        plans: list[Plan] = []
        self._asked: dict[str, MissingRuns] = {}  # Equal settings run once, even if they are of two files.
        for file in files:
            plans.append(plan := _named_apart(file.plan(runs, seed, history), history.plans, plans))
            for setting in plan.chosen(index):
                where = folders.get(setting.id) or SettingFolder([folder.path / plan.path_of(setting)])
                known = self._asked.get(setting.id) or MissingRuns(plan.name, file.family, setting, where, ())
                self._asked[setting.id] = known.with_seeds(sorted({*known.seeds, *plan.seeds}))
        plans = list({plan.file_name: plan for plan in plans}.values())  # A file may be given twice.
        self._rows = [(setting.id, set(plan.seeds)) for plan in plans for setting in plan.chosen(index)]
        if not dry_run:
            folder.create()
            for plan in plans:
                folder.add_plan(plan, history.plans)

    def missing(self, queued: Mapping[str, set[int]] | None = None) -> list[MissingRuns]:
        """Return the runs that are neither finished nor queued. Every file is checked, since copies fail."""
        missing = []
        for setting, runs in self._asked.items():
            stored = runs.folder.stored()
            for file in () if self._dry_run else stored.damaged:
                logger.warning("%s is damaged. It is set aside, and its runs are done again.", file)
                with writing(file):
                    file.replace(file.with_suffix(".damaged"))
            missing.append(runs.without(stored.finished | (queued or {}).get(setting, set())))
        _mention_interrupted(missing)
        return [runs for runs in missing if runs.seeds]

    def preview(self, workers: int) -> SweepStatus:
        missing = self.missing()
        return self.status(missing, jobs=[Job(*_summary(task)) for task in tasks_of(missing, workers)])

    def submit(self, cluster: Cluster, runner: TaskRunner, *, wait: bool) -> SweepStatus:
        for name in (name for runs in self._asked.values() for name in runs.setting.portable_names):
            if names_object(name):
                raise InputError(
                    f"{name} was given as a Python object, which a queued job would not have. "
                    "Put it in a file and name it as python:FILE:NAME, or use workers or Ray."
                )
        queue, jobs = Queue(self._folder, cluster, self._dry_run), []
        with nullcontext() if self._dry_run else queue.lock():
            claimed = queue.claimed()  # Before the results, so that a job that ends now is in one of the two.
            missing = self.missing(claimed)
            for number, array in enumerate(queue.arrays(missing)):
                submitted = None if self._dry_run else queue.submit(array, runner)
                for job in array.jobs:
                    units = [unit for share in job for unit in share]
                    jobs.append(Job(*_summary(units), number, queue.command(array), submitted))
        if wait and not self._dry_run:
            queue.wait()
        return self.status(missing, queue.claimed(), jobs)

    def status(
        self,
        launched: Sequence[MissingRuns],
        claimed: Mapping[str, set[int]] | None = None,
        jobs: Sequence[Job] = (),
    ) -> SweepStatus:
        stored = {setting: runs.folder.stored(peek_summary) for setting, runs in self._asked.items()}
        claimed, counts, errors = defaultdict(set, claimed or {}), Counter[str](), list[str]()
        for setting, seeds in self._rows:
            finished, diverged = seeds & stored[setting].finished, seeds & stored[setting].diverged
            queued = seeds & claimed[setting] - finished
            failed = sorted(seeds & stored[setting].failed.keys() - queued)
            counts.update(runs=len(seeds), finished=len(finished), diverged=len(diverged))
            counts.update(failed=len(failed), queued=len(queued))
            errors += [stored[setting].failed[seed] for seed in failed]
        return SweepStatus(
            str(self._folder.path),
            len(self._rows),
            **counts,
            launched=_count_runs(launched),
            errors=list(dict.fromkeys(errors)),
            jobs=list(jobs),
            interrupted=[
                str(runs)
                for setting, runs in self._asked.items()
                if runs.interrupted() - stored[setting].finished - claimed[setting]
            ],
        )


def run_now(
    missing: Sequence[MissingRuns],
    runner: TaskRunner,
    report: Callable[[int, int], None],
    workers: int | None,
    ray: str | None,
    gpus: float,
) -> None:
    """Do the runs here, in workers or on Ray. After each task, `report` how many have ended, of how many."""
    in_pool = workers or ray
    tasks = _run_in_pool(missing, runner, workers, ray, gpus) if in_pool else _run_here(missing, runner)
    total = _count_runs(missing)
    with closing(tasks):
        for ended in accumulate(map(_count_runs, tasks), initial=0):
            report(ended, total)


def _run_here(missing: Sequence[MissingRuns], runner: TaskRunner) -> Generator[Task, None, None]:
    """Do the runs in this process, and yield each task as it ends."""
    for task in tasks_of(missing):
        runner.run(task)
        yield task


def _run_in_pool(
    missing: Sequence[MissingRuns], runner: TaskRunner, workers: int | None, ray: str | None, gpus: float
) -> Generator[Task, None, None]:
    """Do the runs in workers, and yield each task as it ends.

    On Ray the workers fill the cluster by default, and send their results here to be written.
    """
    from sparring.executors.backends import open_executor
    from sparring.executors.contract import Resources, WorkerError
    from sparring.executors.pool import Pool, wait

    factory = partial(getattr, runner, "run_on_ray" if ray else "run")
    code = {name for runs in missing for name in runs.setting.portable_names}
    with open_executor(ray) as executor:
        size = workers or _room_on_ray(gpus)
        tasks = tasks_of(missing, size)
        with Pool(executor, "sweep", min(size, len(tasks)), factory, Resources(gpus=gpus), code) as pool:
            waiting = list(enumerate(tasks))[::-1]
            while waiting or pool.pending():
                while waiting and len(pool.pending()) < 2 * size:  # Files are read only when nearly due.
                    number, task = waiting.pop()
                    pool.submit(number, (task, [_begun_run(runs) for runs in task]) if ray else task)
                for finished in wait([pool]):
                    task = tasks[finished.id]
                    if isinstance(finished.error, WorkerError) and len(task) > 1:  # Any one may be the cause.
                        waiting[:0] = enumerate(([runs] for runs in task), len(tasks))
                        tasks += [[runs] for runs in task]
                    else:
                        _receive(task, finished.result, finished.error)
                        yield task


def _room_on_ray(gpus: float) -> int:
    import ray

    resources = ray.cluster_resources()
    cores = resources.get("CPU", 0)
    return max(1, int(min(cores, resources.get("GPU", 0) / gpus) if gpus else cores))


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


def _mention_interrupted(missing: Sequence[MissingRuns]) -> None:
    if names := [str(runs) for runs in missing if runs.interrupted()]:
        others = f" and {len(names) - _MOST_NAMED:,} more" if names[_MOST_NAMED:] else ""
        named = ", ".join(names[:_MOST_NAMED]) + others
        logger.warning("An earlier launch began %s and did not end, so that goes last and alone.", named)


def _require_sizes(files: Sequence[SweepFile], runs: int, index: int | None) -> None:
    for file in files:
        source, count = file.origin.document.source, file.grid.count
        require_size(count, runs if index is None else 1, source)
        if index is not None and index >= count:
            known = f"{source} has the settings 0 to {count - 1}"
            raise InputError(f"--index {index}: {known}. `sparring check` lists them.")
    require_size(sum(file.grid.count if index is None else 1 for file in files), runs, "The sweep")


def _count_runs(missing: Sequence[MissingRuns]) -> int:
    return sum(len(runs.seeds) for runs in missing)


def _summary(units: Sequence[MissingRuns]) -> tuple[int, dict[str, list[int]]]:
    """Return the number of runs and, by file, the indices of their settings."""
    settings = dict.fromkeys((unit.file_name, unit.setting.index) for unit in units)
    return _count_runs(units), group_by_key(settings)


def _named_apart(plan: Plan, earlier: Sequence[Plan], beside: Sequence[Plan]) -> Plan:
    """Put folders' names before the file's, until no other file on this subject has that name.

    A plan without a file gets a number, if another in the same launch has its name.
    """
    if plan.file is None:
        clash = any(each.name == plan.name for each in beside)
        return plan.model_copy(update={"name": f"{plan.name}-{len(beside) + 1}"}) if clash else plan
    rivals = [each for each in (*earlier, *beside) if each.file and each.subjects & plan.subjects]
    if own := [each.name for each in rivals if each.file == plan.file]:
        return plan.model_copy(update={"name": own[-1]})
    taken = {each.name for each in rivals if each.file and Path(each.file).exists()}  # Or else it has moved.
    name, parents = plan.name, list(Path(plan.file).parent.parts)
    while name in taken and parents:
        name = f"{parents.pop()}-{name}"
    return plan.model_copy(update={"name": name})
