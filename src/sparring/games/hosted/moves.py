"""These functions turn a batch's arrays into the native moves that games take, and draw random ones."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sparring.errors import InputError
from sparring.games import spaces
from sparring.games.actions import ActionLayout
from sparring.games.contract import Frame, View
from sparring.games.spec import GameSpec, Role


def native_actions(spec: GameSpec, role: Role, actions: Mapping[str, Any], count: int) -> Any:
    """Return a role's native actions, indexed by game and lane. A game may keep the arrays in them."""
    layout = role.layout
    expected = (count, spec.lanes(role.name), *layout.shape)
    found = np.shape(actions[role.name]) if role.name in actions else None
    if found != expected:
        raise InputError(f"The actions of the role '{role.name}' need the shape {expected}, not {found}")
    parts = layout.native_parts(np.asarray(actions[role.name], layout.dtype))
    if not layout.nested:
        return parts[0]
    return [
        [spaces.assemble(role.action, iter(lane)) for lane in zip(*game, strict=True)]
        for game in zip(*parts, strict=True)
    ]


def is_legal(spec: GameSpec, frame: Frame, seat: int, action: Any) -> bool:
    """Return whether a seat may take a native action."""
    layout, legal = _options(spec, frame, seat)
    try:
        return bool(layout.contains(layout.from_native(action), legal))
    except ValueError:
        return False


def random_move(spec: GameSpec, frame: Frame, seat: int, generator: np.random.Generator) -> Any:
    """Draw a legal native action for a seat."""
    layout, legal = _options(spec, frame, seat)
    return layout.to_native(layout.sample(legal, generator.random(layout.width)))


def random_actions(spec: GameSpec, view: View, generator: np.random.Generator) -> dict[str, np.ndarray]:
    """Draw a legal action for every lane of a batch."""

    def draw(layout: ActionLayout, legal: Any) -> np.ndarray:
        return layout.sample(np.asarray(legal), generator.random((*legal.shape[:2], layout.width)))

    return {role.name: draw(role.layout, view.legal[role.name]) for role in spec.roles}


def _options(spec: GameSpec, frame: Frame, seat: int) -> tuple[ActionLayout, np.ndarray]:
    layout, mask = spec.role(spec.seats[seat].role).layout, frame.legal.get(seat)
    return layout, np.ones(layout.mask_size, bool) if mask is None else np.asarray(mask, bool)
