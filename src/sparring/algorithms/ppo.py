"""PPO (Schulman et al. 2017)."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, Shaped

from sparring import user_code
from sparring.algorithms import soap
from sparring.algorithms.algorithm import Experience, Losses, Numbers, Plan, Weights, descend, first_moments
from sparring.algorithms.description import OF_PPO, Description
from sparring.algorithms.forward_pass import forward_pass
from sparring.algorithms.imitation.penalty import penalty
from sparring.algorithms.minibatches import Batch, Counts, Samples, SharedInputs, shuffled
from sparring.algorithms.warmup import held_back
from sparring.games.spec import GameSpec
from sparring.playing.lanes import as_decisions
from sparring.policies.distributions import Distribution, distribution
from sparring.policies.network import Networks


class Terms(NamedTuple):
    """The terms of the loss, each a mean over the counted decisions."""

    policy: Float[Array, ""]
    value: Float[Array, ""]
    entropy: Float[Array, ""]
    kl: Float[Array, ""]
    clipped: Float[Array, ""]


class Minibatch(NamedTuple):
    """The N decisions that a loss is taken over, as they were played and as the network judges them now."""

    ratio: Float[Array, "N ..."]
    """π(a | s) / π_old(a | s). With `ppo.ratio: each` it has a second axis, over the action's parts."""
    advantage: Float[Array, "N ..."]
    """It has as many axes as the ratio."""
    policy: Distribution
    old_policy: Distribution
    action: Shaped[Array, "N ..."]
    value: Float[Array, "N"]
    old_value: Float[Array, "N"]
    target: Float[Array, "N"]


class Optimiser(NamedTuple):
    start: Callable[[Any], Any]
    """It gives the first state for some parameters."""
    descend: Callable[..., tuple[Any, Any]]
    """It maps parameters, a gradient, the state, a rate and a largest norm to new parameters and state."""


_OPTIMISERS = {"adam": Optimiser(first_moments, descend), "soap": Optimiser(soap.start, soap.descend)}


