"""The sum over pairs of pieces: for each piece i, Σⱼ weights[offsets[i, j]] × relu(own[i] + others[j])."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

Own = Float[Array, "N I channels"]
Others = Float[Array, "N J channels"]
Weights = Float[Array, "_ channels"]
Offsets = Int[Array, "N I J"]
"""These are rows of the weights."""


def standard(own: Own, others: Others, weights: Weights, offsets: Offsets) -> Own:
    return (_rows(weights, offsets) * _paired(own, others)).sum(axis=2)


@jax.custom_vjp
def unrolled(own: Own, others: Others, weights: Weights, offsets: Offsets) -> Own:
    """Write the sums out term by term. On a CPU, XLA then makes one loop of each, and stores no pair."""
    terms = (
        _rows(weights, offsets[:, :, j]) * jax.nn.relu(own + others[:, j, None])
        for j in range(others.shape[1])
    )
    return sum(terms, jnp.zeros_like(own))


def _backward(
    operands: tuple[Own, Others, Weights, Offsets], gradient: Own
) -> tuple[Own, Others, Weights, None]:
    own, others, weights, offsets = operands

    def slope(inputs: Array, rows: Array) -> Array:
        return jnp.where(inputs > 0, _rows(weights, rows), 0.0)

    of_own = (slope(own + others[:, j, None], offsets[:, :, j]) for j in range(others.shape[1]))
    of_others = (
        gradient[:, i, None] * slope(own[:, i, None] + others, offsets[:, i]) for i in range(own.shape[1])
    )
    by_pair = gradient[:, :, None] * _paired(own, others)
    of_weights = jnp.zeros_like(weights).at[offsets].add(by_pair, mode="promise_in_bounds")
    return gradient * sum(of_own), sum(of_others, jnp.zeros_like(others)), of_weights, None


unrolled.defvjp(lambda *operands: (unrolled(*operands), operands), _backward)


def _paired(own: Own, others: Others) -> Float[Array, "N I J channels"]:
    return jax.nn.relu(own[:, :, None] + others[:, None])


def _rows(weights: Weights, offsets: Int[Array, "..."]) -> Float[Array, "... channels"]:
    return weights.at[offsets].get(mode="promise_in_bounds", wrap_negative_indices=False)
