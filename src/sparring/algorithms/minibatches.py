"""From a trajectory to shuffled minibatches that hold only what counts in the loss.

A minibatch is made of units. A unit is as small as the network allows: one lane at one step, or
all lanes if messages pass between them, and all steps if there is memory.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, Shaped

from sparring.algorithms import devices
from sparring.policies.actors import Decisions

Counts = dict[str, Shaped[Array, ""]]
"""By role, the number that a sum over the counted decisions is divided by."""


class Samples(NamedTuple):
    """The lanes of one role, with what the loss needs."""

    decisions: Decisions
    advantage: Float[Array, "T G L"]
    target: Float[Array, "T G L"]
    counted: Bool[Array, "T G L"]
    """In the loss."""
    own: Bool[Array, "T G L"]
    seat: Int[Array, "T G L"]
    restart: Bool[Array, "T G L"]
    """The seat's earlier decisions are not here, so its memory is the stored one."""


class SharedInputs(NamedTuple):
    """What the lanes of a step share."""

    global_state: Shaped[Array, "T G _"] | None
    heard: Bool[Array, "T G S S"] | None = None
    message: Float[Array, "T G S _"] | None = None


class Batch(NamedTuple):
    """G counts units once the batch has been through `into_units`."""

    samples: dict[str, Samples]
    shared: SharedInputs

    def into_units(self, *, sequences: bool, joint: bool) -> "Batch":
        """Reshape so that the second axis counts units. Without `joint` there is only one role."""

        def units(x: Array, lanes_apart: bool) -> Array:
            steps, games, *rest = x.shape
            if lanes_apart:
                games, rest = games * rest[0], [1, *rest[1:]]
            return x.reshape(steps, games, *rest) if sequences else x.reshape(1, steps * games, *rest)

        samples = jax.tree.map(lambda x: units(x, not joint), self.samples)
        return Batch(samples, jax.tree.map(lambda x: units(x, False), self.shared))

    def useful(self) -> Bool[Array, "G"]:
        """The units with a decision that counts."""
        return jnp.stack([role.counted.any(axis=(0, 2)) for role in self.samples.values()]).any(axis=0)

    def units_for(self, decisions: int) -> int:
        """How many units hold about this many decisions."""
        shapes = [role.counted.shape for role in self.samples.values()]
        return min(shapes[0][1], max(1, decisions // sum(steps * lanes for steps, _, lanes in shapes)))

    def take(self, units: Int[Array, "N"]) -> "Batch":
        count = next(iter(self.samples.values())).counted.shape[1]

        def rows(x: Array) -> Array:
            # Lanes that were split apart still have one copy of their shared inputs.
            index = jax.lax.div(units, jnp.int32(count // x.shape[1]))
            return x.at[:, index].get(mode="promise_in_bounds", wrap_negative_indices=False)

        return jax.tree.map(rows, self)

    def counts(self) -> Counts:
        return {role: jnp.maximum(each.counted.sum(), 1) for role, each in self.samples.items()}

    def over_devices(self, function: Callable[["Batch", Counts], Any], units: Int[Array, "N"]) -> Any:
        """Give `function(minibatch, counts)` for the minibatch of these units, with a share on each device.

        The shares hold unequal numbers of counted decisions, so each divides by the mean of those numbers.
        """
        counts = self.take(units).counts()
        if devices.count() == 1:
            return function(self.take(units), counts)
        means = {role: count / devices.count() for role, count in counts.items()}

        def on_share(places: Int[Array, "n"]) -> Any:
            share, real = self.take(units[places % len(units)]), (places < len(units))[None, :, None]
            samples = {
                role: each._replace(counted=each.counted & real) for role, each in share.samples.items()
            }
            return function(share._replace(samples=samples), means)

        return devices.mean(on_share, jnp.arange(devices.rounded(len(units))))


def shuffled(useful: Bool[Array, "N"], key: PRNGKeyArray) -> Int[Array, "N"]:
    """The indices of the useful units in random order, followed by zeros.

    A keyed bijection of the next power of two stands in for `jax.random.permutation`, whose sorts
    are slow on a CPU: multiplying by an odd number and a xor-shift can both be undone.
    """
    count = len(useful)
    bits = max(2, math.ceil(math.log2(count)))
    mask = np.uint32(2**bits - 1)
    index: Any = jnp.arange(2**bits, dtype=jnp.uint32)
    for multiplier, offset in jax.random.bits(key, (4, 2), jnp.uint32):
        index = (index * (multiplier | 1) + offset) & mask
        index ^= index >> (bits // 2)
    index = index.astype(jnp.int32)
    keep = useful.at[index].get(mode="fill", fill_value=False)
    place = jnp.where(keep, jnp.cumsum(keep) - 1, count)
    return jnp.zeros(count, jnp.int32).at[place].set(index, mode="drop")
