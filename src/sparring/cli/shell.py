"""What all subcommands share: a clean standard output, and errors as messages with an exit status."""

import ctypes
import errno
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from typing import Any

import typer

from sparring.errors import InputError, SparringError
from sparring.storage.strict_json import to_json

_INTERRUPTED = 130
_BAD_PATH = {errno.ENAMETOOLONG, errno.ELOOP, errno.ENOTDIR, errno.EISDIR, errno.EACCES, errno.ENOENT}


@contextmanager
def output(
    as_json: bool, render: Callable[[Any], None], *, converses: bool = False
) -> Iterator[Callable[[Any], None]]:
    """Gives a function that takes the result. Unless the verb `converses`, it prints to standard error."""
    results: list[Any] = []
    try:
        with nullcontext() if converses else _quiet_stdout():
            yield results.append
    except SparringError as error:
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


def assignments(given: list[str] | None) -> dict[str, Any]:
    """`KEY=VALUE` flags, with each value read as YAML."""
    from sparring.experiments.documents import parse_assignment

    return dict(map(parse_assignment, given or ()))


def _show(results: list[Any], as_json: bool, render: Callable[[Any], None]) -> None:
    for result in results:
        if as_json:
            print(to_json(result, indent=2))
        else:
            render(result)


@contextmanager
def _quiet_stdout() -> Iterator[None]:
    """Games print, and some do so from C++, so the file descriptor is moved as well."""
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
