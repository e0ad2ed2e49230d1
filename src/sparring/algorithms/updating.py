"""From a rollout to better weights, as a pure function, whatever the algorithm."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from sparring.algorithms import advantages, devices
from sparring.algorithms.algorithm import Experience, Losses, Numbers, Plan, Weights, mixed
from sparring.errors import DivergenceError
from sparring.games.spec import GameSpec, rank_margins
from sparring.playing.batches import Batch, open_batch
from sparring.playing.decisions import Faults
from sparring.playing.lanes import as_decisions, as_rows, to_lanes, to_seats
from sparring.playing.players import Players
from sparring.playing.results import Results
from sparring.playing.rollout import Arena, Draw, Rollout, Trajectory, roll
from sparring.policies.network import Network

Learned = tuple[Results, dict[str, float]]
"""The games that ended in an update, and its losses."""
_roll = eqx.filter_jit(roll, inline=True)  # type: ignore[call-overload]
"""It keeps its trace, so that finding a rollout's shapes and compiling the update trace it only once."""
_GAME_AXES = Rollout(trajectory=1, results=1, faults=None)  # type: ignore[arg-type]


class InProgress(NamedTuple):
    """A learner's running games, and their transitions that are still open."""

    arena: Arena
    unclosed: Trajectory


class Summary(NamedTuple):
    """All that the host needs to know of an update."""

    done: Array
    results: Results
    faults: Faults
    losses: Losses
    finite: dict[str, Array]

    def checked(self, game: str) -> Learned:
        """Read it on the host, unless some number of the update is not finite."""
        done, results, _, losses, finite = jax.tree.map(np.asarray, self)
        for part in ("observations", "rewards"):
            if not finite[part]:
                raise DivergenceError(
                    f"The loss is not finite, because the {part} of {game} are not. Run: sparring check GAME"
                )
        if not finite["utilities"]:
            raise DivergenceError(f"{game} gave utilities that are not finite. Run: sparring check GAME")
        if not finite["update"]:
            raise DivergenceError(
                "The loss or the weights are no longer finite, though the game's numbers are. The likely "
                "cause is too high a learning_rate, or huge rewards or observations (see network.normalise)."
            )
        return results.where(np.nonzero(done)), jax.tree.map(float, losses)


def play_and_learn(
    batch: Batch,
    plan: Plan,
    numbers: Numbers,
    weights: Weights,
    games: InProgress,
    players: Players,
    draw: Draw,
    key: PRNGKeyArray,
) -> tuple[Weights, InProgress, Summary]:
    """Do a whole update of a batch of compiled games, as one program."""
    play_key, learn_key = jax.random.split(key)
    # A bot on the host is asked about all the games at once, and in order.
    playing = 1 if any(bot.on_host for bot in players.bots) else plan.devices
    rolled = batch, players, draw, games.arena, plan.settings.length, play_key
    arena, rollout = devices.on_each(playing, _play_share, *rolled)
    weights, unclosed, summary = learn(plan, numbers, weights, games.unclosed, rollout, learn_key)
    return weights, InProgress(arena, unclosed), summary


def learn(
    plan: Plan, numbers: Numbers, weights: Weights, unclosed: Trajectory, rollout: Rollout, key: PRNGKeyArray
) -> tuple[Weights, Trajectory, Summary]:
    """Learn from every transition that has closed, and give the steps that are still open too."""
    return devices.on_each(plan.devices, _learn, plan, numbers, weights, unclosed, rollout, key)


