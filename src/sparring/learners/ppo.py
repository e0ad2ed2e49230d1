"""The one PPO: a pure function from a rollout to better weights."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from sparring.games.spec import GameSpec
from sparring.learners import advantages
from sparring.learners.minibatches import Batch, Samples, Surroundings, shuffled
from sparring.learners.reappraisal import as_decisions, reappraise
from sparring.playing.lanes import as_rows, lane_seats, to_lanes, to_seats
from sparring.playing.players import repeat_state
from sparring.playing.rollout import Trajectory
from sparring.policies.distributions import distribution
from sparring.policies.network import Network, Networks, hearing

ADAM = optax.scale_by_adam(eps=1e-5)


@dataclass(frozen=True)
class Plan:
    """The shape of an update. Changing any of it recompiles."""

    spec: GameSpec
    length: int
    epochs: int
    minibatch: int
    normalise_advantages: bool
    trained: tuple[str, ...]
    """The roles whose parameters change."""
    counted: tuple[str, ...]
    """The roles whose decisions are in the loss. A sender learns through receivers that are not trained."""


class Coefficients(NamedTuple):
    """The numbers of an update, which change freely. A term that is None is left out."""

    learning_rate: Float[Any, ""]
    entropy: Float[Any, ""]
    clip: Float[Any, ""]
    kl: Float[Any, ""] | None
    discount: Float[Any, ""]
    gae_lambda: Float[Any, ""]
    value_weight: Float[Any, ""]
    value_clip: Float[Any, ""] | None
    max_gradient_norm: Float[Any, ""]
    routing: Float[Any, "S S"]
    """Each row's seat learns from this mix of the columns' rewards."""
    learning_seats: Any
    """Bool[S]: the seats whose decisions may count. A pinned learner learns in its own only."""


class Weights(NamedTuple):
    """Networks and Adam's moments, by role."""

    networks: Networks
    moments: dict[str, Any]

    @classmethod
    def of(cls, networks: Networks) -> "Weights":
        return cls(
            networks,
            {role: ADAM.init(eqx.filter(net, eqx.is_inexact_array)) for role, net in networks.items()},
        )


class Losses(NamedTuple):
    """Means over counted decisions."""

    policy: Float[Array, ""]
    value: Float[Array, ""]
    entropy: Float[Array, ""]
    kl: Float[Array, ""]
    clipped: Float[Array, ""]


def update(
    plan: Plan,
    numbers: Coefficients,
    weights: Weights,
    unclosed: Trajectory,
    fresh: Trajectory,
    key: PRNGKeyArray,
) -> tuple[Weights, Trajectory, dict[str, Losses]]:
    """Learn from every transition that has closed. Gives the weights, those still open, and the losses."""
    fresh = fresh._replace(reward=fresh.reward @ numbers.routing.T)
    trajectory = jax.tree.map(lambda old, new: jnp.concatenate([old, new]), unclosed, fresh)
    value = to_seats(plan.spec, {role: lanes.value for role, lanes in trajectory.decisions.items()}, 2)
    done = jnp.broadcast_to(trajectory.done[..., None], value.shape)
    estimates = advantages.estimate(
        trajectory.own,
        value,
        trajectory.reward,
        done,
        trajectory.bootstrap,
        numbers.discount,
        numbers.gae_lambda,
    )
    samples = {role: _samples(plan, numbers, role, trajectory, estimates) for role in weights.networks}
    losses: dict[str, Losses] = {}
    if any(network.message_size for network in weights.networks.values()):
        around = Surroundings(trajectory.global_state, hearing_over_time(trajectory), trajectory.message)
        batches = [Batch(samples, around)]
    else:
        batches = [
            Batch({role: samples[role]}, Surroundings(trajectory.global_state, None, None))
            for role in plan.trained
        ]
    for index, batch in enumerate(batches):
        weights, found = _optimise(plan, numbers, weights, batch, jax.random.fold_in(key, index))
        losses |= found
    # Only now, so that the ratios above compared policies that read their inputs alike.
    seen = {role: _having_seen(plan.spec, role, weights.networks[role], fresh) for role in plan.trained}
    return (
        weights._replace(networks=weights.networks | seen),
        advantages.still_open(trajectory, estimates),
        losses,
    )


def hearing_over_time(trajectory: Trajectory) -> Float[Array, "T G S S"]:
    return jax.vmap(hearing)(trajectory.acting, trajectory.graph)


def loss(
    plan: Plan, numbers: Coefficients, networks: Networks, batch: Batch
) -> tuple[Array, dict[str, Losses]]:
    """The sum over counted roles of: clipped surrogate + value error − entropy bonus + KL penalty."""
    outputs = reappraise(plan.spec, networks, batch)
    total, by_role = jnp.zeros(()), {}
    for role in (role for role in batch.samples if role in plan.counted):
        by_role[role] = terms = _terms(
            plan.spec, numbers, role, jax.tree.map(as_decisions, batch.samples[role]), *outputs[role]
        )
        total += terms.policy
        if role in plan.trained:  # A frozen receiver's entropy and value are no business of the sender's.
            total += numbers.value_weight * terms.value - numbers.entropy * terms.entropy
            total += 0.0 if numbers.kl is None else numbers.kl * terms.kl
    return total, by_role


