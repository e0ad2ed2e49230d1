"""Unity's `.demo` files are a source of recorded decisions."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sparring.demonstrations.recorded import Recorded
from sparring.errors import InputError
from sparring.games import spaces
from sparring.games.engines.unity.behaviours import Codec
from sparring.games.engines.unity.demos import Demo
from sparring.games.spaces import Box, Leaf
from sparring.games.spec import GameSpec, Role

SUFFIX = ".demo"


def read_demo(path: Path, spec: GameSpec | None) -> Iterator[Recorded]:
    """Yield the decisions of the file's one agent. An episode is a game.

    Unity lets a person take a forbidden action. No policy could, so such a decision is left out.
    """
    demo = Demo.open(path)
    behaviour = demo.codec.behaviour
    own = Role(behaviour.name, behaviour.observation, behaviour.action)
    role = _role(path, demo.codec, spec) if spec else own
    seat, layout = spec.seats_of(role.name)[0] if spec else 0, role.layout
    for number, episode, record, action in demo.decisions():
        sensed = spaces.split(behaviour.observation, record.observation[0])
        parts = map(_converted, sensed, spaces.leaves(role.observation))
        seen, legal = spaces.assemble(role.observation, parts), record.legal[0]
        if layout.contains(taken := layout.scale(action.reshape(layout.shape)), legal):
            yield Recorded(f"record {number}", episode, seat, seen, legal, layout.to_native(taken))


def _role(path: Path, codec: Codec, spec: GameSpec) -> Role:
    """Find the role with the behaviour's name, or else the only one with its shapes."""
    behaviour = codec.behaviour
    named = [role for role in spec.roles if role.name == behaviour.name]
    fitting = [role for role in named or spec.roles if _fits(codec, role)]
    if len(fitting) != 1:
        raise InputError(
            f"{path} fits {'several roles' if fitting else 'no role'} of {spec}. "
            f"It records {behaviour.name} seeing {behaviour.observation}, choosing {behaviour.action}."
        )
    return fitting[0]


def _fits(codec: Codec, role: Role) -> bool:
    recorded, wanted = (
        (list(map(_shape, spaces.leaves(observation))), layout.branches, layout.continuous)
        for observation, layout in (
            (codec.behaviour.observation, codec.layout),
            (role.observation, role.layout),
        )
    )
    return recorded == wanted


def _shape(leaf: Leaf) -> tuple[int, ...]:
    """Give an image's shape with channels last, so that a recording outlives an upgrade of the package."""
    return (*leaf.shape[1:], leaf.shape[0]) if _has_channels_first(leaf) else leaf.shape


def _converted(sensed: tuple[Leaf, np.ndarray], wanted: Leaf) -> Any:
    """Give an image the game's order of axes, and its range: 0 to 255 for PNG, and otherwise 0 to 1."""
    recorded, flat = sensed
    value = flat.reshape(recorded.shape)
    if len(recorded.shape) != 3:
        return value
    value = np.moveaxis(value, *(0 if _has_channels_first(each) else 2 for each in (recorded, wanted)))
    if wanted.dtype == "uint8":
        return value if recorded.dtype == "uint8" else np.rint(value * 255)
    return value / 255 if recorded.dtype == "uint8" else value


def _has_channels_first(leaf: Leaf) -> bool:
    return isinstance(leaf, Box) and len(leaf.shape) == 3 and bool(leaf.channels_first)
