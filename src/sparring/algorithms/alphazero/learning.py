"""The network learns the search's policies and values from a window of the latest positions."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Float16, PRNGKeyArray, Shaped

from sparring.algorithms import devices
from sparring.algorithms.algorithm import Experience, Losses, Numbers, Plan, Weights
from sparring.algorithms.alphazero import optimiser
from sparring.algorithms.alphazero.self_play import Searched
from sparring.algorithms.description import Description, Metric
from sparring.algorithms.imitation.penalty import penalty
from sparring.algorithms.replay import Buffer, TrainState, Transitions, with_normaliser
from sparring.algorithms.supervised import cross_entropy
from sparring.games.spec import GameSpec
from sparring.games.symmetries import Symmetry, permutations
from sparring.playing.lanes import as_rows
from sparring.playing.rollout import Trajectory
from sparring.policies.distributions import distribution
from sparring.policies.network import Network, Networks
from sparring.policies.searching import SHARPENING

stop = jax.lax.stop_gradient


class Examples(NamedTuple):
    """An example is a position, with the targets that the search gave it."""

    observation: Shaped[Array, "N D"]
    legal: Bool[Array, "N A"]
    policy: Float16[Array, "N A"]
    value: Float[Array, "N _"]
    """The value of the mover's team, and those of the following teams that the network predicts."""


@dataclass(frozen=True)
class AlphaZero:
    """Its state is the network that is being fitted, and the window. A moving average of it plays.

    That average has its logits multiplied by `SHARPENING`, which a search takes out again.
    """

    capacity: int
    gradient_steps: int
    minibatch: int
    unit: float
    symmetries: tuple[Symmetry, ...]
    imitates = True

    def start(self, spec: GameSpec, networks: Networks, key: PRNGKeyArray) -> tuple[TrainState, Buffer]:
        ((role, network),) = networks.items()
        observation, legal, *_ = Transitions.blank(spec, role, self.capacity)
        value = jnp.zeros((self.capacity, len(network.value_head.bias)))
        window = Buffer.empty(Examples(observation, legal, jnp.zeros(legal.shape, jnp.float16), value))
        return TrainState(network.sharpened(1 / SHARPENING), optimiser.first_moments(network)), window

    def published(self, weights: Weights) -> Networks:
        return weights.networks

    def improve(
        self, plan: Plan, numbers: Numbers, weights: Weights, experience: Experience, key: PRNGKeyArray
    ) -> tuple[Weights, Losses]:
        spec, settings, (fitted, window) = plan.spec, numbers.settings, weights.state
        ((role, playing),) = weights.networks.items()
        average = playing.sharpened(1 / SHARPENING)
        steps = jax.tree.map(lambda x: x[spec.num_seats :], experience.trajectory)  # The rest came before.
        fresh = examples(spec, steps, settings["trace_decay"], len(average.value_head.bias))
        window = window.with_newest(fresh, jnp.ones(len(fresh.value), bool))
        size = jnp.clip(settings["window"] * window.offered, len(fresh.value), self.capacity)
        start = TrainState(with_normaliser(fitted.parameters, average), fitted.moments, average)
        (network, moments, average), losses = self._fit(plan, numbers, start, window, size, key)
        found = steps.decisions[role].search
        losses |= {"agreement": found.agrees, "proven": found.proven, "window": size}
        named = {f"alphazero/{name}": jnp.mean(each) for name, each in losses.items()}
        return Weights({role: average.sharpened(SHARPENING)}, (TrainState(network, moments), window)), named

    def _fit(
        self, plan: Plan, numbers: Numbers, start: TrainState, window: Buffer, size: Array, key: PRNGKeyArray
    ) -> tuple[TrainState, Losses]:
        """Take the gradient steps, on the newest `size` examples. The state's target is the average."""
        spec, settings, (role,) = plan.spec, numbers.settings, plan.trained
        group, (arrays, fixed) = permutations(spec, self.symmetries), eqx.partition(start, eqx.is_array)

        def objective(network: Network, index: Array, drawn: tuple[Array, Array]) -> tuple[Array, Losses]:
            age, symmetry = drawn
            rows = jax.tree.map(lambda column: column[(window.cursor - 1 - age) % self.capacity], window.rows)
            rows = Examples._make((*group.apply(symmetry, *rows[:3], xp=jnp), rows.value))
            loss, losses = self.loss(network, rows, spec, settings)
            return loss + penalty(plan, numbers, {role: network}, index), losses

        def step(arrays: TrainState, turn: tuple[Array, tuple[Array, Array]]) -> tuple[TrainState, Losses]:
            (network, moments, average), (index, drawn) = eqx.combine(arrays, fixed), turn
            gradient_of = partial(eqx.filter_grad(objective, has_aux=True), network, index)
            gradient, losses = devices.mean(gradient_of, drawn)
            rates = settings["learning_rate"], settings["weight_decay"]
            network, moments = optimiser.descend(network, gradient, moments, *rates)
            new, old = eqx.filter((network, average), eqx.is_inexact_array)
            average = eqx.combine(optax.incremental_update(new, old, settings["averaging"]), average)
            return eqx.filter(TrainState(network, moments, average), eqx.is_array), losses

        shape, keys = (self.gradient_steps, devices.rounded(self.minibatch)), jax.random.split(key)
        ages = jax.random.randint(keys[0], shape, 0, size.astype(jnp.int32))
        drawn = ages, jax.random.randint(keys[1], shape, 0, group.size)
        arrays, losses = jax.lax.scan(step, arrays, (jnp.arange(self.gradient_steps), drawn))
        return eqx.combine(arrays, fixed), losses

    def loss(
        self, network: Network, rows: Examples, spec: GameSpec, settings: dict[str, Any]
    ) -> tuple[Array, Losses]:
        """Add the policy's cross-entropy to the value's, or to its squared error if it has no bound."""
        logits, outputs = network.logits_and_values(rows.observation)
        policy, target = (
            distribution(spec.roles[0].layout, logits, rows.legal),
            rows.policy.astype(jnp.float32),
        )
        divergence = (
            cross_entropy(policy, target) + jax.scipy.special.xlogy(target, target).sum(axis=1)
        ).mean()
        value = rows.value / self.unit
        error = outputs - value if spec.stake is None else jnp.tanh(outputs) - value.clip(-1, 1)
        # With respect to the head's output, the gradient of either loss is the error.
        value_loss = (stop(error) * outputs).mean()
        return divergence + settings["value_weight"] * value_loss, {
            "policy_loss": divergence,
            "value_loss": (error**2).mean(),
            "entropy": policy.entropy().mean(),
        }

    def describe(self) -> Description:
        return _DESCRIPTION


