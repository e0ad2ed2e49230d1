"""A behaviour's records become arrays, and its actions become messages."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from sparring.games import spaces
from sparring.games.actions import ActionLayout
from sparring.games.engines.link import Behaviour, LinkError, Records
from sparring.games.engines.unity.messages import Message
from sparring.games.engines.unity.sensors import Sensor
from sparring.games.spaces import Box, Discrete, MultiDiscrete, Space

_NUMBERS = attrgetter("agent", "reward", "group", "group_reward", "done", "cut_short")
_NUMBER_TYPES = (np.int32, np.float32, np.int32, np.float32, bool, bool)


@dataclass(frozen=True)
class Codec:
    """A codec translates for one behaviour."""

    name: str
    """The game's name for the behaviour, which has the team in it."""
    behaviour: Behaviour
    sensors: tuple[Sensor, ...]
    layout: ActionLayout
    dtype: np.dtype
    old_actions: bool
    """Before protocol 1.3 an action was one list of floats, which were all choices or all continuous."""

    @classmethod
    def of(cls, announcement: Message, first: Message, channels_first: bool) -> "Codec":
        """Read the actions from the announcement, and the sensors from a record, which alone shows them."""
        name, _, team = announcement.name.partition("?team=")
        if not (team or "0").removeprefix("-").isdecimal():
            raise LinkError(f"its behaviour {announcement.name} has no number for its team")
        if not first.readings:
            raise LinkError(f"its behaviour {name} has no sensor")
        sensors = tuple(
            Sensor.of(reading, sensor, channels_first)
            for reading, sensor in zip(first.readings, _sensor_names(first.readings), strict=True)
        )
        observation = spaces.Dict({sensor.name: sensor.space for sensor in sensors})
        continuous, branches = announcement.sizes.continuous, tuple(announcement.sizes.branches)
        if old := not (continuous or branches):
            sizes = tuple(announcement.old_sizes)
            continuous, branches = (sum(sizes), ()) if announcement.old_is_continuous else (0, sizes)
        if not (continuous or branches) or continuous < 0 or min(branches, default=1) < 1:
            raise LinkError(f"its behaviour {name} has no action, or a branch with no choice")
        action = _action_space(continuous, branches)
        behaviour = Behaviour(name, int(team or 0), observation, action)
        layout = ActionLayout.of(action)
        return cls(announcement.name, behaviour, sensors, layout, spaces.flat_dtype(observation), old)

    def decode(self, records: Sequence[Message]) -> Records:
        columns = zip(*map(_NUMBERS, records), strict=True)
        agent, reward, group, group_reward, done, cut_short = map(np.array, columns, _NUMBER_TYPES)
        observation, legal = self._observations(records), self._legal(records)
        return Records(
            self.behaviour, agent, observation, legal, reward, group, group_reward, done, done & cut_short
        )

    def encode(self, actions: np.ndarray, into: Message) -> None:
        """Add the rows to a list of actions."""
        if self.old_actions:
            for row in actions.tolist():
                into.add(old=row)
            return
        choices, values = np.split(actions, [len(self.layout.branches)], axis=1)
        for chosen, continuous in zip(choices.astype(int).tolist(), values.tolist(), strict=True):
            into.add(choices=chosen, continuous=continuous)

    def _observations(self, records: Sequence[Message]) -> np.ndarray:
        readings = [record.readings for record in records]
        if wrong := set(map(len, readings)) - {len(self.sensors)}:
            raise LinkError(
                f"one agent of its behaviour {self.name} has {len(self.sensors)} sensors, "
                f"and another has {wrong.pop()}"
            )
        parts = [sensor.rows([each[index] for each in readings]) for index, sensor in enumerate(self.sensors)]
        return np.concatenate(parts, axis=1, dtype=self.dtype)

    def _legal(self, records: Sequence[Message]) -> np.ndarray:
        """Unity marks what is forbidden, and sends no mask if nothing is."""
        size = self.layout.mask_size
        if not size:
            return np.ones((len(records), 0), bool)
        masks = [record.forbidden or bytes(size) for record in records]
        if wrong := set(map(len, masks)) - {size}:
            raise LinkError(f"its behaviour {self.name} has {size} choices, but a mask of {wrong.pop()}")
        return np.frombuffer(b"".join(masks), np.uint8).reshape(-1, size) == 0


def _sensor_names(readings: Sequence[Message]) -> list[str]:
    """Old packages send no names, and a build does not check that they differ."""
    names = [reading.sensor for reading in readings]
    usable = all(names) and len(set(names)) == len(names)
    return names if usable else [f"obs_{index}" for index in range(len(names))]


def _action_space(continuous: int, branches: tuple[int, ...]) -> Space:
    values = Box((continuous,), -1, 1)
    if not branches:
        return values
    choices = Discrete(branches[0]) if len(branches) == 1 else MultiDiscrete(branches)
    return spaces.Dict({"discrete": choices, "continuous": values}) if continuous else choices
