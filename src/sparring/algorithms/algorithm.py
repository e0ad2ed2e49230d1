"""What every way of learning from games has in common."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import equinox as eqx
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from sparring.algorithms.advantages import Estimates
from sparring.games.spec import GameSpec
from sparring.playing.lanes import to_lanes
from sparring.playing.rollout import Trajectory
from sparring.policies.network import Networks

Losses = dict[str, Float[Array, ""]]
_ADAM = optax.scale_by_adam(eps=1e-5)


@dataclass(frozen=True)
class Plan:
    """The shape of an update. Changing any of it recompiles."""

    spec: GameSpec
    length: int
    algorithm: "Algorithm"
    trained: tuple[str, ...]
    """The roles whose parameters change."""
    counted: tuple[str, ...]
    """The roles whose decisions are in the loss. A sender learns through receivers that are not trained."""

    def metric(self, name: str, role: str) -> str:
        return f"{name}/{role}" if len(self.spec.roles) > 1 else name


class Numbers(NamedTuple):
    """The numbers of an update, which change freely."""

    settings: dict[str, Any]
    """Each of the algorithm's numbers and schedules as it stands now. One that is None is left out."""
    routing: Float[Any, "S S"]
    """Each row's seat learns from this mix of the columns' rewards."""
    learning_seats: Bool[Any, "S"]
    """The seats whose decisions may count. A pinned learner learns in its own only."""
    credit: Float[Any, "S S"] | None = None
    """Each row's seat is credited with this mix of the columns' advantages; by default with its own."""
    wiring: Bool[Any, "S S"] | None = None
    """As for `Players`."""


class Experience(NamedTuple):
    """A rollout, after the steps that were left open by the one before."""

    trajectory: Trajectory
    estimates: Estimates
    bonus: dict[str, Float[Array, "T G L"]] | None = None
    """By role, advantages of a second kind, which the policy follows and the critic does not."""

    def counted(self, plan: Plan, numbers: Numbers, role: str) -> Bool[Array, "T G L"]:
        """A role's decisions that are in the loss."""
        by_seat = self.estimates.closed & numbers.learning_seats[None, None] & (role in plan.counted)
        return to_lanes(plan.spec, role, self.trajectory.acting, by_seat)


class Weights(NamedTuple):
    networks: Networks
    """Those that play the training games."""
    state: Any
    """The algorithm's own: optimiser moments, and any other networks or stored games."""


class Algorithm(Protocol):
    """Pure functions on a frozen dataclass, whose fields are whatever fixes a shape."""

    def start(self, spec: GameSpec, networks: Networks, key: PRNGKeyArray) -> Any:
        """The first state."""

    def improve(
        self, plan: Plan, numbers: Numbers, weights: Weights, experience: Experience, key: PRNGKeyArray
    ) -> tuple[Weights, Losses]: ...

    def published(self, weights: Weights) -> Networks:
        """The policy that is frozen, rated and delivered."""


def mixed(by_seat: Float[Array, "... S"], shares: Float[Any, "S S"]) -> Float[Array, "... S"]:
    """Each row's mix of the seats' numbers, at full precision, which is not a GPU's default."""
    return jnp.matmul(by_seat, shares.T, precision="highest")


def first_moments(parameters: Any) -> Any:
    return _ADAM.init(eqx.filter(parameters, eqx.is_inexact_array))


def descend(parameters: Any, gradient: Any, moments: Any, rate: Any, max_norm: Any) -> tuple[Any, Any]:
    """One step of Adam on a gradient that is scaled down to `max_norm`, unless that is None."""
    scale = 1.0 if max_norm is None else jnp.minimum(1.0, max_norm / (optax.tree.norm(gradient) + 1e-12))
    direction, moments = _ADAM.update(optax.tree.scale(scale, gradient), moments)
    return optax.tree.add_scale(parameters, -rate, direction), moments
