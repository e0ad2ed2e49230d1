"""The intrinsic curiosity module (Pathak et al. 2017), as a bonus on PPO's advantages.

An encoder φ learns features from which the action between two observations can be told. A seat is
rewarded where a forward model fails to predict φ at its next decision. Unlike the paper's, that model
does not train φ. The reward has its own critic and discount, and runs on from one game into the next,
so the end of a game is no loss.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray, Shaped

from sparring.algorithms import advantages, devices
from sparring.algorithms.algorithm import Algorithm, Experience, Losses, Numbers, Plan, Weights, first_moments
from sparring.algorithms.description import CURIOSITY_METRICS, Description
from sparring.algorithms.replay import Buffer, TrainState, fit, next_decisions
from sparring.games.actions import ActionLayout
from sparring.games.spec import GameSpec
from sparring.playing.lanes import as_decisions, to_lanes, to_seats
from sparring.policies.distributions import as_features
from sparring.policies.layers import MLP, Head
from sparring.policies.network import Networks

_MODEL_WIDTH = 256
_FORWARD_SHARE = 0.2
_MINIBATCH = 256


class Steps(NamedTuple):
    """Each row leads from a seat's decision to its next one in the same game."""

    before: Float[Array, "N D"]
    action: Shaped[Array, "N ..."]
    after: Float[Array, "N D"]


class Module(eqx.Module):
    """One role's encoder, forward and inverse models, and the critic of its curiosity."""

    encoder: MLP
    forward: tuple[MLP, Head]
    inverse: tuple[MLP, Head]
    critic: tuple[MLP, Head]
    layout: ActionLayout = eqx.field(static=True)

    def __init__(self, spec: GameSpec, role: str, hidden: tuple[int, ...], key: PRNGKeyArray) -> None:
        keys, self.layout = jax.random.split(key, 7), spec.role(role).layout
        inputs, features, actions = spec.input_size(role), hidden[-1], self.layout.size

        def model(widths: tuple[int, ...], outputs: int, index: int) -> tuple[MLP, Head]:
            return MLP(widths, "swish", keys[index]), Head(widths[-1], outputs, keys[index + 1], gain=0.1)

        self.encoder = MLP((inputs, *hidden), "swish", keys[0])
        self.forward = model((features + actions, _MODEL_WIDTH), features, 1)
        self.inverse = model((2 * features, _MODEL_WIDTH), actions, 3)
        self.critic = model((inputs, features), 1, 5)

    def errors(self, steps: Steps) -> tuple[Float[Array, "N"], Float[Array, "N"]]:
        """Return the forward error, ½ |φ(s') − F(φ(s), a)|², and the inverse model's error.

        The latter is the cross-entropy of the branches plus the squared error of the continuous values.
        """
        before, after, layout = self.encoder(steps.before), self.encoder(steps.after), self.layout
        action = as_features(layout, steps.action)
        chosen, values = layout.by_branch(action), action[:, layout.mask_size :]
        # The forward model may not shape φ, or it shrinks the features until nothing is surprising.
        start, end = jax.lax.stop_gradient((before, after))
        surprise = 0.5 * ((_apply(self.forward, start, action) - end) ** 2).sum(axis=1)
        guess = _apply(self.inverse, before, after)
        error = ((guess[:, layout.mask_size :] - values) ** 2).sum(axis=1)
        return surprise, sum(map(optax.softmax_cross_entropy, layout.by_branch(guess), chosen), error)

    def value(self, observation: Float[Array, "N D"]) -> Float[Array, "N"]:
        return _apply(self.critic, observation)[:, 0]


class CuriosityState(NamedTuple):
    inner: Any
    modules: dict[str, TrainState]


