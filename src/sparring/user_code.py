"""This module tells the user's own code from all other, and reports the errors that it makes."""

import ast
import inspect
import linecache
import re
import sys
import sysconfig
import textwrap
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from sparring.errors import InputError, SparringError

SPARRING = Path(__file__).resolve().parent
_SYSTEM = (sysconfig.get_path("stdlib"), "/dev", "/etc", "/proc", "/sys", "/usr/lib", "/usr/share")
_NOT_THE_USERS = (SPARRING, *(Path(folder).resolve() for folder in _SYSTEM))
_TYPED_AT_A_PROMPT = ("<ipython-input", "<python-input", "<stdin")
_TRACING_ERRORS = {"ConcretizationTypeError", "TracerArrayConversionError", "TracerIntegerConversionError"}

named_packages: set[str] = set()
"""The user has named code in these packages, so their lines are the user's even if they are installed."""


class Line(NamedTuple):
    file: str
    number: int

    def __str__(self) -> str:
        return f"{self.file}, line {self.number}"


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
        if isinstance(error, SparringError) and not (isinstance(error, InputError) and _users_line(error)):
            raise
        raise InputError(f"{what} {describe_error(error)}") from error


@contextmanager
def importing(module: str) -> Iterator[None]:
    """Report what an import in the block raises. A script may also exit, as one that parses flags does."""
    try:
        with reported_as(f"Importing {module}"):
            yield
    except SystemExit as error:
        raise InputError(f"Importing {module} {describe_error(error)}") from error


def describe_error(error: BaseException, *, in_libraries: bool = False) -> str:
    """Say what some code raised, in words that follow its name, with the innermost line that is the user's.

    If no line is the user's, `in_libraries` gives the innermost line of all.
    """
    line = _users_line(error) or next((each for each, _ in _lines(error) if in_libraries), None)
    place = f" ({line})" if line else ""
    if _TRACING_ERRORS & {kind.__name__ for kind in type(error).__mro__}:
        return (
            f"uses a traced array as a Python value{place}: {str(error).splitlines()[0].rstrip('.')}. "
            "Use jnp.where or jax.lax.cond in place of if, and jax.numpy in place of NumPy."
        )
    message = error.msg if isinstance(error, SyntaxError) and line else error
    return f"raised {type(error).__name__}: {message}{place}{_remedy(error, line) if line else ''}"


def describe_methods(instance: object, *names: str) -> str:
    """Say where those of an object's methods begin that are the user's. The sentence may be empty."""
    places = []
    for name in names:
        method = inspect.unwrap(getattr(type(instance), name, len))
        if (code := getattr(method, "__code__", None)) and _is_users_code(
            code.co_filename, method.__module__
        ):
            places.append(f"`{name}` ({Line(code.co_filename, code.co_firstlineno)})")
    return f"See its {', '.join(places)}." if places else ""


def with_place(message: str, place: str) -> str:
    """Add a sentence that points to the user's code, unless the message has a line of theirs already."""
    files = re.findall(r"\(([^()]+), line \d+\)", message)
    has_line = any(file in place or is_users(Path(file).resolve()) for file in files)
    return message if has_line or not place else f"{message}\n{place}"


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


def _lines(error: BaseException) -> list[tuple[Line, str]]:
    """List the lines that led to an error, each with the name of its module, from the innermost outwards."""
    frames = traceback.walk_tb(error.__traceback__)
    lines = [(Line(each.f_code.co_filename, at), each.f_globals.get("__name__", "")) for each, at in frames]
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        lines.append((Line(error.filename, error.lineno), ""))
    return lines[::-1]


def _users_line(error: BaseException) -> Line | None:
    return next((line for line, module in _lines(error) if _is_users_code(line.file, module)), None)


def _is_users_code(file: str, module: str) -> bool:
    if file.startswith(_TYPED_AT_A_PROMPT):
        return True
    return file.endswith(".py") and (
        module.partition(".")[0] in named_packages or is_users(Path(file).resolve())
    )


def _remedy(error: BaseException, line: Line) -> str:
    """Many public games were written before PettingZoo renamed this class, and left a module of its name."""
    source = linecache.getlines(line.file)
    calls_selector = "agent_selector(" in "".join(source[line.number - 1 : line.number])
    if not (calls_selector and isinstance(error, TypeError) and "'module' object" in str(error)):
        return ""
    with suppress(SyntaxError):  # The file has been edited since.
        for node in ast.walk(ast.parse("".join(source))):
            if isinstance(node, ast.alias) and node.name == "agent_selector":
                line = Line(line.file, node.lineno)
    return (
        f". PettingZoo has renamed that class. In {line}, import `AgentSelector as agent_selector` in place "
        "of `agent_selector`."
    )
