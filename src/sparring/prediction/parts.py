"""Cutting settings and seeds into parts. It needs no JAX, so that a sweep's launcher can do it too."""

import math
from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


def even_parts(items: Sequence[T], most: int) -> list[Sequence[T]]:
    """Cut items into as few parts as can be, of one size but for the last, so that few shapes compile."""
    size = math.ceil(len(items) / math.ceil(len(items) / max(1, most)))
    return [items[start : start + size] for start in range(0, len(items), size)]
