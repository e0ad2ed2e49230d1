"""A batch's action arrays as the native moves that games take."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sparring.errors import InputError
from sparring.games import spaces
from sparring.games.contract import Frame, View
from sparring.games.spaces import ActionSpace
from sparring.games.spec import GameSpec, Role


def native_actions(spec: GameSpec, role: Role, actions: Mapping[str, Any], count: int) -> Any:
    """A role's actions, indexed by game and lane: Python integers, or arrays that the game may keep."""
    shape, dtype = spaces.action_layout(role.action)
    expected = (count, spec.lanes(role.name), *shape)
    found = np.shape(actions[role.name]) if role.name in actions else None
    if found != expected:
        raise InputError(f"The actions of the role '{role.name}' need the shape {expected}, not {found}")
    native = spaces.to_native(role.action, np.asarray(actions[role.name], dtype))
    return native.tolist() if isinstance(role.action, spaces.Discrete) else native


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


def random_move(spec: GameSpec, frame: Frame, seat: int, generator: np.random.Generator) -> Any:
    """A seat's native action: uniform over the legal ones, or over a box."""
    space = spec.role(spec.seats[seat].role).action
    if isinstance(space, spaces.Box):
        low, high = space.bounds()
        low = np.where(np.isfinite(low), low, np.minimum(high, 1) - 2)
        high = np.where(np.isfinite(high), high, np.maximum(low, -1) + 2)
        return spaces.to_native(space, generator.uniform(low, high).reshape(space.shape).astype(np.float32))
    options = [np.flatnonzero(branch) for branch in split_mask(space, frame.legal.get(seat))]
    drawn = [each[generator.integers(len(each))] for each in options]
    return space.start + int(drawn[0]) if isinstance(space, spaces.Discrete) else np.array(drawn, space.dtype)


def split_mask(space: spaces.Discrete | spaces.MultiDiscrete, mask: Any) -> list[np.ndarray]:
    """A mask for each branch. Without a mask, everything is legal."""
    whole = np.ones(space.size, bool) if mask is None else np.asarray(mask, bool)
    return [whole] if len(space.branches) == 1 else np.split(whole, np.cumsum(space.branches)[:-1])


def _draw(space: ActionSpace, legal: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    shape, dtype = spaces.action_layout(space)
    if isinstance(space, spaces.Box):
        drawn = generator.normal(size=(*legal.shape[:2], space.size)).clip(*space.bounds())
    else:
        scores = np.where(legal, generator.random(legal.shape), -1)
        branches = np.split(scores, np.cumsum(space.branches)[:-1], axis=-1)
        drawn = np.stack([branch.argmax(axis=-1) for branch in branches], axis=-1)
    return drawn.reshape(*legal.shape[:2], *shape).astype(dtype)
