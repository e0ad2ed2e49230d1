"""SLURM jobs as people read of them."""

from collections.abc import Iterable
from itertools import groupby

from sparring.executors.slurm_reports import JobReport
from sparring.grouping import group_by_key

_VERBS = {"waiting": "waits", "running": "runs", "ended": "ended early", "unknown": "may still be queued"}


def describe_jobs(reports: Iterable[JobReport]) -> list[str]:
    """Return a line for the jobs of an array that fare alike, and below it the end of the first one's log."""
    lines = []
    groups = group_by_key(((job.id.partition("_")[0], job.state, job.reason), job) for job in reports)
    for (array, state, reason), (first, *others) in groups.items():
        numbers = (int(job.id.partition("_")[2]) for job in (first, *others))
        id = f"{array}_[{spans(sorted(numbers))}]" if others else first.id
        lines.append(f"Job {id} {_VERBS[state]}. {reason}".rstrip())
        if first.last_lines:
            lines += [f"  The log {first.log} ends:", *(f"    {line}" for line in first.last_lines)]
    return lines


def spans(numbers: Iterable[int]) -> str:
    """Write 0, 1, 2, 5 as 0-2,5."""
    consecutive = groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    groups = ([number for _, number in run] for _, run in consecutive)
    return ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in groups)
