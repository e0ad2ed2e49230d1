"""A decision's return is that of Expected SARSA(λ), with the luck of every seat's draws taken out.

A decision's luck is Q(h, a) − Σ π(b) Q(h, b): how much better its action was than the policy's mean. Its
expectation is zero, so subtracting any multiple of it leaves a return unbiased, and the right multiple
removes the noise of sampling the actions (Fan and Farina 2026).
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import optax
from jaxtyping import Array, Float

from sparring.algorithms import advantages
from sparring.algorithms.algorithm import mixed
from sparring.playing.rollout import Trajectory

_RATE = 0.01
_FLOOR = 0.5


class Payoffs(NamedTuple):
    """These running means over the updates make the settings independent of a game's units and length."""

    products: Float[Array, "S S"]
    """This sums the products of two seats' rewards at one step."""
    entries: Float[Array, ""]
    """This counts each seat's first decision in a game."""
    decisions: Float[Array, ""]
    peak: Float[Array, ""]
    """The mean square of a payoff has been no larger than this."""

    @classmethod
    def none(cls, seats: int) -> "Payoffs":
        return cls(jnp.zeros((seats, seats)), *jnp.zeros(3))

    def including(self, steps: Trajectory) -> "Payoffs":
        products = jnp.einsum("tgi,tgj->ij", steps.reward, steps.reward)
        found = products, steps.first.sum(dtype=jnp.float32), steps.acting.sum(dtype=jnp.float32)
        means = Payoffs._make((*optax.incremental_update(found, self[:3], _RATE), self.peak))
        return means._replace(peak=jnp.maximum(self.peak, means.square))

    @property
    def square(self) -> Float[Array, ""]:
        """If rewards come only at the end, this is the mean square of a seat's payoff."""
        return jnp.trace(self.products) / (self.entries + 1e-12)

    @property
    def unit(self) -> Float[Array, ""]:
        """This is a usual payoff. It cannot fall far, or a policy that draws with itself would get stuck."""
        return jnp.where(self.peak > 0, jnp.sqrt(jnp.maximum(self.square, _FLOOR * self.peak)), 1.0)

    @property
    def length(self) -> Float[Array, ""]:
        """A seat makes this many decisions in a game."""
        return self.decisions / (self.entries + 1e-12)

    @property
    def slopes(self) -> Float[Array, "S S"]:
        """The row's seat gains this much as the column's gains 1. Between two rivals that is −1."""
        return jnp.clip(self.products / (jnp.diag(self.products)[None] + 1e-30), -1, 1)


def surprises(
    steps: Trajectory,
    value: Float[Array, "T G S"],
    luck: Float[Array, "T G S"],
    carried: Float[Array, "G S"],
    payoffs: Payoffs,
    settings: dict[str, Any],
) -> tuple[Float[Array, "T G S"], Float[Array, "G S"]]:
    """Give G − Q(h, a) for each closed decision, and the others' luck that each open one has met so far.

    G = r − others' luck + γ (V' + λ (G' − Q')), where ' is the same seat's next decision. `carried` is the
    second result of the update before. Values, luck and results are in multiples of `payoffs.unit`.
    """
    luck, time = jnp.where(steps.own, luck, 0.0), jnp.arange(len(value))[:, None, None]
    is_fresh = time >= value.shape[2]
    # A seat that acts at the same step has its critic see the others' actions, so they are no luck to it.
    of_others = jnp.where(steps.acting, 0.0, mixed(luck, payoffs.slopes))
    of_others = jnp.where(is_fresh, of_others, jnp.where(steps.own, carried[None], 0.0))
    reward, bootstrap = steps.reward / payoffs.unit - luck - of_others, steps.bootstrap / payoffs.unit
    done, decay = jnp.broadcast_to(steps.done[..., None], value.shape), settings["trace_decay"]
    found = advantages.estimate(steps.own, value, reward, done, bootstrap, settings["discount"], decay)
    since_open = time >= jnp.argmax(found.open, axis=0)[None]
    return found.advantage, jnp.where(since_open, of_others, 0.0).sum(axis=0)
