"""Agents and their sensors, with the habits of ML-Agents' own."""

from functools import cache, lru_cache
from typing import NamedTuple

from toys.unity_build import wire

PLAIN, SPATIAL, VARIABLE = 1, 2, 4


class Behaviour(NamedTuple):
    name: str
    branches: tuple = ()
    continuous: int = 0

    def announcement(self, old):
        sizes = wire.nested(
            9,
            wire.integer(1, self.continuous),
            wire.integer(2, len(self.branches)),
            wire.integers(3, self.branches),
        )
        if old:
            sizes = wire.integers(3, self.branches or [self.continuous]) + wire.integer(6, not self.branches)
        return wire.text(7, self.name) + wire.integer(8, True) + sizes


class Sensor:
    def __init__(self, name, shape, kinds=(PLAIN,), mapping=()):
        self.shape = wire.integers(1, shape)
        self.facts = wire.integers(5, mapping) + wire.integers(6, kinds) + wire.text(8, name)

    def floats(self, packed):
        return _before_floats(self.shape, len(packed), self.facts) + packed + self.facts

    def pngs(self, *files):
        return wire.nested(13, self.shape, wire.integer(2, 1), wire.nested(3, *files), self.facts)


@cache
def _before_floats(shape, size, facts):
    whole = wire.nested(13, shape, wire.nested(4, wire.nested(1, bytes(size))), facts)
    return whole[: -size - len(facts)]


@lru_cache(4096)
def _numbers(agent, group, mask, done, cut_short):
    """What an agent sends again and again is encoded once, which keeps the stand-in's own time small."""
    flags = wire.integer(8, done) + wire.integer(9, cut_short)
    return flags + wire.integer(10, agent) + wire.integers(11, mask) + wire.integer(14, group)


class Agent:
    """A game gives it `readings` and `act`, and perhaps `forbidden`."""

    def __init__(self, academy, behaviour, group=0):
        self.academy, self.behaviour, self.group = academy, behaviour, group
        self.id = None
        self.ended = False
        self.reward = self.group_reward = 0.0
        self.mask = ()

    @property
    def enabled(self):
        return self.id is not None

    def forbidden(self):
        return ()

    def enable(self):
        self.id, self.ended = next(self.academy.ids), False
        self.reward = self.group_reward = 0.0

    def disable(self):
        self.end_episode()
        self.id = None

    def request_decision(self):
        self.ended, self.mask = False, self.forbidden()
        self.academy.queue(self, self._record(self.mask), deciding=True)

    def end_episode(self, cut_short=False):
        """A second end sends nothing, so its reward is left for the next episode's first record."""
        if not self.ended:
            self.ended = True
            self.academy.queue(self, self._record((), True, cut_short))

    def _record(self, mask, done=False, cut_short=False):
        record = _numbers(self.id, self.group, mask, done, cut_short) + self.readings()
        if self.reward or self.group_reward:
            record += wire.real(7, self.reward) + wire.real(15, self.group_reward)
            self.reward = self.group_reward = 0.0
        return wire.key(1, len(record)) + record
