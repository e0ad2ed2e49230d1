"""Distillation fits a network to a table of strategies (Rusu et al., 2016), so that it can start from one."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Shaped

from sparring.algorithms import supervised
from sparring.exact import values
from sparring.exact.tree import Strategy, Tree
from sparring.games.actions import ActionLayout
from sparring.policies.distributions import distribution
from sparring.policies.network import Network

_RATES = np.geomspace(2e-2, 2e-4, 20)
_STEPS_AT_EACH, _MINIBATCH = 100, 256
_LEAST_REACH = 0.01
_NOISE = 1e-3
"""This share of each target is uniform, so that the learner can still try what the table never does."""


class _Lessons(NamedTuple):
    observation: Shaped[Any, "... D"]
    legal: Bool[Any, "... A"]
    target: Float[Any, "... A"]


def distilled(
    network: Network, role: str, tree: Tree, strategies: Mapping[int, Strategy], random: np.random.Generator
) -> Network:
    """Fit a role's network to its seats' strategies, most closely where their own play leads.

    Its value is left as it is, and any memory is kept empty.
    """
    seats, uniform = tree.spec.seats_of(role), values.uniform_profile(tree)
    targets = {seat: (1 - _NOISE) * strategies[seat] + _NOISE * uniform[seat] for seat in seats}
    rows = [(tree.observations[seat], tree.legal[seat], np.float32(targets[seat])) for seat in seats]
    lessons = _Lessons(*map(np.concatenate, zip(*rows, strict=True)))
    reaches = [values.realisation(tree, seat, targets[seat])[tree.sequences[seat].parents] for seat in seats]
    odds = np.concatenate(reaches) + _LEAST_REACH
    network = network.having_seen(lessons.observation, None, jnp.ones(len(odds), bool))
    layout, moments = tree.spec.role(role).layout, supervised.first_moments(network)
    for rate in _RATES:
        drawn = random.choice(len(odds), (_STEPS_AT_EACH, _MINIBATCH), p=odds / odds.sum())
        minibatches, rates = _Lessons(*(column[drawn] for column in lessons)), np.array([rate, 0], np.float32)
        network, moments, _ = supervised.fitted(_loss, network, layout, moments, minibatches, rates)
    return network


def _loss(network: Network, layout: ActionLayout, lessons: _Lessons) -> Float[Array, ""]:
    memory, inbox = (
        jnp.zeros((len(lessons.legal), size)) for size in (network.memory_size, network.inbox_size)
    )
    logits = network.logits(network.listen(network.perceive(lessons.observation), inbox), memory)
    return supervised.cross_entropy(distribution(layout, logits, lessons.legal), lessons.target).mean()
