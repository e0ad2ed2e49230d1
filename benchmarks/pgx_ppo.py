"""A peer: plain self-play PPO on pgx's Connect Four, with the sizes of connect_four.yaml.

Playing and learning are one scan. It has no pool of opponents, no ratings, no log and no checkpoints, and
uses nothing of Sparring's.
"""

from collections.abc import Callable
from functools import partial
from itertools import count, pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
import pgx
from jax import Array

GAMES, LENGTH, EPOCHS, MINIBATCH, WIDTHS = 512, 32, 2, 1024, (84, 128, 128)
DISCOUNT, LAMBDA, CLIP, VALUE_WEIGHT, ENTROPY = 0.99, 0.95, 0.2, 0.5, 0.01
UPDATES_A_CALL = 4

GAME = pgx.make("connect_four")
OPTIMISER = optax.chain(optax.clip_by_global_norm(0.5), optax.adam(1e-3, eps=1e-5))
Layers = list[tuple[Array, Array]]


class Sample(NamedTuple):
    observation: Array
    legal: Array
    action: Array
    log_probability: Array
    value: Array
    advantage: Array | None = None


class Learner(NamedTuple):
    layers: Layers
    moments: optax.OptState


def new_learner(key: Array) -> Learner:
    *keys, head_key = jax.random.split(key, len(WIDTHS))
    hidden = jax.nn.initializers.he_normal()
    layers = [
        (hidden(k, shape), jnp.zeros(shape[1])) for k, shape in zip(keys, pairwise(WIDTHS), strict=True)
    ]
    layers.append((0.001 * jax.random.normal(head_key, (GAME.num_actions + 1, WIDTHS[-1])), jnp.zeros(8)))
    return Learner(layers, OPTIMISER.init(layers))


def network(layers: Layers, observation: Array, legal: Array) -> tuple[Array, Array]:
    """Give the log-probabilities and the value. Both heads are one layer, stored transposed for speed."""
    x = observation.reshape(len(observation), -1).astype(jnp.float32)
    *hidden, (head, head_bias) = layers
    for weight, bias in hidden:
        x = jax.nn.relu(x @ weight + bias)
    outputs = jnp.einsum("ni,oi->no", x, head) + head_bias
    return jax.nn.log_softmax(jnp.where(legal, outputs[:, :-1], -1e9)), outputs[:, -1]


def new_games(count: int) -> pgx.State:
    """One policy plays both sides, so who starts does not matter, and a reset needs no random numbers."""
    opening = GAME.init(jax.random.key(0))
    return jax.tree.map(lambda x: jnp.broadcast_to(x, (count, *x.shape)), opening)


def play(layers: Layers, openings: pgx.State, states: pgx.State, key: Array) -> tuple[pgx.State, Any]:
    """Make one move in each game, and replace those that end."""
    log_policy, value = network(layers, states.observation, states.legal_action_mask)
    action, rows = jax.random.categorical(key, log_policy), jnp.arange(GAMES)
    after = jax.vmap(GAME.step)(states, action)
    observation = states.observation.reshape(GAMES, -1)
    sample = Sample(observation, states.legal_action_mask, action, log_policy[rows, action], value)
    reward, done = after.rewards[rows, states.current_player], after.terminated
    states = jax.tree.map(lambda new, old: jax.vmap(jnp.where)(done, new, old), openings, after)
    return states, (sample, reward, done)


def advantages(value: Array, reward: Array, done: Array, last_value: Array) -> Array:
    """Estimate by GAE. The next move is the opponent's, so its value and its advantage change sign."""

    def back(later: tuple[Array, Array], now: tuple[Array, ...]) -> tuple[tuple[Array, Array], Array]:
        (next_value, next_advantage), (value, reward, done) = later, now
        advantage = reward - DISCOUNT * ~done * (next_value + LAMBDA * next_advantage) - value
        return (value, advantage), advantage

    return jax.lax.scan(back, (last_value, jnp.zeros(GAMES)), (value, reward, done), reverse=True)[1]


