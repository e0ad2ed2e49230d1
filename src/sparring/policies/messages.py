"""How messages reach a seat: the aggregation graph network of Blumenkamp and Prorok (2020).

With X the seats' messages and K taps, seat i gets the rows i of S X, ..., S^(K−1) X, where S is the graph's
shift. Its own network then weighs them, so the sender chooses what is said and the receiver what it means.
"""

from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from sparring.policies.settings import MessageSettings

_FEW_SEATS = 5


def hearing(sending: Bool[Any, "G S"], graph: Bool[Any, "G S S"] | None) -> Bool[Array, "G S S"]:
    """Return where the row's seat hears the column's. Nobody hears itself."""
    heard = sending[:, None, :] & ~jnp.eye(sending.shape[1], dtype=bool)[None]
    return heard if graph is None else heard & graph


def default_graph(teams: Int[Any, "S"], channels: Iterable[MessageSettings | None]) -> Bool[Any, "1 S S"]:
    """Without a graph of the game's, a message crosses to another team only if all who talk allow that."""
    crosses = all(channel.links == "everyone" for channel in channels if channel)
    return (teams[:, None] == teams[None])[None] | crosses


def sent(channel: MessageSettings, message: Float[Any, "... W"]) -> Float[Any, "... _"]:
    return message[..., : message.shape[-1] - channel.private]


def deliver(
    channel: MessageSettings, heard: Bool[Array, "G S S"], message: Float[Array, "G S W"]
) -> Float[Array, "G S _"]:
    """Return each seat's inbox: an aggregate for each hop, end to end, or zeros if it hears nobody."""
    said = sent(channel, message)
    hops = [said if channel.clip is None else _clipped(said, channel.clip)]
    for _ in range(channel.taps - 1):
        if channel.aggregation == "median":
            hops.append(_median(heard, hops[-1]))
        else:
            hops.append(_weighted(shift(heard, channel.aggregation), hops[-1]))
    return jnp.concatenate(hops[1:], axis=2)


def shift(heard: Bool[Array, "G S S"], aggregation: str) -> Float[Array, "G S S"]:
    """Return D⁻¹ A for `mean`, and else D^-½ A D^-½, where a sender's degree counts those who hear it."""
    edges = heard.astype(jnp.float32)
    senders, receivers = (jnp.maximum(edges.sum(axis=axis, keepdims=True), 1) for axis in (2, 1))
    return edges / (senders if aggregation == "mean" else jnp.sqrt(senders * receivers))


def _weighted(weights: Float[Array, "G S S"], message: Float[Array, "G S W"]) -> Float[Array, "G S W"]:
    """Return `weights @ message`. For a few seats, one fused sum is faster on a CPU than small products."""
    if message.shape[1] > _FEW_SEATS:
        return jnp.matmul(weights, message, precision="highest")
    terms = (weights[:, :, sender, None] * message[:, None, sender] for sender in range(message.shape[1]))
    return sum(terms, jnp.zeros(message.shape))


def _clipped(message: Float[Array, "G S W"], limit: float) -> Float[Array, "G S W"]:
    squared = (message**2).sum(axis=2, keepdims=True)
    return message * limit * jax.lax.rsqrt(jnp.maximum(squared, limit**2))


def _median(heard: Bool[Array, "G S S"], message: Float[Array, "G S W"]) -> Float[Array, "G S W"]:
    """Return each coordinate's median over those heard. It is found by ranking, as sorting is slow."""
    count, said = heard.sum(axis=2, keepdims=True), jnp.unstack(message, axis=1)
    median = jnp.zeros(message.shape)
    for sender, value in enumerate(said):
        ahead = (rival <= value if other < sender else rival < value for other, rival in enumerate(said))
        rank = sum((heard[:, :, i, None] & each[:, None]).astype(jnp.int32) for i, each in enumerate(ahead))
        share = jnp.maximum(1 - abs(rank - (count - 1) / 2), 0)
        median += jnp.where(heard[:, :, sender, None], share, 0.0) * value[:, None]
    return median
