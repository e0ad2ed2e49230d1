"""`dashboard` and `report`, which need no JAX and import none of the code that a run names."""

import os
import sys
import threading
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from sparring.api.arguments import output_file, whole_number
from sparring.errors import InputError
from sparring.plugins import import_extra
from sparring.reporting.report import is_report, write_report
from sparring.runs.folder import warn_of
from sparring.runs.run import Run


def dashboard(
    folder: str | os.PathLike[str],
    *,
    port: int | None = None,
    host: str = "127.0.0.1",
    allow_hosts: Collection[str] = (),
) -> None:
    """Serve a live page for a run, a sweep or a folder of them, until Ctrl-C. Nothing is written.

    The address that is printed holds a random token, without which the page shows nothing. The server listens
    at `host` and `port`, which is by default 8765, or any free port if that is taken. `allow_hosts` are
    further names by which a browser may reach it, as through a proxy.
    """
    port = None if port is None else whole_number("port", port, 0, 65_535)
    if not host:  # A socket takes that for every address, and an unset shell variable gives it.
        raise InputError("--host is empty. Leave it out, or give 0.0.0.0 to serve other machines.")
    for library in ("starlette", "uvicorn"):
        import_extra(library, library)
    from sparring.reporting.dashboard.server import serving

    with serving(Path(folder).expanduser(), host, port, allow_hosts) as address, suppress(KeyboardInterrupt):
        print(f"Showing {folder} at {address} until Ctrl-C.", file=sys.stderr, flush=True)
        if not Path(folder).expanduser().exists():
            print("There is no such folder yet, so the page waits for it.", file=sys.stderr, flush=True)
        threading.Event().wait()


def report(run: str | os.PathLike[str], out: str | os.PathLike[str] | None = None) -> Path:
    """Write a run's charts, diagnoses and settings as one HTML file, and return its path.

    The file is `out`, or `report.html` in the run. Every file of the run is verified, and those that are
    damaged are named in the report and in a warning.
    """
    path = None if out is None else output_file(out, ".html", ".htm", force=True)
    if path and path.exists() and not is_report(path):
        raise InputError(f"{path} exists, and is not an earlier report. Choose another --out.")
    stored = Run(run)
    warn_of(damage := stored.damage())
    return write_report(stored, path, damage)
