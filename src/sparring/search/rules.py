"""A rule chooses a move from a node's edges: during a search, or as its answer."""

import math
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from sparring.search.tree import Edges

_TOLERANCE = 0.02
"""A move counts as no worse than the best if it is within this share of the stake."""


@dataclass(frozen=True)
class UCT:
    """This rule maximises Q + c √(ln N / n), once it has tried every move (Kocsis and Szepesvári 2006).

    It tries them in the order of their priors. As in OpenSpiel's bot, a proven move gets no bonus.
    """

    exploration: float = 2.0

    def __call__(self, edges: Edges) -> Int[Array, "G"]:
        spent = jnp.log(edges.visits.sum(axis=1, keepdims=True) + 1)
        bound = edges.mean + self.exploration * jnp.sqrt(spent / jnp.maximum(edges.visits, 1)) * ~edges.proven
        return _best(jnp.where(edges.visits == 0, 1e30 * edges.prior, bound), edges.legal)


@dataclass(frozen=True)
class PUCT:
    """This rule maximises Q / stake + c P √N / (1 + n) (Silver et al. 2017). A proven move gets no bonus."""

    stake: float
    exploration: float = 1.5
    caution: float = 0.1
    """A move that has not been visited is worth its node's mean, less this share of the stake."""

    def __call__(self, edges: Edges) -> Int[Array, "G"]:
        spent = edges.visits.sum(axis=1, keepdims=True) + 1
        untried = (edges.value[:, None] + edges.total.sum(axis=1, keepdims=True)) / spent
        mean = jnp.where(edges.visits == 0, untried - self.caution * self.stake, edges.mean)
        bonus = edges.prior * jnp.sqrt(spent) / (1 + edges.visits) * ~edges.proven
        return _best(mean + self.exploration * self.stake * bonus, edges.legal)


@dataclass(frozen=True)
class SequentialHalving:
    """This rule for the root samples some moves, and halves them in rounds (Danihelka et al. 2022)."""

    gumbel: Float[Array, "G A"]
    simulations: int
    considered: int
    """At most this many moves are sampled."""
    temperature: Any = 1.0
    """The prior's logits are divided by this."""
    least_range: float = 0.0
    """Values are not stretched to fill [0, 1] if their range is under this share of the batch's mean."""

    def __call__(self, edges: Edges) -> Int[Array, "G"]:
        table = np.array([_visits_due(moves, self.simulations) for moves in range(self.considered + 1)])
        moves = jnp.minimum(edges.legal.sum(axis=1), self.considered)
        return self._best_with(edges, jnp.asarray(table)[moves, edges.visits[0].sum().astype(jnp.int32)])

    def answer(self, edges: Edges) -> Int[Array, "G"]:
        """Give the move that has won the last round."""
        return self._best_with(edges, (edges.visits * edges.legal).max(axis=1))

    def improved_logits(self, edges: Edges) -> Float[Array, "G A"]:
        """Give log P / temperature + (50 + max n) Q / 10, with Q completed and rescaled to [0, 1]."""
        values = completed_values(edges)
        values -= values.min(axis=1, keepdims=True)
        ranges = values.max(axis=1, keepdims=True)
        rescaled = values / jnp.maximum(ranges, jnp.maximum(self.least_range * ranges.mean(), 1e-8))
        scale = (50 + edges.visits.max(axis=1, keepdims=True)) / 10
        return jnp.log(edges.prior) / self.temperature + scale * rescaled

    def _best_with(self, edges: Edges, visits: Array) -> Int[Array, "G"]:
        return _best(
            self.gumbel + self.improved_logits(edges), edges.legal & (edges.visits == visits[:, None])
        )


def completed_values(edges: Edges) -> Float[Array, "G A"]:
    """Give each move's mean. One without visits gets a mix of the node's value and the others' means."""
    visited, spent = edges.visits > 0, edges.visits.sum(axis=1)
    weight = jnp.where(visited, edges.prior, 0.0)
    expected = (weight * edges.mean).sum(axis=1) / jnp.where(weight.any(axis=1), weight.sum(axis=1), 1.0)
    return jnp.where(visited, edges.mean, ((edges.value + spent * expected) / (1 + spent))[:, None])


def most_visited(edges: Edges, stake: float) -> Int[Array, "G"]:
    """Give the most visited move that is still open, unless a proven one is worth more than it surely is.

    An open move's mean counts for less the fewer visits it has, but for more than a proven loss of the stake.
    Of equally visited moves, the one with the higher total is taken.
    """
    open_ = edges.legal & ~edges.proven
    visits = jnp.where(open_, edges.visits, -1)
    tried = _best(edges.total + 1e-6 * edges.prior, open_ & (visits == visits.max(axis=1, keepdims=True)))
    surest = _best(edges.visits, proven_best(edges))
    mean, spent = of_move(edges.mean, tried), of_move(edges.visits, tried)
    hoped = jnp.maximum(mean - 0.5 * stake / jnp.sqrt(spent), 0.999 * jnp.minimum(mean, -stake))
    is_surer = edges.proven.any(axis=1) & (of_move(edges.mean, surest) > hoped)
    return jnp.where(is_surer | ~open_.any(axis=1), surest, tried)


def drawn_among_best(edges: Edges, stake: float, key: PRNGKeyArray) -> Int[Array, "G"]:
    """Draw by visits among `most_visited` and the well-searched open moves that are about as good."""
    best = most_visited(edges, stake)
    mean, visits = (of_move(each, best)[:, None] for each in (edges.mean, edges.visits))
    alike = (edges.mean >= mean - _TOLERANCE * stake) & (8 * edges.visits > visits) & ~edges.proven
    drawn = jax.random.categorical(key, jnp.log(edges.visits * alike))
    return jnp.where(of_move(alike, best), drawn, best)


def proven_best(edges: Edges) -> Bool[Array, "G A"]:
    """Mark the best of the proven moves."""
    known = jnp.where(edges.proven, edges.mean, -jnp.inf)
    return edges.proven & jnp.isclose(known, known.max(axis=1, keepdims=True), rtol=1e-4)


def of_move(by_move: Float[Array, "G A"], move: Int[Array, "G"]) -> Float[Array, "G"]:
    return jnp.take_along_axis(by_move, move[:, None], axis=1)[:, 0]


def _best(scores: Float[Array, "G A"], among: Bool[Array, "G A"]) -> Int[Array, "G"]:
    return jnp.where(among, scores, -jnp.inf).argmax(axis=1)


def _visits_due(moves: int, simulations: int) -> list[int]:
    """List for each simulation how many visits the move that it takes must have had already."""
    due: list[int] = []
    rounds, left, visits = math.ceil(math.log2(max(moves, 2))), max(moves, 1), 0
    while len(due) < simulations:
        for _ in range(max(1, simulations // (rounds * left))):
            due, visits = due + [visits] * left, visits + 1
        left = max(left // 2, min(left, 2))
    return due[:simulations]
