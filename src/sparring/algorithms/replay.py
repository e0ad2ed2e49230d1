"""Stored decisions, inside compiled code: a ring of recent transitions, or a reservoir of all time."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, Shaped

from sparring.algorithms import devices
from sparring.algorithms.algorithm import Losses, descend
from sparring.games import spaces
from sparring.games.spec import GameSpec
from sparring.playing.lanes import as_decisions, to_lanes
from sparring.playing.rollout import Trajectory
from sparring.policies.network import Network

_MAX_GRADIENT_NORM = 10.0


class Transitions(NamedTuple):
    """Each row leads from a seat's decision to its next one, or to the end of the game."""

    observation: Shaped[Array, "N D"]
    legal: Bool[Array, "N A"]
    action: Shaped[Array, "N ..."]
    reward: Float[Array, "N"]
    """At a truncation, this includes the last observation's discounted value, as judged at the time."""
    continues: Bool[Array, "N"]
    next_observation: Shaped[Array, "N D"]
    next_legal: Bool[Array, "N A"]
    noise: Float[Array, "N 2 C"] | None = None
    """A `Replay` draws these standard normal numbers, for a sample of the continuous values at each end."""

    @classmethod
    def blank(cls, spec: GameSpec, role: str, count: int) -> "Transitions":
        dtype, layout = spaces.flat_dtype(spec.role(role).observation), spec.role(role).layout
        observation = jnp.zeros((count, spec.input_size(role)), dtype)
        legal = jnp.ones((count, layout.mask_size), bool)
        action = jnp.zeros((count, *layout.shape), layout.dtype)
        return cls(observation, legal, action, jnp.zeros(count), jnp.zeros(count, bool), observation, legal)

    @classmethod
    def of(
        cls, spec: GameSpec, role: str, steps: Trajectory, reward: Array, settings: dict[str, Any]
    ) -> "Transitions":
        """A row for every lane and step, of which only those of counted decisions mean anything.

        `reward` [T, G, S] is all that each decision gathered.
        """
        following, continues, ending = next_decisions(steps)
        last_value = jnp.where(continues, 0.0, jnp.take_along_axis(steps.bootstrap, ending, axis=0))
        by_seat = reward + settings["discount"] * last_value, continues, following
        reward, continues, following = (to_lanes(spec, role, steps.acting, x) for x in by_seat)
        now = steps.decisions[role]
        then = (jnp.take_along_axis(x, following[..., None], axis=0) for x in (now.observation, now.legal))
        rows = cls(now.observation, now.legal, now.action, reward, continues, *then)
        return jax.tree.map(as_decisions, rows)


def next_decisions(
    steps: Trajectory,
) -> tuple[Int[Array, "T G S"], Bool[Array, "T G S"], Int[Array, "T G 1"]]:
    """When each seat next decides, whether that is still in the same game, and when the game ends."""
    length = len(steps.done)
    time = jnp.arange(length)[:, None, None]
    later = jax.lax.cummin(jnp.where(steps.own, time, length), axis=0, reverse=True)
    following = jnp.concatenate([later[1:], jnp.full_like(later[:1], length)])
    ending = jax.lax.cummin(jnp.where(steps.done[..., None], time, length), axis=0, reverse=True)
    return following.clip(max=length - 1), following <= ending, ending.clip(max=length - 1)


