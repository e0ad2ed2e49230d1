"""The average policy of neural fictitious self-play (Heinrich and Silver 2016), over any algorithm."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray, Shaped

from sparring.algorithms.algorithm import Algorithm, Experience, Losses, Numbers, Plan, Weights, first_moments
from sparring.algorithms.reappraisal import as_decisions
from sparring.algorithms.replay import Fitting, Store, Transitions, fit, outputs, reading_like
from sparring.games.spec import GameSpec
from sparring.policies.distributions import Branch
from sparring.policies.network import Network, Networks


class Behaviour(NamedTuple):
    """Whole distributions, which teach with less noise than the actions drawn from them."""

    observation: Shaped[Array, "N D"]
    legal: Bool[Array, "N A"]
    probability: Float[Array, "N A"]


class Averaged(NamedTuple):
    response: Any
    averages: dict[str, tuple[Fitting, Store]]


@dataclass(frozen=True)
class Averaging:
    """`response` learns and plays. What is published imitates a reservoir of all that it has done."""

    response: Algorithm
    capacity: int
    gradient_steps: int
    minibatch: int

    def start(self, spec: GameSpec, networks: Networks, key: PRNGKeyArray) -> Averaged:
        averages = {}
        for role, network in networks.items():
            observation, legal, *_ = Transitions.blank(spec, role, self.capacity)
            store = Store.empty(Behaviour(observation, legal, jnp.zeros(legal.shape)))
            averages[role] = Fitting(network, first_moments(network)), store
        return Averaged(self.response.start(spec, networks, key), averages)

    def published(self, weights: Weights) -> Networks:
        return {role: fitting.parameters for role, (fitting, _) in weights.state.averages.items()}

    def improve(
        self, plan: Plan, numbers: Numbers, weights: Weights, experience: Experience, key: PRNGKeyArray
    ) -> tuple[Weights, Losses]:
        key, *keys = jax.random.split(key, 1 + len(plan.trained))
        inner, losses = self.response.improve(
            plan, numbers, weights._replace(state=weights.state.response), experience, key
        )
        averages = dict(weights.state.averages)
        shape, rates = (self.gradient_steps, self.minibatch), (numbers.settings["average_rate"], 0.0)
        for role, key in zip(plan.trained, keys, strict=True):
            (fitting, store), (store_key, fit_key) = averages[role], jax.random.split(key)
            made = jax.tree.map(as_decisions, experience.trajectory.decisions[role])
            behaviour = Behaviour(
                made.observation, made.legal, Branch.masked(made.logits, made.legal).probability
            )
            counted = as_decisions(experience.counted(plan, numbers, role))
            store = store.with_sample(behaviour, counted, numbers.settings["recency"], store_key)
            fitting = fitting._replace(parameters=reading_like(fitting.parameters, weights.networks[role]))
            fitting, found = fit(_cross_entropy, fitting, store, shape, rates, fit_key)
            averages[role] = fitting, store
            losses |= {plan.metric(name, role): value for name, value in found.items()}
        return Weights(inner.networks, Averaged(inner.state, averages)), losses


def _cross_entropy(network: Network, _: None, rows: Behaviour) -> tuple[Array, Losses]:
    policy = Branch.masked(outputs(network, rows.observation)[0], rows.legal)
    loss = -(rows.probability * policy.log_probability).sum(axis=1).mean()
    return loss, {"nfsp/cross_entropy": loss}