@dataclass(frozen=True)
class Curious:
    """The modules are a learner's own state: a checkpoint holds them, and a snapshot does not."""

    inner: Algorithm
    hidden: tuple[int, ...]
    gradient_steps: int

    def start(self, spec: GameSpec, networks: Networks, key: PRNGKeyArray) -> CuriosityState:
        modules = {
            role: Module(spec, role, self.hidden, jax.random.fold_in(key, 1 + index))
            for index, role in enumerate(networks)
        }
        states = {role: TrainState(module, first_moments(module)) for role, module in modules.items()}
        return CuriosityState(self.inner.start(spec, networks, key), states)

    def describe(self) -> Description:
        return self.inner.describe().including(CURIOSITY_METRICS)

    def published(self, weights: Weights) -> Networks:
        return self.inner.published(weights._replace(state=weights.state.inner))

    def improve(
        self, plan: Plan, numbers: Numbers, weights: Weights, experience: Experience, key: PRNGKeyArray
    ) -> tuple[Weights, Losses]:
        key, *keys = jax.random.split(key, 1 + len(plan.trained))
        modules = dict(weights.state.modules)
        rate = numbers.settings["curiosity_learning_rate"]
        bonuses = {}
        losses: Losses = {}
        for role, role_key in zip(plan.trained, keys, strict=True):
            state = modules[role]
            steps, rewarded = _steps(plan, numbers, weights, experience, role)
            reward = _reward(numbers, state, steps) * rewarded
            value = state.parameters.value(steps.before)
            bonuses[role], target = _advantages(plan, numbers, experience, role, reward, value)
            rows = steps, target, rewarded
            counted = as_decisions(experience.counted(plan, numbers, role))
            buffer = Buffer.empty(rows).with_newest(rows, counted)
            modules[role], found = fit(_loss, state, buffer, role_key, self.gradient_steps, _MINIBATCH, rate)
            found["curiosity/reward"] = reward.sum() / jnp.maximum(rewarded.sum(), 1)
            losses |= {plan.metric(name, role): value for name, value in found.items()}
        inner = weights._replace(state=weights.state.inner)
        inner, found = self.inner.improve(plan, numbers, inner, experience._replace(bonus=bonuses), key)
        return Weights(inner.networks, CuriosityState(inner.state, modules)), found | losses


def _steps(
    plan: Plan, numbers: Numbers, weights: Weights, experience: Experience, role: str
) -> tuple[Steps, Array]:
    """Return a row for every lane and step, and which of them are counted decisions that have a next one."""
    trajectory = experience.trajectory
    made = trajectory.decisions[role]
    following, continues, _ = next_decisions(trajectory)
    following, continues = (to_lanes(plan.spec, role, trajectory.acting, x) for x in (following, continues))
    later = jnp.take_along_axis(made.observation, following[..., None], axis=0)
    before, action, after = map(as_decisions, (made.observation, made.action, later))
    intake = weights.networks[role].intake
    steps = Steps(intake(before), action, intake(after))
    return steps, as_decisions(continues & experience.counted(plan, numbers, role))


def _reward(numbers: Numbers, state: TrainState, steps: Steps) -> Float[Array, "N"]:
    """The reward is at most 1 a step, and 0 from a module that has never been trained."""
    surprise, _ = state.parameters.errors(steps)
    return jnp.minimum(numbers.settings["curiosity_strength"] * surprise, 1.0) * (state.moments.count > 0)


def _advantages(
    plan: Plan, numbers: Numbers, experience: Experience, role: str, reward: Array, value: Array
) -> tuple[Float[Array, "T G L"], Float[Array, "N"]]:
    """Return the advantages of the curiosity reward, and the targets of its critic."""
    trajectory, lanes = experience.trajectory, experience.trajectory.decisions[role].value.shape
    rewards, values = (to_seats(plan.spec, {role: x.reshape(lanes)}, 2) for x in (reward, value))
    own, never = trajectory.own, jnp.zeros_like(trajectory.own)
    decay = numbers.settings["curiosity_discount"], numbers.settings["gae_lambda"]
    estimates = advantages.estimate(own, values, rewards * own, never, jnp.zeros(own.shape), *decay)
    advantage = to_lanes(plan.spec, role, trajectory.acting, estimates.advantage)
    return advantage, as_decisions(advantage) + value


def _loss(module: Module, _: None, rows: tuple[Steps, Array, Array]) -> tuple[Array, Losses]:
    steps, target, rewarded = rows
    # The devices' shares hold unequal numbers of rewarded steps, so each divides by their mean.
    count = jnp.maximum(devices.averaged(rewarded.sum(dtype=float)), 1 / devices.count())
    forward, inverse = ((error * rewarded).sum() / count for error in module.errors(steps))
    value = ((module.value(steps.before) - target) ** 2).mean()
    total = _FORWARD_SHARE * forward + (1 - _FORWARD_SHARE) * inverse + value
    return total, {"curiosity/forward": forward, "curiosity/inverse": inverse}


def _apply(model: tuple[MLP, Head], *inputs: Array) -> Array:
    return model[1](model[0](jnp.concatenate(inputs, axis=1)))
