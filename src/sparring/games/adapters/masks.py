"""Where Gymnasium's and PettingZoo's games put their legal-action masks."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sparring.games import spaces
from sparring.games.spaces import ActionSpace
from sparring.games.spec import Role

MASK_KEY = "action_mask"


def holds_mask(native_space: Any) -> bool:
    parts = getattr(native_space, "spaces", None)
    return isinstance(parts, dict) and MASK_KEY in parts


def with_mask_key(role: Role) -> Role:
    return replace(role, mask_key=MASK_KEY)


def find_mask(space: ActionSpace, observation: Any, info: Mapping[str, Any]) -> np.ndarray | None:
    """A flat mask from the observation or else the info, where it may come as one array a branch."""
    mask = observation.get(MASK_KEY) if isinstance(observation, dict) else None
    mask = info.get(MASK_KEY) if mask is None else mask
    if mask is None or isinstance(space, spaces.Box):
        return None
    if isinstance(space, spaces.MultiDiscrete) and np.ndim(mask[0]):
        mask = np.concatenate(list(mask))
    return np.asarray(mask, bool).ravel()
