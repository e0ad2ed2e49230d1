"""These functions check the arguments that several verbs share."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sparring.errors import InputError
from sparring.settings import parse_count


def whole_number(name: str, value: Any, least: int, most: float = math.inf) -> int:
    """Read a count in any of its spellings, such as `2M`, and refuse one that is out of range."""
    try:
        number = parse_count(value)
    except ValueError as error:
        raise InputError(f"--{name} {value}: {error}") from error
    if not least <= number <= most:
        upper = "" if most == math.inf else f" and at most {most:,}"
        raise InputError(f"--{name} {value}: should be at least {least}{upper}")
    return number


def precision(within: float | None) -> float | None:
    """Check the half-width that is asked of a score's interval."""
    if within is not None and not (isinstance(within, int | float) and 0.001 <= within <= 0.5):
        raise InputError(f"--within {within}: should be a score of at least 0.001 and at most 0.5")
    return within


def several(given: Sequence[Any], what: str) -> list[Any]:
    """Collect arguments that may come one by one, or as a list."""
    items = [item for each in given for item in (each if isinstance(each, list | tuple) else [each])]
    if not items:
        raise InputError(f"Give at least one {what}.")
    return items


def _writable(name: str, given: str | os.PathLike[str], *suffixes: str) -> Path:
    path = Path(given).expanduser()
    if path.suffix.lower() not in suffixes:
        raise InputError(f"--{name} {path}: should end in {' or '.join(suffixes)}")
    if not path.parent.is_dir():
        raise InputError(f"--{name} {path}: should be in a folder that exists, and {path.parent} is none")
    return path


def output_file(out: str | os.PathLike[str], *suffixes: str, force: bool) -> Path:
    """Check where a verb is to write, before it does any work."""
    path = _writable("out", out, *suffixes)
    if path.exists() and not force:
        raise InputError(f"{path} exists. Choose another --out, or replace it with --force.")
    return path


def new_log(name: str, given: str | os.PathLike[str]) -> Path:
    """Check where a log is to be written. People's games cannot be played again, so none is ever replaced."""
    path = _writable(name, given, ".jsonl")
    if os.path.lexists(path):
        raise InputError(f"{path} exists, and a log is never replaced. Choose another --{name}.")
    return path


def time_limit(name: str, seconds: float | None) -> float:
    """Check a number of seconds, and turn None into no limit."""
    if seconds is not None and not seconds > 0:
        raise InputError(f"--{name} {seconds}: should be above 0")
    return math.inf if seconds is None else seconds
