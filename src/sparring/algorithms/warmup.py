"""A policy that comes without a critic is held still until it has one, and is then let go by degrees.

An untrained critic gives noisy advantages, and its own gradient would rewrite a trunk that it shares.
"""

from typing import Any

import equinox as eqx
import jax
import numpy as np

from sparring.policies.network import Network

_STILL = 0.25


def freedom(steps: int, warmup: int) -> float:
    """Give the share of each gradient step that the policy takes, when its learner has made so many steps."""
    return float(np.interp(steps / warmup, (_STILL, 1), (0, 1)))


def held_back(before: Network, after: Network, share: Any) -> Network:
    """Keep all of a step of the critic's own weights, and this share of the others'.

    The step is scaled and not the gradient, so that Adam's moments are settled when the policy is let go.
    """
    partly = jax.tree.map(lambda old, new: old + share * (new - old), before, after)
    own = after.critic, after.value_head
    return eqx.tree_at(lambda n: (n.critic, n.value_head), partly, own, is_leaf=lambda node: node is None)