def examples(spec: GameSpec, steps: Trajectory, decay: Any, values: int) -> Examples:
    """Turn every step into an example, with the targets of this many teams' values."""
    (made,) = jax.tree.map(lambda lanes: lanes[:, :, 0], steps.decisions).values()
    team = jnp.asarray(spec.teams)[steps.acting.argmax(axis=2)]
    teams = (team[..., None] + jnp.arange(values)[None, None]) % spec.num_teams
    value = jnp.take_along_axis(value_targets(made.search, steps.done, decay), teams, axis=2)
    policy = jnp.exp(made.logits).astype(jnp.float16)
    return jax.tree.map(as_rows, Examples(made.observation, made.legal, policy, value))


def value_targets(found: Searched, done: Bool[Array, "T G"], decay: Any) -> Float[Array, "T G P"]:
    """G = V + λ c (G' − Q), as in Retrace (Munos et al. 2016), where ' is the next position.

    V and Q are the search's, so they hold the result of a game that ends, and the network's value of one
    that is truncated. The last step of a rollout takes V alone too.
    """
    weight = decay * found.trace * ~done.at[-1].set(True)

    def back(later: Array, now: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        value, action_value, weight = now
        target = value + weight[:, None] * (later - action_value)
        return target, target

    return jax.lax.scan(back, found.value[-1], (found.value, found.action_value, weight), reverse=True)[1]


_DESCRIPTION = Description(
    {
        "alphazero/policy_loss": Metric(
            "Policy loss", "How far the network's policy is from the search's, in nats.", "from_zero"
        ),
        "alphazero/value_loss": Metric(
            "Value loss", "The squared error of the value, where the stake counts as 1.", "from_zero"
        ),
        "alphazero/entropy": Metric("Entropy", "How varied the network's moves are, in nats.", "from_zero"),
        "alphazero/agreement": Metric(
            "Agreement with search",
            "The share of positions in which search keeps the network's move.",
            "share",
        ),
        "alphazero/proven": Metric("Proven", "The share of positions whose result search proved.", "share"),
        "alphazero/window": Metric("Window", "How many of the latest positions are replayed.", "from_zero"),
    },
    {
        "no_progress": "Raise alphazero.simulations, or widen network.hidden.",
        "cycling": "Raise alphazero.window and alphazero.capacity.",
        "forgetting": "Raise alphazero.window and alphazero.capacity.",
    },
    simulations=0,
)
