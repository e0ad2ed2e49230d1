"""A single-agent Gymnasium task that reports statistics."""

import threading

import gymnasium
import numpy as np


class Errand(gymnasium.Env):
    """Run the errand, for a reward of 1, on one of four days. Each day of waiting costs `penalty`."""

    observation_space = gymnasium.spaces.Box(0, 4, (1,), np.float32)
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, penalty=0.0):
        self.penalty = penalty

    def reset(self, seed=None, options=None):
        self.day = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.day += 1
        info = {"days": np.int64(self.day), "errand": {"run": bool(action)}, "lock": threading.Lock()}
        reward = 1.0 if action else -self.penalty
        return np.array([self.day], np.float32), reward, bool(action) or self.day == 4, False, info
