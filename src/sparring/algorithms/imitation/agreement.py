"""How closely a network follows recorded decisions."""

from itertools import islice
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from sparring.algorithms.supervised import as_target, cross_entropy
from sparring.compiling import jit
from sparring.demonstrations.store import Demonstrations, Examples
from sparring.games.actions import ActionLayout
from sparring.games.compiled import select
from sparring.playing.lanes import as_lanes, as_rows
from sparring.policies.distributions import Distribution, distribution
from sparring.policies.network import Network

_NEAR = 0.1
"""A continuous value agrees if it is this near, where a bounded one spans [-1, 1]."""
_AT_ONCE = 512


class Agreement(NamedTuple):
    """These are means over decisions."""

    loss: float
    accuracy: float
    """The likeliest action is the recorded one, in every part."""
    chance: float
    """A uniformly random action is, if it has no continuous part."""


def imitation_loss(network: Network, layout: ActionLayout, examples: Examples) -> Float[Array, ""]:
    """Give the mean cross-entropy of a minibatch. Each column starts with an empty memory."""
    memory = jnp.zeros((examples.first.shape[1], network.memory_size))
    policy, _ = _replayed(network, layout, examples, memory)
    return cross_entropy(policy, as_target(layout, as_rows(examples.action))).mean()


def agreement(
    network: Network, layout: ActionLayout, decisions: Demonstrations, most: int | None = None
) -> Agreement:
    """Measure a network on all the decisions, or about the first `most`, with its memory as in play."""
    memory, totals, count = jnp.zeros((1, network.memory_size)), np.zeros(3), 0
    for examples, real in islice(decisions.in_order(_AT_ONCE), most and -(-most // _AT_ONCE)):
        figures, memory = _measured(network, layout, examples, memory)
        totals, count = totals + np.asarray(figures)[:, :real].sum(axis=1), count + real
    return Agreement(*(totals / count).tolist())


@jit
def _measured(
    network: Network, layout: ActionLayout, examples: Examples, memory: Float[Array, "B M"]
) -> tuple[Float[Array, "3 N"], Float[Array, "B M"]]:
    policy, memory = _replayed(network, layout, examples, memory)
    action = as_rows(examples.action)
    # The likeliest action is clipped to its bounds, as it would be in play.
    gaps = layout.unscale(layout.scale(policy.mode(), jnp), jnp) - layout.unscale(action, jnp)
    agrees = (jnp.abs(gaps.reshape(len(action), -1)) <= _NEAR).all(axis=1)
    chance = jnp.ones(len(action))
    for branch in policy.branches:
        chance /= branch.legal.sum(axis=1)
    return jnp.stack([cross_entropy(policy, as_target(layout, action)), agrees, chance]), memory


def _replayed(
    network: Network, layout: ActionLayout, examples: Examples, memory: Float[Array, "B M"]
) -> tuple[Distribution, Float[Array, "B M"]]:
    """Give the policy at each decision, and the memory at the end of each column."""
    features, gru = network.perceive(as_rows(examples.observation)), network.gru
    remembered = features[:, :0]
    if gru is not None:

        def step(memory: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
            drive, first = now
            memory = gru.advance(drive, select(first, jnp.zeros_like(memory), memory))
            return memory, memory

        drives = as_lanes(gru.inputs(features), len(examples.first))
        memory, memories = jax.lax.scan(step, memory, (drives, examples.first))
        remembered = as_rows(memories)
    return distribution(layout, network.logits(features, remembered), as_rows(examples.legal)), memory
