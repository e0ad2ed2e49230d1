"""This optimiser is SOAP (Vyas et al. 2024) without momentum, which would feed the cycles of self-play.

SOAP is Adam in the eigenbases of the running means of g gᵀ and gᵀ g, where g is a matrix's gradient. So a
rare situation is learned about as fast as a common one, even where the two share their weights.
"""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int

_DECAY = 0.99
_REFRESH = 32
"""The eigenbases are found again after this many steps."""
_LONGEST_SIDE = 512
"""A longer side keeps its own basis, since an eigenbasis costs the cube of its length."""
_ROUNDING = 1e-7
"""In float32, an eigenvalue below this share of their sum is noise."""
_WARM_UP = 50


class Side(NamedTuple):
    """A side is a matrix's rows or its columns."""

    covariance: Float[Array, "n n"]
    basis: Float[Array, "n n"]


class Moments(NamedTuple):
    """These are the statistics of one array's gradients. Only a matrix has sides."""

    squares: Float[Array, "..."]
    """The mean squares are those of the gradient in the sides' bases."""
    sides: tuple[Side | None, ...]


class State(NamedTuple):
    steps: Int[Array, ""]
    moments: list[Moments]


def start(parameters: Any) -> State:
    def side(length: int) -> Side | None:
        return Side(jnp.zeros((length, length)), jnp.eye(length)) if 1 < length <= _LONGEST_SIDE else None

    arrays = jax.tree.leaves(eqx.filter(parameters, eqx.is_inexact_array))
    moments = [Moments(jnp.zeros_like(x), tuple(map(side, x.shape)) if x.ndim == 2 else ()) for x in arrays]
    return State(jnp.zeros((), jnp.int32), moments)


def descend(parameters: Any, gradient: Any, state: State, rate: Any, max_norm: Any) -> tuple[Any, State]:
    """Take one step, on a gradient within `max_norm` unless that is None. The rate rises from 0 at first."""
    if max_norm is not None:
        gradient = optax.clip_by_global_norm(max_norm).update(gradient, ())[0]
    gradients, structure = jax.tree.flatten(gradient)
    count = state.steps + 1
    due = count % _REFRESH == _REFRESH // 4
    moments = jax.lax.cond(due, lambda old: list(map(_refreshed, old)), lambda old: old, state.moments)
    steps, moments = zip(*(_step(*each, count) for each in zip(gradients, moments, strict=True)), strict=True)
    change = optax.tree.scale(-rate * jnp.minimum(count / _WARM_UP, 1), jax.tree.unflatten(structure, steps))
    return eqx.apply_updates(parameters, change), State(count, list(moments))


def _step(gradient: Array, moments: Moments, count: Array) -> tuple[Array, Moments]:
    def noted(axis: int, side: Side) -> Side:
        product = gradient.T @ gradient if axis else gradient @ gradient.T
        return side._replace(covariance=optax.incremental_update(product, side.covariance, 1 - _DECAY))

    bases = [side and side.basis for side in moments.sides]
    turned = _in_bases(gradient, bases)
    squares = optax.incremental_update(turned**2, moments.squares, 1 - _DECAY)
    step = turned * jax.lax.rsqrt(squares / (1 - _DECAY**count) + 1e-16)
    sides = tuple(side and noted(axis, side) for axis, side in enumerate(moments.sides))
    return _in_bases(step, jax.tree.map(jnp.transpose, bases)), Moments(squares, sides)


def _refreshed(moments: Moments) -> Moments:
    """Move to the current eigenbases, where the mean squares start as the product of their sums by side.

    Those sums are the eigenvalues. The old mean squares would hold the rare directions back for long.
    """
    if not any(moments.sides):
        return moments
    sides, sums = list(moments.sides), [moments.squares.sum(axis=1), moments.squares.sum(axis=0)]
    for axis, side in enumerate(moments.sides):
        if side is not None:
            values, basis = jnp.linalg.eigh(side.covariance)
            sides[axis], sums[axis] = side._replace(basis=basis), values.clip(_ROUNDING * values.sum())
    return Moments(jnp.outer(sums[0] / (sums[0].sum() + 1e-30), sums[1]), tuple(sides))


def _in_bases(matrix: Array, bases: list[Any]) -> Array:
    """Give Lᵀ M R for the bases L and R, either of which may be None."""
    for axis, basis in enumerate(bases):
        if basis is not None:
            matrix = matrix @ basis if axis else basis.T @ matrix
    return matrix
