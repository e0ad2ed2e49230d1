"""The one PPO (Schulman et al. 2017)."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from sparring.algorithms.advantages import Estimates
from sparring.algorithms.algorithm import (
    Experience,
    Losses,
    Numbers,
    Plan,
    Weights,
    descend,
    first_moments,
    mixed,
)
from sparring.algorithms.minibatches import Batch, Samples, Surroundings, shuffled
from sparring.algorithms.reappraisal import as_decisions, reappraise
from sparring.games.actions import ActionLayout
from sparring.games.spec import GameSpec
from sparring.playing.lanes import lane_seats, to_lanes
from sparring.policies.distributions import distribution
from sparring.policies.network import Networks


class Terms(NamedTuple):
    """Means over counted decisions."""

    policy: Float[Array, ""]
    value: Float[Array, ""]
    entropy: Float[Array, ""]
    kl: Float[Array, ""]
    clipped: Float[Array, ""]


class Form(NamedTuple):
    """How the loss treats an action with several dimensions or branches. See `PPOSettings`."""

    ratio: Literal["joint", "each"] = "joint"
    mean_entropy: bool = False


@dataclass(frozen=True)
class PPO:
    """Its state is Adam's moments, by role."""

    epochs: int
    minibatch: int
    normalise_advantages: bool
    form: Form

    def start(self, spec: GameSpec, networks: Networks, key: PRNGKeyArray) -> dict[str, Any]:
        return {role: first_moments(network) for role, network in networks.items()}

    def published(self, weights: Weights) -> Networks:
        return weights.networks

    def improve(
        self, plan: Plan, numbers: Numbers, weights: Weights, experience: Experience, key: PRNGKeyArray
    ) -> tuple[Weights, Losses]:
        """Roles are optimised apart, unless messages join them."""
        steps = experience.trajectory
        roles = sorted({*plan.trained, *plan.counted})
        samples = {role: self._samples(plan, numbers, role, experience) for role in roles}
        if any(network.channel for network in weights.networks.values()):
            batches = [Batch(samples, Surroundings(steps.global_state, steps.heard, steps.message))]
        else:
            batches = [
                Batch({role: samples[role]}, Surroundings(steps.global_state)) for role in plan.trained
            ]
        losses: Losses = {}
        for index, batch in enumerate(batches):
            weights, by_role = self._optimise(
                plan, numbers.settings, weights, batch, jax.random.fold_in(key, index)
            )
            for role, terms in by_role.items():
                losses |= {plan.metric(f"ppo/{name}", role): term for name, term in terms._asdict().items()}
        return weights, losses

    def _samples(self, plan: Plan, numbers: Numbers, role: str, experience: Experience) -> Samples:
        steps, counted = experience.trajectory, experience.counted(plan, numbers, role)
        by_seat = (
            experience.estimates.advantage,
            _credited(experience.estimates, numbers.credit),
            steps.own,
            steps.first | (jnp.cumsum(steps.own, axis=0) == 1),
        )
        earned, advantage, own, restart = (to_lanes(plan.spec, role, steps.acting, x) for x in by_seat)
        target = earned + steps.decisions[role].value
        if experience.bonus is not None and role in experience.bonus:
            advantage += experience.bonus[role]
        if self.normalise_advantages:
            count = jnp.maximum(counted.sum(), 1)
            advantage = jnp.where(counted, advantage - jnp.where(counted, advantage, 0.0).sum() / count, 0.0)
            advantage /= jnp.sqrt((advantage**2).sum() / count) + 1e-8
        seat = lane_seats(plan.spec, role, steps.acting)
        return Samples(steps.decisions[role], advantage, target, counted, own, seat, restart)

    def _optimise(
        self, plan: Plan, settings: dict[str, Any], weights: Weights, batch: Batch, key: PRNGKeyArray
    ) -> tuple[Weights, dict[str, Terms]]:
        """The loop runs for as long as there are useful units, so the others cost nothing."""
        sequences = any(weights.networks[role].memory_size for role in batch.samples)
        batch = batch.into_units(sequences=sequences, joint=batch.surroundings.message is not None)
        useful, size = batch.useful(), batch.units_for(self.minibatch)
        orders = jax.vmap(lambda key: shuffled(useful, key))(jax.random.split(key, self.epochs))
        units, steps = jnp.maximum(useful.sum(), 1), -(-self.epochs * useful.sum() // size)
        trained = {role: weights.networks[role] for role in plan.trained if role in batch.samples}
        parameters, fixed = eqx.partition(trained, eqx.is_inexact_array)

        def objective(parameters: Networks, minibatch: Batch) -> tuple[Array, dict[str, Terms]]:
            networks = weights.networks | eqx.combine(parameters, fixed)
            return loss(plan, settings, networks, minibatch, self.form)

        def step(index: Array, carry: tuple[Any, ...]) -> tuple[Any, ...]:
            parameters, moments, sums = carry
            position = index * size + jnp.arange(size)
            minibatch = batch.take(orders[position // units % self.epochs, position % units])
            gradients, terms = jax.grad(objective, has_aux=True)(parameters, minibatch)
            limits = settings["learning_rate"], settings["max_gradient_norm"]
            moved = {
                role: descend(parameters[role], gradients[role], moments[role], *limits) for role in trained
            }
            parameters, moments = ({role: pair[i] for role, pair in moved.items()} for i in (0, 1))
            return parameters, moments, jax.tree.map(jnp.add, sums, terms)

        sums = {role: Terms(*jnp.zeros(len(Terms._fields))) for role in batch.samples if role in plan.counted}
        start = parameters, {role: weights.state[role] for role in trained}, sums
        parameters, moments, sums = jax.lax.fori_loop(0, steps, step, start)
        weights = Weights(weights.networks | eqx.combine(parameters, fixed), weights.state | moments)
        return weights, jax.tree.map(lambda total: total / jnp.maximum(steps, 1), sums)


def loss(
    plan: Plan, settings: dict[str, Any], networks: Networks, batch: Batch, form: Form
) -> tuple[Array, dict[str, Terms]]:
    """The sum over counted roles of: clipped surrogate + value error − entropy bonus + KL penalty.

    A frozen role's surrogate is weighted by its lanes, so that a sender's gradient counts every seat alike.
    """
    outputs = reappraise(plan, networks, batch)
    total, by_role, senders = jnp.zeros(()), {}, sum(map(plan.spec.lanes, plan.trained))
    for role in (role for role in batch.samples if role in plan.counted):
        samples = jax.tree.map(as_decisions, batch.samples[role])
        logits, value = outputs[role]
        value = value if role in plan.trained else samples.decisions.value  # Spares a frozen critic.
        by_role[role] = terms = _terms(plan.spec.role(role).layout, form, settings, samples, logits, value)
        total += terms.policy * (1 if role in plan.trained else plan.spec.lanes(role) / senders)
        if role in plan.trained:  # A frozen receiver's entropy and value are no business of the sender's.
            total += settings["value_weight"] * terms.value - settings["entropy"] * terms.entropy
            total += 0.0 if settings["kl"] is None else settings["kl"] * terms.kl
    return total, by_role


def _credited(estimates: Estimates, credit: Float[Array, "S S"] | None) -> Float[Array, "T G S"]:
    """A seat that made no decision at a step has no advantage to share."""
    if credit is None:
        return estimates.advantage
    return mixed(jnp.where(estimates.closed, estimates.advantage, 0.0), credit)


def _terms(
    layout: ActionLayout, form: Form, settings: dict[str, Any], samples: Samples, logits: Array, value: Array
) -> Terms:
    old = samples.decisions
    policy = distribution(layout, logits, old.legal)
    before = distribution(layout, old.logits, old.legal)
    log_ratio = jnp.where(samples.counted, policy.log_probability(old.action) - old.log_probability, 0.0)
    ratio = jnp.exp(log_ratio)
    if form.ratio == "joint":
        surrogate, clipped = _surrogate(ratio, samples.advantage, settings["clip"])
    else:
        changes = policy.log_probabilities(old.action) - before.log_probabilities(old.action)
        ratios = jnp.exp(jnp.where(samples.counted[:, None], changes, 0.0))
        each = _surrogate(ratios, samples.advantage[:, None], settings["clip"])
        surrogate, clipped = (term.mean(axis=1) for term in each)
    entropy = policy.entropy(form.mean_entropy)
    error = (value - samples.target) ** 2
    if (reach := settings["value_clip"]) is not None:
        error = jnp.maximum(
            error, (old.value + jnp.clip(value - old.value, -reach, reach) - samples.target) ** 2
        )
    kl = ratio - 1 - log_ratio  # Schulman's estimate. The exact one is worth its cost only in the loss.
    if settings["kl"] is not None:
        kl = before.divergence(policy)
    count = jnp.maximum(samples.counted.sum(), 1)
    terms = (-surrogate, error, entropy, kl, clipped)
    return Terms(*(jnp.where(samples.counted, term, 0.0).sum() / count for term in terms))


def _surrogate(ratio: Array, advantage: Array, reach: Any) -> tuple[Array, Array]:
    """min(r A, clip(r) A), and whether r was clipped."""
    clipped = jnp.clip(ratio, 1 - reach, 1 + reach)
    return jnp.minimum(ratio * advantage, clipped * advantage), ratio != clipped
