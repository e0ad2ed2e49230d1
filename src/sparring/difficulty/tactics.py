"""A copy of a policy is taught to win at once where it can, and not to lose at once where it need not.

A trained policy often passes over such a move, and a tempered one does so as often as a random mixture of the
same strength. The copy learns the policy's own tempered probabilities, among the moves that looking ahead
leaves. Tempering it then changes its judgement, and leaves what is obvious.
"""

from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray, Shaped

from sparring.algorithms import supervised
from sparring.algorithms.settings import Schedule
from sparring.compiling import new_key, staged
from sparring.games.actions import ActionLayout
from sparring.games.catalog import Game, is_compiled
from sparring.games.contract import State, View
from sparring.playing import searchable
from sparring.playing.analysis import inputs_of
from sparring.playing.batches import batch_size, open_batch
from sparring.playing.lanes import as_rows
from sparring.policies.distributions import Branch, distribution
from sparring.policies.network import Network
from sparring.policies.neural import Policy
from sparring.policies.searching import roots_of
from sparring.search.loop import Roots

_POSITIONS, _HOSTED_POSITIONS, _MOST_NUMBERS = 1_000_000, 100_000, 100_000_000
_ROUNDS, _STEPS, _MINIBATCH = 80, 16, 768
_LEARNING_RATE, _WEIGHT_DECAY = Schedule(start=3e-2, end=3e-4), 0.05


class Lessons(NamedTuple):
    """A lesson is a position, with what the copy should make of it."""

    observation: Shaped[Array, "N D"]
    legal: Bool[Array, "N A"]
    target: Float[Array, "N A"]
    values: Float[Array, "N _"]
    """These are the policy's own, which the copy keeps."""
    wins: Bool[Array, "N"]
    """A move wins at once."""
    obvious: Bool[Array, "N"]
    """Looking ahead has ruled a move out."""


def can_be_taught(game: Game, policy: Policy) -> bool:
    """Say whether it is fair and possible to look ahead, and one network decides by the position alone."""
    network = policy.header.network
    is_plain = not (policy.header.mixture or network.memory or network.critic == "central")
    return is_plain and network.trunk != "table" and searchable.obstacle(game) is None


def taught(game: Game, policy: Policy, power: float, random: np.random.Generator) -> Policy:
    """Give the copy. It is fitted at this power, and is returned as sharp as the policy is."""
    ((role, original),) = policy.networks.items()
    lessons = _lessons(game, original, power, random)
    if not lessons.obvious.any():
        return policy
    network, layout = original.sharpened(power), game.spec.role(role).layout
    moments = supervised.first_moments(network)
    # Few positions have an obvious move, and fewer a win, so each kind has its own share of a minibatch.
    kinds = [np.flatnonzero(kind) for kind in (lessons.wins & lessons.obvious, lessons.obvious) if kind.any()]
    kinds.append(np.arange(len(lessons.wins)))
    for progress in np.linspace(0, 1, _ROUNDS):
        drawn = [random.choice(rows, (_STEPS, _MINIBATCH // len(kinds))) for rows in kinds]
        minibatches = Lessons(*(column[np.hstack(drawn)] for column in lessons))
        rates = np.array([_LEARNING_RATE.at(progress), _WEIGHT_DECAY], np.float32)
        network, moments, _ = supervised.fitted(_loss, network, layout, moments, minibatches, rates)
    return replace(policy, members=({role: network.sharpened(1 / power)},))


def _loss(network: Network, layout: ActionLayout, lessons: Lessons) -> Float[Array, ""]:
    logits, values = network.logits_and_values(lessons.observation)
    fit = supervised.cross_entropy(distribution(layout, logits, lessons.legal), lessons.target)
    return fit.mean() + ((values - lessons.values) ** 2).mean() / (lessons.values.var() + 1e-6) / 4


def _lessons(game: Game, network: Network, power: float, random: np.random.Generator) -> Lessons:
    """Let the network play itself, and make a lesson of every position."""
    (role,), size = game.spec.roles, batch_size(game)
    room = _MOST_NUMBERS // (game.spec.input_size(role.name) + 2 * role.layout.size)
    positions = min(_POSITIONS if is_compiled(game) else _HOSTED_POSITIONS, room)
    with closing(open_batch(game, size)) as batch:

        def step(states: State, keys: Any) -> tuple[State, Lessons]:
            view = batch.view(states, graph=False)
            lessons, action = _examined(network, np.float32(power), batch.rules, states, view, keys[0])
            batch.raise_deferred()
            return batch.step(states, {role.name: action[:, None]}, None, keys[1])[0], lessons

        _, lessons = batch.scan(step, batch.reset(new_key(random)), -(-positions // size), new_key(random))
    return jax.tree.map(as_rows, jax.device_get(lessons))


@staged
def _examined(
    network: Network, power: Any, rules: Any, states: State, view: View, key: PRNGKeyArray
) -> tuple[Lessons, Array]:
    """Give each game's lesson, and its next move."""
    roots, keys = roots_of(rules, inputs_of(view, states)), jax.random.split(key, 3)
    observation, legal = roots.position.observation, roots.position.legal
    logits, values = network.logits_and_values(observation)
    merit = _merits(roots, keys[0])
    sound = merit == merit.max(axis=1, keepdims=True)
    lessons = Lessons(
        observation,
        legal,
        Branch.masked(power * logits, sound).probability,
        values,
        (merit > 0).any(axis=1),
        (sound != legal).any(axis=1),
    )
    # Levels of every strength meet the original, so each move is made at a power of its own.
    powers = power ** jax.random.uniform(keys[1], (len(legal), 1), maxval=1.5)
    return lessons, Branch.masked(powers * logits, legal).draw(jax.random.uniform(keys[2], (len(legal),)))


def _merits(roots: Roots, key: PRNGKeyArray) -> Float[Array, "G A"]:
    """Give 1 to a move that wins at once, −1 to one that loses at once, and 0 to any other legal one."""
    simulator, states, position = roots
    legal, teams = position.legal, jnp.asarray(simulator.spec.teams)
    own = teams[position.mover][:, None] == jnp.arange(simulator.spec.num_teams)[None]

    def lead(utility: Float[Array, "G P"]) -> Float[Array, "G"]:
        return jnp.where(own, utility, 0).sum(axis=1) - jnp.where(own, -jnp.inf, utility).max(axis=1)

    def try_move(index: Array, merit: Float[Array, "G A"]) -> Float[Array, "G A"]:
        move = legal & (jnp.cumsum(legal, axis=1) == index + 1)
        action, moving = jnp.argmax(legal + 2 * move, axis=1), move.any(axis=1)
        stepped, reached = simulator.step(states, action, moving, jax.random.fold_in(key, index))
        found = jnp.where(reached.terminated, jnp.sign(lead(reached.utility)), 0)
        if (endings := simulator.endings(stepped, reached.legal)) is not None:
            replies = ~(reached.terminated | reached.truncated) & (
                teams[reached.mover] != teams[position.mover]
            )
            loses = (jnp.isfinite(endings[..., 0]) & (jax.vmap(lead)(endings) < 0)).any(axis=0)
            found = jnp.where(replies & loses, -1, found)
        return jnp.where(move, found[:, None], merit)

    return jax.lax.fori_loop(0, legal.sum(axis=1).max(), try_move, jnp.full(legal.shape, -jnp.inf))