def _terms(
    spec: GameSpec, numbers: Coefficients, role: str, samples: Samples, logits: Array, value: Array
) -> Losses:
    old, space = samples.decisions, spec.role(role).action
    policy = distribution(space, logits, old.legal)
    log_ratio = jnp.where(samples.counted, policy.log_probability(old.action) - old.log_probability, 0.0)
    ratio = jnp.exp(log_ratio)
    clipped = jnp.clip(ratio, 1 - numbers.clip, 1 + numbers.clip)
    surrogate = jnp.minimum(ratio * samples.advantage, clipped * samples.advantage)
    error = (value - samples.target) ** 2
    if numbers.value_clip is not None:
        held = old.value + jnp.clip(value - old.value, -numbers.value_clip, numbers.value_clip)
        error = jnp.maximum(error, (held - samples.target) ** 2)
    # The exact divergence is worth its cost only in the loss; the log gets Schulman's estimate.
    kl = (
        ratio - 1 - log_ratio
        if numbers.kl is None
        else distribution(space, old.logits, old.legal).divergence(policy)
    )
    count = jnp.maximum(samples.counted.sum(), 1)
    terms = (-surrogate, error, policy.entropy(), kl, ratio != clipped)
    return Losses(*(jnp.where(samples.counted, term, 0.0).sum() / count for term in terms))


def _optimise(
    plan: Plan, numbers: Coefficients, weights: Weights, batch: Batch, key: PRNGKeyArray
) -> tuple[Weights, dict[str, Losses]]:
    """`plan.epochs` passes. The loop runs as long as there are useful units, so the rest cost nothing."""
    sequences = any(weights.networks[role].memory_size for role in batch.samples)
    batch = batch.into_units(sequences=sequences, joint=batch.surroundings.message is not None)
    useful, size = batch.useful(), batch.units_for(plan.minibatch)
    orders = jax.vmap(lambda key: shuffled(useful, key))(jax.random.split(key, plan.epochs))
    units, steps = jnp.maximum(useful.sum(), 1), -(-plan.epochs * useful.sum() // size)
    trained = [role for role in plan.trained if role in batch.samples]
    parameters, fixed = eqx.partition(
        {role: weights.networks[role] for role in trained}, eqx.is_inexact_array
    )

    def step(index: Array, carry: tuple[Any, ...]) -> tuple[Any, ...]:
        parameters, moments, sums = carry
        position = index * size + jnp.arange(size)
        minibatch = batch.take(orders[position // units % plan.epochs, position % units])
        gradients, losses = jax.grad(
            lambda parameters: loss(
                plan, numbers, weights.networks | eqx.combine(parameters, fixed), minibatch
            ),
            has_aux=True,
        )(parameters)
        moved = {
            role: _descend(numbers, parameters[role], gradients[role], moments[role]) for role in trained
        }
        parameters, moments = ({role: pair[i] for role, pair in moved.items()} for i in (0, 1))
        return parameters, moments, jax.tree.map(jnp.add, sums, losses)

    sums = {role: Losses(*jnp.zeros(len(Losses._fields))) for role in batch.samples if role in plan.counted}
    start = parameters, {role: weights.moments[role] for role in trained}, sums
    parameters, moments, sums = jax.lax.fori_loop(0, steps, step, start)
    weights = Weights(weights.networks | eqx.combine(parameters, fixed), weights.moments | moments)
    return weights, jax.tree.map(lambda total: total / jnp.maximum(steps, 1), sums)


def _descend(numbers: Coefficients, parameters: Any, gradient: Any, moments: Any) -> tuple[Any, Any]:
    scale = jnp.minimum(1.0, numbers.max_gradient_norm / (optax.tree.norm(gradient) + 1e-12))
    direction, moments = ADAM.update(optax.tree.scale(scale, gradient), moments)
    return optax.tree.add_scale(parameters, -numbers.learning_rate, direction), moments


def _samples(
    plan: Plan, numbers: Coefficients, role: str, trajectory: Trajectory, estimates: advantages.Estimates
) -> Samples:
    spec, acting, decisions = plan.spec, trajectory.acting, trajectory.decisions[role]
    counts = estimates.closed & numbers.learning_seats[None, None] & (role in plan.counted)
    restart = trajectory.first | (jnp.cumsum(trajectory.own, axis=0) == 1)
    advantage, counted, own, restart = (
        to_lanes(spec, role, acting, x) for x in (estimates.advantage, counts, trajectory.own, restart)
    )
    target = advantage + decisions.value
    if plan.normalise_advantages:
        count = jnp.maximum(counted.sum(), 1)
        advantage = jnp.where(counted, advantage - jnp.where(counted, advantage, 0.0).sum() / count, 0.0)
        advantage /= jnp.sqrt((advantage**2).sum() / count) + 1e-8
    return Samples(decisions, advantage, target, counted, own, lane_seats(spec, role, acting), restart)


def _having_seen(spec: GameSpec, role: str, network: Network, trajectory: Trajectory) -> Network:
    state = None if trajectory.global_state is None else as_rows(trajectory.global_state)
    own = as_decisions(to_lanes(spec, role, trajectory.acting, trajectory.own))
    return network.having_seen(
        as_decisions(trajectory.decisions[role].observation), repeat_state(state, spec.lanes(role)), own
    )
