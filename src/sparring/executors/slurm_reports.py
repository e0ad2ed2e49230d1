"""This module says why a SLURM job waits or why it ended, from `squeue`, the job's last stage and its log."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sparring.executors.slurm import Listing
from sparring.executors.slurm_job import Stage, last_stage

_LOG_BYTES = 2**16
_LOG_LINES = 4
_IMPOSSIBLE = re.compile(r"Partition(Config|\w+Limit)|BadConstraints|Invalid\w+|\w+Per(Job|Node)(Limit)?")
_KILLED = re.compile(r"\*\*\* JOB \d+ ON \S+ CANCELLED AT \S+ (?:DUE TO ([A-Z ]+))?")
_STATE_IN_LOG = {
    "": "CANCELLED",
    "TIME LIMIT": "TIMEOUT",
    "NODE FAILURE": "NODE_FAIL",
    "PREEMPTION": "PREEMPTED",
}
_MORE_MEMORY = "It may need a larger `memPerCpu`."
_BY_STATE = {
    "CANCELLED": "It was cancelled.",
    "TIMEOUT": "It reached its time limit before it could save. Raise `time` in the cluster file.",
    "OUT_OF_MEMORY": "It ran out of memory. Raise `memPerCpu` in the cluster file.",
    "NODE_FAIL": "Its node failed.",
    "BOOT_FAIL": "Its node could not boot.",
    "PREEMPTED": "SLURM gave its place to another job.",
    "DEADLINE": "It could not end by its deadline.",
}
_UNWRITABLE = "its node could not write the log or the sweep's folder. Look at `output` in the cluster file."
_BY_STAGE = {
    Stage.SETUP: "It did not get past the cluster file's `setup`.",
    Stage.RUNNING: "It was killed, or its node failed.",
    Stage.REQUEUED: "It returned to the queue, and was cancelled there.",
    Stage.DONE: "It did all that it could.",
    Stage.CRASHED: "Sparring could not run on its node.",
    Stage.OUT_OF_TIME: "It saved at its time limit, and had no requeues left. Raise `time` or `requeues`.",
    Stage.DIED: f"A process of it died, and it had no requeues left. {_MORE_MEMORY}",
    Stage.REQUEUE_REFUSED: "SLURM refused to put it back in the queue.",
}
_UNDER_WAY = (None, Stage.SETUP, Stage.RUNNING, Stage.REQUEUED)


@dataclass(frozen=True)
class JobReport:
    """A report says what has become of one SLURM job."""

    id: str
    state: Literal["waiting", "running", "ended", "unknown"]
    """It is unknown if SLURM cannot be asked, and the job has not noted its own end."""
    reason: str = ""
    """These sentences say why it waits, why it ended, or why that is unknown."""
    log: str | None = None
    last_lines: tuple[str, ...] = ()
    """The log of a job that has ended closes with these lines."""


def of_live(listing: Listing) -> JobReport:
    if listing.state in ("RUNNING", "CONFIGURING", "COMPLETING"):
        return JobReport(listing.id, "running")
    cause = listing.reason if listing.state == "PENDING" else listing.state
    reason = "SLURM has given no reason yet." if cause == "None" else f"SLURM's reason is: {cause}."
    if _IMPOSSIBLE.fullmatch(cause):
        reason += " It cannot start as it is. Stop the sweep, correct the cluster file, and launch again."
    return JobReport(listing.id, "waiting", reason)


def of_ended(id: str, folder: Path, number: int, listing: Listing | None) -> JobReport:
    """Report on a job that is not in the queue. `listing` is None once SLURM has forgotten it."""
    stage, log = last_stage(folder, number)
    text = _end_of(log) if log else ""
    logged = [_STATE_IN_LOG.get(cause.strip()) for cause in _KILLED.findall(text)]
    state = listing.state if listing else logged[-1] if logged else None
    if state in _BY_STATE:
        reason = _BY_STATE[state]
    elif stage:
        reason = _BY_STAGE[stage]
    else:
        reason = f"It never began: {'' if listing else 'it was cancelled, or '}{_UNWRITABLE}"
    return JobReport(id, "ended", reason, log, tuple(filter(str.strip, text.splitlines()))[-_LOG_LINES:])


def without_slurm(id: str, folder: Path, number: int, fault: str) -> JobReport:
    """Report on a job where SLURM cannot be asked, for the reason `fault`."""
    stage, log = last_stage(folder, number)
    return JobReport(id, "unknown", fault, log) if stage in _UNDER_WAY else of_ended(id, folder, number, None)


def has_done_its_work(folder: Path, number: int) -> bool:
    return last_stage(folder, number)[0] == Stage.DONE


def _end_of(log: str) -> str:
    """Read the end of a log. A job's notes may be a stranger's, so only a plain file is opened."""
    if not os.path.isfile(log) or not os.access(log, os.R_OK):  # noqa: PTH113 - It never raises.
        return ""
    with Path(log).open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _LOG_BYTES))
        return re.sub(r"[^\n -~\xa0-\U0010ffff]", " ", file.read().decode(errors="replace"))
