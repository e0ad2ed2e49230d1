"""What every way of learning from games has in common."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, PRNGKeyArray, Shaped

from sparring.algorithms import devices
from sparring.algorithms.advantages import Estimates
from sparring.algorithms.description import Description
from sparring.algorithms.minibatches import Samples
from sparring.compiling import jit
from sparring.demonstrations.store import Examples
from sparring.errors import InputError
from sparring.games.actions import ActionLayout
from sparring.games.spec import GameSpec
from sparring.playing.lanes import as_decisions, lane_seats, to_lanes
from sparring.playing.rollout import Trajectory
from sparring.policies.distributions import Distribution, distribution
from sparring.policies.network import Network, Networks

Losses = dict[str, Float[Array, ""]]
_ADAM = optax.scale_by_adam(eps=1e-5)


@dataclass(frozen=True)
class Plan:
    """The shape of an update. Changing any of it recompiles."""

    spec: GameSpec
    settings: Any
    """The algorithm's section of the experiment, with None for each number that is in `Numbers`."""
    algorithm: "Algorithm"
    trained: tuple[str, ...]
    """The roles whose parameters change."""
    counted: tuple[str, ...]
    """The roles whose decisions are in the loss. A sender learns through receivers that are not trained."""
    devices: int = 1
    """So many cores or GPUs share the games and the minibatches."""
    unread_critics: tuple[str, ...] = ()
    """No loss reads these roles' values or advantages, so their critics do not run and their values are 0."""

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
    """The row's seat can hear the column's only where this is true."""
    examples: dict[str, Examples] | None = None
    """By role, these are the minibatches of recorded decisions that the policy is kept near."""


class Rows(NamedTuple):
    """One role's decisions of an update, N in all. Only the `counted` ones mean anything."""

    observation: Shaped[Array, "N D"]
    legal: Bool[Array, "N A"]
    action: Shaped[Array, "N ..."]
    log_probability: Float[Array, "N"]
    """The action's log-probability when it was played."""
    advantage: Float[Array, "N"]
    target: Float[Array, "N"]
    """The return that the critic should predict."""
    counted: Bool[Array, "N"]
    layout: ActionLayout

    def evaluate(self, network: Network) -> tuple[Distribution, Float[Array, "N"]]:
        """Give a network's policy and value at these decisions. Each device computes a share of them."""
        if network.memory_size or network.channel or network.reads_global_state:
            raise InputError(
                "Single decisions are not enough for a network with memory, messages or a central critic"
            )
        logits, value = devices.joined(partial(outputs, devices.averaged(network)), self.observation)
        return distribution(self.layout, logits, self.legal), value


class Experience(NamedTuple):
    """A rollout, after the steps that were left open by the one before."""

    trajectory: Trajectory
    estimates: Estimates
    bonus: dict[str, Float[Array, "T G L"]] | None = None
    """By role, advantages of a second kind, which the policy follows and the critic does not."""

    def counted(self, plan: Plan, numbers: Numbers, role: str) -> Bool[Array, "T G L"]:
        """Mark a role's decisions that are in the loss."""
        by_seat = self.estimates.closed & numbers.learning_seats[None, None] & (role in plan.counted)
        return to_lanes(plan.spec, role, self.trajectory.acting, by_seat)

    def samples(self, plan: Plan, numbers: Numbers, role: str) -> Samples:
        """Give a role's lanes, with the advantages that it is credited with and the targets of its critic."""
        steps, credited = self.trajectory, self.estimates.advantage
        if numbers.credit is not None:  # A seat that made no decision at a step has no advantage to share.
            credited = mixed(jnp.where(self.estimates.closed, credited, 0.0), numbers.credit)
        earliest = steps.first | (jnp.cumsum(steps.own, axis=0) == 1)
        by_seat = self.estimates.advantage, credited, steps.own, earliest
        earned, advantage, own, restart = (to_lanes(plan.spec, role, steps.acting, x) for x in by_seat)
        if self.bonus is not None and role in self.bonus:
            advantage += self.bonus[role]
        made, seat = steps.decisions[role], lane_seats(plan.spec, role, steps.acting)
        counted = self.counted(plan, numbers, role)
        return Samples(made, advantage, earned + made.value, counted, own, seat, restart)

    def rows(self, plan: Plan, numbers: Numbers, role: str) -> Rows:
        """Give the same decisions along one axis, for an algorithm that needs no order among them."""
        flat = jax.tree.map(as_decisions, self.samples(plan, numbers, role))
        made, layout = flat.decisions, plan.spec.role(role).layout
        played = made.observation, made.legal, made.action, made.log_probability
        return Rows(*played, flat.advantage, flat.target, flat.counted, layout)


