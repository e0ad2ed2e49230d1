"""What all subcommands share: their flags as arguments, a clean standard output, and errors as messages."""

import ctypes
import errno
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, redirect_stdout
from typing import Any

import typer

import sparring
from sparring.errors import ClusterLostError, InputError, SparringError
from sparring.reporting.wording import aligned
from sparring.storage.formats import to_json

_ABOUT_OUTPUT = {"as_json", "style"}
_ASSIGNMENTS = {"overrides", "game_args"}
_INTERRUPTED = 130
_BAD_PATH = {errno.ENAMETOOLONG, errno.ELOOP, errno.ENOTDIR, errno.EISDIR, errno.EACCES, errno.ENOENT}


@contextmanager
def output(
    as_json: bool, render: Callable[[Any], None], *, converses: bool = False
) -> Iterator[Callable[[Any], None]]:
    """Give a function that takes the verb's result, and print that result when the block ends.

    Whatever the verb itself prints goes to standard error, unless it `converses` with the user. An error
    becomes a message and an exit status.
    """
    results: list[Any] = []
    try:
        with nullcontext() if converses else _quiet_stdout():
            yield results.append
    except SparringError as error:
        if isinstance(error, ClusterLostError) and error.saved:
            results.append(sparring.status(error.saved))
        _show(results, as_json, render)
        print(f"Error: {error}", file=sys.stderr)
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None
    except OSError as error:
        if error.filename is None:
            raise
        print(f"Error: {error.filename!s:.300}: {error.strerror}.", file=sys.stderr)
        raise typer.Exit(2 if error.errno in _BAD_PATH else 1) from None
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        raise typer.Exit(_INTERRUPTED) from None
    _show(results, as_json, render)


def flags(context: typer.Context) -> dict[str, Any]:
    """Return the subcommand's flags as keyword arguments of its verb, which has the same names for them.

    A flag that has no value is left to the verb's default. Each `KEY=VALUE` has its value read as YAML.
    """
    names = {each.name for each in context.command.params if each.param_type_name == "option"} - _ABOUT_OUTPUT
    given = {
        name: value for name, value in context.params.items() if name in names and value not in (None, ())
    }
    for name in given.keys() & _ASSIGNMENTS:
        from sparring.experiments.documents import parse_assignment

        given[name] = dict(map(parse_assignment, given[name]))
    return given


def leave_gpus_to_workers() -> None:
    """Keep this process from opening any GPU, as even an unused one costs some of its memory."""
    import jax  # noqa: F401  Before JAX is imported, the choice would be a variable that SLURM's jobs inherit.

    sparring.configure(platform="cpu")


def print_table(rows: Iterable[Sequence[str]]) -> None:
    for line in aligned(list(rows)):
        print(line)


def print_path(written: dict[str, Any]) -> None:
    print(f"Wrote {written['path']}")


def _show(results: list[Any], as_json: bool, render: Callable[[Any], None]) -> None:
    for result in results:
        if as_json:
            print(to_json(result, indent=2))
        else:
            render(result)


@contextmanager
def _quiet_stdout() -> Iterator[None]:
    """Send standard output to standard error, descriptor and all, since some games print from C++."""
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        if os.name == "posix":
            ctypes.CDLL(None).fflush(None)  # C buffers what a game prints, and would write it at exit.
        os.dup2(saved, 1)
        os.close(saved)
