"""The average policy of neural fictitious self-play (Heinrich and Silver 2016), over any algorithm."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray, Shaped

from sparring.algorithms.algorithm import (
    Algorithm,
    Experience,
    Losses,
    Numbers,
    Plan,
    Weights,
    first_moments,
    outputs,
)
from sparring.algorithms.description import AVERAGING_METRICS, Description
from sparring.algorithms.replay import Buffer, TrainState, Transitions, fit, with_normaliser
from sparring.algorithms.supervised import cross_entropy
from sparring.games.actions import ActionLayout
from sparring.games.spec import GameSpec
from sparring.playing.lanes import as_decisions
from sparring.policies.distributions import Branch, distribution
from sparring.policies.network import Network, Networks


class Behaviour(NamedTuple):
    """Whole distributions, which teach with less noise than the actions drawn from them."""

    observation: Shaped[Array, "N D"]
    legal: Bool[Array, "N A"]
    probability: Float[Array, "N A"]


class AveragingState(NamedTuple):
    response: Any
    averages: dict[str, tuple[TrainState, Buffer]]


@dataclass(frozen=True)
class Averaging:
    """`response` learns and plays. What is published imitates a reservoir of all that it has done."""

    response: Algorithm
    capacity: int
    gradient_steps: int
    minibatch: int

    def start(self, spec: GameSpec, networks: Networks, key: PRNGKeyArray) -> AveragingState:
        averages = {}
        for role, network in networks.items():
            observation, legal, *_ = Transitions.blank(spec, role, self.capacity)
            buffer = Buffer.empty(Behaviour(observation, legal, jnp.zeros(legal.shape)))
            averages[role] = TrainState(network, first_moments(network)), buffer
        return AveragingState(self.response.start(spec, networks, key), averages)

    def describe(self) -> Description:
        return replace(self.response.describe().including(AVERAGING_METRICS), valued=False)

    def published(self, weights: Weights) -> Networks:
        return {role: average.parameters for role, (average, _) in weights.state.averages.items()}

    def improve(
        self, plan: Plan, numbers: Numbers, weights: Weights, experience: Experience, key: PRNGKeyArray
    ) -> tuple[Weights, Losses]:
        key, *keys = jax.random.split(key, 1 + len(plan.trained))
        inner = weights._replace(state=weights.state.response)
        inner, losses = self.response.improve(plan, numbers, inner, experience, key)
        averages = dict(weights.state.averages)
        steps, rate = self.gradient_steps, numbers.settings["average_rate"]
        for role, role_key in zip(plan.trained, keys, strict=True):
            average, buffer = averages[role]
            buffer_key, fit_key = jax.random.split(role_key)
            made = jax.tree.map(as_decisions, experience.trajectory.decisions[role])
            probability = Branch.masked(made.logits, made.legal).probability
            behaviour = Behaviour(made.observation, made.legal, probability)
            counted = as_decisions(experience.counted(plan, numbers, role))
            buffer = buffer.with_sample(behaviour, counted, numbers.settings["recency"], buffer_key)
            average = average._replace(parameters=with_normaliser(average.parameters, weights.networks[role]))
            loss = partial(_loss, plan.spec.role(role).layout)
            average, found = fit(loss, average, buffer, fit_key, steps, self.minibatch, rate)
            averages[role] = average, buffer
            losses |= {plan.metric(name, role): value for name, value in found.items()}
        return Weights(inner.networks, AveragingState(inner.state, averages)), losses


def _loss(layout: ActionLayout, network: Network, _: None, rows: Behaviour) -> tuple[Array, Losses]:
    policy = distribution(layout, outputs(network, rows.observation)[0], rows.legal)
    loss = cross_entropy(policy, rows.probability).mean()
    return loss, {"nfsp/cross_entropy": loss}
