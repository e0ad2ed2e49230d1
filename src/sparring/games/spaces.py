"""Observation and action spaces, as plain data that a policy file can carry.

Inside Sparring an observation is one flat vector of `size` numbers: `flatten` makes it, in NumPy or
in JAX, and `unflatten` gives the native value back. Discrete parts become one-hot.
Actions have their own layout, in `actions`.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import starmap
from operator import getitem
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

Bound = float | tuple[float, ...] | None
Path = tuple[str | int, ...]
"""The keys that lead to a part of a nested value."""


@dataclass(frozen=True)
class Box:
    """A box is an array of numbers. A bound is one number, one per element in C order, or None for none.

    A box with three axes is an image or a board: (height, width, channels) unless `channels_first`.
    If that is None, nobody knows which axis holds the channels, and no convolution reads the box.

    A box of `variable_length` has two axes, and is a set of rows in any order. A row of zeros is absent.
    """

    shape: tuple[int, ...]
    low: Bound = None
    high: Bound = None
    dtype: str = "float32"
    channels_first: bool | None = False
    kind: Literal["box"] = "box"
    variable_length: bool = False

    def __post_init__(self) -> None:
        if not np.iterable(self.shape):
            raise TypeError("Sparring's Box takes its shape first, and as a tuple, as in Box((5, 5), 0, 1)")
        if self.variable_length and len(self.shape) != 2:
            raise ValueError(f"a box of variable length has the shape (rows, columns), and not {self.shape}")
        object.__setattr__(self, "shape", tuple(int(n) for n in self.shape))
        object.__setattr__(self, "dtype", np.dtype(self.dtype).name)
        object.__setattr__(self, "low", _compact(self.low, self.shape))
        object.__setattr__(self, "high", _compact(self.high, self.shape))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_binary(self) -> bool:
        """Whether it is a `MultiBinary`."""
        return (self.low, self.high, self.dtype) == (0, 1, "int8")

    def bounds(self, dtype: type = np.float32) -> tuple[np.ndarray, np.ndarray]:
        """Return the low and high bound of each element, flat, and infinite where there is none."""
        low: np.ndarray = np.full(self.size, -np.inf if self.low is None else self.low, dtype)
        high: np.ndarray = np.full(self.size, np.inf if self.high is None else self.high, dtype)
        return np.where(low <= -_HUGE, -np.inf, low), np.where(high >= _HUGE, np.inf, high)

    def __str__(self) -> str:
        return f"Box{self.shape}" + " of variable length" * self.variable_length


@dataclass(frozen=True)
class Discrete:
    """A value is one of the `n` integers from `start` on."""

    n: int
    start: int = 0
    kind: Literal["discrete"] = "discrete"
    shape: ClassVar[tuple[int, ...]] = ()
    dtype: ClassVar[str] = "int64"

    @property
    def size(self) -> int:
        return self.n

    @property
    def branches(self) -> tuple[int, ...]:
        return (self.n,)

    @property
    def starts(self) -> tuple[int, ...]:
        return (self.start,)

    def __str__(self) -> str:
        return f"Discrete({self.n})"


@dataclass(frozen=True)
class MultiDiscrete:
    """A value has an integer for each branch. By default they count from zero, and lie along one axis."""

    branches: tuple[int, ...]
    kind: Literal["multi_discrete"] = "multi_discrete"
    dtype: str = field(default="int64", compare=False)
    """The type of the actions that a game takes."""
    starts: tuple[int, ...] = ()
    shape: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "branches", tuple(int(n) for n in self.branches))
        object.__setattr__(self, "starts", tuple(map(int, self.starts)) or (0,) * len(self.branches))
        object.__setattr__(self, "shape", tuple(self.shape) or (len(self.branches),))

    @property
    def size(self) -> int:
        return sum(self.branches)

    def __str__(self) -> str:
        return f"MultiDiscrete{self.branches}"


@dataclass(frozen=True)
class Dict:
    """A value has named parts, which are flattened in the order given."""

    parts: dict[str, Space]
    kind: Literal["dict"] = "dict"

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts.values())

    def __hash__(self) -> int:
        return hash(frozenset(self.parts.items()))

    def __str__(self) -> str:
        return f"Dict({', '.join(f'{name}: {part}' for name, part in self.parts.items())})"


@dataclass(frozen=True)
class Tuple:
    """A value has parts in a fixed order."""

    parts: tuple[Space, ...]
    kind: Literal["tuple"] = "tuple"

    def __post_init__(self) -> None:
        object.__setattr__(self, "parts", tuple(self.parts))

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)

    def __str__(self) -> str:
        return f"Tuple({', '.join(map(str, self.parts))})"


Leaf = Box | Discrete | MultiDiscrete
Space = Annotated[Box | Discrete | MultiDiscrete | Dict | Tuple, Field(discriminator="kind")]

_HUGE = float(np.finfo(np.float32).max)  # Stands for infinity, which JSON lacks.


def MultiBinary(shape: int | Sequence[int]) -> Box:  # noqa: N802
    """Return the space of arrays of zeros and ones. In an action, each element is a branch of two choices."""
    return Box(tuple(np.atleast_1d(shape)), 0, 1, "int8")


def paths(space: Space, path: Path = ()) -> Iterator[tuple[Path, Leaf]]:
    """Yield the space's arrays and integers with their paths, in the order of the flat vector."""
    if isinstance(space, Dict | Tuple):
        for key, part in space.parts.items() if isinstance(space, Dict) else enumerate(space.parts):
            yield from paths(part, (*path, key))
    else:
        yield path, space


