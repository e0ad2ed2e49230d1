"""A policy π is tempered to π^f. With f below 1 it errs more, and mostly by the moves it likes next best."""

import math
from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp

from sparring.policies.network import Network
from sparring.policies.neural import Policy


def tempered(policy: Policy, power: float) -> Policy:
    """Give an ordinary policy whose every network plays the original's probabilities to this power."""
    members = ({role: _tempered(each, power) for role, each in member.items()} for member in policy.members)
    return replace(policy, members=tuple(members))


def _tempered(network: Network, power: float) -> Network:
    """The logits are multiplied by the power, the means stay, and the variances are divided by it."""
    if network.log_deviation is None:
        return network.sharpened(power)

    def scaled(outputs: jax.Array) -> jax.Array:
        choices, means = jnp.split(outputs, [len(outputs) - len(network.log_deviation)])  # type: ignore[arg-type]
        return jnp.concatenate([power * choices, means])

    changed = jax.tree.map(scaled, network.actor), network.log_deviation - math.log(power) / 2
    return eqx.tree_at(lambda n: (n.actor, n.log_deviation), network, changed)
