"""A policy's distribution over actions: a masked softmax for each branch, and a diagonal Gaussian."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, Shaped

from sparring.games.actions import ActionLayout

_MANY_CHOICES = 128  # From here on, a pass over all of a branch's choices costs more than indexing into them.


class Branch(NamedTuple):
    """A branch is a softmax over the legal choices. The others have probability 0 and a meaningless log.

    It is kept unnormalised, so that what a loss needs is divided once a row, and not once a choice.
    """

    weight: Float[Array, "N n"]
    log_weight: Float[Array, "N n"]
    total: Float[Array, "N"]
    legal: Bool[Array, "N n"]

    @classmethod
    def masked(cls, logits: Float[Array, "N n"], legal: Bool[Array, "N n"]) -> "Branch":
        peak = jax.lax.stop_gradient(jnp.where(legal, logits, -jnp.inf).max(axis=1, keepdims=True))
        shifted = jnp.where(legal, logits - peak, 0.0)
        weight = jnp.where(legal, jnp.exp(shifted), 0.0)
        total = weight.sum(axis=1)
        total = jnp.where(total == 0, 1.0, total)  # Rows of seats that do not act may have no legal action.
        return cls(weight, shifted, total, legal)

    @property
    def probability(self) -> Float[Array, "N n"]:
        return self.weight / self.total[:, None]

    @property
    def log_probability(self) -> Float[Array, "N n"]:
        return self.log_weight - jnp.log(self.total)[:, None]

    def draw(self, uniform: Float[Array, "N"]) -> Int[Array, "N"]:
        """Invert the cumulative distribution: one random number a row, where Gumbel noise needs n.

        Cumulative sums are slow, so among many choices it finds a block of √n first, and then one within it.
        """
        count, choices = self.legal.shape
        weight, legal = self.weight, self.legal.astype(jnp.uint8)
        if choices < _MANY_CHOICES:
            return _quantile(weight, legal, uniform)[0]
        side = math.ceil(math.sqrt(choices))
        weight, legal = (
            jnp.pad(each, ((0, 0), (0, -choices % side))).reshape(count, -1, side) for each in (weight, legal)
        )
        block, within = _quantile(weight.sum(axis=2), legal.max(axis=2), uniform)
        rows = jnp.arange(count)
        return block * side + _quantile(weight[rows, block], legal[rows, block], within)[0]

    def mode(self) -> Int[Array, "N"]:
        return jnp.argmax(self.legal + jnp.nan_to_num(self.probability), axis=1)

    def log_probability_of(self, choice: Shaped[Array, "N"]) -> Float[Array, "N"]:
        if self.legal.shape[1] >= _MANY_CHOICES:
            return _at(self.log_weight, choice.astype(jnp.int32)) - jnp.log(self.total)
        chosen = choice[:, None] == jnp.arange(self.legal.shape[1])[None]
        return jnp.where(chosen, self.log_weight, 0.0).sum(axis=1) - jnp.log(self.total)

    def entropy(self) -> Float[Array, "N"]:
        return jnp.log(self.total) - (self.weight * self.log_weight).sum(axis=1) / self.total


class Gaussian(NamedTuple):
    """The continuous values are independent and normal, in units in which a bounded one spans [-1, 1]."""

    mean: Float[Array, "N C"]
    log_deviation: Float[Array, "N C"]

    def draw(self, normal: Float[Array, "N C"]) -> Float[Array, "N C"]:
        return self.mean + jnp.exp(self.log_deviation) * normal

    def log_densities(self, values: Float[Array, "N C"]) -> Float[Array, "N C"]:
        score = (values - self.mean) * jnp.exp(-self.log_deviation)
        return -0.5 * score**2 - self.log_deviation - 0.5 * math.log(2 * math.pi)

    def entropy(self) -> Float[Array, "N"]:
        return (self.log_deviation + 0.5 * math.log(2 * math.pi * math.e)).sum(axis=1)

    def divergence(self, other: "Gaussian") -> Float[Array, "N"]:
        """Return KL(self || other)."""
        spread = jnp.exp(2 * self.log_deviation) + (self.mean - other.mean) ** 2
        spread *= jnp.exp(-2 * other.log_deviation)
        return (other.log_deviation - self.log_deviation + 0.5 * spread - 0.5).sum(axis=1)


class Distribution(NamedTuple):
    """A distribution is the product of branches and a Gaussian, either of which may be empty.

    Its actions are in the Gaussian's units, and `ActionLayout.scale` converts them to the game's.
    """

    layout: ActionLayout
    branches: tuple[Branch, ...]
    gaussian: Gaussian

    def sample(self, key: PRNGKeyArray) -> Shaped[Array, "N ..."]:
        rows, continuous = self.gaussian.mean.shape
        choice_key, value_key = jax.random.split(key) if self.branches and continuous else (key, key)
        uniform = jax.random.uniform(choice_key, (len(self.branches), rows))
        choices = [branch.draw(uniform[index]) for index, branch in enumerate(self.branches)]
        values = self.gaussian.mean
        if continuous:  # Tracing the arithmetic of an empty Gaussian would slow every start.
            values = self.gaussian.draw(jax.random.normal(value_key, values.shape))
        return self.layout.join(choices, values, jnp)

    def mode(self) -> Shaped[Array, "N ..."]:
        return self.layout.join([branch.mode() for branch in self.branches], self.gaussian.mean, jnp)

    def log_probability(self, action: Shaped[Array, "N ..."]) -> Float[Array, "N"]:
        return self.log_probabilities(action).sum(axis=1)

    def log_probabilities(self, action: Shaped[Array, "N ..."]) -> Float[Array, "N _"]:
        """Return the terms of `log_probability`: one for each branch, and one for each continuous value."""
        choices, values = self.layout.split(action)
        terms = [b.log_probability_of(c)[:, None] for b, c in zip(self.branches, choices, strict=True)]
        terms += [self.gaussian.log_densities(values)] if self.layout.continuous else []
        return jnp.concatenate(terms, axis=1)

    def entropy(self, average_continuous: bool = False) -> Float[Array, "N"]:
        """Return the entropy. The Gaussian's part of it can be averaged over the continuous values."""
        continuous = self.layout.continuous
        discrete = sum((branch.entropy() for branch in self.branches), jnp.zeros(()))
        if not continuous:
            return discrete
        return self.gaussian.entropy() / (continuous if average_continuous else 1) + discrete

    def divergence(self, other: "Distribution") -> Float[Array, "N"]:
        """Return KL(self || other), where both have the same masks."""
        pairs = zip(self.branches, other.branches, strict=True)
        discrete = _total(p.probability * (p.log_probability - q.log_probability) for p, q in pairs)
        return self.gaussian.divergence(other.gaussian) + discrete


