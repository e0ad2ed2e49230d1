"""A behaviour's share of each message becomes arrays, and its actions become JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparring.games import spaces
from sparring.games.actions import ActionLayout
from sparring.games.adapters.masks import MASK_KEY, flat_mask
from sparring.games.engines.link import Behaviour, LinkError
from sparring.games.spaces import Box, Discrete

Json = Mapping[str, Any]

_MOST_CHANNELS = 4


@dataclass(frozen=True)
class Codec:
    """A codec translates for one behaviour."""

    behaviour: Behaviour
    sensors: dict[str, Box | Discrete]
    actions: spaces.Dict
    """The actions by their keys, even if there is only one."""
    layout: ActionLayout

    @classmethod
    def of(cls, name: str, team: int, observation: Json, action: Json, first: Json) -> "Codec":
        """Read the spaces that an agent declares. Its first observation shows which parts are bytes."""
        if not observation or not action:
            raise LinkError(f"its policy {name} has no observation, or no action")
        sensors = {
            key: _sensor(key, each, first[key]) for key, each in observation.items() if key != MASK_KEY
        }
        parts = {key: _action(key, declared) for key, declared in action.items()}
        space = spaces.Dict(dict(parts)) if len(parts) > 1 else next(iter(parts.values()))
        behaviour = Behaviour(name, team, spaces.Dict(dict(sensors)), space)
        return cls(behaviour, sensors, spaces.Dict(dict(parts)), ActionLayout.of(space))

    def observations(self, sent: Sequence[Json]) -> np.ndarray:
        parts = [_rows(key, space, [each[key] for each in sent]) for key, space in self.sensors.items()]
        dtype = spaces.flat_dtype(self.behaviour.observation)
        return np.concatenate(parts, axis=1, dtype=dtype, casting="unsafe")

    def legal(self, observations: Sequence[Json], infos: Sequence[Json]) -> np.ndarray:
        """A mask may be beside the observation too, where an exported model finds it."""
        legal = np.ones((len(infos), self.layout.mask_size), bool)
        for row, observation, info in zip(legal, observations, infos, strict=True):
            if (sent := observation.get(MASK_KEY, info.get(MASK_KEY))) is not None:
                if len(mask := flat_mask(self.actions, sent)) != len(row):
                    raise LinkError(f"an agent has {len(row)} choices, but an {MASK_KEY} of {len(mask)}")
                row[:] = mask
        return legal

    def encode(self, actions: np.ndarray) -> list[dict[str, Any]]:
        parts = self.layout.native_parts(actions.reshape(len(actions), *self.layout.shape))
        columns = [np.asarray(part).tolist() for part in parts]
        return [dict(zip(self.actions.parts, row, strict=True)) for row in zip(*columns, strict=True)]


def _sensor(key: str, declared: Json, first: Any) -> Box | Discrete:
    shape = tuple(int(length) for length in np.ravel(declared["size"]))
    if declared["space"] == "discrete":
        return Discrete(shape[0])
    if declared["space"] != "box":
        raise LinkError(f"its observation {key} has the space '{declared['space']}', and not box or discrete")
    if not isinstance(first, str):
        return Box(shape, channels_first=None if len(shape) == 3 else False)
    if len(shape) == 3 and shape[0] <= _MOST_CHANNELS:  # A camera declares planes, but sends whole pixels.
        shape = (*shape[1:], shape[0])
    return Box(shape, 0, 255, "uint8")


def _action(key: str, declared: Json) -> Box | Discrete:
    size, kind = int(declared["size"]), declared["action_type"]
    if kind not in ("discrete", "continuous") or size < 1:
        raise LinkError(f"its action {key} is declared as {declared}, which is no choice and no numbers")
    return Discrete(size) if kind == "discrete" else Box((size,), -1, 1)


def _rows(key: str, space: Box | Discrete, values: list[Any]) -> np.ndarray:
    """Give each value as a flat row. Godot writes NaN as null, which NumPy reads as NaN again."""
    try:
        if isinstance(space, Discrete):
            one_hot = np.reshape(values, (len(values), 1)) == np.arange(space.n)
            return one_hot[one_hot.any(axis=1)].reshape(len(values), space.n)
        if space.dtype == "uint8":
            return np.frombuffer(bytes.fromhex("".join(values)), np.uint8).reshape(len(values), space.size)
        return np.array(values, np.float32).reshape(len(values), space.size)
    except (TypeError, ValueError) as error:
        raise LinkError(f"its observation {key} does not fit {space}, which it declared") from error
