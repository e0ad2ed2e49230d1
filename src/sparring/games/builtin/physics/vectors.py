"""Vectors in the plane, and bodies that move in it. Lengths are in metres and times in seconds."""

from typing import Any, NamedTuple, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

T = TypeVar("T")

_TINY = 1e-12


class Vector(eqx.Module):
    """A vector is two arrays of one shape, as XLA on a CPU does not vectorise an axis of length two."""

    x: Any
    y: Any

    def __add__(self, other: "Vector") -> "Vector":
        return Vector(self.x + other.x, self.y + other.y)

    def __sub__(self, other: "Vector") -> "Vector":
        return Vector(self.x - other.x, self.y - other.y)

    def __mul__(self, factor: Any) -> "Vector":
        return Vector(self.x * factor, self.y * factor)

    def __getitem__(self, index: Any) -> "Vector":
        return Vector(self.x[index], self.y[index])

    def dot(self, other: "Vector") -> Float[Array, "..."]:
        return self.x * other.x + self.y * other.y

    def length(self) -> Float[Array, "..."]:
        """The length is never zero, so that it can be divided by."""
        return jnp.sqrt(self.dot(self) + _TINY)

    def unit(self) -> "Vector":
        return self * (1 / self.length())

    def capped(self, length: float) -> "Vector":
        return self * jnp.minimum(1, length / self.length())

    def left(self) -> "Vector":
        """Turn the vector by a quarter turn anticlockwise."""
        return Vector(-self.y, self.x)

    def seen_along(self, heading: "Vector") -> "Vector":
        """Express the vector as (ahead, to the left) of someone who faces along this unit vector."""
        return Vector(self.dot(heading), self.dot(heading.left()))

    def sum(self, axis: int = 0) -> "Vector":
        return Vector(self.x.sum(axis), self.y.sum(axis))


class Body(NamedTuple):
    position: Vector
    velocity: Vector


def where(condition: Any, chosen: T, otherwise: T) -> T:
    """`jnp.where` over vectors, bodies or whole states."""
    return jax.tree.map(lambda one, other: jnp.where(condition, one, other), chosen, otherwise)


def between(low: Any, high: Any, fraction: Any) -> Any:
    return low + (high - low) * fraction


def features(*parts: Any) -> Float[Array, "D"]:
    """Join numbers, arrays and vectors end to end."""
    return jnp.concatenate([jnp.ravel(leaf).astype(jnp.float32) for leaf in jax.tree.leaves(parts)])
