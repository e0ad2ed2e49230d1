"""The `pieces` trunk reads a board as a list of pieces, so an empty square costs nothing.

Each piece has a vector of features. A layer adds to it what it finds in a sum over all pieces, in which a
pair's term depends on what the two are, and is weighted by the offset from one to the other. That is a
convolution as wide as the board, so one layer relates a scout to a flag at the far end of its line.
"""

import math
from functools import cache

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from sparring.games import spaces
from sparring.kernels.operations import ACTIVATIONS, sum_pairs
from sparring.policies.layers import MLP, Dense
from sparring.policies.settings import NetworkSettings, board_side

_OFFSET_WIDTH = 64
_NEAR = 6
"""Distances up to this are told apart exactly."""


class PairLayer(eqx.Module):
    """This residual layer adds to a piece a function of its own features and of its sum over pairs."""

    reading: Dense
    read: Dense
    """A pair's term is the ReLU of the one piece's `reading` plus the other's `read`."""
    weights: Dense
    from_own: Dense
    from_pairs: Dense
    result: Dense
    activation: str = eqx.field(static=True)

    def __init__(self, width: int, channels: int, activation: str, key: PRNGKeyArray) -> None:
        keys, self.activation = jax.random.split(key, 6), activation
        self.reading, self.read = (Dense(width, channels, key, gain=1.0) for key in keys[:2])
        self.weights = Dense(_OFFSET_WIDTH, channels, keys[2], gain=1.0)
        self.from_own = Dense(width, width, keys[3], gain=1.0)
        self.from_pairs = Dense(channels, width, keys[4], gain=1.0)
        self.result = Dense(width, width, keys[5], gain=0.5)

    def __call__(
        self, pieces: Float[Array, "N J width"], offsets: Int[Array, "N I J"], by_offset: Float[Array, "K _"]
    ) -> Float[Array, "N I width"]:
        """Give the first I pieces. The offset K is that of an absent piece, and has no weight."""
        (_, readers, most), others = offsets.shape, _unit_size(pieces)
        own = others[:, :readers]
        weights = jnp.pad(self.weights(by_offset) * math.sqrt(2 / most), ((0, 1), (0, 0)))
        found = sum_pairs(_each(self.reading, own), _each(self.read, others), weights, offsets)
        hidden = ACTIVATIONS[self.activation](_each(self.from_own, own) + _each(self.from_pairs, found))
        return pieces[:, :readers] + _each(self.result, hidden)


class PieceTrunk(eqx.Module):
    """The features are those of each piece of the first set, and then those of dense layers over their mean.

    The observation's other parts are read beside each piece, and again by those dense layers.
    """

    embeddings: tuple[MLP, ...]
    offsets: MLP
    layers: tuple[PairLayer, ...]
    mlp: MLP
    space: spaces.Space = eqx.field(static=True)

    def __init__(
        self, space: spaces.Space, inputs: int, settings: NetworkSettings, key: PRNGKeyArray
    ) -> None:
        sets, side = spaces.sets(space), board_side(space)
        width, activation = settings.attention, settings.activation
        rest = inputs - sum(box.size for box in sets)
        keys = iter(jax.random.split(key, len(sets) + len(settings.channels) + 2))
        self.embeddings = tuple(
            MLP((rest + 2 * side + box.shape[1] - 2, width), activation, next(keys)) for box in sets
        )
        self.offsets = MLP((_described_offsets(side).shape[1], _OFFSET_WIDTH), activation, next(keys))
        self.layers = tuple(PairLayer(width, each, activation, next(keys)) for each in settings.channels)
        self.mlp, self.space = MLP((width + rest, *settings.hidden), activation, next(keys)), space

    def __call__(self, x: Float[Array, "N D"]) -> Float[Array, "N F"]:
        side, parts = board_side(self.space), list(spaces.split(self.space, x))
        sets = [part.reshape(-1, *leaf.shape) for leaf, part in parts if spaces.sets(leaf)]
        rest = jnp.hstack([*(part for leaf, part in parts if not spaces.sets(leaf)), x[:, self.space.size :]])
        present = jnp.hstack([jnp.abs(rows).max(axis=2) > 0 for rows in sets])
        offsets = _offsets(jnp.hstack([rows[..., :2] for rows in sets]), present, side)
        by_offset, acting = self.offsets(jnp.asarray(_described_offsets(side))), sets[0].shape[1]
        embedded = [_embedded(*each, rest, side) for each in zip(self.embeddings, sets, strict=True)]
        pieces = jnp.hstack(embedded)
        for layer in self.layers[:-1]:
            pieces = layer(pieces, offsets, by_offset)
        pieces = self.layers[-1](pieces, offsets[:, :acting], by_offset)
        pieces = ACTIVATIONS[self.mlp.activation](_unit_size(pieces)) * present[:, :acting, None]
        whole = self.mlp(jnp.hstack([pieces.mean(axis=1), rest]))
        return jnp.hstack([pieces.reshape(len(x), -1), whole])

    @property
    def origins(self) -> tuple[int, int]:
        """Actions start from this many pieces, each of which has this many features."""
        return spaces.sets(self.space)[0].shape[0], len(self.layers[-1].result.bias)


def _embedded(
    embedding: MLP, rows: Float[Array, "N R _"], rest: Float[Array, "N _"], side: int
) -> Float[Array, "N R width"]:
    place = [rows[..., axis, None] == np.arange(side)[None, None] for axis in range(2)]
    read = jnp.concatenate([*place, rows[..., 2:]], axis=2)
    return embedding.beside(rest, jax.lax.collapse(read, 0, 2)).reshape(*rows.shape[:2], -1)


def _offsets(places: Float[Array, "N R 2"], present: Bool[Array, "N R"], side: int) -> Int[Array, "N R R"]:
    """Number the offset from each piece to each other as `_described_offsets` does."""
    span, places = 2 * side - 1, places.astype(int).clip(0, side - 1)
    flat = places[..., 0] * span + places[..., 1]
    return jnp.where(present[:, None], flat[:, None] - flat[:, :, None] + span**2 // 2, span**2)


@cache
def _described_offsets(side: int) -> Float[np.ndarray, "K _"]:
    """Describe each offset, row by row, so that what is learned of one carries over to those like it."""
    steps = np.arange(1 - side, side)
    offset = np.stack(np.meshgrid(steps, steps, indexing="ij"), axis=2).reshape(-1, 2)
    distance = np.abs(offset).sum(axis=1, keepdims=True)
    exact, nearness = (offset[..., None] == steps).reshape(len(offset), -1), 3 / (distance + 2)
    parts = exact, distance <= np.arange(1, _NEAR + 1), np.sign(offset), np.sign(offset) * nearness, nearness
    return np.hstack(parts, dtype=np.float32)


def _each(layer: Dense, pieces: Float[Array, "N R _"]) -> Float[Array, "N R _"]:
    return layer(jax.lax.collapse(pieces, 0, 2)).reshape(*pieces.shape[:2], -1)


def _unit_size(x: Float[Array, "... width"]) -> Float[Array, "... width"]:
    """Scale to a root mean square of 1."""
    return x * jax.lax.rsqrt((x * x).mean(axis=-1, keepdims=True) + 1e-6)
