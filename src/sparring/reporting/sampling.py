"""Reading a run's logs at a cost that does not grow with their length."""

import logging
import math
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from sparring.storage.journal import Row, parse_row, read_lines

__all__ = ["Row", "sample", "sample_rows"]

T = TypeVar("T")
OnDamage = Callable[[str], object]

_NAMES = ("learner", "stage")

logger = logging.getLogger("sparring")


def sample(path: Path, parse: Callable[[bytes], T], on_damage: OnDamage = logger.warning) -> list[T]:
    """The first line, the last, and others evenly spaced; all of them if the file is short."""
    return list(read_lines(path, parse, sampled=True, on_damage=on_damage))


def sample_rows(path: Path, on_damage: OnDamage = logger.warning) -> list[Row]:
    """A sample of a log of metrics. A row keeps its `learner`, its `stage` and its finite numbers."""
    return sample(path, _row, on_damage)


def _row(line: bytes) -> Row:
    return {
        key: str(value) if key in _NAMES else value
        for key, value in parse_row(line).items()
        if key in _NAMES or (isinstance(value, int | float) and math.isfinite(value))
    }
