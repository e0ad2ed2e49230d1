"""A run's page as one HTML file, which needs nothing else."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from sparring.reporting.views.document import SIGNATURE, document
from sparring.reporting.views.run import run_page
from sparring.runs.folder import REPORT, Damage
from sparring.runs.run import Run
from sparring.storage.atomic import write_atomic

logger = logging.getLogger("sparring")


def write_report(run: Run, out: Path | None = None, verified: Sequence[Damage] = ()) -> Path:
    """Write `report.html` in the run, or else `out`. It is dated, since the run may go on afterwards."""
    path = out or run.path / REPORT
    page = run_page(run, verified)
    page["subtitle"].append(f"as of {datetime.now(UTC):%Y-%m-%d %H:%M} UTC")
    write_atomic(path, document(page).encode())
    return path


def leave_report(run: Run) -> None:
    """Write the report as training ends. The run is saved, so no fault here may make it look failed."""
    try:
        write_report(run)
    except Exception as error:
        logger.warning("The run is saved, but has no new report: %s", error)
        with suppress(OSError):
            (run.path / REPORT).unlink()  # That of an earlier stop would pass for this one's.


def is_report(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return SIGNATURE.encode() in file.read(256)
    return False
