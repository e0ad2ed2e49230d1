"""The learner's moves come from Gumbel search (Danihelka et al. 2022), which also gives its targets."""

import math
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from sparring.games.spec import Role
from sparring.playing.players import LEARNER
from sparring.policies.actors import Choice, Decisions, Inputs
from sparring.policies.distributions import random_actions
from sparring.policies.searching import Predictor, roots_of
from sparring.search import rules
from sparring.search.evaluators import ByNetwork
from sparring.search.loop import Roots, search
from sparring.search.tree import ROOT, Edges, Tree

_FIRST_MOVE_RANDOM = 0.5
_LEAST_RANGE = 0.8
"""Where all moves are about as good, the targets would otherwise teach the search's noise."""


class Searched(NamedTuple):
    """This is what the search found at a decision. Its improved policy is in the decision's logits."""

    value: Float[Array, "... P"]
    """The teams' values under the improved policy, among the moves that were searched."""
    action_value: Float[Array, "... P"]
    """Their values after the move that was played."""
    trace: Float[Array, "..."]
    """What followed counts for this position with this weight, which is small after a bad random move."""
    proven: Bool[Array, "..."]
    agrees: Bool[Array, "..."]
    """The network's likeliest move is the improved policy's."""


class SelfPlay(eqx.Module):
    """This actor searches every row, whoever is to move, so that every position is learned from."""

    predictor: Predictor
    simulations: int = eqx.field(static=True)
    considered: int = eqx.field(static=True)
    opening: int = eqx.field(static=True)
    random_moves: Float[Array, ""]
    temperature: Float[Array, ""]
    memory_size = 1
    """A seat remembers how many moves it has made."""

    def act(self, game: Any, role: Role, inputs: Inputs, random: PRNGKeyArray) -> Choice:
        search_key, coin_key, move_key = jax.random.split(random, 3)
        tree, logits, chosen = self._search(roots_of(game, inputs), search_key)
        early = jnp.maximum(self.opening - inputs.memory[:, 0], 0) / max(self.opening, 1)
        chance = self.random_moves + _FIRST_MOVE_RANDOM * early
        at_random = random_actions(role.layout, inputs.legal, move_key)
        action = jnp.where(jax.random.bernoulli(coin_key, chance), at_random, chosen)
        policy = jnp.exp(logits)
        probability = (1 - chance) * rules.of_move(policy, action) + chance / inputs.legal.sum(axis=1)
        found = _searched(tree, policy, action, probability)
        found = found._replace(trace=found.trace * (inputs.slot == LEARNER))  # Others play their own moves.
        seen, own = (
            (inputs.observation, inputs.legal, inputs.memory),
            rules.of_move(found.value, tree.team[ROOT]),
        )
        return Choice(
            action, inputs.memory + 1, Decisions(*seen, action, logits, jnp.log(probability), own, found)
        )

    def _search(self, roots: Roots, key: PRNGKeyArray) -> tuple[Tree, Float[Array, "G A"], Int[Array, "G"]]:
        """Give the tree, the logarithm of the improved policy, and the move that the search drew."""
        (noise_key, search_key), unit = jax.random.split(key), self.predictor.unit
        gumbel = jax.random.gumbel(noise_key, roots.position.legal.shape)
        sizes = self.simulations, self.considered
        halving = rules.SequentialHalving(gumbel, *sizes, self.temperature, _LEAST_RANGE)
        evaluate = ByNetwork(self.predictor)
        tree = search(roots, evaluate, halving, rules.PUCT(unit), self.simulations, search_key, proofs=True)
        edges = tree.root_edges()
        kept = _unrefuted(edges, tree.exact[ROOT], roots.simulator.spec.stake)
        edges = edges._replace(prior=edges.prior * kept)
        return tree, jax.nn.log_softmax(halving.improved_logits(edges)).clip(-1e9), halving.answer(edges)


def _unrefuted(edges: Edges, proven: Bool[Array, "G"], stake: float | None) -> Bool[Array, "G A"]:
    """Mark the best moves of a proven position, and elsewhere all but the proven losses.

    Values alone would take several rounds of learning to overrule a network that is sure of a losing move.
    """
    lost = edges.proven & (edges.mean < -0.999 * (stake or math.inf))
    return jnp.where(proven[:, None], rules.proven_best(edges), ~lost)


def _searched(tree: Tree, policy: Float[Array, "G A"], action: Array, probability: Array) -> Searched:
    """Sum up a search, after which the action was played with this probability."""
    visited, proven = tree.visits[ROOT] > 0, tree.exact[ROOT]
    means = tree.total[ROOT] / jnp.maximum(tree.visits[ROOT], 1)[..., None]
    weight = jnp.where(visited, policy + 1e-12, 0)[..., None]
    ratio = jnp.minimum(rules.of_move(policy, action) / probability, 1)
    return Searched(
        value=(weight * means).sum(axis=1) / weight.sum(axis=1),
        action_value=means[jnp.arange(len(action)), action],
        trace=jnp.where(rules.of_move(visited, action) & ~proven, ratio, 0.0),
        proven=proven,
        agrees=tree.prior[ROOT].argmax(axis=1) == policy.argmax(axis=1),
    )
