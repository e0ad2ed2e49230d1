"""The one layout of actions: discrete branches and a continuous part, whatever space a game declares.

Inside Sparring an action is a single array. It holds a choice for each branch, counted from zero, and then
the continuous values, in the game's units. A native action is the same thing as a member of the declared
space. A mask has an entry for each choice of each branch, end to end.

Methods take any leading axes, and `xp` is `numpy` or `jax.numpy`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import accumulate, pairwise
from operator import getitem
from typing import Any, NamedTuple

import numpy as np

from sparring.games import spaces
from sparring.games.spaces import Box, Discrete, Leaf, MultiDiscrete, Path, Space


class Part(NamedTuple):
    """A part is a leaf of an action space. It is a `Box` only if it is continuous."""

    path: Path
    leaf: Leaf
    columns: range
    """Where it lies in a flattened action."""


@dataclass(frozen=True)
class ActionLayout:
    """A layout stores, checks, draws and converts the actions of a space. Each role has one."""

    space: Space
    parts: tuple[Part, ...]
    """The parts are in the declared order, which the branches and the continuous values each keep."""

    @classmethod
    def of(cls, space: Space) -> "ActionLayout":
        leaves = {path: _as_action(leaf) for path, leaf in spaces.paths(space)}
        order = sorted(leaves, key=lambda path: isinstance(leaves[path], Box))
        edges = pairwise(accumulate((math.prod(leaves[path].shape) for path in order), initial=0))
        columns = {path: range(*edge) for path, edge in zip(order, edges, strict=True)}
        return cls(space, tuple(Part(path, leaf, columns[path]) for path, leaf in leaves.items()))

    @cached_property
    def branches(self) -> tuple[int, ...]:
        """The number of choices in each branch."""
        return tuple(n for _, leaf, _ in self.parts if not isinstance(leaf, Box) for n in leaf.branches)

    @cached_property
    def continuous(self) -> int:
        """The number of continuous values."""
        return sum(leaf.size for _, leaf, _ in self.parts if isinstance(leaf, Box))

    @property
    def mask_size(self) -> int:
        return sum(self.branches)

    @property
    def size(self) -> int:
        """The length of an action with its branches one-hot, which is the width of a network's head."""
        return self.mask_size + self.continuous

    @cached_property
    def width(self) -> int:
        """The number of elements in an action."""
        return len(self.branches) + self.continuous

    @property
    def nested(self) -> bool:
        """Whether a native action is a dict or a tuple."""
        return bool(self.parts[0].path)

    @property
    def single_choice(self) -> bool:
        """Whether an action is one move from a list, as search, tables and Q-learning need."""
        return isinstance(self.space, Discrete)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return (self.width,) if self.nested else self.parts[0].leaf.shape

    @cached_property
    def dtype(self) -> np.dtype:
        """Choices that lie beside continuous values are floats too, which is exact up to 2^24."""
        return np.dtype("float32" if self.continuous else "int32")

    @cached_property
    def bounds(self) -> np.ndarray:
        """The low and the high bound of each continuous value, as two rows. A missing bound is infinite."""
        boxes = [leaf.bounds() for _, leaf, _ in self.parts if isinstance(leaf, Box)]
        return np.hstack([np.zeros((2, 0), np.float32), *boxes])

    def split(self, actions: Any) -> tuple[list[Any], Any]:
        """Return the choice [...] of each branch, and the continuous values [..., C]."""
        flat = actions.reshape(*actions.shape[: actions.ndim - len(self.shape)], self.width)
        return [flat[..., i] for i in range(len(self.branches))], flat[..., len(self.branches) :]

    def join(self, choices: Sequence[Any], values: Any, xp: Any = np) -> Any:
        """Undo `split`."""
        parts = [choice[..., None] for choice in choices] + ([values] if self.continuous else [])
        columns = [each.astype(self.dtype) for each in parts]
        return xp.concatenate(columns, axis=-1).reshape((*values.shape[:-1], *self.shape))

    def by_branch(self, array: Any) -> list[Any]:
        """Cut a mask, or anything else with an entry for each choice, into its branches."""
        return [array[..., start:end] for start, end in pairwise(accumulate(self.branches, initial=0))]

    def has_legal_action(self, legal: Any, xp: Any = np) -> Any:
        """Return whether a mask leaves a choice in every branch."""
        found = xp.ones(legal.shape[:-1], bool)
        for mask in self.by_branch(legal):
            found &= mask.any(axis=-1)
        return found

    def contains(self, actions: Any, legal: Any, xp: Any = np) -> Any:
        """Return whether every choice is legal, and every continuous value is finite and within bounds."""
        choices, values = self.split(actions)
        inside: Any = True
        if self.continuous:
            inside = (xp.isfinite(values) & (values == self._clipped(values, xp))).all(axis=-1)
        for choice, mask in zip(choices, self.by_branch(legal), strict=True):
            inside &= (mask & (choice[..., None] == _row(np.arange(mask.shape[-1]), mask))).any(axis=-1)
        return inside

    def clip(self, actions: Any, xp: Any = np) -> Any:
        """Return the actions with their continuous values clipped to the bounds."""
        choices, values = self.split(actions)
        return self.join(choices, self._clipped(values, xp), xp)

    def sample(self, legal: Any, uniform: Any, xp: Any = np) -> Any:
        """Turn `width` random numbers from [0, 1) into an action that is uniform over the legal ones.

        A value without bounds lies in [-1, 1]. One with a single bound lies in a range of at least that size.
        """
        choices = []
        for index, mask in enumerate(self.by_branch(legal)):
            counted = xp.cumsum(mask, axis=-1)
            choices.append(xp.argmax(counted > uniform[..., index, None] * counted[..., -1:], axis=-1))
        low, high = self.bounds
        low = np.where(np.isfinite(low), low, np.minimum(high, 1) - 2)
        high = np.where(np.isfinite(high), high, np.maximum(low, -1) + 2)
        values = _stretched(2 * uniform[..., len(choices) :] - 1, low, high)
        return self.join(choices, self._clipped(values, xp), xp)

    def scale(self, actions: Any, xp: Any = np) -> Any:
        """Convert a policy's actions, in which a bounded value spans [-1, 1], to the game's units."""
        if not self.continuous:
            return actions
        choices, values = self.split(actions)
        return self.join(choices, self._clipped(_stretched(values, *self._span), xp), xp)

    def unscale(self, actions: Any, xp: Any = np) -> Any:
        """Convert actions in the game's units to a policy's."""
        (choices, values), (low, high) = self.split(actions), self._span
        reach = np.where(high > low, (high - low) / 2, 1)
        return self.join(choices, (values - _row((low + high) / 2, values)) / _row(reach, values), xp)

    def to_native(self, actions: Any, xp: Any = np) -> Any:
        """Return the actions as the game takes them. In a dict or a tuple, each part has the leading axes."""
        return spaces.assemble(self.space, iter(self.native_parts(actions, xp)))

    def native_parts(self, actions: Any, xp: Any = np) -> list[Any]:
        """Return the native value of each part. On the host, a `Discrete` part is made of Python integers."""
        leading = actions.shape[: actions.ndim - len(self.shape)]
        flat, natives = actions.reshape(*leading, self.width), []
        for _, leaf, columns in self.parts:
            value = flat[..., columns.start : columns.stop]
            dtype = np.dtype(leaf.dtype if xp is np else leaf.dtype.replace("64", "32"))  # As JAX would.
            if not isinstance(leaf, Box):
                value = value.astype(int) + _row(np.array(leaf.starts), value)
            elif dtype.itemsize > value.dtype.itemsize:  # A bound such as 0.1 is a little wider in float32.
                value = value.astype(dtype).clip(*leaf.bounds(np.float64))
            value = value.astype(dtype).reshape((*leading, *leaf.shape))
            natives.append(value.tolist() if xp is np and isinstance(leaf, Discrete) else value)
        return natives

    def from_native(self, native: Any, xp: Any = np) -> Any:
        """Convert one native action. It is a `ValueError` if that lacks the parts or shapes of the space."""
        choices, values = [], [xp.zeros(0, self.dtype)]
        try:
            for path, leaf, columns in self.parts:
                part = xp.asarray(reduce(getitem, path, native))
                flat = part.reshape(len(columns)) if part.ndim else part.repeat(len(columns))
                if isinstance(leaf, Box):
                    values.append(flat.astype(self.dtype))
                else:  # A fraction must not pass for the choice that it would be rounded to.
                    choices += list(xp.where(flat % 1 == 0, flat - np.array(leaf.starts), -1))
        except (LookupError, TypeError, ValueError) as error:
            raise ValueError(f"the action {native!r:.200} does not fit {self.space}") from error
        return self.join(choices, xp.concatenate(values), xp)

    @property
    def _span(self) -> np.ndarray:
        """A policy's -1 and 1 stand for these values."""
        return np.where(np.isfinite(self.bounds).all(axis=0), self.bounds, np.array([[-1], [1]], np.float32))

    def _clipped(self, values: Any, xp: Any) -> Any:
        low, high = self.bounds
        return xp.clip(values, _row(low, values), _row(high, values)) if self.continuous else values


def _as_action(leaf: Leaf) -> Leaf:
    """Each switch of a `MultiBinary` is a branch with the choices off and on."""
    if isinstance(leaf, Box) and leaf.is_binary:
        return MultiDiscrete((2,) * leaf.size, dtype=leaf.dtype, shape=leaf.shape)
    return leaf


def _stretched(values: Any, low: np.ndarray, high: np.ndarray) -> Any:
    """Map [-1, 1] to [low, high]."""
    return _row((low + high) / 2, values) + values * _row((high - low) / 2, values)


def _row(constants: np.ndarray, like: Any) -> np.ndarray:
    """Give a vector as many axes as an array has, since JAX can be set to refuse implicit ones."""
    return constants.reshape((1,) * (like.ndim - 1) + constants.shape)
