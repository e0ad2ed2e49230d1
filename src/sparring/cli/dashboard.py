"""`dashboard` and `report`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import sparring
from sparring.cli.options import Json, RunFolder
from sparring.cli.shell import output, print_path

app = typer.Typer()


@app.command()
def dashboard(
    folder: Annotated[Path, Argument(metavar="DIR", help="A run, a sweep, or a folder that holds some.")],
    port: Annotated[
        int | None, Option(metavar="N", help="By default 8765, or any free port if that is taken.")
    ] = None,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen. Beyond this machine, traffic is not encrypted.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A further host name to answer to, such as a proxy's.")
    ] = None,
) -> None:
    """Show runs and sweeps in a browser, live."""
    with output(False, print):
        sparring.dashboard(folder, port=port, host=host, allow_hosts=allow_host or ())


@app.command()
def report(
    run: RunFolder,
    out: Annotated[Path | None, Option(metavar="FILE", help="By default report.html in the run.")] = None,
    as_json: Json = False,
) -> None:
    """Write a run's charts, diagnoses and settings as one HTML file."""
    with output(as_json, print_path) as show:
        show({"path": str(sparring.report(run, out))})
