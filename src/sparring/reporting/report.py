"""A run's page as one HTML file, which needs nothing else."""

from contextlib import suppress
from pathlib import Path

from sparring.reporting.views.document import SIGNATURE, document
from sparring.reporting.views.run import run_page
from sparring.runs.run import Run
from sparring.storage.atomic import write_atomic

REPORT = "report.html"


def write_report(run_path: Path, out: Path | None = None) -> Path:
    """Write `report.html` in the run, or else `out`. A run that is locked is shown as still training."""
    run = Run(run_path)
    path = out or run.path / REPORT
    write_atomic(path, document(run_page(run)).encode())
    return path


def is_report(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return SIGNATURE.encode() in file.read(256)
    return False