class PPO:
    """Proximal policy optimisation. To change its loss, override `policy_loss` or `value_loss` in a subclass.

    Its state is the optimiser's moments, by role.
    """

    imitates = True
    _optimiser = _OPTIMISERS["adam"]

    def with_optimiser(self, name: str) -> Self:
        """Give a copy that uses the optimiser which `ppo.optimiser` names."""
        changed = copy.copy(self)
        vars(changed)["_optimiser"] = _OPTIMISERS[name]  # A subclass may be a frozen dataclass.
        return changed

    def policy_loss(self, batch: Minibatch, settings: dict[str, Any]) -> Float[Array, "N ..."]:
        """Give each decision's loss, in the ratio's shape: −min(r A, clip(r) A)."""
        return -jnp.minimum(batch.ratio * batch.advantage, _clipped(batch.ratio, settings) * batch.advantage)

    def value_loss(self, batch: Minibatch, settings: dict[str, Any]) -> Float[Array, "N"]:
        """Give each decision's squared error or, with `value_clip`, the clipped one if it is larger."""
        error = (batch.value - batch.target) ** 2
        if (reach := settings["value_clip"]) is None:
            return error
        held = batch.old_value + jnp.clip(batch.value - batch.old_value, -reach, reach)
        return jnp.maximum(error, (held - batch.target) ** 2)

    def start(self, spec: GameSpec, networks: Networks, key: PRNGKeyArray) -> dict[str, Any]:
        return {role: self._optimiser.start(network) for role, network in networks.items()}

    def describe(self) -> Description:
        return OF_PPO

    def published(self, weights: Weights) -> Networks:
        return weights.networks

    def improve(
        self, plan: Plan, numbers: Numbers, weights: Weights, experience: Experience, key: PRNGKeyArray
    ) -> tuple[Weights, Losses]:
        """Roles are optimised apart, unless messages join them."""
        steps = experience.trajectory
        roles = sorted({*plan.trained, *plan.counted})
        samples = {role: experience.samples(plan, numbers, role) for role in roles}
        if plan.settings.normalise_advantages:
            samples = {role: _standardised(each) for role, each in samples.items()}
        if any(network.channel for network in weights.networks.values()):
            batches = [Batch(samples, SharedInputs(steps.global_state, steps.heard, steps.message))]
        else:
            apart = SharedInputs(steps.global_state)
            batches = [Batch({role: samples[role]}, apart) for role in plan.trained]
        losses: Losses = {}
        for index, batch in enumerate(batches):
            own_key = jax.random.fold_in(key, index)
            weights, by_role = self._optimise(plan, numbers, weights, batch, own_key)
            for role, terms in by_role.items():
                losses |= {plan.metric(f"ppo/{name}", role): term for name, term in terms._asdict().items()}
        for role in plan.unread_critics:
            losses.pop(plan.metric("ppo/value", role), None)
        return weights, losses

    def _optimise(
        self, plan: Plan, numbers: Numbers, weights: Weights, batch: Batch, key: PRNGKeyArray
    ) -> tuple[Weights, dict[str, Terms]]:
        """The loop runs for as long as there are useful units, so the others cost nothing."""
        settings = numbers.settings
        sequences = any(weights.networks[role].memory_size for role in batch.samples)
        batch = batch.into_units(sequences=sequences, joint=batch.shared.message is not None)
        epochs, useful, size = plan.settings.epochs, batch.useful(), batch.units_for(plan.settings.minibatch)
        orders = jax.vmap(lambda key: shuffled(useful, key))(jax.random.split(key, epochs))
        units, steps = jnp.maximum(useful.sum(), 1), -(-epochs * useful.sum() // size)
        trained = {role: weights.networks[role] for role in plan.trained if role in batch.samples}
        parameters, fixed = eqx.partition(trained, eqx.is_inexact_array)

        @partial(jax.grad, has_aux=True)
        def gradient(
            parameters: Networks, index: Array, minibatch: Batch, counts: Counts
        ) -> tuple[Array, dict[str, Terms]]:
            own = eqx.combine(parameters, fixed)
            total, terms = loss(self, plan, settings, weights.networks | own, minibatch, counts)
            return total + penalty(plan, numbers, own, index), terms

        def step(index: Array, carry: tuple[Any, ...]) -> tuple[Any, ...]:
            parameters, moments, sums = map(dict, carry)
            position = index * size + jnp.arange(size)
            chosen = orders[position // units % epochs, position % units]
            gradients, terms = batch.over_devices(partial(gradient, parameters, index), chosen)
            limits = settings["learning_rate"], settings["max_gradient_norm"]
            for role in trained:
                before = parameters[role], gradients[role], moments[role]
                parameters[role], moments[role] = self._optimiser.descend(*before, *limits)
                if plan.settings.warmup:
                    parameters[role] = held_back(before[0], parameters[role], settings["freedom"])
            return parameters, moments, jax.tree.map(jnp.add, sums, terms)

        sums = {role: Terms(*jnp.zeros(len(Terms._fields))) for role in batch.samples if role in plan.counted}
        start = parameters, {role: weights.state[role] for role in trained}, sums
        parameters, moments, sums = jax.lax.fori_loop(0, steps, step, start)
        weights = Weights(weights.networks | eqx.combine(parameters, fixed), weights.state | moments)
        return weights, jax.tree.map(lambda total: total / jnp.maximum(steps, 1), sums)


BY_OPTIMISER = {name: PPO().with_optimiser(name) for name in _OPTIMISERS}
"""Compiled code is kept by the algorithm's identity, so runs in one process share it by sharing these."""


def loss(
    ppo: PPO, plan: Plan, settings: dict[str, Any], networks: Networks, batch: Batch, counts: Counts
) -> tuple[Array, dict[str, Terms]]:
    """Sum over the counted roles: policy loss + value loss − entropy bonus + KL penalty.

    A frozen role's surrogate is weighted by its lanes, so that a sender's gradient counts every seat alike.
    """
    outputs = forward_pass(plan, networks, batch)
    total, by_role, senders = jnp.zeros(()), {}, sum(map(plan.spec.lanes, plan.trained))
    for role in (role for role in batch.samples if role in plan.counted):
        samples = jax.tree.map(as_decisions, batch.samples[role])
        logits, value = outputs[role]
        value = value if role in plan.trained else samples.decisions.value  # Spares a frozen critic.
        by_role[role] = terms = _terms(ppo, plan, role, settings, samples, logits, value, counts[role])
        total += terms.policy * (1 if role in plan.trained else plan.spec.lanes(role) / senders)
        if role in plan.trained:  # A frozen receiver's entropy and value are no business of the sender's.
            total += settings["value_weight"] * terms.value - settings["entropy"] * terms.entropy
            total += 0.0 if settings["kl"] is None else settings["kl"] * terms.kl
    return total, by_role


def _terms(
    ppo: PPO,
    plan: Plan,
    role: str,
    settings: dict[str, Any],
    samples: Samples,
    logits: Array,
    value: Array,
    count: Array,
) -> Terms:
    old, layout, counted = samples.decisions, plan.spec.role(role).layout, samples.counted
    policy, before = distribution(layout, logits, old.legal), distribution(layout, old.logits, old.legal)
    log_ratio = jnp.where(counted, policy.log_probability(old.action) - old.log_probability, 0.0)
    ratio, advantage = jnp.exp(log_ratio), samples.advantage
    # Schulman's estimate is enough for the log. The exact divergence is worth its cost only in the loss.
    kl = ratio - 1 - log_ratio if settings["kl"] is None else before.divergence(policy)
    if plan.settings.ratio == "each":
        changes = policy.log_probabilities(old.action) - before.log_probabilities(old.action)
        ratio, advantage = jnp.exp(jnp.where(counted[:, None], changes, 0.0)), advantage[:, None]
    batch = Minibatch(ratio, advantage, policy, before, old.action, value, old.value, samples.target)
    terms = (
        _for_each_decision(ppo.policy_loss, batch, settings, ratio.shape),
        _for_each_decision(ppo.value_loss, batch, settings, value.shape),
        policy.entropy(plan.settings.mean_entropy),
        kl,
        ratio != _clipped(ratio, settings),
    )
    means = (term.mean(axis=1) if term.ndim > 1 else term for term in terms)
    return Terms(*(jnp.where(counted, term, 0.0).sum() / count for term in means))


def _for_each_decision(
    method: Callable[..., Array], batch: Minibatch, settings: dict[str, Any], shape: tuple[int, ...]
) -> Array:
    """A loss that a subclass has already averaged would count the other players' decisions too."""
    found = user_code.call(method, batch, settings)
    if getattr(found, "shape", None) != shape:
        given = f"the shape {found.shape}" if hasattr(found, "shape") else found
        raise user_code.wrong_return(method, f"a loss for each decision, in the shape {shape}", given)
    return found


def _standardised(samples: Samples) -> Samples:
    counted, count = samples.counted, jnp.maximum(samples.counted.sum(), 1)
    mean = jnp.where(counted, samples.advantage, 0.0).sum() / count
    centred = jnp.where(counted, samples.advantage - mean, 0.0)
    return samples._replace(advantage=centred / (jnp.sqrt((centred**2).sum() / count) + 1e-8))


def _clipped(ratio: Array, settings: dict[str, Any]) -> Array:
    return jnp.clip(ratio, 1 - settings["clip"], 1 + settings["clip"])
