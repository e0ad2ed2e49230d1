"""Randomness as a function of the seed and of what it is for, so that a resume has none to restore."""

from enum import IntEnum

import numpy as np


class Purpose(IntEnum):
    WEIGHTS = 0
    UPDATE = 1
    RATING = 2
    EVALUATION = 3
    ANCHORS = 4
    RESTART = 5
    PAYOFFS = 6
    STAGE = 7


def generator(seed: int, purpose: Purpose, *counters: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose, *counters)))
