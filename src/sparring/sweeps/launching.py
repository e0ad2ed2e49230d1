"""One launch of a sweep: its plans, what they still lack, and how things stand afterwards."""

import logging
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

from sparring.errors import InputError, SparringError
from sparring.executors import slurm
from sparring.executors.slurm_cluster import Cluster
from sparring.sweeps.chunks import peek_summary
from sparring.sweeps.folder import SweepFolder, holding, set_aside
from sparring.sweeps.grids import require_size
from sparring.sweeps.history import History
from sparring.sweeps.planning import SweepFile, named_apart
from sparring.sweeps.plans import Plan
from sparring.sweeps.queueing import Queue
from sparring.sweeps.tasks import Want, tasks_of, wants_of
from sparring.sweeps.working import Worker

T = TypeVar("T")

logger = logging.getLogger("sparring")
_MOST_NAMED = 3


@dataclass(frozen=True)
class Job:
    runs: int
    settings: dict[str, list[int]]
    """By file, the indices of its settings."""
    array: int | None = None
    """Which of this launch's SLURM arrays it is in."""
    sbatch: str | None = None
    """That array's flags."""
    id: str | None = None
    """That array's id, once it is submitted."""


@dataclass(frozen=True)
class Outcome:
    """All counts but the first are of runs. Each run is finished, failed, queued or yet to be launched."""

    out: str
    settings: int
    runs: int
    finished: int
    """The diverged ones included, and those of earlier launches."""
    diverged: int
    failed: int
    queued: int
    launched: int
    """Those that this launch ran or submitted, or would have. One may serve several equal settings."""
    errors: list[str]
    jobs: list[Job] = field(default_factory=list)
    """Those of a dry run, or of SLURM."""
    interrupted: list[str] = field(default_factory=list)
    """The settings of which a process began a run and never ended it."""


class Launch:
    """Everything is checked when it is made. With `dry_run`, nothing is ever written or submitted."""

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
        history = History(folder)
        earlier = history.plans
        plans: list[Plan] = []
        for file in files:
            plans.append(named_apart(file.plan(runs, seed, history), earlier, plans))
        plans = list({plan.file_name: plan for plan in plans}.values())  # A file may be given twice.
        self._asked = [(point.id, set(plan.seeds)) for plan in plans for point in plan.chosen(index)]
        self._wanted = wants_of(plans, folder, index)
        if not dry_run:
            folder.create()
            for plan in plans:
                folder.add_plan(plan, earlier)

    def missing(self) -> list[Want]:
        """A failed run is tried again. Every file is checked here, since a copy may have damaged one."""
        missing = []
        for want in self._wanted:
            held = holding(want.places)
            for file in () if self._dry_run else held.damaged:
                set_aside(file)
            missing.append(want.without(held.finished))
        return [want for want in missing if want.seeds]

    def rehearse(self, workers: int) -> Outcome:
        missing = self.missing()
        return self.outcome(missing, jobs=[_job(task) for task in tasks_of(missing, workers)])

    def submit(self, cluster: Cluster, worker: Worker, *, wait: bool) -> Outcome:
        queue, jobs = Queue(self._folder, cluster), []
        with nullcontext() if self._dry_run else queue.lock():
            claimed = self._claimed(queue)  # Before the results, so that a job that ends now is in either.
            missing = [want.without(claimed.get(want.point.id, set())) for want in self.missing()]
            mention_interrupted(missing)
            limit = self._asking_slurm(partial(slurm.array_limit, cluster), slurm.USUAL_ARRAY_LIMIT)
            for number, array in enumerate(queue.arrays(missing, limit)):
                submitted = None if self._dry_run else queue.submit(array, worker)
                flags = _sbatch(cluster.flags(array.cores), len(array.jobs))
                described = (_job([want for lane in job for want in lane]) for job in array.jobs)
                jobs += [replace(job, array=number, sbatch=flags, id=submitted) for job in described]
        if wait and not self._dry_run:
            queue.wait()
        return self.outcome(missing, self._claimed(queue), jobs)

    def outcome(
        self,
        launched: Sequence[Want],
        claimed: Mapping[str, set[int]] | None = None,
        jobs: Sequence[Job] = (),
    ) -> Outcome:
        counts = dict.fromkeys(("runs", "finished", "diverged", "failed", "queued"), 0)
        errors: dict[str, None] = {}
        holdings = {want.point.id: holding(want.places, peek_summary) for want in self._wanted}
        for setting, seeds in self._asked:
            held = holdings[setting]
            queued = (claimed or {}).get(setting, set()) - held.finished
            failed = sorted(seeds & held.failed.keys() - queued)
            for name, some in zip(counts, (seeds, held.finished, held.diverged, failed, queued), strict=True):
                counts[name] += len(seeds.intersection(some))
            errors |= dict.fromkeys(held.failed[seed] for seed in failed)
        total = sum(len(want.seeds) for want in launched)
        return Outcome(
            str(self._folder.path),
            len(self._asked),
            **counts,
            launched=total,
            errors=list(errors),
            jobs=list(jobs),
            interrupted=[
                str(want)
                for want in self._wanted
                if want.interrupted()
                - holdings[want.point.id].finished
                - (claimed or {}).get(want.point.id, set())
            ],
        )

    def _claimed(self, queue: Queue) -> Mapping[str, set[int]]:
        return self._asking_slurm(queue.claimed, {})

    def _asking_slurm(self, question: Callable[[], T], usual: T) -> T:
        try:
            return question()
        except SparringError:
            if self._dry_run:  # It may be made far from the cluster.
                return usual
            raise


def mention_interrupted(missing: Sequence[Want]) -> None:
    if names := [str(want) for want in missing if want.interrupted()]:
        others = f" and {len(names) - _MOST_NAMED:,} more" if names[_MOST_NAMED:] else ""
        logger.warning(
            "An earlier launch began %s%s and did not end, so that goes last and alone.",
            ", ".join(names[:_MOST_NAMED]),
            others,
        )


def _require_sizes(files: Sequence[SweepFile], runs: int, index: int | None) -> None:
    for file in files:
        source = file.origin.document.source
        require_size(file.count, runs if index is None else 1, source)
        if index is not None and index >= file.count:
            raise InputError(
                f"--index {index}: {source} has the settings 0 to {file.count - 1}. "
                "`sparring check` lists them."
            )
    require_size(sum(file.count if index is None else 1 for file in files), runs, "The sweep")


def _job(wants: Sequence[Want]) -> Job:
    settings: dict[str, dict[int, None]] = {}
    for want in wants:
        settings.setdefault(want.name, {})[want.point.index] = None
    return Job(
        sum(len(want.seeds) for want in wants), {name: list(indices) for name, indices in settings.items()}
    )


def _sbatch(flags: Mapping[str, Any], jobs: int) -> str:
    array = [f"--array=0-{jobs - 1}"] if jobs > 1 else []
    return shlex.join(
        [
            "sbatch",
            *array,
            *(f"--{name}" if value is True else f"--{name}={value}" for name, value in flags.items()),
        ]
    )
