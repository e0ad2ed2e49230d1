"""Action distributions over rows: masked categorical branches, or a diagonal Gaussian."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from sparring.games import spaces


class Branch(NamedTuple):
    """A softmax over the legal actions. The others have probability exactly 0 and a meaningless log."""

    probability: Float[Array, "N n"]
    log_probability: Float[Array, "N n"]
    legal: Bool[Array, "N n"]

    @classmethod
    def masked(cls, logits: Float[Array, "N n"], legal: Bool[Array, "N n"]) -> "Branch":
        peak = jax.lax.stop_gradient(jnp.where(legal, logits, -jnp.inf).max(axis=1, keepdims=True))
        shifted = jnp.where(legal, logits - peak, 0.0)
        weight = jnp.where(legal, jnp.exp(shifted), 0.0)
        total = weight.sum(axis=1, keepdims=True)
        total = jnp.where(total == 0, 1.0, total)  # Rows of seats that do not act may have no legal action.
        return cls(weight / total, shifted - jnp.log(total), legal)

    def draw(self, uniform: Float[Array, "N"]) -> Int[Array, "N"]:
        """Invert the cumulative distribution: one random number a row, where Gumbel noise needs n."""
        cumulative = jnp.cumsum(self.probability, axis=1)
        passed = (cumulative >= uniform[:, None] * cumulative[:, -1:]) & (self.probability > 0)
        return jnp.argmax(self.legal.astype(jnp.int8) + passed, axis=1)  # Legal even if the logits are NaN.


class Categorical(NamedTuple):
    """Independent branches. Actions are [N] for a `Discrete` space, and otherwise [N, branches]."""

    branches: tuple[Branch, ...]
    shape: tuple[int, ...]

    def sample(self, key: PRNGKeyArray) -> Int[Array, "N ..."]:
        uniform = jax.random.uniform(key, (len(self.branches), len(self.branches[0].legal)))
        return self._stack([branch.draw(uniform[i]) for i, branch in enumerate(self.branches)])

    def mode(self) -> Int[Array, "N ..."]:
        return self._stack(
            [jnp.argmax(b.legal + jnp.nan_to_num(b.probability), axis=1) for b in self.branches]
        )

    def log_probability(self, action: Int[Array, "N ..."]) -> Float[Array, "N"]:
        return self.log_probabilities(action).sum(axis=1)

    def log_probabilities(self, action: Int[Array, "N ..."]) -> Float[Array, "N branches"]:
        """The terms of `log_probability`, one for each branch."""
        pairs = zip(self.branches, self._chosen(action), strict=True)
        return jnp.stack([jnp.where(c, b.log_probability, 0.0).sum(axis=1) for b, c in pairs], axis=1)

    def entropy(self) -> Float[Array, "N"]:
        return -_total(branch.probability * branch.log_probability for branch in self.branches)

    def divergence(self, other: Any) -> Float[Array, "N"]:
        """KL(self || other), under the same masks."""
        pairs = zip(self.branches, other.branches, strict=True)
        return _total(p.probability * (p.log_probability - q.log_probability) for p, q in pairs)

    def allows(self, action: Int[Array, "N ..."]) -> Bool[Array, "N"]:
        pairs = zip(self.branches, self._chosen(action), strict=True)
        return _total(branch.legal & chosen for branch, chosen in pairs) == len(self.branches)

    def _chosen(self, action: Int[Array, "N ..."]) -> list[Bool[Array, "N n"]]:
        action = action.reshape(len(action), -1)
        return [action[:, i, None] == jnp.arange(b.legal.shape[1])[None] for i, b in enumerate(self.branches)]

    def _stack(self, actions: list[Int[Array, "N"]]) -> Int[Array, "N ..."]:
        return jnp.stack(actions, axis=1).reshape(-1, *self.shape)


class Gaussian(NamedTuple):
    """Its samples are unbounded, and in units where a bounded action spans [-1, 1]; see `for_game`."""

    mean: Float[Array, "N n"]
    log_deviation: Float[Array, "N n"]
    shape: tuple[int, ...]

    def sample(self, key: PRNGKeyArray) -> Float[Array, "N ..."]:
        noise = jax.random.normal(key, self.mean.shape)
        return (self.mean + jnp.exp(self.log_deviation) * noise).reshape(-1, *self.shape)

    def mode(self) -> Float[Array, "N ..."]:
        return self.mean.reshape(-1, *self.shape)

    def log_probability(self, action: Float[Array, "N ..."]) -> Float[Array, "N"]:
        return self.log_probabilities(action).sum(axis=1)

    def log_probabilities(self, action: Float[Array, "N ..."]) -> Float[Array, "N n"]:
        """The terms of `log_probability`, one for each dimension."""
        score = (action.reshape(self.mean.shape) - self.mean) * jnp.exp(-self.log_deviation)
        return -0.5 * score**2 - self.log_deviation - 0.5 * math.log(2 * math.pi)

    def entropy(self) -> Float[Array, "N"]:
        return (self.log_deviation + 0.5 * math.log(2 * math.pi * math.e)).sum(axis=1)

    def divergence(self, other: Any) -> Float[Array, "N"]:
        """KL(self || other)."""
        spread = (jnp.exp(2 * self.log_deviation) + (self.mean - other.mean) ** 2) * jnp.exp(
            -2 * other.log_deviation
        )
        return (other.log_deviation - self.log_deviation + 0.5 * spread - 0.5).sum(axis=1)

    def allows(self, action: Float[Array, "N ..."]) -> Bool[Array, "N"]:
        return jnp.isfinite(action.reshape(self.mean.shape)).all(axis=1)


def distribution(
    space: spaces.ActionSpace, logits: Float[Array, "N _"], legal: Bool[Array, "N A"]
) -> Categorical | Gaussian:
    """The distribution that a network's logits describe."""
    shape, _ = spaces.action_layout(space)
    if isinstance(space, spaces.Box):
        return Gaussian(logits[:, : space.size], logits[:, space.size :], shape)
    ends = np.cumsum(space.branches)
    parts = [slice(end - size, end) for end, size in zip(ends, space.branches, strict=True)]
    return Categorical(tuple(Branch.masked(logits[:, part], legal[:, part]) for part in parts), shape)


def logits_size(space: spaces.ActionSpace) -> int:
    return space.size * (2 if isinstance(space, spaces.Box) else 1)


def for_game(space: spaces.ActionSpace, action: Array) -> Array:
    """Rows of sampled actions as a game takes them: a box's are scaled to its bounds and clipped."""
    if not isinstance(space, spaces.Box):
        return action
    low, high = (bound.reshape(1, *space.shape) for bound in space.bounds())
    bounded = np.isfinite(low) & np.isfinite(high)
    start, end = np.where(bounded, low, -1), np.where(bounded, high, 1)
    return jnp.clip((start + end) / 2 + action * ((end - start) / 2), low, high)


def _total(terms: Any) -> Array:
    return sum((term.sum(axis=1) for term in terms), jnp.zeros((), jnp.int32))
