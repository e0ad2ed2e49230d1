"""AlphaZero's optimiser is Muon (Jordan et al. 2024) for the hidden layers' matrices, and Adam for the rest.

Muon takes the nearest orthogonal matrix to the momentum as its step, and so moves every direction alike.
"""

import math
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from sparring.policies.network import Network

_MAX_GRADIENT_NORM = 2.0
_ADAMS_STEP = 0.2
"""The root mean square of Adam's steps, to which Muon's are scaled."""
_ADAMS_SHARE = 0.25
"""At the rate that suits Muon, the biases would turn most of a layer's units off for good."""
_COEFFICIENTS = np.array([[3.4445, -4.7750, 2.0315]] * 4, np.float32)
"""Each of four iterations maps a singular value s to a s + b s³ + c s⁵."""
_MOMENTUM, _ADAM = optax.trace(0.9, nesterov=True), optax.scale_by_adam(b2=0.99)


def first_moments(network: Network) -> Any:
    matrices, others = _split(network)
    return _MOMENTUM.init(matrices), _ADAM.init(others)


def descend(
    network: Network, gradient: Network, moments: Any, rate: Array, decay: Array
) -> tuple[Network, Any]:
    """Take one step. Matrices also shrink by `rate * decay`, as in AdamW."""
    matrices, others = _split(optax.clip_by_global_norm(_MAX_GRADIENT_NORM).update(gradient, ())[0])
    matrices, muon = _MOMENTUM.update(matrices, moments[0])
    others, adam = _ADAM.update(others, moments[1])
    others = optax.tree.scale(_ADAMS_SHARE, others)
    matrices = jax.tree.map(lambda x: _ADAMS_STEP * math.sqrt(max(x.shape)) * orthogonalised(x), matrices)

    def moved(weight: Array, step: Array) -> Array:
        return weight - rate * (step + decay * weight * (weight.ndim > 1))

    weights = jax.tree.map(moved, eqx.filter(network, eqx.is_inexact_array), eqx.combine(matrices, others))
    return eqx.combine(weights, network), (muon, adam)


def orthogonalised(matrix: Float[Array, "rows columns"]) -> Float[Array, "rows columns"]:
    """Bring every singular value near 1 by Newton and Schulz's iteration."""
    if matrix.shape[0] < matrix.shape[1]:
        return orthogonalised(matrix.T).T

    def iterate(x: Array, coefficients: Any) -> tuple[Array, None]:
        (a, b, c), square = coefficients, x.T @ x
        return x @ (a * jnp.eye(len(square)) + b * square + c * square @ square), None

    return jax.lax.scan(iterate, matrix / (jnp.linalg.norm(matrix) + 1e-12), _COEFFICIENTS)[0]


def _split(network: Network) -> tuple[Any, Any]:
    """Part the trunk's matrices from the other arrays."""

    def is_hidden(path: Any, leaf: Any) -> bool:
        return path[0].name == "trunk" and leaf.ndim == 2

    arrays = eqx.filter(network, eqx.is_inexact_array)
    return eqx.partition(arrays, jax.tree.map_with_path(is_hidden, arrays))
