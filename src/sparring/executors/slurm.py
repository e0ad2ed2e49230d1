"""This module submits job arrays to SLURM, asks what has become of them, and cancels them.

A *share* is the work of one core. A job runs a few shares at once, and an array holds jobs of equal width.
Unlike the other executors this one returns nothing: its jobs outlive their launcher, and write their own
results. Only `squeue` and `scontrol` are asked about the cluster, since many have no accounting.
"""

import logging
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, Generic, NamedTuple

from sparring.errors import InputError, SparringError
from sparring.executors.slurm_cluster import Cluster
from sparring.executors.slurm_job import Share, Work, write_jobs

USUAL_ARRAY_LIMIT = 1001

logger = logging.getLogger("sparring")
_ANSWER_SECONDS = 120
_ENDED = re.compile("BOOT_FAIL|CANCELLED|COMPLETED|DEADLINE|FAILED|NODE_FAIL|OUT_OF_MEMORY|PREEMPTED|TIMEOUT")
# A site's `SBATCH_` variables stay, as defaults that our flags override. But filters would hide jobs, the
# variables of a job that launches would mislead `srun`, and no flag undoes the last two.
_UNWANTED_VARIABLE = re.compile(
    "SQUEUE_|SCANCEL_|SRUN_|SLURMD_|SLURM_(?!CONF|CLUSTERS|JWT)|SBATCH_ARRAY_INX|SBATCH_WAIT$"
)


@dataclass(frozen=True)
class Array(Generic[Share]):
    name: str
    """It is unique, and known before submission, so that a killed launcher loses track of nothing."""
    jobs: Sequence[Sequence[Share]]

    def flags(self, cluster: Cluster) -> list[str]:
        """Return the flags of `sbatch` that ask for what the array needs."""
        at_once = f"%{cluster.max_running}" if cluster.max_running else ""
        size = {"array": f"0-{len(self.jobs) - 1}{at_once}"} if self.jobs[1:] else {}
        flags = size | cluster.flags(len(self.jobs[0]))
        return [f"--{name}" if value is True else f"--{name}={value}" for name, value in flags.items()]


class Listing(NamedTuple):
    """This is what `squeue` says of one job, in its own words. It soon forgets a job that has ended."""

    id: str
    state: str
    reason: str

    @property
    def live(self) -> bool:
        return not _ENDED.fullmatch(self.state)


def require_slurm() -> None:
    """Refuse at once if nothing could be submitted from here."""
    if missing := [command for command in ("sbatch", "srun", "squeue") if not shutil.which(command)]:
        raise InputError(f"There is no {missing[0]} here. Launch from the cluster, or look with --dry-run.")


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
    limits = re.findall(r"\b(?:MaxArraySize|max_array_tasks)\s*=\s*(\d+)", configuration)
    return max(1, min(map(int, limits), default=USUAL_ARRAY_LIMIT))


def arrays_of(shares: Sequence[Share], cores: int, limit: int) -> list[Array[Share]]:
    """Make jobs of `cores` shares, in arrays of at most `limit`. The last job asks for no idle cores."""
    return [
        Array(f"sparring-{os.urandom(5).hex()}", jobs)
        for _, alike in groupby(pieces(shares, cores), len)
        for jobs in pieces(list(alike), limit)
    ]


def pieces(items: Sequence[Any], size: int) -> list[Sequence[Any]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def submit(array: Array[Share], work: Work[Share], cluster: Cluster, folder: Path) -> str:
    """Queue the array and return SLURM's id. Its script and logs go in a folder that all nodes can see."""
    script = write_jobs(folder, array.jobs, work, cluster)
    cluster.make_log_folder(array.name)
    log = folder / ("%A_%a.out" if array.jobs[1:] else "%j.out")
    # Flags on the command line override the environment, which `#SBATCH` lines do not. The last one counts.
    flags = [f"--output={log}", "--open-mode=append", *array.flags(cluster), f"--job-name={array.name}"]
    answer = _run("sbatch", *flags, "--parsable", str(script))
    if answer.returncode:
        raise InputError(f"SLURM refused the jobs. Look at the cluster file.\n{answer.stderr.strip()}")
    if remarks := answer.stderr.strip():
        logger.warning("%s", remarks)
    if not (found := re.search(r"^(\d+)(;\S+)?$", answer.stdout, re.MULTILINE)):
        raise SparringError(f"sbatch gave no job's id. Look for {array.name} in squeue.\n{answer.stdout}")
    return found[1]


def listings(names: Iterable[str]) -> dict[tuple[str, int], Listing]:
    """Return the jobs of these arrays that SLURM knows, by the array's name and the job's number there."""
    found = {}
    for some in pieces(sorted(names), 500):
        selection = "--all", "--states=all", "--array", f"--name={','.join(some)}"
        text = _ask("squeue", *selection, "--noheader", "--format=%j %K %i %T %r")
        for name, number, *listed in re.findall(r"^(\S+) (\S+) (\S+) (\S+) (.*)$", text, re.MULTILINE):
            found[name, int(number) if number.isdecimal() else 0] = Listing(*listed)  # A lone job has none.
    return found


def cancel(name: str) -> None:
    """Cancel an array. The jobs that run get SIGTERM, and some time to save."""
    _ask("scancel", f"--name={name}")


def _ask(*command: str) -> str:
    if (answer := _run(*command)).returncode:
        raise SparringError(f"SLURM does not answer. {command[0]} said: {answer.stderr.strip().rstrip('.')}.")
    return answer.stdout


def _run(*command: str) -> subprocess.CompletedProcess[str]:
    variables = {name: value for name, value in os.environ.items() if not _UNWANTED_VARIABLE.match(name)}
    if clusters := variables.get("SBATCH_CLUSTERS"):  # The jobs are looked for where they were sent.
        variables["SLURM_CLUSTERS"] = clusters
    try:
        return subprocess.run(command, capture_output=True, text=True, env=variables, timeout=_ANSWER_SECONDS)
    except FileNotFoundError as error:
        raise SparringError(f"There is no {command[0]} here, so SLURM cannot be asked.") from error
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SparringError(f"SLURM does not answer: {error}.") from error
