"""Soft actor-critic, for discrete branches (Christodoulou 2019) and continuous values (Haarnoja et al. 2018).

A critic reads the observation and the action's continuous values, and has an output for each choice of each
branch. Q is the sum of the chosen outputs, so its expectation over the branches is exact, and only the
continuous values are sampled.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from sparring import plugins
from sparring.algorithms.algorithm import Losses, outputs
from sparring.algorithms.description import OF_SAC, Description
from sparring.algorithms.off_policy import of_choice, squared_error, td_target
from sparring.algorithms.replay import Transitions
from sparring.games.actions import ActionLayout
from sparring.games.spec import GameSpec
from sparring.policies.distributions import Distribution, distribution
from sparring.policies.layers import Head
from sparring.policies.network import Network
from sparring.policies.settings import NetworkSettings
from sparring.policies.trunks import make_trunk

stop = jax.lax.stop_gradient

_OVERSHOOT = 5.0  # Nats for each squared unit by which a sample passes its bound.


class ActorAndCritics(NamedTuple):
    actor: Network
    critics: tuple[Network, Network]
    log_temperature: Float[Array, ""]
    """This weighs the branches' entropy."""
    log_continuous_temperature: Float[Array, ""] | None = None


class Soft(NamedTuple):
    """These are a policy's expected Q, and the entropies of its branches and of its continuous values."""

    q: Float[Array, "N"]
    entropy: Float[Array, "N"]
    continuous_entropy: Float[Array, "N"]

    def value(self, parameters: ActorAndCritics) -> Float[Array, "N"]:
        """V = E Q + α H. No gradient reaches α."""
        value = self.q + stop(jnp.exp(parameters.log_temperature)) * self.entropy
        if parameters.log_continuous_temperature is None:
            return value
        return value + stop(jnp.exp(parameters.log_continuous_temperature)) * self.continuous_entropy


@dataclass(frozen=True)
class SoftActorCritic:
    """The critics' target is y = r + γ E[min Q̄(s', a) − α log π(a | s')].

    One α is tuned until the branches have the fraction `entropy` of the most that the legal actions allow,
    and another until the continuous values have the entropy of a Gaussian of the given `deviation`.
    """

    description: ClassVar[Description] = OF_SAC
    imitates: ClassVar[bool] = True
    network: NetworkSettings
    first_temperature: float
    first_continuous_temperature: float = 1.0

    def parameters(self, spec: GameSpec, role: str, network: Network, key: PRNGKeyArray) -> ActorAndCritics:
        first, second = (_critic(spec, role, self.network, each) for each in jax.random.split(key))
        discrete, continuous = jnp.log(
            jnp.float32([self.first_temperature, self.first_continuous_temperature])
        )
        has_values = spec.role(role).layout.continuous
        return ActorAndCritics(network, (first, second), discrete, continuous if has_values else None)

    def policy(self, parameters: ActorAndCritics) -> Network:
        return parameters.actor

    def loss(
        self,
        layout: ActionLayout,
        settings: dict[str, Any],
        parameters: ActorAndCritics,
        target: ActorAndCritics,
        rows: Transitions,
    ) -> tuple[Array, Losses]:
        """The papers' three objectives are summed, and each reaches only its own parameters."""
        noise = jnp.zeros((len(rows.reward), 2, 0)) if rows.noise is None else rows.noise
        next_policy = distribution(
            layout, outputs(parameters.actor, rows.next_observation)[0], rows.next_legal
        )
        following = _soft(next_policy, target.critics, rows.next_observation, noise[:, 0])
        goal = td_target(settings, rows, following.value(parameters))
        choices, values = layout.split(rows.action)
        q = [_outputs(critic, layout, rows.observation, values) for critic in parameters.critics]
        error = jnp.add(*(squared_error(_chosen(each, choices), goal) for each in q)) / 2

        logits, value = outputs(parameters.actor, rows.observation)
        policy = distribution(layout, logits, rows.legal)
        soft = _soft(policy, _frozen(parameters.critics), rows.observation, noise[:, 1])
        soft_value = soft.value(parameters)
        tuning, metrics = _tuning(settings, parameters, policy, soft)
        total = error - soft_value.mean() + tuning + squared_error(value, soft_value)
        return total, metrics | {"sac/error": error}


