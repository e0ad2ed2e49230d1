"""`status`, `stop` and `load_run`, which need no JAX."""

import os
import time
from functools import partial
from pathlib import Path

from sparring.api.arguments import time_limit
from sparring.errors import SparringError
from sparring.reporting.diagnoses.checks import DiagnosedStatus, diagnosed_status
from sparring.runs import folder as layout
from sparring.runs.run import Run
from sparring.storage.atomic import writing
from sparring.storage.lock import is_locked
from sparring.sweeps.folder import SweepFolder
from sparring.sweeps.status import SweepStatus, ask_to_stop, read_status


def load_run(run: str | os.PathLike[str]) -> Run:
    """Open a run for reading. It may be live, and none of the code that it names is imported."""
    return Run(run)


def status(run: str | os.PathLike[str]) -> DiagnosedStatus | SweepStatus:
    """Return the state of a run at its last checkpoint, with diagnoses of what seems to be wrong with it.

    For a sweep's folder, return how many runs have finished, which processes and SLURM jobs work on the rest,
    and why a job waits or has ended.
    """
    sweep = SweepFolder(Path(run).expanduser().absolute())
    return read_status(sweep) if sweep.exists else diagnosed_status(Run(run))


def stop(run: str | os.PathLike[str], *, timeout: float | None = 300.0) -> DiagnosedStatus | SweepStatus:
    """Ask a live run or sweep to save and exit, wait up to `timeout` seconds for that, and return its status.

    This works from any machine that sees the folder. A sweep's SLURM jobs are cancelled, from the cluster.
    """
    path, deadline = Path(run).expanduser(), time.monotonic() + time_limit("timeout", timeout)
    if (sweep := SweepFolder(path)).exists:
        ask, pause = partial(ask_to_stop, sweep), 0.5
    else:
        layout.RunFolder(path).manifest()  # A run is stopped whatever has become of its checkpoints.
        ask, pause = partial(_ask_run_to_stop, path), 0.05
    while ask():
        if time.monotonic() > deadline:
            raise SparringError(f"{path} has not stopped after {timeout:g} s. It will when its update ends.")
        time.sleep(pause)
    found = status(path)
    for job in found.queue if isinstance(found, SweepStatus) else ():
        if job.state == "unknown":
            raise SparringError(f"Job {job.id} may still be queued, and was not cancelled. {job.reason}")
    return found


def _ask_run_to_stop(path: Path) -> bool:
    if live := is_locked(path / layout.LOCK):
        with writing(path / layout.STOP):
            (path / layout.STOP).touch()  # Each time, since a run that is just starting clears old requests.
    return live
