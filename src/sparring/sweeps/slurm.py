"""A sweep on SLURM: which runs are in the queue already, job arrays for the rest, and what became of them."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from sparring.errors import SparringError
from sparring.executors import slurm, slurm_reports
from sparring.executors.slurm import Array, Listing
from sparring.executors.slurm_cluster import Cluster
from sparring.executors.slurm_reports import JobReport
from sparring.storage.lock import Lock, is_locked
from sparring.sweeps.folder import SweepFolder, make_folder, read_record, write_record
from sparring.sweeps.job_wording import describe_jobs
from sparring.sweeps.tasks import MissingRuns, TaskRunner, units_of

Share = Sequence[MissingRuns]
"""A share is what one core of a job does."""
Seeds = Mapping[str, set[int]]
"""These are some runs, as the seeds of each setting's id."""

logger = logging.getLogger("sparring")
_CLAIMS = "claims.json"
_POLL_SECONDS = 1, 30


class Claims(BaseModel):
    """Each job of an array claims its runs, as the ids of settings with their seeds."""

    jobs: list[list[tuple[str, list[int]]]]
    id: str | None = None
    """SLURM gave the array this id. One that it refused has none."""
    submitted: float = 0.0


@dataclass(frozen=True)
class Snapshot:
    """This is the queue at one moment. Take it before reading results, so that a run is in one of the two."""

    arrays: Mapping[Path, Claims] = field(default_factory=dict)
    listings: Mapping[tuple[str, int], Listing] = field(default_factory=dict)
    fault: str | None = None
    """This says why SLURM could not be asked."""

    def claimed(self) -> defaultdict[str, set[int]]:
        """Return the runs of the jobs that wait or run. A job that has ended claims nothing."""
        seeds: defaultdict[str, set[int]] = defaultdict(set)
        for folder, claims in self.arrays.items():
            for number, job in enumerate(claims.jobs):
                listing = self.listings.get((folder.name, number))
                for setting, some in job if listing and listing.live else ():
                    seeds[setting].update(some)
        return seeds

    def reports(self, unfinished: Seeds) -> list[JobReport]:
        """Report on the jobs that wait or run, and on the last job of each run that was cut short."""
        claimed, last = self.claimed(), {}
        for folder, claims in sorted(self.arrays.items(), key=lambda array: array[1].submitted):
            for number, job in enumerate(claims.jobs if claims.id else ()):
                for setting, some in job:
                    for seed in unfinished.get(setting, set()).intersection(some) - claimed[setting]:
                        last[setting, seed] = folder, number
        ended = (job for job in dict.fromkeys(last.values()) if not slurm_reports.has_done_its_work(*job))
        return [*_live_reports(self.listings), *(self._report(*job) for job in ended)]

    def _report(self, folder: Path, number: int) -> JobReport:
        claims = self.arrays[folder]
        id = f"{claims.id}_{number}" if claims.jobs[1:] else str(claims.id)
        if self.fault:
            return slurm_reports.without_slurm(id, folder, number, self.fault)
        return slurm_reports.of_ended(id, folder, number, self.listings.get((folder.name, number)))


@dataclass(frozen=True)
class Queue:
    """The queue holds a sweep's jobs. Each array has a folder here, with its script, logs and claims."""

    sweep: SweepFolder

    @property
    def path(self) -> Path:
        return self.sweep.path / "slurm"

    def lock(self) -> Lock:
        """Return the lock that a launch holds from reading the queue until its jobs are in it."""
        make_folder(self.path)
        return Lock(self.path / "lock")

    def snapshot(self, *, require_answer: bool) -> Snapshot:
        arrays = {folder: read_record(folder / _CLAIMS, "claims", Claims) for folder in self._arrays()}
        try:
            return Snapshot(arrays, slurm.listings(folder.name for folder in arrays))
        except SparringError as error:
            if require_answer:
                raise
            return Snapshot(arrays, fault=str(error))

    def submit(self, array: Array[Share], runner: TaskRunner, cluster: Cluster) -> str:
        jobs = [
            [(unit.setting.id, list(unit.seeds)) for share in job for unit in share] for job in array.jobs
        ]
        make_folder(folder := self.path / array.name)
        write_record(folder / _CLAIMS, "claims", claims := Claims(jobs=jobs, submitted=time.time()))
        claims.id = slurm.submit(array, runner.run_on_slurm, cluster, folder)
        logger.warning("Queued job %s%s.", claims.id, f"_[0-{len(jobs) - 1}]" if jobs[1:] else "")
        write_record(folder / _CLAIMS, "claims", claims)
        return claims.id

    def wait(self) -> None:
        """Wait until none of the sweep's jobs waits or runs, asking ever more rarely, and say what is new."""
        names, pause = [folder.name for folder in self._arrays()], float(_POLL_SECONDS[0])
        said: set[str] = set()
        try:
            while news := _news(names):
                if news.causes - said:
                    logger.warning("%s", "\n".join(news.lines))
                said = news.causes
                time.sleep(pause := min(1.1 * pause, _POLL_SECONDS[1]))
        except KeyboardInterrupt:
            logger.warning("The jobs stay queued. `sparring stop %s` cancels them.", self.sweep.path)
            raise

    def cancel(self) -> bool:
        """Cancel the jobs, and tell whether any is left or a launch may be about to queue more."""
        submitting, listings = is_locked(self.path / "lock"), self.snapshot(require_answer=False).listings
        names = {name for (name, _), listing in listings.items() if listing.live}
        for name in names:
            slurm.cancel(name)
        return submitting or bool(names)

    def _arrays(self) -> list[Path]:
        return [file.parent for file in self.path.glob(f"sparring-*/{_CLAIMS}")]


def arrays_for(
    missing: Iterable[MissingRuns], cluster: Cluster, *, require_answer: bool
) -> list[Array[Share]]:
    """Arrange runs as job arrays, each as large as the cluster allows."""
    try:
        limit = slurm.array_limit(cluster)
    except SparringError:
        if require_answer:
            raise
        limit = slurm.USUAL_ARRAY_LIMIT
    shares = [share for units in units_of(missing) for share in _shares(units, cluster.tasks_per_node)]
    return slurm.arrays_of(shares, cluster.nodes, limit)


class _News(NamedTuple):
    """The lines are worth saying only if they have a new cause, since the numbers of jobs keep changing."""

    causes: set[str]
    lines: list[str]


def _news(names: Sequence[str]) -> _News | None:
    """Return why the wait for these arrays goes on, if it does."""
    try:
        reports = _live_reports(slurm.listings(names))
    except SparringError as error:
        return _News({"no answer"}, [f"{error} The jobs stay queued, and the wait goes on."])
    return _News({job.reason or job.state for job in reports}, describe_jobs(reports)) if reports else None


def _live_reports(listings: Mapping[tuple[str, int], Listing]) -> list[JobReport]:
    return [slurm_reports.of_live(listing) for _, listing in sorted(listings.items()) if listing.live]


def _shares(units: Sequence[MissingRuns], size: int | None) -> Sequence[Share]:
    """Give each core `size` units or, without a size, as many as fill it."""
    if size is not None:
        return slurm.pieces(units, size)
    shares: list[list[MissingRuns]] = []
    room = 0.0
    for unit in units:
        if (cost := unit.family.cost(unit)) > room:
            shares.append([])
            room = 1.0
        shares[-1].append(unit)
        room -= cost
    return shares
