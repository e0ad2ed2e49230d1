"""`status`, `stop` and `load_run`, which need no JAX."""

import os
import time
from pathlib import Path

from sparring.api.arguments import time_limit
from sparring.errors import SparringError
from sparring.reporting.diagnoses.checks import DiagnosedStatus, diagnosed_status
from sparring.runs import folder as layout
from sparring.runs.run import Run
from sparring.storage.atomic import writing
from sparring.storage.lock import is_locked


def load_run(run: str | os.PathLike[str]) -> Run:
    """Open a run for reading. It may be live, and none of the code that it names is imported."""
    return Run(run)


def status(run: str | os.PathLike[str]) -> DiagnosedStatus:
    """Return the state of a run at its last checkpoint, with diagnoses of what seems to be wrong with it."""
    return diagnosed_status(Run(run))


def stop(run: str | os.PathLike[str], *, timeout: float | None = 300.0) -> DiagnosedStatus:
    """Ask a live run to save and exit, wait up to `timeout` seconds until it has, and return its status.

    This works from any machine that sees the run's folder.
    """
    path, deadline = Path(run).expanduser(), time.monotonic() + time_limit("timeout", timeout)
    layout.RunFolder(path).manifest()  # A run is stopped whatever has become of its checkpoints.
    while is_locked(path / layout.LOCK):
        with writing(path / layout.STOP):
            (path / layout.STOP).touch()  # Each time, since a run that is just starting clears old requests.
        if time.monotonic() > deadline:
            raise SparringError(f"{path} has not stopped after {timeout:g} s. It will when its update ends.")
        time.sleep(0.05)
    return status(path)
