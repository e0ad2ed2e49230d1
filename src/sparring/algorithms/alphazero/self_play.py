"""The learner's moves come from Gumbel search (Danihelka et al. 2022), which also gives its targets."""

import math
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from sparring.games.spec import Role
from sparring.policies.actors import Choice, Decisions, Inputs
from sparring.policies.distributions import random_actions
from sparring.policies.searching import Predictor, roots_of
from sparring.search import rules
from sparring.search.evaluators import ByNetwork
from sparring.search.loop import search
from sparring.search.tree import ROOT, Edges, Tree

_FIRST_MOVE_RANDOM = 0.5
_LEAST_RANGE = 0.6
"""In stakes. Where all moves are about as good, the targets would otherwise teach the search's noise."""


class Searched(NamedTuple):
    """This is what the search found at a decision. Its improved policy is in the decision's logits."""

    value: Float[Array, "... P"]
    """The teams' values under the improved policy."""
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
        noise_key, search_key, coin_key, move_key = jax.random.split(random, 4)
        gumbel = jax.random.gumbel(noise_key, inputs.legal.shape)
        halving = rules.SequentialHalving(
            gumbel, self.simulations, self.considered, self.temperature, _LEAST_RANGE * self.predictor.unit
        )
        evaluate, below = ByNetwork(self.predictor), rules.PUCT(self.predictor.unit)
        roots = roots_of(game, inputs)
        tree = search(roots, evaluate, halving, below, self.simulations, search_key, proofs=True)

        edges, proven = tree.root_edges(), tree.exact[ROOT]
        edges = edges._replace(prior=edges.prior * _unrefuted(edges, proven, game.spec.stake))
        logits = jax.nn.log_softmax(halving.improved_logits(edges))
        policy, made = jnp.exp(logits), inputs.memory[:, 0]
        chance = self.random_moves + _FIRST_MOVE_RANDOM * jnp.maximum(self.opening - made, 0) / max(
            self.opening, 1
        )
        at_random = random_actions(role.layout, inputs.legal, move_key)
        action = jnp.where(jax.random.bernoulli(coin_key, chance), at_random, halving.answer(edges))

        wanted = rules.of_move(policy, action)
        played = (1 - chance) * wanted + chance / inputs.legal.sum(axis=1)
        informs = ~proven & (rules.of_move(edges.visits, action) > 0)
        value, action_value = _values(tree, policy, action)
        agrees = tree.prior[ROOT].argmax(axis=1) == policy.argmax(axis=1)
        found = Searched(value, action_value, informs * jnp.minimum(wanted / played, 1), proven, agrees)
        seen, own = (inputs.observation, inputs.legal, inputs.memory), rules.of_move(value, tree.team[ROOT])
        decisions = Decisions(*seen, action, jnp.maximum(logits, -1e9), jnp.log(played), own, found)
        return Choice(action, inputs.memory + 1, decisions)


def _unrefuted(edges: Edges, proven: Bool[Array, "G"], stake: float | None) -> Bool[Array, "G A"]:
    """Mark the best moves of a proven position, and elsewhere all but the proven losses.

    Values alone would take several rounds of learning to overrule a network that is sure of a losing move.
    """
    lost = edges.proven & (edges.mean < -0.999 * (stake or math.inf))
    return jnp.where(proven[:, None], rules.proven_best(edges), ~lost)


def _values(tree: Tree, policy: Float[Array, "G A"], action: Array) -> tuple[Array, Array]:
    """Give the teams' values under the policy, among the moves that were searched, and after the action."""
    visits = tree.visits[ROOT]
    means = tree.total[ROOT] / jnp.maximum(visits, 1)[..., None]
    weight = jnp.where(visits > 0, policy + 1e-12, 0)[..., None]
    return (weight * means).sum(axis=1) / weight.sum(axis=1), means[jnp.arange(len(action)), action]
