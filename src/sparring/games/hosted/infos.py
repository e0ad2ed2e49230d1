"""A hosted game's last `info` for each seat is kept as plain data, so that it can leave its process."""

from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any

import numpy as np

from sparring.games.spec import GameSpec
from sparring.grouping import group_by_key

Info = tuple[dict[str, Any], ...]
"""A finished game has a dict for each seat."""
_DEEPEST = 8


def copied(value: Any, depth: int = 0) -> Any:
    """Copy numbers, texts, arrays and their containers. Any other object becomes the name of its type."""
    if value is None or type(value) in (bool, int, float, str, bytes):
        return value
    if hasattr(value, "__array__") and (array := np.array(value)).dtype != object:
        return array if array.ndim else array.item()
    if isinstance(value, Mapping) and depth < _DEEPEST:
        return {str(key): copied(each, depth + 1) for key, each in value.items()}
    if isinstance(value, list | tuple) and depth < _DEEPEST:
        return [copied(each, depth + 1) for each in value]
    return f"<{type(value).__name__}>"


def means(spec: GameSpec, infos: np.ndarray, teams: np.ndarray) -> dict[str, float]:
    """Average each number over the games' seats in these teams that give it. Nested keys are dotted."""
    own = (
        info[seat]
        for info, team in zip(infos, teams, strict=True)
        for seat in np.flatnonzero(spec.teams == team)
    )
    by_key = group_by_key(item for each in own for item in _numbers(each))
    return {key: float(np.mean(values)) for key, values in by_key.items()}


def _numbers(info: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for key, value in info.items():
        if isinstance(value, Mapping):
            yield from _numbers(value, f"{prefix}{key}.")
        elif isinstance(value, Real):
            yield prefix + key, float(value)
