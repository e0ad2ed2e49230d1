"""Small hosted games for the tests of batches and workers. Workers import this, so it stays light."""

import copy
import ctypes
import os
import random
import signal
import sys
import time
from functools import partial

import numpy as np

from sparring.games import spaces
from sparring.games.contract import Frame
from sparring.games.hosted.game import Hosted
from sparring.games.hosted.moves import random_actions
from sparring.games.settings import GameSettings
from sparring.games.spec import GameSpec, Role, Seat


def host(game, *args, workers=0, timeout=60.0):
    return Hosted(partial(game, *args), GameSettings(name="toy", workers=workers, timeout=timeout))


def play(batch, steps, seed=0):
    """The first view, then the outcome and view of each step of random play."""
    generator, history = np.random.default_rng(0), [batch.reset(seed)]
    for _ in range(steps):
        history += batch.step(random_actions(batch.spec, history[-1], generator))
    return history


class Pile:
    """Take one or two from a pile of 4 to 9; taking the last wins. `mishap` strikes at the third move."""

    spec = GameSpec.symmetric(
        "pile", spaces.Box((2,)), spaces.Discrete(2, start=1), turn_based=True, perfect_information=True
    )

    def __init__(self, mishap=None, unlucky_seed=None):
        self.mishap, self.unlucky_seed = mishap, unlucky_seed

    def reset(self, seed):
        self.seed, self.pile, self.moves = seed, 4 + seed % 6, 0
        if seed == self.unlucky_seed:
            self.pile = 9
            if self.mishap == "reset":
                raise ValueError("no pile")
        return self.frame()

    def step(self, actions):
        mover = self.moves % 2
        self.pile -= actions[mover]
        self.moves += 1
        assert self.pile >= 0
        if self.moves == 3 and self.seed == self.unlucky_seed:
            return MISHAPS[self.mishap](self.frame()) or self.frame()
        if self.pile:
            return self.frame()
        return Frame({}, {}, [1.0, -1.0] if mover == 0 else [-1.0, 1.0], [False] * 2, terminated=True)

    def copy(self, seed):
        return copy.copy(self)

    def frame(self):
        mover, seen = self.moves % 2, np.array([self.pile, self.seed % 1000], float)
        return Frame({mover: seen}, {mover: [True, self.pile > 1]}, [0.0, 0.0], [True] * 2)


def spin(_):
    while True:
        try:
            sum(range(100))
        except Exception:
            continue


def seize(_):
    """Block in native code without releasing the GIL."""
    print("seized", flush=True)
    while True:
        ctypes.PyDLL(None).sleep(60)


MISHAPS = {
    "raise": lambda _: 1 / 0,
    "exit": lambda _: sys.exit(0),
    "spin": spin,
    "sleep": lambda _: time.sleep(60),
    "seize": seize,
    "die": lambda _: os._exit(3),
    "killed": lambda _: os.kill(os.getpid(), signal.SIGKILL),
    "print": lambda _: print("chatter with", os.environ.get("OMP_NUM_THREADS"), "jax" in sys.modules),
    "nan_reward": lambda frame: frame._replace(reward=[np.nan, 0.0]),
    "one_reward": lambda frame: frame._replace(reward=[0.0]),
    "nan_observation": lambda frame: frame._replace(observations={1: [np.inf, 0]}),
    "short_observation": lambda frame: frame._replace(observations={1: [0]}),
    "no_action": lambda frame: frame._replace(legal={1: [False, False]}),
    "short_mask": lambda frame: frame._replace(legal={1: [True]}),
    "two_movers": lambda frame: frame._replace(observations={0: [0, 0], 1: [0, 0]}),
    "truncated": lambda frame: frame._replace(truncated=True),
}


class Hunt:
    """Three steps of two hunters with branched actions and a continuous prey. One hunter leaves early."""

    spec = GameSpec(
        "hunt",
        (Seat("hunter_0", 0, "hunter"), Seat("prey", 1, "prey"), Seat("hunter_1", 0, "hunter")),
        (
            Role(
                "hunter",
                spaces.Dict({"clock": spaces.Discrete(4), "scent": spaces.MultiBinary(2)}),
                spaces.MultiDiscrete((2, 3)),
            ),
            Role("prey", spaces.Box((1,)), spaces.Box((2,), -1, 1)),
        ),
        turn_based=False,
        truncates=True,
        append_seat=True,
        global_state=spaces.Box((1,)),
    )

    def reset(self, seed):
        self.clock, self.chance = 0, random.Random(seed)
        return self.frame([0.0, 0.5, 0.0])

    def step(self, actions):
        assert sorted(actions) == ([0, 1, 2] if self.clock == 0 else [0, 1])
        self.clock += 1
        return self.frame([float(actions[0][1]), float(actions[1][0]), 0.0])

    def frame(self, reward):
        hunter = {"scent": [1, 0], "clock": self.clock}
        seen = {0: hunter, 1: [self.chance.random()]} | ({} if self.clock else {2: hunter})
        alive = [seat in seen for seat in range(3)]
        return Frame(
            seen, {0: [1, 1, 0, 1, 1]}, reward, alive, truncated=self.clock == 3, global_state=[self.clock]
        )
