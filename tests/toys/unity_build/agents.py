"""Agents and their sensors, with the habits of ML-Agents' own."""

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
        return wire.nested(13, self.shape, wire.nested(4, wire.nested(1, packed)), self.facts)

    def pngs(self, *files):
        return wire.nested(13, self.shape, wire.integer(2, 1), wire.nested(3, *files), self.facts)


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
        self.academy.queue(self, self._record(wire.integers(11, self.mask)), deciding=True)

    def end_episode(self, cut_short=False):
        """A second end sends nothing, so its reward is left for the next episode's first record."""
        if not self.ended:
            self.ended = True
            self.academy.queue(self, self._record(wire.integer(8, True) + wire.integer(9, cut_short)))

    def _record(self, particulars):
        rewards = wire.real(7, self.reward), wire.real(15, self.group_reward)
        self.reward = self.group_reward = 0.0
        number, group = wire.integer(10, self.id), wire.integer(14, self.group)
        return wire.nested(1, *rewards, particulars, number, self.readings(), group)
