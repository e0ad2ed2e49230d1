"""A SLURM job is a batch script, and this program on each of its cores.

The script notes each `Stage` that it reaches, so that why it ended is known long after SLURM has forgotten.
"""

import logging
import os
import pickle
import shlex
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import StrEnum, auto
from pathlib import Path
from typing import TypeVar

import cloudpickle

from sparring.executors.slurm_cluster import Cluster
from sparring.process import THREADS_VARIABLE, configure
from sparring.storage.atomic import writing

Share = TypeVar("Share")
Work = Callable[[Share, Callable[[], bool]], None]
"""This function does a share. It saves and returns early once its second argument says that it must."""

_OUT_OF_TIME = 75  # EX_TEMPFAIL


class Stage(StrEnum):
    SETUP = auto()
    RUNNING = auto()
    REQUEUED = auto()
    DONE = auto()
    CRASHED = auto()
    OUT_OF_TIME = auto()
    DIED = auto()
    REQUEUE_REFUSED = auto()


# srun returns once every share has saved, with the highest of their statuses. A share that died has left its
# mark. Without `--export=ALL`, a site's `--export=NONE` would keep from the cores what `setup` has exported.
_SCRIPT = """\
#!/bin/bash
sparring_job={folder}/"${{SLURM_ARRAY_TASK_ID:-0}}"
sparring_note() {{ printf '%s\\n' "$1" "$(readlink /proc/$$/fd/2)" >|"$sparring_job.stage"; }}

sparring_note {Stage.SETUP}
{setup}
set +eu

sparring_note {Stage.RUNNING}
export {threads}="${{{threads}:-{cpus}}}"  # Not every cluster hides the other cores from a job.
srun --export=ALL --cpus-per-task={cpus} --kill-on-bad-exit=0 --wait=0 {python} -uPm {module} "$sparring_job"
status=$?

if [ -n "$(ls -A "$sparring_job.running" 2>/dev/null)" ]; then sparring_note {Stage.DIED}
elif [ $status -eq {out_of_time} ]; then sparring_note {Stage.OUT_OF_TIME}
elif [ $status -eq 0 ]; then sparring_note {Stage.DONE}; exit 0
else sparring_note {Stage.CRASHED}; exit $status
fi

if [ "${{SLURM_RESTART_COUNT:-0}}" -ge {requeues} ]; then
  echo "The job has no requeues left, of the {requeues} that the cluster file allows." >&2
else
  echo "The job returns to the queue." >&2
  sparring_note {Stage.REQUEUED}
  id="${{SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}}${{SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}}"
  scontrol requeue "$id" || sparring_note {Stage.REQUEUE_REFUSED}
fi
exit $status
"""


def write_jobs(folder: Path, jobs: Sequence[Sequence[Share]], work: Work[Share], cluster: Cluster) -> Path:
    """Write each job's work and the script that they share, and return the script's path."""
    text = _SCRIPT.format(
        folder=shlex.quote(str(folder)),
        setup="\n".join(cluster.setup),
        threads=THREADS_VARIABLE,
        cpus=cluster.cpus_per_task,
        python=shlex.quote(sys.executable),
        module=__name__,
        out_of_time=_OUT_OF_TIME,
        requeues=cluster.requeues,
        Stage=Stage,
    )
    paths = [str(Path(entry).absolute()) for entry in sys.path]  # They lead to the user's modules.
    with writing(folder):
        for number, shares in enumerate(jobs):
            (folder / f"{number}.pickle").write_bytes(cloudpickle.dumps((paths, work, shares)))
        (script := folder / "job.sh").write_bytes(os.fsencode(text))
    return script


def last_stage(folder: Path, number: int) -> tuple[Stage | None, str | None]:
    """Return how far a job's script has come, and the path of its log. Both are None until it begins."""
    try:
        stage, log = os.fsdecode((folder / f"{number}.stage").read_bytes()).splitlines()
        beside = folder / Path(log).name  # The sweep may have been copied from the cluster.
        return Stage(stage), str(beside) if beside.exists() else log
    except (OSError, ValueError):
        return None, None


def _do_share(job: Path, core: int) -> None:
    received: list[int] = []
    for number in (signal.SIGUSR2, signal.SIGTERM):  # The warning of the time limit, and `scancel`.
        signal.signal(number, lambda number, frame: received.append(number))
    configure()
    logging.basicConfig(format=f"%(asctime)s core {core}: %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("sparring").setLevel(logging.INFO)
    paths, work, shares = pickle.loads(job.with_suffix(".pickle").read_bytes())
    sys.path += [entry for entry in paths if entry not in sys.path]
    mark = job.with_suffix(".running") / str(core)
    mark.parent.mkdir(exist_ok=True)
    mark.touch()
    try:
        with suppress(KeyboardInterrupt):  # How a training run says that it has saved after SIGTERM.
            work(shares[core], lambda: bool(received))
    finally:
        mark.unlink()
    if signal.SIGUSR2 in received:
        sys.exit(_OUT_OF_TIME)


if __name__ == "__main__":
    _do_share(Path(sys.argv[1]), int(os.environ["SLURM_PROCID"]))
