"""Running the learner's networks over stored decisions again, so that gradients can flow."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from sparring.games.compiled import select
from sparring.games.spec import GameSpec
from sparring.learners.minibatches import Batch, Samples
from sparring.playing.lanes import as_lanes, as_rows
from sparring.playing.players import repeat_state
from sparring.policies.network import Network, Networks


def as_decisions(x: Array) -> Array:
    """[T, G, L, ...] as [N, ...]."""
    return as_rows(as_rows(x))


def reappraise(
    spec: GameSpec, networks: Networks, batch: Batch
) -> dict[str, tuple[Float[Array, "N _"], Float[Array, "N"]]]:
    """Logits and values for the decisions of each role."""
    observations = {
        role: as_decisions(samples.decisions.observation) for role, samples in batch.samples.items()
    }
    features = {role: networks[role].perceive(observation) for role, observation in observations.items()}
    if batch.surroundings.message is not None:
        features = _converse(spec, networks, batch, features)
    state = batch.surroundings.global_state

    def heads(role: str, samples: Samples) -> tuple[Array, Array]:
        memory = _unroll(spec, networks[role], samples, features[role])
        states = repeat_state(None if state is None else as_rows(state), samples.own.shape[2])
        return networks[role].heads(features[role], memory, observations[role], states)

    return {role: heads(role, samples) for role, samples in batch.samples.items()}


def _converse(
    spec: GameSpec, networks: Networks, batch: Batch, features: dict[str, Array]
) -> dict[str, Array]:
    """The learner's own messages are spoken again. Everyone else's are heard as they were stored."""
    _, hearing, stored = batch.surroundings
    assert hearing is not None
    assert stored is not None
    message = as_rows(stored)
    seats = {role: jnp.array(spec.seats_of(role)) for role in features}
    for role, samples in batch.samples.items():
        spoken = as_lanes(networks[role].speak(features[role]), len(message))
        message = message.at[:, seats[role]].set(
            select(as_rows(samples.own), spoken, message[:, seats[role]])
        )
    inbox = as_rows(hearing) @ message
    return {role: networks[role].listen(features[role], as_rows(inbox[:, seats[role]])) for role in features}


def _unroll(
    spec: GameSpec, network: Network, samples: Samples, features: Float[Array, "N F"]
) -> Float[Array, "N M"]:
    """The memory after each decision, threaded through each seat's own decisions."""
    gru = network.gru
    if gru is None:
        return features[:, :0]
    steps, games, lanes = samples.own.shape
    stored = samples.decisions.memory[..., : network.memory_size]
    # Seats that take turns share a lane, so each needs a cell of its own to wait in.
    cells = spec.num_seats if spec.turn_based else 1
    in_cell = samples.own[..., None] & (
        samples.seat[..., None] % cells == jnp.arange(cells)[None, None, None]
    )

    def step(waiting: Float[Array, "G*L cells M"], now: tuple[Array, ...]) -> tuple[Array, Array]:
        drive, stored, restart, in_cell = now
        memory = gru.advance(drive, select(restart, stored, (waiting * in_cell[..., None]).sum(axis=1)))
        return select(in_cell, memory[:, None], waiting), memory

    by_step = [x.reshape(steps, games * lanes, *x.shape[3:]) for x in (stored, samples.restart, in_cell)]
    start = jnp.zeros((games * lanes, cells, network.memory_size))
    return as_rows(jax.lax.scan(step, start, (as_lanes(gru.inputs(features), steps), *by_step))[1])
