"""This module tells the user's own code from all other, and reports the errors that it makes."""

import inspect
import sys
import sysconfig
import textwrap
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from sparring.errors import InputError, SparringError

SPARRING = Path(__file__).resolve().parent
_SYSTEM = (sysconfig.get_path("stdlib"), "/dev", "/etc", "/proc", "/sys", "/usr/lib", "/usr/share")
_NOT_THE_USERS = (SPARRING, *(Path(folder).resolve() for folder in _SYSTEM))
_TYPED_AT_A_PROMPT = ("<ipython-input", "<python-input", "<stdin")
_TRACING_ERRORS = {"ConcretizationTypeError", "TracerArrayConversionError", "TracerIntegerConversionError"}


def is_users(file: Path) -> bool:
    """Say whether a file lies outside the system, Python, Sparring and the installed libraries."""
    installed = "site-packages" in file.parts or "dist-packages" in file.parts
    return not (installed or any(map(file.is_relative_to, _NOT_THE_USERS)))


@contextmanager
def reported_as(what: str) -> Iterator[None]:
    """Report an exception in the block as bad input: "`what` raised KeyError: 'x' (FILE, line N)".

    Sparring's own errors already explain themselves, and pass unchanged unless the user's code caused them.
    """
    try:
        yield
    except Exception as error:
        if isinstance(error, SparringError) and not (isinstance(error, InputError) and _users_frames(error)):
            raise
        raise InputError(f"{what} {describe_error(error)}") from error


def describe_error(error: BaseException, *, in_libraries: bool = False) -> str:
    """Say what some code raised, in words that follow its name, with the innermost line that is the user's.

    If no line is the user's, `in_libraries` gives the innermost line of all.
    """
    frames = _users_frames(error) or (traceback.extract_tb(error.__traceback__) if in_libraries else [])
    place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    if _TRACING_ERRORS & {kind.__name__ for kind in type(error).__mro__}:
        return (
            f"uses a traced array as a Python value{place}: {str(error).splitlines()[0].rstrip('.')}. "
            "Use jnp.where or jax.lax.cond in place of if, and jax.numpy in place of NumPy."
        )
    return f"raised {type(error).__name__}: {error}{place}"


def name_of(code: Any) -> str:
    """Name a function, a method or a class with its file, as in "Mine.opponents (mine.py)"."""
    code = code.func if isinstance(code, partial) else inspect.unwrap(code)
    named = code if hasattr(code, "__qualname__") else type(code)
    source = getattr(named, "__code__", None)
    file = source.co_filename if source else getattr(sys.modules.get(named.__module__), "__file__", None)
    return f"{named.__qualname__} ({file})" if file else named.__qualname__


def call(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function that may be the user's, and report what it raises under its name."""
    with reported_as(name_of(function)):
        return function(*arguments)


def wrong_return(function: Any, wanted: str, returned: Any) -> InputError:
    """Make the error for a user's function that has returned something that cannot be used."""
    shown = textwrap.shorten(str(returned), 200, placeholder=" ...")
    return InputError(f"{name_of(function)} should give {wanted}. It gave {shown}.")


def _users_frames(error: BaseException) -> list[traceback.FrameSummary]:
    return [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename.startswith(_TYPED_AT_A_PROMPT)
        or (frame.filename.endswith(".py") and is_users(Path(frame.filename).resolve()))
    ]