class Buffer(NamedTuple):
    """A replay buffer holds rows of any pytree, up to a fixed number."""

    rows: Any
    offered: Float[Array, ""]
    """How many rows it has been given. A float, since a reservoir's count outgrows 32 bits."""
    cursor: Int[Array, ""]

    @classmethod
    def empty(cls, rows: Any) -> "Buffer":
        return cls(rows, jnp.zeros(()), jnp.zeros((), jnp.int32))

    @property
    def capacity(self) -> int:
        return len(jax.tree.leaves(self.rows)[0])

    def with_newest(self, rows: Any, counted: Bool[Array, "N"]) -> "Buffer":
        """Put the counted rows in place of the oldest."""
        return self._put(rows, counted, (self.cursor + jnp.cumsum(counted) - 1) % self.capacity)

    def with_sample(self, rows: Any, counted: Bool[Array, "N"], recency: Any, key: PRNGKeyArray) -> "Buffer":
        """Reservoir sampling (Vitter 1985), in which the n-th row is here with odds of n ^ recency."""
        number = self.offered + jnp.cumsum(counted)
        drawn = jax.random.uniform(key, number.shape) * jnp.maximum(number / (1 + recency), self.capacity)
        place = jnp.where(number <= self.capacity, number - 1, jnp.minimum(drawn, self.capacity))
        return self._put(rows, counted, place.astype(jnp.int32))

    def draw(self, count: int, key: PRNGKeyArray) -> Any:
        filled = jnp.clip(self.offered, 1, self.capacity).astype(jnp.int32)
        index = jax.random.randint(key, (count,), 0, filled)
        return jax.tree.map(lambda column: column[index], self.rows)

    def _put(self, rows: Any, counted: Bool[Array, "N"], place: Int[Array, "N"]) -> "Buffer":
        """Of the rows that go to one place, only the last is written.

        A GPU applies repeated indices in any order, and could keep one row's action with another's reward.
        """
        place, order = jnp.where(counted, place, self.capacity), jnp.arange(len(place))
        last = jnp.zeros(self.capacity + 1, order.dtype).at[place].max(order)
        place = jnp.where(last[place] == order, place, self.capacity)
        stored = jax.tree.map(lambda old, new: old.at[place].set(new, mode="drop"), self.rows, rows)
        return Buffer(stored, self.offered + counted.sum(), (self.cursor + counted.sum()) % self.capacity)


class Replay(NamedTuple):
    """A replay draws a buffer's transitions with their noise, if the action has continuous values."""

    buffer: Buffer
    continuous: int

    def draw(self, count: int, key: PRNGKeyArray) -> Transitions:
        rows, shape = self.buffer.draw(count, key), (count, 2, self.continuous)
        if not self.continuous:
            return rows
        return rows._replace(noise=jax.random.normal(jax.random.fold_in(key, 2), shape))


class TrainState(NamedTuple):
    """A train state has the parameters, Adam's moments and, if the loss needs one, a target network."""

    parameters: Any
    moments: Any
    target: Any = None


def fit(
    objective: Callable[[Any, Any, Any], tuple[Array, Losses]],
    state: TrainState,
    buffer: Buffer | Replay,
    key: PRNGKeyArray,
    steps: int,
    minibatch: int,
    learning_rate: Any,
    target_rate: Any = 0.0,
) -> tuple[TrainState, Losses]:
    """Minimise `objective(parameters, target, rows)`. After each step the target follows by `target_rate`."""
    arrays, fixed = eqx.partition(state, eqx.is_array)
    differentiated = eqx.filter_grad(objective, has_aux=True)

    def follow(old: Array, new: Array) -> Array:
        return (old + target_rate * (new - old)).astype(old.dtype)

    def step(arrays: TrainState, key: PRNGKeyArray) -> tuple[TrainState, Losses]:
        whole = eqx.combine(arrays, fixed)
        rows = buffer.draw(devices.rounded(minibatch), key)
        gradient, losses = devices.mean(partial(differentiated, whole.parameters, whole.target), rows)
        trained, rest = eqx.partition(arrays.parameters, eqx.is_inexact_array)
        trained, moments = descend(trained, gradient, arrays.moments, learning_rate, _MAX_GRADIENT_NORM)
        parameters = eqx.combine(trained, rest)
        target = None if arrays.target is None else jax.tree.map(follow, arrays.target, parameters)
        return TrainState(parameters, moments, target), losses

    arrays, losses = jax.lax.scan(step, arrays, jax.random.split(key, steps))
    return eqx.combine(arrays, fixed), jax.tree.map(jnp.mean, losses)


def with_normaliser(networks: Any, source: Network) -> Any:
    """Give every network in a pytree the source's normaliser, which only the playing network keeps up."""

    def adopt(node: Any) -> Any:
        return eqx.tree_at(lambda n: n.intake, node, source.intake) if isinstance(node, Network) else node

    return jax.tree.map(adopt, networks, is_leaf=lambda node: isinstance(node, Network))