def loss(layers: Layers, batch: Sample) -> Array:
    log_policy, value = network(layers, batch.observation, batch.legal)
    taken = (log_policy * jax.nn.one_hot(batch.action, GAME.num_actions)).sum(axis=1)
    ratio, advantage = jnp.exp(taken - batch.log_probability), jax.nn.standardize(batch.advantage)
    surrogate = jnp.minimum(ratio * advantage, jnp.clip(ratio, 1 - CLIP, 1 + CLIP) * advantage)
    entropy = -(jnp.exp(log_policy) * log_policy).sum(axis=1)
    return (
        VALUE_WEIGHT * (value - batch.value - batch.advantage) ** 2 - surrogate - ENTROPY * entropy
    ).mean()


def descend(samples: Sample, learner: Learner, rows: Array) -> tuple[Learner, None]:
    gradient = jax.grad(loss)(learner.layers, jax.tree.map(lambda x: x[rows], samples))
    changes, moments = OPTIMISER.update(gradient, learner.moments)
    return Learner(optax.apply_updates(learner.layers, changes), moments), None


def permutation(key: Array, size: int) -> Array:
    """Sort numbers whose high bits are random. `jax.random.permutation` would take a tenth of an update."""
    low = jnp.uint32(2 ** size.bit_length() - 1)
    return (
        jnp.sort(jax.random.bits(key, (size,)) & ~low | jnp.arange(size, dtype=jnp.uint32), stable=False)
        & low
    )


def update(openings: pgx.State, carry: tuple[Learner, pgx.State], key: Array) -> tuple[Any, None]:
    (learner, states), (play_key, shuffle_key) = carry, jax.random.split(key)
    step, keys = partial(play, learner.layers, openings), jax.random.split(play_key, LENGTH)
    states, (samples, reward, done) = jax.lax.scan(step, states, keys)
    _, last_value = network(learner.layers, states.observation, states.legal_action_mask)
    samples = samples._replace(advantage=advantages(samples.value, reward, done, last_value))
    samples = jax.tree.map(lambda x: x.reshape(LENGTH * GAMES, *x.shape[2:]), samples)
    orders = [permutation(k, LENGTH * GAMES) for k in jax.random.split(shuffle_key, EPOCHS)]
    learner, _ = jax.lax.scan(partial(descend, samples), learner, jnp.stack(orders).reshape(-1, MINIBATCH))
    return (learner, states), None


class Peer:
    """It keeps the latest weights, so that they can be tested once the training has been stopped."""

    def __init__(self, seed: int) -> None:
        self._key, first_key = jax.random.split(jax.random.key(seed))
        self._learner = new_learner(first_key)

    def train(self, after_update: Callable[[int], None]) -> None:
        @jax.jit
        def updates(carry: Any, openings: pgx.State, key: Array, call: int) -> Any:
            keys = jax.random.split(jax.random.fold_in(key, call), UPDATES_A_CALL)
            return jax.lax.scan(partial(update, openings), carry, keys)[0]

        states = openings = jax.jit(new_games, static_argnums=0)(GAMES)
        for call in count(1):
            found = updates((self._learner, states), openings, self._key, call)
            self._learner, states = jax.block_until_ready(found)
            after_update(call * UPDATES_A_CALL * LENGTH * GAMES)

    def score_against_random(self, games: int = 1000) -> float:
        """Play with sampled actions, and move first in half of the games."""
        seat = jnp.arange(games) % 2

        def move(states: pgx.State, key: Array) -> tuple[pgx.State, Array]:
            log_policy, _ = network(self._learner.layers, states.observation, states.legal_action_mask)
            own = (states.current_player == seat)[:, None]
            logits = jnp.where(own, log_policy, jnp.log(states.legal_action_mask))
            states = jax.vmap(GAME.step)(states, jax.random.categorical(key, logits))
            return states, states.rewards[jnp.arange(games), seat]

        _, rewards = jax.lax.scan(move, new_games(games), jax.random.split(self._key, 42))
        return float(rewards.sum(axis=0).mean() + 1) / 2
