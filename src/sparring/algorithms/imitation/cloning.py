"""Behavioural cloning fits a network to recorded decisions alone (Pomerleau 1988)."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from sparring.algorithms import supervised
from sparring.algorithms.description import Description, Metric
from sparring.algorithms.imitation.agreement import imitation_loss
from sparring.algorithms.imitation.penalty import LOSS
from sparring.compiling import jit
from sparring.demonstrations.store import Examples
from sparring.games.actions import ActionLayout
from sparring.playing.lanes import as_decisions
from sparring.policies.network import Network

DESCRIPTION = Description(
    LOSS
    | {
        "imitation/validation_loss": Metric(
            "Validation loss",
            "The same loss on games that are not fitted. The weights with the least are kept.",
        ),
        "imitation/validation_accuracy": Metric(
            "Validation accuracy",
            "How often the likeliest action is the recorded one in those games.",
            "share",
        ),
    },
    valued=False,
)


class Fit(NamedTuple):
    """A fit is one role's network as it trains, with the best that it has been."""

    network: Network
    moments: Any
    best: Network
    least_loss: Float[Any, ""]


@jit
def first_fit(network: Network) -> Fit:
    """Recorded decisions hold no results, so the value is 0 everywhere, and stays so."""
    network = eqx.tree_at(lambda n: n.value_head, network, jax.tree.map(jnp.zeros_like, network.value_head))
    return Fit(network, supervised.first_moments(network), network, jnp.float32(jnp.inf))


def fitted(
    fit: Fit, layout: ActionLayout, minibatches: Examples, rates: Float[Any, "2"]
) -> tuple[Fit, Array]:
    """Take a gradient step on each minibatch, and give their mean loss too."""
    before = _having_seen(fit.network, minibatches) if fit.network.intake.normaliser else fit.network
    network, moments, loss = supervised.fitted(
        imitation_loss, before, layout, fit.moments, minibatches, rates
    )
    # A critic's own layers have no gradient, and would only decay.
    network = eqx.tree_at(lambda n: n.critic, network, before.critic, is_leaf=lambda node: node is None)
    return fit._replace(network=network, moments=moments), loss


@jit
def _having_seen(network: Network, minibatches: Examples) -> Network:
    seen = as_decisions(minibatches.observation)
    return network.having_seen(seen, None, jnp.ones(len(seen), bool))
