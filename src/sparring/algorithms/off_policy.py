"""Learning from replayed transitions, and double DQN. Its rivals differ only in their `Rule`."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Protocol

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, Shaped

from sparring.algorithms.algorithm import Experience, Losses, Numbers, Plan, Weights, first_moments, outputs
from sparring.algorithms.description import OF_DQN, Description
from sparring.algorithms.imitation.penalty import penalty
from sparring.algorithms.replay import Buffer, Replay, TrainState, Transitions, fit, with_normaliser
from sparring.games.actions import ActionLayout
from sparring.games.spec import GameSpec
from sparring.playing.lanes import as_decisions
from sparring.policies.network import Network, Networks

stop = jax.lax.stop_gradient


class Rule(Protocol):
    """What sets one off-policy algorithm apart: its parameters, its loss and the policy that they give."""

    description: ClassVar[Description]
    imitates: ClassVar[bool]
    """Its policy can be kept near recorded decisions, which action values cannot."""

    def parameters(self, spec: GameSpec, role: str, network: Network, key: PRNGKeyArray) -> Any:
        """The first parameters, given the first policy."""

    def loss(
        self, layout: ActionLayout, settings: dict[str, Any], parameters: Any, target: Any, rows: Transitions
    ) -> tuple[Array, Losses]: ...

    def policy(self, parameters: Any) -> Network: ...


@dataclass(frozen=True)
class OffPolicy:
    """This algorithm fits a rule to replayed transitions. Each role has a train state and a buffer."""

    rule: Rule
    capacity: int
    gradient_steps: int
    minibatch: int

    @property
    def imitates(self) -> bool:
        return self.rule.imitates

    def start(
        self, spec: GameSpec, networks: Networks, key: PRNGKeyArray
    ) -> dict[str, tuple[TrainState, Buffer]]:
        state = {}
        for index, (role, network) in enumerate(networks.items()):
            parameters = self.rule.parameters(spec, role, network, jax.random.fold_in(key, index))
            buffer = Buffer.empty(Transitions.blank(spec, role, self.capacity))
            state[role] = TrainState(parameters, first_moments(parameters), parameters), buffer
        return state

    def describe(self) -> Description:
        return self.rule.description

    def published(self, weights: Weights) -> Networks:
        return weights.networks

    def improve(
        self, plan: Plan, numbers: Numbers, weights: Weights, experience: Experience, key: PRNGKeyArray
    ) -> tuple[Weights, Losses]:
        networks, state, settings = dict(weights.networks), dict(weights.state), numbers.settings
        rates = settings["learning_rate"], settings["target_rate"]
        reward = experience.estimates.reward
        losses: Losses = {}
        for index, role in enumerate(plan.trained):
            current, buffer = state[role]
            counted = as_decisions(experience.counted(plan, numbers, role))
            rows = Transitions.of(plan.spec, role, experience.trajectory, reward, settings)
            buffer = buffer.with_newest(rows, counted)
            parameters, target = with_normaliser((current.parameters, current.target), networks[role])
            current = TrainState(parameters, current.moments, target)
            role_key = jax.random.fold_in(key, index)
            layout = plan.spec.role(role).layout
            loss, replay = partial(self._loss, plan, numbers, role), Replay(buffer, layout.continuous)
            fitted, found = fit(loss, current, replay, role_key, self.gradient_steps, self.minibatch, *rates)
            networks[role] = self.rule.policy(fitted.parameters).revalued(settings["reward_unit"])
            state[role] = fitted, buffer
            losses |= {plan.metric(name, role): value for name, value in found.items()}
        return Weights(networks, state), losses

    def _loss(
        self, plan: Plan, numbers: Numbers, role: str, parameters: Any, target: Any, rows: Transitions
    ) -> tuple[Array, Losses]:
        loss, found = self.rule.loss(plan.spec.role(role).layout, numbers.settings, parameters, target, rows)
        return loss + penalty(plan, numbers, {role: self.rule.policy(parameters)}), found


@dataclass(frozen=True)
class DoubleDQN:
    """van Hasselt et al. 2016: y = r + γ Q̄(s', argmax Q(s', ·)).

    The actor's head holds Q. The policy is the same network with that head divided by `temperature`,
    so it is stored, mixed and exported like any other.
    """

    description: ClassVar[Description] = OF_DQN
    imitates: ClassVar[bool] = False
    temperature: float

    def parameters(self, spec: GameSpec, role: str, network: Network, key: PRNGKeyArray) -> Network:
        return network.sharpened(self.temperature)

    def policy(self, parameters: Network) -> Network:
        return parameters.sharpened(1 / self.temperature)

    def loss(
        self,
        layout: ActionLayout,
        settings: dict[str, Any],
        parameters: Network,
        target: Network,
        rows: Transitions,
    ) -> tuple[Array, Losses]:
        q, value = outputs(parameters, rows.observation)
        best = _among(rows.next_legal, outputs(parameters, rows.next_observation)[0]).argmax(axis=1)
        next_value = of_choice(outputs(target, rows.next_observation)[0], best)
        error = squared_error(of_choice(q, rows.action), td_target(settings, rows, next_value))
        return error + squared_error(value, _among(rows.legal, q).max(axis=1)), {"dqn/error": error}


def td_target(settings: dict[str, Any], rows: Transitions, next_value: Array) -> Float[Array, "N"]:
    """y = r + γ V'. Stored rewards are the game's own, since `reward_unit` may change as games are seen."""
    next_value = jnp.where(rows.continues, next_value, 0.0)
    return rows.reward / settings["reward_unit"] + settings["discount"] * next_value


def squared_error(estimate: Float[Array, "N"], target: Float[Array, "N"]) -> Float[Array, ""]:
    """The mean squared error. Both rules fit the value head too, since it bootstraps a truncated game."""
    return ((estimate - stop(target)) ** 2).mean()


def of_choice(values: Float[Array, "N A"], choice: Shaped[Array, "N"]) -> Float[Array, "N"]:
    return jnp.where(choice[:, None] == jnp.arange(values.shape[1])[None], values, 0.0).sum(axis=1)


def _among(legal: Array, q: Float[Array, "N A"]) -> Float[Array, "N A"]:
    return jnp.where(legal, q, -jnp.inf)
