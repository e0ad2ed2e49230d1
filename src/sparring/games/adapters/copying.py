"""A search copies a game for every move, so the adapters copy their own parts as cheaply as they can."""

from typing import Any, TypeVar

Original = TypeVar("Original")


def shallow_copy(original: Original, **changes: Any) -> Original:
    """Copy an object, with some attributes replaced. This is several times faster than `copy.copy`."""
    copy = object.__new__(type(original))
    copy.__dict__ = original.__dict__ | changes
    return copy
