"""One launch of a sweep: its plans, the runs that they lack, where those are done, and the status after."""

import logging
import shlex
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from sparring.errors import InputError
from sparring.executors.slurm_cluster import Cluster
from sparring.grouping import group_by_key
from sparring.objects.registry import names_object
from sparring.storage.atomic import writing
from sparring.sweeps.curves import peek_summary
from sparring.sweeps.folder import SettingFolder, SweepFolder, setting_folders
from sparring.sweeps.history import History
from sparring.sweeps.job_wording import describe_jobs
from sparring.sweeps.setting import Plan
from sparring.sweeps.slurm import Queue, Seeds, Snapshot, arrays_for
from sparring.sweeps.status import Job, Row, SweepStatus, status_of
from sparring.sweeps.sweep_file import SweepFile, require_size
from sparring.sweeps.tasks import MissingRuns, TaskRunner, count_runs, tasks_of

logger = logging.getLogger("sparring")
_MOST_NAMED = 3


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
        self._rows = [(plan, setting) for plan in plans for setting in plan.chosen(index)]
        if not dry_run:
            folder.create()
            for plan in plans:
                folder.add_plan(plan, history.plans)

    def missing(self, queued: Seeds | None = None) -> list[MissingRuns]:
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
        queue, jobs = Queue(self._folder), []
        real = not self._dry_run  # A dry run may be far from the cluster, and does without SLURM's answers.
        with queue.lock() if real else nullcontext():
            before = queue.snapshot(require_answer=real)
            missing = self.missing(before.claimed())
            _mention_ended_jobs(before, missing)
            for number, array in enumerate(arrays_for(missing, cluster, require_answer=real)):
                submitted = queue.submit(array, runner, cluster) if real else None
                command = shlex.join(["sbatch", *array.flags(cluster)])
                for job in array.jobs:
                    units = [unit for share in job for unit in share]
                    jobs.append(Job(*_summary(units), number, command, submitted))
        if wait and real:
            queue.wait()
        return self.status(missing, queue.snapshot(require_answer=real), jobs)

    def status(
        self, launched: Sequence[MissingRuns], queue: Snapshot | None = None, jobs: Sequence[Job] = ()
    ) -> SweepStatus:
        folders = {setting: runs.folder for setting, runs in self._asked.items()}
        stored = {setting: folder.stored(peek_summary) for setting, folder in folders.items()}
        rows = [Row(plan, setting, folders[setting.id], stored[setting.id]) for plan, setting in self._rows]
        found = status_of(self._folder, rows, queue or Snapshot())
        return replace(found, launched=count_runs(launched), jobs=list(jobs))


def _mention_interrupted(missing: Sequence[MissingRuns]) -> None:
    if names := [str(runs) for runs in missing if runs.interrupted()]:
        others = f" and {len(names) - _MOST_NAMED:,} more" if names[_MOST_NAMED:] else ""
        named = ", ".join(names[:_MOST_NAMED]) + others
        logger.warning("An earlier launch began %s and did not end, so that goes last and alone.", named)


def _mention_ended_jobs(queue: Snapshot, missing: Sequence[MissingRuns]) -> None:
    """Say why earlier jobs left these runs undone, since the new ones may meet the same end."""
    reports = queue.reports({runs.setting.id: set(runs.seeds) for runs in missing})
    for line in describe_jobs(job for job in reports if job.state == "ended"):
        logger.warning("%s", line)


def _require_sizes(files: Sequence[SweepFile], runs: int, index: int | None) -> None:
    for file in files:
        source, count = file.origin.document.source, file.grid.count
        require_size(count, runs if index is None else 1, source)
        if index is not None and index >= count:
            known = f"{source} has the settings 0 to {count - 1}"
            raise InputError(f"--index {index}: {known}. `sparring check` lists them.")
    require_size(sum(file.grid.count if index is None else 1 for file in files), runs, "The sweep")


def _summary(units: Sequence[MissingRuns]) -> tuple[int, dict[str, list[int]]]:
    """Return the number of runs and, by file, the indices of their settings."""
    settings = dict.fromkeys((unit.file_name, unit.setting.index) for unit in units)
    return count_runs(units), group_by_key(settings)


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
