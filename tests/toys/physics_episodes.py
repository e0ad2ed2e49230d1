"""Whole games of tennis and football between the scripted bots and random players, with every state kept."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import sparring
from sparring.games import compiled, spaces

GAMES, LONGEST = 256, 200
SCRIPTED = np.array([[True, False], [False, True], [True, True], [False, False]] * (GAMES // 4))
"""For each game and team, whether the bot plays it."""


class Record(NamedTuple):
    """Axes are time and game. A game stands still once it is over, and earns nothing."""

    states: Any
    actions: np.ndarray
    rewards: np.ndarray
    live: np.ndarray
    utility: np.ndarray

    def at(self, index):
        return jax.tree.map(lambda x: x[index], self.states)

    def sample(self, count):
        """States of running games, and the actions that were taken in them. Some are last steps."""
        steps = np.random.default_rng(0).choice(np.argwhere(self.live), count, replace=False)
        steps[:32, 0] = self.live.sum(axis=0)[steps[:32, 1]] - 1
        return self.at(tuple(steps.T)), self.actions[tuple(steps.T)]


@functools.cache
def played(name, **args):
    game = sparring.make_game(name, **args)
    keys = jax.random.split(jax.random.PRNGKey(0), GAMES)
    return Record(*jax.device_get(_play_all(game, keys, SCRIPTED)))


def seen(game, state):
    """Every seat's observation, in a game with one role."""
    return compiled.over_seats(game.spec, game.spec.roles[0].name, lambda seat: game.observe(state, seat))


def assert_close(first, second, tolerance=1e-4):
    for one, other in zip(jax.tree.leaves(first), jax.tree.leaves(second), strict=True):
        np.testing.assert_allclose(one, other, atol=tolerance, rtol=0)


def _play(game, key, scripted):
    spec = game.spec

    def step(state, drawn):
        def bots(role):
            return compiled.over_seats(spec, role.name, lambda seat: game.scripted(state, seat, key))

        actions = jnp.where(scripted[spec.teams, None], jnp.concatenate([*map(bots, spec.roles)]), drawn)
        after, reward = game.step(state, actions if len(spec.roles) == 1 else tuple(actions), key)
        live = ~game.status(state).terminated
        return compiled.select(live, after, state), (state, actions, reward * live, live)

    drawn = jax.random.uniform(jax.random.fold_in(key, 1), (LONGEST + 1, spec.num_seats, 3))
    drawn = 2 * drawn - 1 if isinstance(spec.roles[0].action, spaces.Box) else (3 * drawn).astype(int)
    last, steps = jax.lax.scan(step, game.reset(key), drawn)
    return *steps, game.status(last).utility


_play_all = jax.jit(jax.vmap(_play, (None, 0, 0), (1, 1, 1, 1, 0)))
