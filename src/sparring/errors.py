"""The errors that Sparring reports in plain words, without a traceback."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


class SparringError(Exception):
    """Something went wrong that the message explains. The command exits with status 1."""


class InputError(SparringError, ValueError):
    """A file, name or value given to Sparring cannot be used. The command exits with status 2."""


class SettingError(InputError):
    """One setting of an experiment is at fault. Whoever has read the file adds the line."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(key, problem)
        self.key, self.problem = key, problem

    def __str__(self) -> str:
        return f"{self.key}: {self.problem}"


class GameError(SparringError):
    """A game or a bot broke the contract, raised or hung."""


class StorageError(SparringError):
    """A file could not be written."""


class ClusterLostError(SparringError):
    """The Ray cluster can no longer be reached."""

    saved: Path | None = None
    """This run or sweep holds all the work that had come back."""

    def after_saving(self, folder: Path, remedy: str) -> "ClusterLostError":
        error = ClusterLostError(f"{self} {folder} has all the work that had come back. {remedy}")
        error.saved = folder
        return error


class DivergenceError(SparringError):
    """Training produced numbers that are not finite."""


@contextmanager
def blaming(key: str) -> Iterator[None]:
    """Report bad input in the block as a fault of this setting."""
    try:
        yield
    except InputError as error:
        raise SettingError(key, str(error)) from error


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """Give the choice that is most like a misspelt word, if any is at least as like it as the cutoff."""
    near = difflib.get_close_matches(word.lower().replace("-", "_"), sorted(choices), n=1, cutoff=cutoff)
    return near[0] if near else None


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choice nearest to a misspelt word, or all of them if none is near."""
    known = sorted(choices)
    near = nearest(word, known)
    return f"Did you mean '{near}'?" if near else f"Choose from: {', '.join(known)}."


def require(holds: object, key: str, problem: str) -> None:
    """Refuse a setting unless a condition holds."""
    if not holds:
        raise SettingError(key, problem)
