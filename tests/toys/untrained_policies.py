"""Policies that need no training."""

import jax
import jax.numpy as jnp
import numpy as np

from sparring.games.catalog import make_game
from sparring.policies.files import Header
from sparring.policies.network import outline_networks
from sparring.policies.neural import Policy
from sparring.policies.settings import NetworkSettings
from sparring.policies.weights import is_array_or_shape


def make_policy(spec, **network):
    """A policy whose weights and statistics are all random, so that it is far from uniform."""
    settings = NetworkSettings(**{"hidden": (32, 16), "channels": (4, 6), "normalise": True} | network)
    header = Header(game=spec, network=settings.resolved(spec), roles=tuple(r.name for r in spec.roles))
    random = np.random.default_rng(0)

    def fill(path, leaf):
        if not is_array_or_shape(leaf):
            return leaf
        if "variance" in str(path):
            return jnp.asarray(random.uniform(0.02, 1, leaf.shape), leaf.dtype)
        scale = 1.5 / np.sqrt(leaf.shape[0]) if leaf.ndim > 1 else 0.3
        return jnp.asarray(random.normal(0, scale, leaf.shape), leaf.dtype)

    return Policy(
        "mine", header, (jax.tree.map_with_path(fill, outline_networks(spec, header.roles, header.network)),)
    )


def save_small(game, path):
    """Such a policy as a file, from which a run of `small_runs.train` can start."""
    network = {"hidden": (32,), "channels": NetworkSettings().channels, "normalise": False}
    make_policy(make_game(game).spec, **network).save(path)