def distribution(
    layout: ActionLayout, logits: Float[Array, "N _"], legal: Bool[Array, "N A"]
) -> Distribution:
    """Read a network's output, which holds the branches' logits, the means and the log deviations."""
    branches = map(Branch.masked, layout.by_branch(logits), layout.by_branch(legal))
    gaussian = Gaussian(logits[:, layout.mask_size : layout.size], logits[:, layout.size :])
    return Distribution(layout, tuple(branches), gaussian)


def logits_size(layout: ActionLayout) -> int:
    return layout.size + layout.continuous


def as_features(layout: ActionLayout, action: Shaped[Array, "..."]) -> Float[Array, "... _"]:
    """Give a policy's actions as a network reads them: each branch one-hot, and then the clipped values."""
    choices, values = layout.split(action)
    chosen = [jax.nn.one_hot(c.astype(int), n) for c, n in zip(choices, layout.branches, strict=True)]
    return jnp.concatenate([*chosen, values.clip(-1, 1)], axis=-1)


def random_actions(
    layout: ActionLayout, legal: Bool[Array, "N A"], key: PRNGKeyArray
) -> Shaped[Array, "N ..."]:
    """Draw uniformly from the legal actions of each row, in the game's units."""
    return layout.sample(legal, jax.random.uniform(key, (len(legal), layout.width)), jnp)


def _quantile(
    weight: Float[Array, "N n"], legal: Int[Array, "N n"], share: Float[Array, "N"]
) -> tuple[Int[Array, "N"], Float[Array, "N"]]:
    """Return the entry at which the weights pass this share of their sum, and the share of that entry."""
    cumulative = jnp.cumsum(weight, axis=1)
    wanted = share * cumulative[:, -1]
    passed = (cumulative >= wanted[:, None]) & (weight > 0)
    entry = jnp.argmax(legal + passed, axis=1)  # Legal even if the weights are NaN.
    return entry, 1 - (_at(cumulative, entry) - wanted) / _at(weight, entry)


def _at(rows: Float[Array, "N n"], column: Int[Array, "N"]) -> Float[Array, "N"]:
    return jnp.take_along_axis(rows, column[:, None], axis=1, mode="clip")[:, 0]


def _total(terms: Iterable[Float[Array, "N n"]]) -> Array:
    return sum((term.sum(axis=1) for term in terms), jnp.zeros(()))
