"""Double DQN and discrete soft actor-critic. They differ only in what they fit and how it plays."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from sparring.algorithms.algorithm import Experience, Losses, Numbers, Plan, Weights, first_moments
from sparring.algorithms.reappraisal import as_decisions
from sparring.algorithms.replay import Fitting, Store, Transitions, fit, of_action, outputs, reading_like
from sparring.games.spec import GameSpec
from sparring.policies.distributions import Branch
from sparring.policies.network import Network, Networks
from sparring.policies.settings import NetworkSettings

stop = jax.lax.stop_gradient


class Rule(Protocol):
    def parameters(self, spec: GameSpec, role: str, network: Network, key: PRNGKeyArray) -> Any:
        """What is fitted, starting from this policy."""

    def loss(
        self, settings: dict[str, Any], parameters: Any, target: Any, rows: Transitions
    ) -> tuple[Array, Losses]: ...

    def policy(self, parameters: Any) -> Network: ...


@dataclass(frozen=True)
class OffPolicy:
    """Its state is, for each role, a fitting and a replay buffer."""

    rule: Rule
    capacity: int
    gradient_steps: int
    minibatch: int

    def start(
        self, spec: GameSpec, networks: Networks, key: PRNGKeyArray
    ) -> dict[str, tuple[Fitting, Store]]:
        state = {}
        for index, (role, network) in enumerate(networks.items()):
            parameters = self.rule.parameters(spec, role, network, jax.random.fold_in(key, index))
            store = Store.empty(Transitions.blank(spec, role, self.capacity))
            state[role] = Fitting(parameters, first_moments(parameters), parameters), store
        return state

    def published(self, weights: Weights) -> Networks:
        return weights.networks

    def improve(
        self, plan: Plan, numbers: Numbers, weights: Weights, experience: Experience, key: PRNGKeyArray
    ) -> tuple[Weights, Losses]:
        networks, state, settings = dict(weights.networks), dict(weights.state), numbers.settings
        shape, rates = (
            (self.gradient_steps, self.minibatch),
            (settings["learning_rate"], settings["target_rate"]),
        )
        losses: Losses = {}
        for index, role in enumerate(plan.trained):
            fitting, store = state[role]
            counted = as_decisions(experience.counted(plan, numbers, role))
            store = store.with_newest(Transitions.of(plan, numbers, experience, role), counted)
            fitting = fitting._replace(
                parameters=reading_like(fitting.parameters, networks[role]),
                target=reading_like(fitting.target, networks[role]),
            )
            fitting, found = fit(
                partial(self.rule.loss, settings),
                fitting,
                store,
                shape,
                rates,
                jax.random.fold_in(key, index),
            )
            networks[role], state[role] = self.rule.policy(fitting.parameters), (fitting, store)
            losses |= {plan.metric(name, role): value for name, value in found.items()}
        return Weights(networks, state), losses


@dataclass(frozen=True)
class DoubleDQN:
    """van Hasselt et al. 2016: y = r + γ Q̄(s', argmax Q(s', ·)).

    The actor's head holds Q. The policy is the same network with that head divided by `temperature`,
    so it is stored, mixed and exported like any other.
    """

    temperature: float

    def parameters(self, spec: GameSpec, role: str, network: Network, key: PRNGKeyArray) -> Network:
        return _scaled(network, self.temperature)

    def policy(self, parameters: Network) -> Network:
        return _scaled(parameters, 1 / self.temperature)

    def loss(
        self, settings: dict[str, Any], parameters: Network, target: Network, rows: Transitions
    ) -> tuple[Array, Losses]:
        q, value = outputs(parameters, rows.observation)
        best = jnp.where(rows.next_legal, outputs(parameters, rows.next_observation)[0], -jnp.inf).argmax(
            axis=1
        )
        later = of_action(outputs(target, rows.next_observation)[0], best)
        error = _squared(of_action(q, rows.action), _backed_up(settings, rows, later))
        return error + _squared(value, jnp.where(rows.legal, q, -jnp.inf).max(axis=1)), {"dqn/error": error}


class ActorAndCritics(NamedTuple):
    actor: Network
    critics: tuple[Network, Network]
    log_temperature: Float[Array, ""]


@dataclass(frozen=True)
class SoftActorCritic:
    """Christodoulou 2019: y = r + γ Σ π(a | s') [min Q̄(s', a) − α log π(a | s')].

    α is tuned until the entropy is the fraction `entropy` of the most that the legal actions allow.
    """

    network: NetworkSettings
    first_temperature: float

    def parameters(self, spec: GameSpec, role: str, network: Network, key: PRNGKeyArray) -> ActorAndCritics:
        first, second = (Network(spec, role, self.network, each) for each in jax.random.split(key))
        return ActorAndCritics(network, (first, second), jnp.log(jnp.float32(self.first_temperature)))

    def policy(self, parameters: ActorAndCritics) -> Network:
        return parameters.actor

    def loss(
        self,
        settings: dict[str, Any],
        parameters: ActorAndCritics,
        target: ActorAndCritics,
        rows: Transitions,
    ) -> tuple[Array, Losses]:
        temperature = stop(jnp.exp(parameters.log_temperature))

        def soft_value(logits: Array, legal: Array, q: list[Array]) -> tuple[Array, Array]:
            policy = Branch.masked(logits, legal)
            entropy = -(policy.probability * policy.log_probability).sum(axis=1)
            return (policy.probability * stop(jnp.minimum(*q))).sum(axis=1) + temperature * entropy, entropy

        next_q = [outputs(critic, rows.next_observation)[0] for critic in target.critics]
        later, _ = soft_value(outputs(parameters.actor, rows.next_observation)[0], rows.next_legal, next_q)
        q = [outputs(critic, rows.observation)[0] for critic in parameters.critics]
        error = (
            sum(_squared(of_action(each, rows.action), _backed_up(settings, rows, later)) for each in q) / 2
        )
        logits, value = outputs(parameters.actor, rows.observation)
        now, entropy = soft_value(logits, rows.legal, q)
        surplus = stop(entropy - settings["entropy"] * jnp.log(rows.legal.sum(axis=1))).mean()
        total = error - now.mean() + parameters.log_temperature * surplus + _squared(value, now)
        return total, {
            "sac/error": jnp.asarray(error),
            "sac/entropy": entropy.mean(),
            "sac/temperature": temperature,
        }


def _backed_up(settings: dict[str, Any], rows: Transitions, later: Float[Array, "N"]) -> Float[Array, "N"]:
    """Stored rewards are the game's own, since the unit of the values may change as more games are seen."""
    return rows.reward / settings["reward_unit"] + settings["discount"] * jnp.where(
        rows.continues, later, 0.0
    )


def _squared(estimate: Float[Array, "N"], target: Float[Array, "N"]) -> Float[Array, ""]:
    """Both rules fit the value head this way too, since it is what bootstraps a truncated game."""
    return ((estimate - stop(target)) ** 2).mean()


def _scaled(network: Network, factor: float) -> Network:
    return eqx.tree_at(lambda n: n.actor, network, jax.tree.map(lambda x: x * factor, network.actor))
