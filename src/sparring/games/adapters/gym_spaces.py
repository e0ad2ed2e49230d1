"""The conversion of Gymnasium's spaces to ours."""

import sys
from collections.abc import Mapping
from types import ModuleType
from typing import Any

import numpy as np

from sparring.errors import InputError
from sparring.games import spaces
from sparring.games.settings import Channels
from sparring.games.spaces import Space
from sparring.plugins import import_extra

_MOST_COLOURS = 4
_PLAIN_FOR_COLOURS, _PLAIN_FOR_PLANES = 2, 5
"""How many times more oblong the other reading must make an image, for it to be ruled out."""


def library_of(space: Any) -> ModuleType:
    """Return `gymnasium.spaces`, or `gym.spaces` for an older game that takes its spaces from there."""
    old = sys.modules.get("gym.spaces")
    return old if old and isinstance(space, old.Space) else import_extra("gymnasium.spaces", "gymnasium")


def observation_space(space: Any, channels: Channels = None) -> Space:
    """Return the space whose `flatten` takes this Gymnasium space's values as they are."""
    gym = library_of(space)

    def box(low: Any, high: Any) -> Space:
        return spaces.Box(space.shape, low, high, space.dtype, channels_first(space.shape, channels))

    if isinstance(space, gym.Box):
        return box(space.low, space.high)
    if isinstance(space, gym.Discrete):
        return spaces.Discrete(int(space.n), int(_starts(space)))
    if isinstance(space, gym.MultiBinary):
        return box(0, 1)
    if isinstance(space, gym.MultiDiscrete):
        if np.any(_starts(space)):  # Stored policies read these as plain numbers.
            return box(space.start, space.start + space.nvec - 1)
        return spaces.MultiDiscrete(tuple(space.nvec.ravel()))
    if isinstance(space, gym.Dict) and space.spaces:
        return spaces.Dict({name: observation_space(part, channels) for name, part in space.spaces.items()})
    if isinstance(space, gym.Tuple) and space.spaces:
        return spaces.Tuple(tuple(observation_space(part, channels) for part in space.spaces))
    raise InputError(
        f"The observation space {space} cannot become a vector of a fixed length. "
        "Use Box, Discrete, MultiDiscrete or MultiBinary, or a Dict or Tuple of those."
    )


def action_space(space: Any) -> Space:
    """Return the space whose native actions are members of this Gymnasium space."""
    gym = library_of(space)
    if isinstance(space, gym.Discrete):
        return spaces.Discrete(int(space.n), int(_starts(space)))
    if isinstance(space, gym.MultiDiscrete):
        branches, starts = tuple(space.nvec.ravel()), tuple(_starts(space).ravel())
        return spaces.MultiDiscrete(branches, dtype=space.dtype.name, starts=starts, shape=space.shape)
    if isinstance(space, gym.MultiBinary):
        return spaces.MultiBinary(space.shape)
    if isinstance(space, gym.Dict) and space.spaces:
        return spaces.Dict({name: action_space(part) for name, part in space.spaces.items()})
    if isinstance(space, gym.Tuple) and space.spaces:
        return spaces.Tuple(tuple(map(action_space, space.spaces)))
    if not isinstance(space, gym.Box):
        fix = "Use Box, Discrete, MultiDiscrete or MultiBinary, or a Dict or Tuple of those."
    elif np.issubdtype(space.dtype, np.floating):
        return spaces.Box(space.shape, space.low, space.high, space.dtype)
    else:
        fix = "Continuous actions would be cut to whole numbers. Use a Box of floats, or MultiDiscrete."
    raise InputError(f"The action space {space} is not supported. {fix}")


def stated_channels(metadata: Mapping[str, Any]) -> Channels:
    """Return where an environment's `metadata` says that its images have their channels."""
    if "channels_first" not in metadata:
        return None
    return "first" if metadata["channels_first"] else "last"


def channels_first(shape: tuple[int, ...], channels: Channels) -> bool | None:
    """Gymnasium does not say where the channels are. None means that the settings and the shape do not."""
    if len(shape) != 3:
        return False
    if stated := channels.get(spaces.shape_name(shape)) if isinstance(channels, dict) else channels:
        return stated == "first"
    if _are_channels(*shape):
        return True
    return False if _are_channels(*reversed(shape)) else None


def _starts(space: Any) -> np.ndarray:
    """The discrete spaces of the old `gym` may have no `start`."""
    return np.asarray(getattr(space, "start", np.zeros(space.shape, int)))


def _are_channels(end: int, middle: int, far: int) -> bool:
    """Return whether `end` is plainly no side of the image, as in 3 x 84 x 84 and unlike 12 x 8 x 8."""
    as_side, as_channels = (max(side, middle) / max(min(side, middle), 1) for side in (end, far))
    if end <= _MOST_COLOURS and end < middle:
        return as_side >= _PLAIN_FOR_COLOURS * as_channels
    return middle == far > _MOST_COLOURS and as_side >= _PLAIN_FOR_PLANES
