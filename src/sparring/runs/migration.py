"""A run of an older format, restated so that it means today what it meant when it was stored."""

import copy
from typing import Any

import numpy as np

from sparring.games.spec import GameSpec

_FORMAT_1: dict[str, Any] = {"evaluation.score": "ranks"}
"""By dotted key, the settings that format 1 lacked, with the values that do what it did."""


def upgraded(experiment: dict[str, Any], spec: GameSpec | None = None) -> dict[str, Any]:
    """A resolved experiment of format 1 in today's settings. `spec` is the game as its policies record it."""
    experiment = copy.deepcopy(experiment)
    for key, value in _FORMAT_1.items():
        *sections, name = key.split(".")
        holder: Any = experiment
        for section in sections:
            holder = holder.get(section) if isinstance(holder, dict) else None
        if isinstance(holder, dict):
            holder.setdefault(name, value)
    return experiment


def upgraded_tensors(tensors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A checkpoint's arrays under today's names. Format 1 kept a score for each game of a spell."""
    for name in [name for name in tensors if name.endswith("/spell/scores")]:
        outcomes = tensors.pop(name)[:, None] == np.array([[1, 0.5, 0]])
        tensors[name.replace("/spell/scores", "/spell/tallies")] = outcomes.astype(np.float32)
    return tensors
