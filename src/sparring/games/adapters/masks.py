"""Where Gymnasium's and PettingZoo's games put their legal-action masks, and in which forms."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sparring.games import spaces
from sparring.games.actions import ActionLayout
from sparring.games.spec import Role

MASK_KEY = "action_mask"


def holds_mask(native_space: Any) -> bool:
    parts = getattr(native_space, "spaces", None)
    return isinstance(parts, dict) and MASK_KEY in parts


def with_mask_key(role: Role) -> Role:
    return replace(role, mask_key=MASK_KEY)


def find_mask(role: Role, observation: Any, info: Mapping[str, Any]) -> np.ndarray | None:
    """Return the flat mask from the observation or else the info, if either has one."""
    mask = observation.get(MASK_KEY) if isinstance(observation, dict) else None
    mask = info.get(MASK_KEY) if mask is None else mask
    if mask is None or not role.layout.branches:
        return None
    return flat_mask(role.action, mask).astype(bool)


def flat_mask(space: spaces.Space, mask: Any) -> np.ndarray:
    """Lay a mask end to end. It may be flat already, or have the form that Gymnasium's `sample` takes.

    That form nests like the space, and has None for a part that is free. For each switch of a `MultiBinary`
    it has 0 to hold it off, 1 to hold it on, and 2 to leave it free.
    """
    if isinstance(mask, Mapping):
        if not (isinstance(space, spaces.Dict) and mask.keys() <= space.parts.keys()):
            raise ValueError(f"a mask with the keys {list(mask)} does not fit {space}")
        return np.hstack([_part_mask(part, mask.get(name)) for name, part in space.parts.items()])
    if isinstance(mask, tuple | list) and not all(map(np.isscalar, mask)):
        if isinstance(space, spaces.Tuple) and len(mask) == len(space.parts):
            return np.hstack(list(map(_part_mask, space.parts, mask)))
        return np.hstack([flat_mask(space, branch) for branch in mask])
    flat = np.ravel(mask)
    if isinstance(space, spaces.Box) and space.is_binary and flat.size == space.size:
        return np.column_stack([flat != 1, flat != 0]).ravel()
    return flat


def _part_mask(space: spaces.Space, mask: Any) -> np.ndarray:
    size = ActionLayout.of(space).mask_size
    flat = np.ones(size, bool) if mask is None or not size else flat_mask(space, mask)
    if len(flat) != size:
        raise ValueError(f"the part {space} of the action needs a mask of {size} values, not {len(flat)}")
    return flat
