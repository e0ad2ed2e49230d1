"""The `sparring` command. Each subcommand parses, calls the verb of the same name, and prints."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer
from typer import Option

import sparring
from sparring.cli import (
    check,
    comms,
    contests,
    dashboard,
    files,
    imitation,
    learn,
    levels,
    runs,
    sweeps,
    watch,
)
from sparring.cli.help import CommandsByJob

app = typer.Typer(
    cls=CommandsByJob,
    help="Train agents by playing them against each other, and learn how strong they really are.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        print(sparring.__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Options that come before any subcommand."""
    sparring.configure()


for commands in (runs, learn, contests, imitation, levels, check, files, sweeps, dashboard, watch, comms):
    app.add_typer(commands.app)


def main() -> None:
    atexit.register(gc.freeze)  # The interpreter need not search the heap as it exits.
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="replace")  # On Windows, a pipe's encoding has no Greek letters.
    app(prog_name="sparring")