class Weights(NamedTuple):
    networks: Networks
    """The networks that play the training games, by role."""
    state: Any
    """The algorithm's own: optimiser moments, and any other networks or stored games."""


class Algorithm(Protocol):
    """An algorithm turns experience into better weights. Its methods are pure, and JAX compiles them."""

    def start(self, spec: GameSpec, networks: Networks, key: PRNGKeyArray) -> Any:
        """Give the first state: any pytree of arrays, which the run saves with the networks."""

    def improve(
        self, plan: Plan, numbers: Numbers, weights: Weights, experience: Experience, key: PRNGKeyArray
    ) -> tuple[Weights, Losses]:
        """Give new weights of the same shapes, and numbers to log. Only `plan.trained` roles change."""

    def published(self, weights: Weights) -> Networks:
        """Give the policy that is frozen, rated and delivered. By default it is the one that plays."""
        return weights.networks

    def describe(self) -> Description:
        """Say what the logged numbers mean. By default they are drawn under their names."""
        return Description()


def first_weights(algorithm: Algorithm, spec: GameSpec, networks: Networks, key: PRNGKeyArray) -> Weights:
    return Weights(networks, _first_state(algorithm, spec, networks, key))


def weights_outline(algorithm: Algorithm, spec: GameSpec, networks: Networks) -> Weights:
    """Give the shapes that `first_weights` gives, without making the arrays."""
    return Weights(networks, eqx.filter_eval_shape(algorithm.start, spec, networks, np.zeros(2, np.uint32)))


@jit
def _first_state(algorithm: Algorithm, spec: GameSpec, networks: Networks, key: PRNGKeyArray) -> Any:
    return algorithm.start(spec, networks, key)


def outputs(
    network: Network, observation: Shaped[Array, "N D"]
) -> tuple[Float[Array, "N A"], Float[Array, "N"]]:
    """Give the two heads of a network that has neither memory nor messages."""
    nothing = jnp.zeros((len(observation), 0))
    return network.logits_and_value(observation, nothing, nothing, None)


def mixed(by_seat: Float[Array, "... S"], shares: Float[Any, "S S"]) -> Float[Array, "... S"]:
    """Give each row's mix of the seats' numbers, at full precision, which is not a GPU's default."""
    return jnp.matmul(by_seat, shares.T, precision="highest")


def first_moments(parameters: Any) -> Any:
    return _ADAM.init(eqx.filter(parameters, eqx.is_inexact_array))


def descend(parameters: Any, gradient: Any, moments: Any, rate: Any, max_norm: Any) -> tuple[Any, Any]:
    """Take one step of Adam on a gradient that is scaled down to `max_norm`, unless that is None."""
    scale = 1.0 if max_norm is None else jnp.minimum(1.0, max_norm / (optax.tree.norm(gradient) + 1e-12))
    # The condition always holds. It keeps the roots and divisions out of the loop that overwrites the
    # parameters, which XLA does not vectorise on a CPU.
    scaled = optax.tree.scale(scale, gradient)
    direction, moments = jax.lax.cond(moments.count >= 0, _ADAM.update, lambda *same: same, scaled, moments)
    return optax.tree.add_scale(parameters, -rate, direction), moments
