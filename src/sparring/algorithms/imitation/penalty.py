"""Self-play is kept near recorded decisions by one more term in the policy's loss."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from sparring.algorithms.algorithm import Algorithm, Experience, Losses, Numbers, Plan, Weights
from sparring.algorithms.description import Description, Metric
from sparring.algorithms.imitation.agreement import imitation_loss
from sparring.games.spec import GameSpec
from sparring.policies.network import Networks

LOSS = {
    "imitation/loss": Metric("Imitation loss", "The cross-entropy of the policy with the recorded actions.")
}


def penalty(plan: Plan, numbers: Numbers, networks: Networks, step: Any = 0) -> Float[Array, ""] | float:
    """Give the weighted loss of these networks on the recorded decisions of an update's nth gradient step.

    An algorithm that adds this to its loss says so with the attribute `imitates`. Each device finds it all.
    """
    losses = _losses(plan, numbers, networks, step).values()
    return numbers.settings["imitation_weight"] * sum(losses) if losses else 0.0


@dataclass(frozen=True)
class Imitating:
    """This logs the imitation loss for an algorithm that adds the penalty."""

    inner: Algorithm

    def start(self, spec: GameSpec, networks: Networks, key: PRNGKeyArray) -> Any:
        return self.inner.start(spec, networks, key)

    def describe(self) -> Description:
        return self.inner.describe().including(LOSS)

    def published(self, weights: Weights) -> Networks:
        return self.inner.published(weights)

    def improve(
        self, plan: Plan, numbers: Numbers, weights: Weights, experience: Experience, key: PRNGKeyArray
    ) -> tuple[Weights, Losses]:
        before = _losses(plan, numbers, weights.networks, 0)
        weights, losses = self.inner.improve(plan, numbers, weights, experience, key)
        return weights, losses | {plan.metric("imitation/loss", role): loss for role, loss in before.items()}


def _losses(plan: Plan, numbers: Numbers, networks: Networks, step: Any) -> dict[str, Float[Array, ""]]:
    def nth(minibatches: Array) -> Array:
        return jnp.asarray(minibatches)[step % len(minibatches)]

    return {
        role: imitation_loss(networks[role], plan.spec.role(role).layout, jax.tree.map(nth, drawn))
        for role, drawn in (numbers.examples or {}).items()
        if role in networks
    }
