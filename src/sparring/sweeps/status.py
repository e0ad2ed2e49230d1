"""How a sweep stands, and how it is stopped: its runs, and the launchers and SLURM jobs that work on them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from sparring.executors.slurm_reports import JobReport
from sparring.sweeps import launchers
from sparring.sweeps.candidates import read_candidates
from sparring.sweeps.folder import SettingFolder, StoredRuns, SweepFolder
from sparring.sweeps.setting import Plan, Setting
from sparring.sweeps.slurm import Queue, Snapshot

State = Literal["running", "queued", "finished", "unknown", "failed", "stopped"]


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
    """This is how a sweep stands. Each run is finished, failed, queued on SLURM or yet to be done."""

    out: str
    state: State
    """It is the first of these that holds: `running`, `queued`, `finished`, `unknown` (SLURM cannot be
    asked), `failed` (some run has) and `stopped`."""
    settings: int
    runs: int
    finished: int
    """The finished runs include those that diverged, and those of earlier launches."""
    diverged: int
    failed: int
    queued: int
    """The SLURM jobs that wait or run hold so many unfinished runs."""
    errors: list[str]
    interrupted: list[str]
    """A process began a run of each of these settings, and never ended it."""
    launchers: list[str]
    """These processes are doing its runs, by themselves, with workers or on Ray."""
    queue: list[JobReport]
    """These are its SLURM jobs that wait or run, and those that ended before their runs did."""
    launched: int = 0
    """This launch ran or submitted so many runs, or would have. One may serve several equal settings."""
    jobs: list[Job] = field(default_factory=list)
    """Only a dry run and a launch on SLURM have jobs."""


class Row(NamedTuple):
    """A row is one setting of a plan, with what its folder holds."""

    plan: Plan
    setting: Setting
    folder: SettingFolder
    stored: StoredRuns


def is_under_way(sweep: SweepFolder) -> bool | None:
    """Tell whether a launcher or a job works on the sweep. None is for SLURM, if it cannot be asked."""
    if launchers.live(sweep):
        return True
    queue = Queue(sweep).snapshot(require_answer=False)
    return None if queue.fault else bool(queue.claimed())


def ask_to_stop(sweep: SweepFolder) -> bool:
    """Ask the launchers to save and exit, cancel the jobs, and tell whether any of them is left."""
    return launchers.ask_to_stop(sweep) | Queue(sweep).cancel()


def read_status(sweep: SweepFolder) -> SweepStatus:
    """Return the status of all that the latest launch of each file asked for."""
    queue, candidates = Queue(sweep).snapshot(require_answer=False), read_candidates([sweep.path])
    rows = [Row(each.plan, each.setting, each.folder, each.stored) for each in candidates if each.asked]
    return status_of(sweep, rows, queue)


def status_of(sweep: SweepFolder, rows: Sequence[Row], queue: Snapshot) -> SweepStatus:
    live, claimed, unfinished = launchers.live(sweep), queue.claimed(), defaultdict[str, set[int]](set)
    counts, errors, interrupted = Counter[str](), list[str](), dict[str, str]()
    for plan, setting, folder, stored in rows:
        seeds = set(plan.seeds)
        left = seeds - stored.finished
        idle = left - claimed[setting.id]
        failed = sorted(idle & stored.failed.keys())
        counts.update(runs=len(seeds), finished=len(seeds - left), diverged=len(seeds & stored.diverged))
        counts.update(failed=len(failed), queued=len(left - idle))
        errors += [stored.failed[seed] for seed in failed]
        unfinished[setting.id] |= left
        if idle and any(attempt.launch not in live for attempt in folder.attempts(idle).values()):
            interrupted.setdefault(setting.id, setting.describe(plan.name))
    reports = queue.reports(unfinished)
    jobs = {report.state for report in reports}
    states: dict[State, object] = {
        "running": live or "running" in jobs,
        "queued": "waiting" in jobs,
        "finished": counts["finished"] == counts["runs"],
        "unknown": "unknown" in jobs,
        "failed": counts["failed"],
    }
    return SweepStatus(
        out=str(sweep.path),
        state=next((state for state, holds in states.items() if holds), "stopped"),
        settings=len(rows),
        runs=counts["runs"],
        finished=counts["finished"],
        diverged=counts["diverged"],
        failed=counts["failed"],
        queued=counts["queued"],
        errors=list(dict.fromkeys(errors)),
        interrupted=list(interrupted.values()),
        launchers=list(live.values()),
        queue=reports,
    )