def leaves(space: Space) -> Iterator[Leaf]:
    return (leaf for _, leaf in paths(space))


def volumes(space: Space) -> list[Box]:
    """Return the space's boxes with three axes."""
    return [leaf for leaf in leaves(space) if isinstance(leaf, Box) and len(leaf.shape) == 3]


def sets(space: Space) -> list[Box]:
    """Return the space's boxes of variable length."""
    return [leaf for leaf in leaves(space) if isinstance(leaf, Box) and leaf.variable_length]


def without_channels(space: Space) -> Space:
    """Return the space without its channel axes, which matter to a network but change no value."""
    if isinstance(space, Dict):
        return Dict({name: without_channels(part) for name, part in space.parts.items()})
    if isinstance(space, Tuple):
        return Tuple(tuple(map(without_channels, space.parts)))
    return replace(space, channels_first=None) if isinstance(space, Box) else space


def shape_name(shape: Sequence[int]) -> str:
    """Write a shape as the settings spell it, such as `12x8x8`."""
    return "x".join(map(str, shape))


def leaf_values(space: Space, value: Any) -> Iterator[tuple[Leaf, Any]]:
    """Yield each leaf of the space with its part of a native value."""
    return ((leaf, reduce(getitem, path, value)) for path, leaf in paths(space))


def fits(leaf: Leaf, shape: tuple[int, ...]) -> bool:
    """Return whether an array can be a leaf's value. A transposed board cannot, though its size is right."""
    transposed = isinstance(leaf, Box) and len(shape) == len(leaf.shape) and shape != leaf.shape
    return math.prod(shape) == math.prod(leaf.shape) and not transposed


def assemble(space: Space, values: Iterator[Any]) -> Any:
    """Build a native value from the value of each leaf."""
    if isinstance(space, Dict):
        return {name: assemble(part, values) for name, part in space.parts.items()}
    return tuple(assemble(part, values) for part in space.parts) if isinstance(space, Tuple) else next(values)


def flat_dtype(space: Space) -> np.dtype:
    """Return the type of the flat vector, which has one byte an element where that loses nothing."""
    types = {leaf.dtype if isinstance(leaf, Box) else "bool" for leaf in leaves(space)} - {"bool"}
    if types <= {"int8"}:
        return np.dtype("int8")
    return np.dtype("uint8" if types == {"uint8"} else "float32")


def flatten(space: Space, value: Any, dtype: np.dtype, xp: Any = np) -> Any:
    """Turn one native value into a vector. `xp` is `numpy` or `jax.numpy`."""
    pieces = []
    for leaf, part in leaf_values(space, value):
        array = xp.asarray(part).reshape(-1)
        if array.size != math.prod(leaf.shape):
            raise ValueError(f"a value of shape {np.shape(part)} does not fit {leaf}")
        if isinstance(leaf, Box):
            pieces.append(array.astype(dtype))
        else:
            branches = enumerate(zip(leaf.starts, leaf.branches, strict=True))
            pieces += [(array[i] == start + xp.arange(n)).astype(dtype) for i, (start, n) in branches]
    return pieces[0] if len(pieces) == 1 else xp.concatenate(pieces)


def split(space: Space, flat: Any) -> Iterator[tuple[Leaf, Any]]:
    """Yield each leaf with its part of the vectors that `flatten` made, along any leading axes."""
    offset = 0
    for leaf in leaves(space):
        yield leaf, flat[..., offset : offset + leaf.size]
        offset += leaf.size


def unflatten(space: Space, flat: Any) -> Any:
    """Return the native value that `flatten` turned into the start of this vector."""
    return assemble(space, starmap(leaf_value, split(space, flat)))


def leaf_value(leaf: Leaf, flat: np.ndarray) -> Any:
    """Return a leaf's native value from its part of a vector, along any leading axes."""
    shape = (*flat.shape[:-1], *leaf.shape)
    if isinstance(leaf, Box):
        return flat.reshape(shape).astype(leaf.dtype)
    chosen = [part.argmax(axis=-1) for part in np.split(flat, np.cumsum(leaf.branches)[:-1], axis=-1)]
    value = (np.stack(chosen, axis=-1) + leaf.starts).reshape(shape)
    return value if shape else int(value)


def _compact(bound: Any, shape: tuple[int, ...]) -> Bound:
    if bound is None:
        return None
    array = np.asarray(bound, float)
    if array.size != math.prod(shape):
        array = np.broadcast_to(array, shape)
    values = array.reshape(-1).clip(-_HUGE, _HUGE)
    if (np.abs(values) == _HUGE).all():
        return None
    return float(values[0]) if (values == values[0]).all() else tuple(values.tolist())
