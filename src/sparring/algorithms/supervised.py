"""There is one supervised loss. Imitation, NFSP's average policy and AlphaZero fit their targets by it."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Shaped

from sparring.algorithms.alphazero import optimiser
from sparring.compiling import jit, staged
from sparring.games.actions import ActionLayout
from sparring.policies.distributions import Distribution
from sparring.policies.network import Network

_SPREAD = 0.05
"""A continuous target stands for a normal distribution with this deviation, in the policy's units. Without
one, a teacher that never varies would drive the policy's deviation to 0, and leave it nothing to explore."""


def cross_entropy(policy: Distribution, target: Float[Array, "N _"]) -> Float[Array, "N"]:
    """Give −E log π(a) at each decision, where a is drawn from the target.

    A target has a probability for each choice of each branch, and then the continuous values.
    """
    layout, gaussian = policy.layout, policy.gaussian
    pairs = zip(layout.by_branch(target), policy.branches, strict=True)
    terms = [probability * branch.log_probability for probability, branch in pairs]
    if layout.continuous:
        blur = 0.5 * _SPREAD**2 * jnp.exp(-2 * gaussian.log_deviation)
        terms.append(gaussian.log_densities(target[:, layout.mask_size :]) - blur)
    return -jnp.concatenate(terms, axis=1).sum(axis=1)


def as_target(layout: ActionLayout, action: Shaped[Array, "N ..."]) -> Float[Array, "N _"]:
    """Turn actions in the game's units into targets."""
    choices, values = layout.split(layout.unscale(action, jnp))
    certain = [
        choice[:, None] == jnp.arange(n)[None] for choice, n in zip(choices, layout.branches, strict=True)
    ]
    return jnp.concatenate([part.astype(jnp.float32) for part in (*certain, values)], axis=1)


first_moments = staged(optimiser.first_moments)


@jit
def fitted(
    loss: Callable[[Network, ActionLayout, Any], Array],
    network: Network,
    layout: ActionLayout,
    moments: Any,
    minibatches: Any,
    rates: Float[Any, "2"],
) -> tuple[Network, Any, Float[Array, ""]]:
    """Take a step of Muon on each minibatch, at this learning rate and weight decay. Give the mean loss."""
    arrays, fixed = eqx.partition(network, eqx.is_array)

    def step(carry: tuple[Network, Any], minibatch: Any) -> tuple[tuple[Network, Any], Array]:
        network = eqx.combine(carry[0], fixed)
        value, gradient = eqx.filter_value_and_grad(loss)(network, layout, minibatch)
        network, moments = optimiser.descend(network, gradient, carry[1], *rates)
        return (eqx.filter(network, eqx.is_array), moments), value

    (arrays, moments), values = jax.lax.scan(step, (arrays, moments), minibatches)
    return eqx.combine(arrays, fixed), moments, values.mean()
