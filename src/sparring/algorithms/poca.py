"""MA-POCA's counterfactual baseline (Cohen et al. 2022), for teams whose members come and go.

A critic attends to the members that act at a step. From their observations it gives each a value V, and from
the others' observations and actions a baseline B. A decision's advantage is its λ-return from V, less B,
which takes out what the team-mates did at that step. Returns follow the team's steps, so a member that has
left is judged by the value of those that remain.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from sparring.algorithms import advantages, devices
from sparring.algorithms.algorithm import Algorithm, Experience, Losses, Numbers, Plan, Weights, first_moments
from sparring.algorithms.description import POCA_METRICS, Description
from sparring.algorithms.replay import Buffer, TrainState, fit
from sparring.algorithms.team_critic import Members, TeamCritic
from sparring.games.spec import GameSpec
from sparring.grouping import group_by_key
from sparring.playing.lanes import as_decisions, as_lanes, as_rows, to_lanes
from sparring.playing.rollout import Trajectory
from sparring.policies.distributions import as_features
from sparring.policies.network import Networks
from sparring.policies.settings import NetworkSettings


class POCAState(NamedTuple):
    inner: Any
    critics: dict[str, TrainState]


@dataclass(frozen=True)
class POCA:
    """`inner` learns from the counterfactual advantages. A checkpoint holds the critics, unlike a snapshot.

    The network's own value learns the same returns, and serves only to bootstrap a truncated game.
    """

    inner: Algorithm
    network: NetworkSettings

    @property
    def imitates(self) -> bool:
        return getattr(self.inner, "imitates", False)

    def start(self, spec: GameSpec, networks: Networks, key: PRNGKeyArray) -> POCAState:
        settings = self.network.replace(hidden=self.network.critic_hidden or self.network.hidden)
        critics = {}
        for index, (name, seats) in enumerate(_line_ups(spec, networks).items()):
            roles = spec.roles_of([spec.teams[seats[0, 0]]])
            critic = TeamCritic(spec, roles, settings, jax.random.fold_in(key, 100 + index))
            critics[name] = TrainState(critic, first_moments(critic))
        return POCAState(self.inner.start(spec, networks, key), critics)

    def describe(self) -> Description:
        return self.inner.describe().including(POCA_METRICS)

    def published(self, weights: Weights) -> Networks:
        return self.inner.published(weights._replace(state=weights.state.inner))

    def improve(
        self, plan: Plan, numbers: Numbers, weights: Weights, experience: Experience, key: PRNGKeyArray
    ) -> tuple[Weights, Losses]:
        spec, steps, critics = plan.spec, experience.trajectory, dict(weights.state.critics)
        line_ups = _line_ups(spec, weights.networks)
        members = {name: _members(spec, weights.networks, steps, seats) for name, seats in line_ups.items()}
        value, baseline = jnp.zeros((2, *steps.own.shape))
        for name, seats in line_ups.items():
            judged = devices.joined(critics[name].parameters, members[name])
            value, baseline = (
                whole.at[:, :, seats].set(part.reshape(*steps.done.shape, *seats.shape))
                for whole, part in zip((value, baseline), judged, strict=True)
            )
        decay = numbers.settings["discount"], numbers.settings["gae_lambda"]
        returns, estimates = team_returns(spec, steps, value, *decay)

        errors = []
        for index, (name, seats) in enumerate(line_ups.items()):
            aims, counted = (as_decisions(each[:, :, seats]) for each in (returns, estimates.closed))
            own_key = jax.random.fold_in(key, 100 + index)
            critics[name], found = _fitted(
                plan, numbers, critics[name], members[name], aims, counted, own_key
            )
            errors.append(found)

        made = {
            role: each._replace(value=to_lanes(spec, role, steps.acting, baseline))
            for role, each in steps.decisions.items()
        }
        experience = experience._replace(
            trajectory=steps._replace(decisions=made),
            estimates=estimates._replace(advantage=returns - baseline),
        )
        inner, losses = self.inner.improve(
            plan, numbers, weights._replace(state=weights.state.inner), experience, key
        )
        losses |= jax.tree.map(lambda *each: jnp.stack(each).mean(), *errors)
        return Weights(inner.networks, POCAState(inner.state, critics)), losses


def team_returns(
    spec: GameSpec, steps: Trajectory, value: Float[Array, "T G S"], discount: Any, gae_lambda: Any
) -> tuple[Float[Array, "T G S"], advantages.Estimates]:
    """Give each decision's λ-return, where a transition leads to the next step at which its team acts.

    A seat that does not act at that step, or is not there at a truncation, takes the mean of those that are.
    """
    mates = (spec.teams[:, None] == spec.teams[None])[None, None]

    def filled(known: Bool[Array, "T G S"], values: Float[Array, "T G S"]) -> Float[Array, "T G S"]:
        sources = mates & known[:, :, None]
        mean = jnp.where(sources, values[:, :, None], 0.0).sum(axis=3) / jnp.maximum(sources.sum(axis=3), 1)
        return jnp.where(known, values, mean)

    value, bootstrap = filled(steps.own, value), filled(steps.bootstrap != 0, steps.bootstrap)
    done = jnp.broadcast_to(steps.done[..., None], value.shape)
    decided = advantages.of_team(spec, steps.own)
    found = advantages.estimate(decided, value, steps.reward, done, bootstrap, discount, gae_lambda)
    return found.advantage + value, found._replace(
        closed=found.closed & steps.own, open=found.open & steps.own
    )


def _line_ups(spec: GameSpec, networks: Networks) -> dict[str, Int[np.ndarray, "teams M"]]:
    """Give the seats of the teams that the networks can play, under a name for each makeup."""
    teams = [np.flatnonzero(spec.teams == team) for team in range(spec.num_teams)]
    playable = [seats for team, seats in enumerate(teams) if spec.roles_of([team]) <= networks.keys()]
    by_role = [sorted(seats, key=lambda seat: spec.seats[seat].role) for seats in playable]
    alike = group_by_key((tuple(spec.seats[seat].role for seat in seats), seats) for seats in by_role)
    return {f"team_{spec.teams[each[0][0]]}": np.array(each) for each in alike.values()}


def _members(
    spec: GameSpec, networks: Networks, steps: Trajectory, seats: Int[np.ndarray, "teams M"]
) -> Members:
    members = Members({}, {}, {}, as_decisions(steps.acting[:, :, seats]))
    for role in spec.roles_of([spec.teams[seats[0, 0]]]):
        made, network = steps.decisions[role], networks[role]
        lanes = [[spec.place(seat)[1] for seat in team if spec.seats[seat].role == role] for team in seats]
        parts = made.observation, made.memory[..., : network.memory_size], made.action
        observation, memory, action = (as_decisions(each[:, :, np.array(lanes)]) for each in parts)
        members.observation[role] = as_lanes(network.intake(as_rows(observation)), len(observation))
        members.memory[role], members.action[role] = memory, as_features(spec.role(role).layout, action)
    return members


def _fitted(
    plan: Plan,
    numbers: Numbers,
    critic: TrainState,
    members: Members,
    returns: Float[Array, "N M"],
    counted: Bool[Array, "N M"],
    key: PRNGKeyArray,
) -> tuple[TrainState, Losses]:
    """Fit V and B to the returns, in as many gradient steps as PPO takes over one team's decisions."""
    settings, rows = plan.settings, jnp.arange(len(counted))

    def loss(critic: TeamCritic, _: None, rows: Int[Array, "n"]) -> tuple[Array, Losses]:
        # The devices' shares hold unequal numbers of decisions, so each divides by their mean.
        count = jnp.maximum(devices.averaged(counted[rows].sum(dtype=float)), 1 / devices.count())
        value, baseline = (
            (jnp.where(counted[rows], each - returns[rows], 0.0) ** 2).sum() / count
            for each in critic(jax.tree.map(lambda column: column[rows], members))
        )
        return value + 0.5 * baseline, {"poca/value": value, "poca/baseline": baseline}

    minibatch = max(1, min(settings.minibatch // counted.shape[1], settings.steps_per_update))
    steps = settings.epochs * settings.steps_per_update // minibatch
    useful = Buffer.empty(rows).with_newest(rows, counted.any(axis=1))
    return fit(loss, critic, useful, key, steps, minibatch, numbers.settings["learning_rate"])
