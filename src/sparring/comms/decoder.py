"""A decoder turns a message back into the map that its sender saw, and is scored by average precision."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from sparring.algorithms.algorithm import descend, first_moments
from sparring.compiling import jit, new_key
from sparring.policies.layers import MLP, Dense

_HIDDEN = (256, 256)
_MINIBATCH = 256
_RATE = 3e-3


class Samples(NamedTuple):
    """Each sample is one decision: what was said, what was true, and which cells count."""

    message: Float[Any, "N W"]
    truth: Bool[Any, "N H V"]
    counted: Bool[Any, "N H V"]


class Decoder(eqx.Module):
    """Messages are divided by `scale`, which is that of the ones that it learned from."""

    mlp: MLP
    last: Dense
    scale: Float[Array, ""]

    def __call__(self, message: Float[Array, "N W"]) -> Float[Array, "N cells"]:
        return self.last(self.mlp(message / jax.lax.stop_gradient(self.scale)))

    def logits(self, samples: Samples) -> Float[np.ndarray, "N H V"]:
        return np.asarray(_read(self, samples.message)).reshape(samples.truth.shape)

    def score(self, samples: Samples) -> float:
        return average_precision(samples.truth[samples.counted], self.logits(samples)[samples.counted])


def fit(training: Samples, validation: Samples, epochs: int, random: np.random.Generator) -> Decoder:
    """Train by masked cross-entropy, and give the weights of the epoch that did best in validation."""
    decoder, moments = _start(training.message, training.truth[0].size, new_key(random))
    count, on_device, tried = len(training.message), jax.device_put(training), []
    for epoch in range(epochs):
        order = np.resize(random.permutation(count), (-(-count // _MINIBATCH), _MINIBATCH))
        rate = np.asarray(_RATE * (1 - epoch / epochs), np.float32)
        decoder, moments = _epoch(decoder, moments, on_device, order, rate)
        tried.append((decoder.score(validation), decoder))
    return max(tried, key=lambda pair: pair[0])[1]


def average_precision(truth: Bool[np.ndarray, "N"], score: Float[np.ndarray, "N"]) -> float:
    """Sum (recall gained) × precision over falling thresholds. Equal scores are one threshold."""
    order = np.argsort(-score, kind="stable")
    last = np.flatnonzero(np.append(np.diff(score[order]) != 0, True))
    hits = np.cumsum(truth[order])[last]
    return float((np.diff(hits, prepend=0) * hits / (last + 1)).sum() / max(1, hits[-1]))


@jit
def _start(message: Float[Array, "N W"], cells: int, key: PRNGKeyArray) -> tuple[Decoder, Any]:
    first, second = jax.random.split(key)
    mlp, last = MLP((message.shape[1], *_HIDDEN), "relu", first), Dense(_HIDDEN[-1], cells, second, gain=0.1)
    decoder = Decoder(mlp, last, jnp.sqrt((message**2).mean()) + 1e-8)
    return decoder, first_moments(decoder)


@jit
def _epoch(decoder: Decoder, moments: Any, samples: Samples, order: Any, rate: Any) -> tuple[Decoder, Any]:
    def loss(decoder: Decoder, batch: Samples) -> Array:
        logits = decoder(batch.message).reshape(batch.truth.shape)
        losses = optax.sigmoid_binary_cross_entropy(logits, batch.truth.astype(jnp.float32))
        return (losses * batch.counted).mean()

    def step(carry: tuple[Decoder, Any], rows: Array) -> tuple[tuple[Decoder, Any], None]:
        gradient = jax.grad(loss)(carry[0], jax.tree.map(lambda column: column[rows], samples))
        return descend(carry[0], gradient, carry[1], rate, max_norm=1.0), None

    return jax.lax.scan(step, (decoder, moments), order)[0]


_read = jit(Decoder.__call__)