def _tuning(
    settings: dict[str, Any], parameters: ActorAndCritics, policy: Distribution, soft: Soft
) -> tuple[Array, Losses]:
    """Give the temperatures' objective, log α × (entropy − its aim), and their metrics."""
    objective = jnp.zeros(())
    metrics: Losses = {}
    if policy.branches:
        aim = settings["entropy"] * sum(jnp.log(branch.legal.sum(axis=1)) for branch in policy.branches)
        objective += parameters.log_temperature * stop(soft.entropy - aim).mean()
        metrics |= {
            "sac/entropy": soft.entropy.mean(),
            "sac/temperature": jnp.exp(parameters.log_temperature),
        }
    if (log_temperature := parameters.log_continuous_temperature) is not None:
        aim = policy.layout.continuous * jnp.log(settings["deviation"] * math.sqrt(2 * math.pi * math.e))
        objective += log_temperature * stop(soft.continuous_entropy - aim).mean()
        metrics["sac/deviation"] = jnp.exp(policy.gaussian.log_deviation).mean()
        metrics["sac/continuous_temperature"] = jnp.exp(log_temperature)
    return objective, metrics


def _soft(
    policy: Distribution, critics: tuple[Network, Network], observation: Array, noise: Float[Array, "N C"]
) -> Soft:
    """Judge a policy by the lesser critic, at one sample of its continuous values.

    The game clips those values, so what lies past a bound explores nothing, and is taken off the entropy.
    That also pulls back a mean that has left the bounds, where Q has no slope.
    """
    layout, values = policy.layout, policy.gaussian.draw(noise)
    overshoot = ((values - _clipped(layout, values)) ** 2).sum(axis=1)
    entropy = sum((branch.entropy() for branch in policy.branches), jnp.zeros(len(values)))
    odds = [branch.probability for branch in policy.branches] or [jnp.ones((len(values), 1))]
    first, second = (_of_each_choice(_outputs(each, layout, observation, values), odds) for each in critics)
    q = [(p * jnp.minimum(a, b)).sum(axis=1) for p, a, b in zip(odds, first, second, strict=True)]
    return Soft(jnp.stack(q).mean(axis=0), entropy, policy.gaussian.entropy() - _OVERSHOOT * overshoot)


def _of_each_choice(terms: list[Array], odds: list[Array]) -> list[Float[Array, "N n"]]:
    """Give the Q of each choice, if the other branches follow the policy.

    Two critics can be compared only so, since each may move a constant from one branch's terms to another's.
    """
    means = [(p * term).sum(axis=1, keepdims=True) for p, term in zip(odds, terms, strict=True)]
    return [sum((*means[:index], *means[index + 1 :]), term) for index, term in enumerate(terms)]


def _chosen(terms: list[Array], choices: list[Array]) -> Float[Array, "N"]:
    return jnp.stack(list(map(of_choice, terms, choices))).sum(axis=0) if choices else terms[0][:, 0]


def _outputs(
    critic: Network, layout: ActionLayout, observation: Array, values: Float[Array, "N C"]
) -> list[Float[Array, "N n"]]:
    """Give each branch's terms of Q. An action without branches has a single term."""
    features = critic.trunk(jnp.hstack([critic.intake(observation), _clipped(layout, values)]))
    terms = critic.logits(features, features[:, :0])
    return layout.by_branch(terms) or [terms]


def _critic(spec: GameSpec, role: str, settings: NetworkSettings, key: PRNGKeyArray) -> Network:
    """Make a network whose trunk also reads the continuous values, and whose actor gives the terms of Q."""
    network, seen = Network(spec, role, settings, key), spec.role(role)
    if not seen.layout.continuous:
        return network
    if settings.trunk.startswith(plugins.PREFIX):  # The values go round such a trunk, so layers must follow.
        settings = settings.replace(blocks=max(1, settings.blocks))
    trunk_key, head_key = jax.random.split(key)
    inputs = spec.input_size(role) + seen.layout.continuous
    trunk, width = make_trunk(seen.observation, inputs, settings, trunk_key)
    head = Head(width, max(1, seen.layout.mask_size), head_key, gain=0.01)
    return eqx.tree_at(lambda n: (n.trunk, n.actor, n.log_deviation), network, (trunk, head, None))


def _clipped(layout: ActionLayout, values: Float[Array, "N C"]) -> Float[Array, "N C"]:
    """Clip as the game's actions are, in the policy's units."""
    low, high = np.where(
        np.isfinite(layout.bounds).all(axis=0), np.array([[-1], [1]], np.float32), layout.bounds
    )
    return jnp.clip(values, low[None], high[None])


def _frozen(critics: tuple[Network, Network]) -> tuple[Network, Network]:
    return jax.tree.map(lambda leaf: stop(leaf) if eqx.is_array(leaf) else leaf, critics)
