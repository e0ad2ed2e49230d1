"""Gymnasium's spaces as ours."""

from typing import Any

import numpy as np

from sparring.errors import InputError
from sparring.games import spaces
from sparring.games.spaces import ActionSpace, Space
from sparring.plugins import import_extra

_MOST_LEADING_CHANNELS = 4


def observation_space(space: Any) -> Space:
    """The space whose `flatten` takes this Gymnasium space's values as they are."""
    gym = import_extra("gymnasium.spaces", "gymnasium")
    if isinstance(space, gym.Box):
        return spaces.Box(space.shape, space.low, space.high, space.dtype, _channels_first(space.shape))
    if isinstance(space, gym.Discrete):
        return spaces.Discrete(int(space.n), int(space.start))
    if isinstance(space, gym.MultiBinary):
        return spaces.MultiBinary(space.shape)
    if isinstance(space, gym.MultiDiscrete):
        if np.any(space.start):  # Our branches count from zero, so these are read as plain numbers.
            return spaces.Box(space.shape, space.start, space.start + space.nvec - 1, space.dtype)
        return spaces.MultiDiscrete(tuple(space.nvec.ravel()))
    if isinstance(space, gym.Dict) and space.spaces:
        return spaces.Dict({name: observation_space(part) for name, part in space.spaces.items()})
    if isinstance(space, gym.Tuple) and space.spaces:
        return spaces.Tuple(tuple(observation_space(part) for part in space.spaces))
    raise InputError(
        f"The observation space {space} cannot become a vector of a fixed length. "
        "Use Box, Discrete, MultiDiscrete or MultiBinary, or a Dict or Tuple of those."
    )


def action_space(space: Any) -> ActionSpace:
    """A Discrete, MultiDiscrete or Box action space as ours."""
    gym = import_extra("gymnasium.spaces", "gymnasium")
    if isinstance(space, gym.Discrete):
        return spaces.Discrete(int(space.n), int(space.start))
    if isinstance(space, gym.MultiDiscrete):
        if space.nvec.ndim == 1 and not np.any(space.start):
            return spaces.MultiDiscrete(tuple(space.nvec))
        fix = "Its branches must lie along one axis and count from zero."
    elif isinstance(space, gym.Box):
        if np.issubdtype(space.dtype, np.floating):
            return spaces.Box(space.shape, space.low, space.high, space.dtype)
        fix = "Continuous actions would be cut to whole numbers. Use a Box of floats, or MultiDiscrete."
    else:
        fix = "Use Discrete, MultiDiscrete (a branch of 2 for each switch) or Box."
    raise InputError(f"The action space {space} is not supported. {fix}")


def _channels_first(shape: tuple[int, ...]) -> bool:
    """Gymnasium does not say where the channels are. They come last unless the first axis is plainly them."""
    return len(shape) == 3 and shape[0] <= _MOST_LEADING_CHANNELS and shape[0] < min(shape[1:])
