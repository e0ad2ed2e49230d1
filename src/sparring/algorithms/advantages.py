"""Generalised advantage estimation (Schulman et al. 2016) for seats that act at irregular times.

A seat's transition opens at its decision, gathers every reward that the seat receives, and closes
at its next decision or at the end of the game. Nothing assumes that turns alternate, and a seat
that leaves early is still credited with what it is paid later.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from sparring.games.spec import GameSpec
from sparring.playing.rollout import Trajectory


class Estimates(NamedTuple):
    """For each decision. At most one decision of a seat, its last, is still open."""

    advantage: Float[Array, "T ..."]
    reward: Float[Array, "T ..."]
    """All that the transition has gathered."""
    closed: Bool[Array, "T ..."]
    open: Bool[Array, "T ..."]


def estimate(
    decided: Bool[Array, "T ..."],
    value: Float[Array, "T ..."],
    reward: Float[Array, "T ..."],
    done: Bool[Array, "T ..."],
    bootstrap: Float[Array, "T ..."],
    discount: Float[Array, ""] | float,
    gae_lambda: Float[Array, ""] | float,
) -> Estimates:
    """A = r + γ V' − V + γ λ A', where ' is the same seat's next decision. Seats are independent."""

    def back(later: Any, now: Any) -> tuple[Any, Estimates]:
        gathered, next_value, next_advantage, closes = later
        decided, value, reward, done, bootstrap = now
        gathered = jnp.where(done, 0.0, gathered) + reward
        target = gathered + discount * jnp.where(done, bootstrap, next_value + gae_lambda * next_advantage)
        closes |= done
        advantage = jnp.where(closes, target - value, 0.0)
        earlier = (
            jnp.where(decided, 0.0, gathered),
            jnp.where(decided, value, jnp.where(done, bootstrap, next_value)),
            jnp.where(decided, advantage, jnp.where(done, 0.0, next_advantage)),
            closes | decided,
        )
        return earlier, Estimates(advantage, gathered, decided & closes, decided & ~closes)

    zeros = jnp.zeros(value.shape[1:])
    steps = (decided, value, reward, done, bootstrap)
    return jax.lax.scan(back, (zeros, zeros, zeros, zeros > 0), steps, reverse=True)[1]


def at_open_steps(by_step: Any, estimates: Estimates) -> Any:
    """Turn arrays [T, G, ...] into [S, G, ...], by taking the step of each seat's open decision."""
    time = jnp.argmax(estimates.open, axis=0)
    return jax.tree.map(lambda x: x[time.T, jnp.arange(len(time))[None]], by_step)


def still_open(trajectory: Trajectory, estimates: Estimates) -> Trajectory:
    """The steps that hold open transitions, as S steps to put before the next rollout.

    Bootstrapping them instead would ask the critic about a seat that is not to move, which it never
    learns; and dropping them would lose their rewards.
    """
    steps, seats = at_open_steps(trajectory, estimates), estimates.open.shape[2]
    is_open, time = estimates.open.any(axis=0), jnp.argmax(estimates.open, axis=0)
    # Seats that decided at one step share the row of the first of them.
    together = is_open[:, :, None] & is_open[:, None, :] & (time[:, :, None] == time[:, None, :])
    own = is_open[None] & (jnp.argmax(together, axis=2)[None] == jnp.arange(seats)[:, None, None])
    gathered = jnp.where(estimates.open, estimates.reward, 0.0).sum(axis=0)
    reward = jnp.where(own, gathered[None], 0.0)
    return steps._replace(own=own, reward=reward, done=jnp.zeros_like(steps.done))


def of_team(spec: GameSpec, decided: Bool[Array, "T G S"]) -> Bool[Array, "T G S"]:
    """Mark, for each seat, the steps at which anyone of its team decided."""
    return (decided[:, :, None] & (spec.teams[:, None] == spec.teams[None])[None, None]).any(axis=3)


def open_to_team(spec: GameSpec, decided: Bool[Array, "T G S"], estimates: Estimates) -> Estimates:
    """Leave open only the decisions that no team-mate's has followed."""
    steps = jnp.arange(len(decided))[:, None, None]
    latest = jnp.where(of_team(spec, decided), steps, 0).max(axis=0, keepdims=True)
    return estimates._replace(open=estimates.open & (steps == latest))
