"""A batch's action arrays as the native moves that games take."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sparring.errors import InputError
from sparring.games import spaces
from sparring.games.contract import View
from sparring.games.spaces import ActionSpace
from sparring.games.spec import GameSpec, Role


def native_actions(spec: GameSpec, role: Role, actions: Mapping[str, Any], count: int) -> Any:
    """A role's actions, indexed by game and lane: Python integers, or arrays that the game may keep."""
    shape, dtype = spaces.action_layout(role.action)
    expected = (count, spec.lanes(role.name), *shape)
    found = np.shape(actions[role.name]) if role.name in actions else None
    if found != expected:
        raise InputError(f"The actions of the role '{role.name}' need the shape {expected}, not {found}")
    array = np.asarray(actions[role.name], dtype)
    if isinstance(role.action, spaces.Discrete):
        return (array + role.action.start).tolist()
    return array.astype(role.action.dtype if isinstance(role.action, spaces.Box) else np.int64)


def is_legal(space: ActionSpace, mask: Any, action: Any) -> bool:
    """Whether a native action is allowed. Without a mask, any action of the space is."""
    if isinstance(space, spaces.Discrete):
        index = action - space.start
        return bool(0 <= index < space.n and (mask is None or mask[index]))
    if isinstance(space, spaces.Box):
        return bool(np.isfinite(action).all())
    offset = 0
    for index, size in zip(action, space.branches, strict=True):
        if not (0 <= index < size and (mask is None or mask[offset + index])):
            return False
        offset += size
    return True


def random_actions(spec: GameSpec, view: View, generator: np.random.Generator) -> dict[str, np.ndarray]:
    """A legal action for every lane: uniform, or standard normal and clipped to a box."""
    return {
        role.name: _draw(role.action, np.asarray(view.legal[role.name]), generator) for role in spec.roles
    }


def _draw(space: ActionSpace, legal: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    shape, dtype = spaces.action_layout(space)
    if isinstance(space, spaces.Box):
        drawn = generator.normal(size=(*legal.shape[:2], space.size)).clip(*space.bounds())
    else:
        scores = np.where(legal, generator.random(legal.shape), -1)
        branches = np.split(scores, np.cumsum(space.branches)[:-1], axis=-1)
        drawn = np.stack([branch.argmax(axis=-1) for branch in branches], axis=-1)
    return drawn.reshape(*legal.shape[:2], *shape).astype(dtype)