def _learn(
    plan: Plan, numbers: Numbers, weights: Weights, unclosed: Trajectory, rollout: Rollout, key: PRNGKeyArray
) -> tuple[Weights, Trajectory, Summary]:
    fresh = _without_values(plan.unread_critics, paid(plan.spec, numbers, rollout))
    steps = jax.tree.map(lambda old, new: jnp.concatenate([old, new]), unclosed, fresh)
    value = to_seats(plan.spec, {role: lanes.value for role, lanes in steps.decisions.items()}, 2)
    done = jnp.broadcast_to(steps.done[..., None], value.shape)
    decay = numbers.settings["discount"], numbers.settings.get("gae_lambda", 0.0)
    estimates = advantages.estimate(steps.own, value, steps.reward, done, steps.bootstrap, *decay)
    if plan.settings.follows_teams:
        estimates = advantages.open_to_team(plan.spec, steps.own, estimates)
    weights, losses = plan.algorithm.improve(plan, numbers, weights, Experience(steps, estimates), key)
    # Only now, so that the update compared policies that read their inputs alike.
    seen = {role: _having_seen(plan.spec, role, weights.networks[role], fresh) for role in plan.trained}
    weights = weights._replace(networks=weights.networks | seen)
    finite = {
        "observations": _finite([decisions.observation for decisions in fresh.decisions.values()]),
        "utilities": _finite(jnp.where(fresh.done[..., None], rollout.results.utility, 0.0)),
        "rewards": _finite(rollout.trajectory.reward),
        "update": _finite((losses, weights.networks)),
    }
    summary = Summary(fresh.done, rollout.results, rollout.faults, losses, finite)
    return weights, advantages.still_open(steps, estimates), summary


def no_steps_yet(batch: Batch, players: Players, draw: Draw, arena: Arena, length: int) -> Trajectory:
    """Give what `nothing_open` gives for a traceable batch, without playing it."""
    _, rollout = eqx.filter_eval_shape(_roll, batch, players, draw, arena, length, np.zeros(2, np.uint32))
    return nothing_open(batch.game.spec, rollout.trajectory)


def nothing_open(spec: GameSpec, like: Trajectory) -> Trajectory:
    """Give the steps left open before the first rollout, which hold no decision."""
    return jax.tree.map(lambda x: np.zeros((spec.num_seats, *x.shape[1:]), x.dtype), like)


def paid(spec: GameSpec, numbers: Numbers, rollout: Rollout) -> Trajectory:
    """Give the steps with the rewards that each seat learns from: w × reward + (1 − w) × result.

    What a seat is due before its first decision is paid with that decision. A truncated game has a result
    too, so only the rewards' share w of what was cut off is bootstrapped.
    """
    steps, results, weight = rollout.trajectory, rollout.results, numbers.settings["shaping"]
    margins = rank_margins(results.rank)[..., spec.teams]
    result = jnp.where(numbers.settings["by_rank"], margins, results.utility)
    result = (1 - weight) * jnp.where(steps.done[..., None], result, 0.0)
    now, so_far = (mixed(weight * each + result, numbers.routing) for each in (steps.reward, results.returns))
    return steps._replace(reward=jnp.where(steps.first, so_far, now), bootstrap=weight * steps.bootstrap)


def _play_share(
    batch: Batch, players: Players, draw: Draw, arena: Arena, length: int, key: PRNGKeyArray
) -> tuple[Arena, Rollout]:
    def play(share: Arena) -> tuple[Arena, Rollout]:
        own = open_batch(batch.game, len(share.moved))
        return _roll(own, players, draw, share, length, devices.own_key(key))

    return devices.joined(play, arena, axes=(0, _GAME_AXES))


def _without_values(roles: tuple[str, ...], steps: Trajectory) -> Trajectory:
    """The compiler then drops these roles' critics from the rollout, since nothing depends on them."""
    made = steps.decisions
    zeroed = {role: made[role]._replace(value=jnp.zeros_like(made[role].value)) for role in roles}
    return steps._replace(decisions=made | zeroed)


def _having_seen(spec: GameSpec, role: str, network: Network, steps: Trajectory) -> Network:
    state = None if steps.global_state is None else as_rows(steps.global_state)
    own = as_decisions(to_lanes(spec, role, steps.acting, steps.own))
    return network.having_seen(as_decisions(steps.decisions[role].observation), state, own)


def _finite(tree: Any) -> Array:
    floats = jax.tree.leaves(eqx.filter(tree, eqx.is_inexact_array))
    return jnp.array([jnp.isfinite(leaf).all() for leaf in floats], bool).all()
