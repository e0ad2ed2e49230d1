"""This module submits job arrays to SLURM, through submitit.

A *share* is the work of one core. A job runs a few shares at once, and an array holds jobs of equal width.
Unlike the other executors this one returns nothing: its jobs outlive their launcher, and write their own
results. Only `squeue` and `scontrol` are asked about the cluster, since many have no accounting.
"""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from types import ModuleType
from typing import Any, Generic, TypeVar

from sparring import plugins
from sparring.errors import InputError, SparringError
from sparring.executors.slurm_cluster import Cluster, seconds_of
from sparring.process import THREADS_VARIABLE, configure, default_variable

Share = TypeVar("Share")
Work = Callable[[Share, Callable[[], bool]], None]
"""This function does a share. It saves and returns early once its second argument says that it must."""

USUAL_ARRAY_LIMIT = 1001
_OUT_OF_TIME = 75  # EX_TEMPFAIL
_ANSWER_SECONDS = 120
# Importing submitit would configure logging, and so close every handler of the program. Jobs inherit this.
_without_submitits_logging = default_variable("SUBMITIT_LOG_LEVEL", "NOCONFIG")

# srun returns once every share has saved, with the highest of their statuses. submitit's own requeue is up to
# the first share, which may have ended long ago or be the first to save. A share that died has left its mark.
_REQUEUE = """\
status=$?
died=$(ls -A {folder}/"running-$SLURM_JOB_ID" 2>/dev/null)
if {{ [ "$status" -eq {code} ] || [ -n "$died" ]; }} && [ "${{SLURM_RESTART_COUNT:-0}}" -lt {requeues} ]; then
  scontrol requeue "${{SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}}${{SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}}"
fi
exit "$status"
"""


@dataclass(frozen=True)
class Array(Generic[Share]):
    name: str
    """It is unique, and known before submission, so that a killed launcher loses track of nothing."""
    jobs: Sequence[Sequence[Share]]

    @property
    def cores(self) -> int:
        return len(self.jobs[0])


def require_slurm() -> None:
    """Refuse at once if nothing could be submitted from here."""
    if missing := [command for command in ("sbatch", "srun", "squeue") if not shutil.which(command)]:
        raise InputError(f"There is no {missing[0]} here. Launch from the cluster, or look with --dry-run.")
    _submitit()


def require_folder(folder: Path) -> None:
    """Refuse a path under which SLURM could not keep scripts and logs."""
    if re.search(r"[%\\]", text := str(folder.absolute())) or not text.isprintable():
        raise InputError(
            f"SLURM would misread the %, backslash or line break in {text!r}. Choose another --out."
        )


def array_limit(cluster: Cluster) -> int:
    """Return the most jobs in an array: the cluster file's number, the cluster's, or SLURM's default."""
    if cluster.max_array_size is not None:
        return cluster.max_array_size
    configuration = _ask("scontrol", "show", "config") if shutil.which("scontrol") else ""
    found = re.search(r"^MaxArraySize\s*=\s*(\d+)", configuration, re.MULTILINE)
    return max(1, int(found[1])) if found else USUAL_ARRAY_LIMIT


def arrays_of(shares: Sequence[Share], cores: int, limit: int) -> list[Array[Share]]:
    """Make jobs of `cores` shares, in arrays of at most `limit`. The last job asks for no idle cores."""
    return [
        Array(f"sparring-{os.urandom(5).hex()}", jobs)
        for _, alike in groupby(pieces(shares, cores), len)
        for jobs in pieces(list(alike), limit)
    ]


def pieces(items: Sequence[Any], size: int) -> list[Sequence[Any]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


@_without_submitits_logging
def submit(array: Array[Share], work: Work[Share], cluster: Cluster, folder: Path) -> str:
    """Queue the array and return SLURM's id. Its script and logs go in a folder that all nodes can see."""
    submitit, flags = _submitit(), cluster.flags(array.cores)
    log = ["--output", str(flags["output"])] if "output" in flags else []
    # Not every cluster hides the other cores from a job, and JAX may start as soon as the job is read.
    threads = f'export {THREADS_VARIABLE}="${{{THREADS_VARIABLE}:-{cluster.cpus_per_task}}}"'
    requeue = _REQUEUE.format(code=_OUT_OF_TIME, requeues=cluster.requeues, folder=shlex.quote(str(folder)))
    executor = submitit.SlurmExecutor(folder)
    executor.update_parameters(
        job_name=array.name,
        time=-(-seconds_of(cluster.time) // 60),
        array_parallelism=cluster.max_running or len(array.jobs),
        additional_parameters=flags,
        stderr_to_stdout=True,
        wckey=None,
        setup=[*cluster.setup, threads, "set +e"],
        srun_args=[f"--cpus-per-task={cluster.cpus_per_task}", "--kill-on-bad-exit=0", "--wait=0", *log],
        teardown=[requeue],
    )
    try:
        jobs = executor.submit_array([_Job(work, shares, folder) for shares in array.jobs])
    except (submitit.core.utils.FailedJobError, submitit.core.utils.FailedSubmissionError) as error:
        raise InputError(
            f"SLURM refused the jobs. Look at the cluster file.\n{str(error).strip()}"
        ) from error
    return jobs[0].job_id.partition("_")[0]


def queued(names: Iterable[str]) -> set[tuple[str, int]]:
    """Return the jobs of these arrays that wait or run, each as its array's name and its number there."""
    found = set()
    for some in pieces(sorted(names), 500):
        selection = f"--name={','.join(some)}"
        listing = _ask("squeue", "--all", "--noheader", "--array", "--format=%j %K", selection)
        for name, number in re.findall(r"^(\S+) (\S+)$", listing, re.MULTILINE):
            found.add((name, int(number) if number.isdecimal() else 0))  # A lone job is no array.
    return found


@_without_submitits_logging
def _submitit() -> ModuleType:
    return plugins.import_extra("submitit", "submitit>=1.5")


def _ask(*command: str) -> str:
    # The user's own defaults for squeue, such as a partition, would hide jobs.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    try:
        answer = subprocess.run(
            command, capture_output=True, text=True, env=environment, timeout=_ANSWER_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SparringError(f"SLURM does not answer: {error}") from error
    if answer.returncode:
        raise SparringError(f"SLURM does not answer. {command[0]} said: {answer.stderr.strip()}")
    return answer.stdout


@dataclass
class _Job(Generic[Share]):
    """Each core of a job calls this, and does its own share."""

    work: Work[Share]
    shares: Sequence[Share]
    folder: Path

    def __call__(self) -> None:
        received: list[int] = []
        for number in (signal.SIGUSR2, signal.SIGTERM):  # The warning of the time limit, and `scancel`.
            signal.signal(number, lambda number, frame: received.append(number))
        configure()
        mark = self.folder / f"running-{os.environ['SLURM_JOB_ID']}" / os.environ["SLURM_PROCID"]
        mark.parent.mkdir(exist_ok=True)
        mark.touch()
        try:
            with suppress(KeyboardInterrupt):  # How a training run says that it has saved after SIGTERM.
                self.work(self.shares[int(mark.name)], lambda: bool(received))
        finally:
            mark.unlink()
        if signal.SIGUSR2 in received:
            sys.exit(_OUT_OF_TIME)
