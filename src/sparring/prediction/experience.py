"""The transitions that one run learns from, as indices into its problem's outcomes.

They depend on the seed and never on the learner. So every setting meets the same data, and a run is the
same whichever others share its loop, and however its steps are cut into segments.

Axes: T steps, U updates in a step, B transitions in an update.
"""

from bisect import bisect
from enum import IntEnum
from functools import lru_cache

import numpy as np
from jaxtyping import Int

from sparring.prediction.model import Problem
from sparring.prediction.settings import Prediction


class Purpose(IntEnum):
    PROBLEM = 0
    INITIAL_H = 1
    BEHAVIOUR = 2
    REPLAY = 3


def generator(seed: int, purpose: Purpose) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose,)))


class Trajectory:
    """A trajectory has the behaviour's steps, each followed by `replay` draws from the last `capacity`."""

    def __init__(self, problem: Problem, seed: int, replay: int = 0, capacity: int = 1) -> None:
        self._moves = _moves(problem)
        self._last = -1
        self._rng = generator(seed, Purpose.BEHAVIOUR)
        self._replay_rng = generator(seed, Purpose.REPLAY) if replay else self._rng
        self._replay, self._capacity = replay, capacity
        self._stored = np.zeros(0, np.int32)

    def take(self, steps: int) -> Int[np.ndarray, "T U 1"]:
        fresh = self._walk(steps)
        if not self._replay:
            return fresh[:, None, None]
        history = np.concatenate([self._stored, fresh])
        now = np.arange(len(self._stored), len(history))[:, None]
        ages = self._replay_rng.random((steps, self._replay)) * np.minimum(now + 1, self._capacity)
        self._stored = history[-self._capacity :]
        return np.column_stack([fresh, history[now - ages.astype(int)]])[:, :, None]

    def _walk(self, steps: int) -> Int[np.ndarray, "T"]:
        (thresholds, choices), last = self._moves, self._last
        draws = self._rng.random(steps).tolist()
        taken = [last := choices[last][bisect(thresholds[last], draw)] for draw in draws]
        self._last = last
        return np.array(taken, np.int32)


class Batches:
    """Batches are independent transitions from the behaviour's long-run distribution."""

    def __init__(self, problem: Problem, seed: int, size: int) -> None:
        self._thresholds = _thresholds(problem.outcomes.share)
        self._rng = generator(seed, Purpose.BEHAVIOUR)
        self._size = size

    def take(self, steps: int) -> Int[np.ndarray, "T 1 B"]:
        draws = self._rng.random((steps, 1, self._size))
        return np.searchsorted(self._thresholds, draws, side="right").astype(np.int32)


def transitions_per_update(setting: Prediction) -> int:
    return (setting.batch or 1) * (2 if setting.rule.paired else 1)


def experience(setting: Prediction, problem: Problem, seed: int) -> Trajectory | Batches:
    if setting.batch:
        return Batches(problem, seed, transitions_per_update(setting))
    return Trajectory(problem, seed, setting.replay, setting.capacity or 1)


@lru_cache(maxsize=1)
def _moves(problem: Problem) -> tuple[list[list[float]], list[list[int]]]:
    """Return a uniform draw's thresholds and what they pick, after each outcome and then at the start."""
    outcomes, thresholds, choices = problem.outcomes, [], []
    for presence in (*np.eye(len(problem.start)), problem.start):
        chances = presence[outcomes.state] * outcomes.chance
        choices.append(np.flatnonzero(chances).tolist())
        thresholds.append(_thresholds(chances[choices[-1]]).tolist())
    states = [*outcomes.next_state.tolist(), -1]
    return [thresholds[state] for state in states], [choices[state] for state in states]


def _thresholds(chances: np.ndarray) -> np.ndarray:
    totals = np.cumsum(chances)
    return totals[:-1] / totals[-1]
