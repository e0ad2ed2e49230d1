"""The learner's networks run over stored decisions again, so that gradients can flow."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from sparring.algorithms.algorithm import Plan
from sparring.algorithms.minibatches import Batch, Samples
from sparring.games.compiled import select
from sparring.games.spec import GameSpec
from sparring.playing.lanes import as_decisions, as_lanes, as_rows, of_role, to_seats
from sparring.policies.messages import deliver
from sparring.policies.network import Network, Networks


def forward_pass(
    plan: Plan, networks: Networks, batch: Batch
) -> dict[str, tuple[Float[Array, "N _"], Float[Array, "N"]]]:
    """Return the logits and values for the decisions of each role."""
    observations = {role: as_decisions(each.decisions.observation) for role, each in batch.samples.items()}
    features = {role: networks[role].perceive(observation) for role, observation in observations.items()}
    if batch.shared.message is not None:
        features = _exchange_messages(plan, networks, batch, features)
    state = None if batch.shared.global_state is None else as_rows(batch.shared.global_state)

    def heads(role: str, samples: Samples) -> tuple[Array, Array]:
        memory = _unroll(plan.spec, networks[role], samples, features[role])
        return networks[role].heads(features[role], memory, observations[role], state)

    return {role: heads(role, samples) for role, samples in batch.samples.items()}


def _exchange_messages(
    plan: Plan, networks: Networks, batch: Batch, features: dict[str, Array]
) -> dict[str, Array]:
    """The messages of the trained roles are computed again. All others stand as they were stored."""
    _, heard, stored = batch.shared
    network = next(iter(networks.values()))
    assert heard is not None
    assert stored is not None
    assert network.channel is not None
    said = as_rows(stored)[..., : network.message_size]
    by_role = {role.name: of_role(plan.spec, role.name, said, 1) for role in plan.spec.roles}
    for role in plan.trained:
        own = as_rows(batch.samples[role].own)
        by_role[role] = select(own, as_lanes(features[role], len(said)), by_role[role])
    inbox = deliver(network.channel, as_rows(heard), to_seats(plan.spec, by_role, 1))
    return {
        role: networks[role].listen(as_rows(by_role[role]), as_rows(of_role(plan.spec, role, inbox, 1)))
        for role in features
    }


def _unroll(
    spec: GameSpec, network: Network, samples: Samples, features: Float[Array, "N F"]
) -> Float[Array, "N M"]:
    """Return the memory after each decision, threaded through each seat's own decisions."""
    gru = network.gru
    if gru is None:
        return features[:, :0]
    steps, games, lanes = samples.own.shape
    stored = samples.decisions.memory[..., : network.memory_size]
    # Seats that take turns share a lane, so each needs a cell of its own to wait in.
    cells = spec.num_seats if spec.turn_based else 1
    is_its_cell = samples.seat[..., None] % cells == jnp.arange(cells)[None, None, None]
    in_cell = samples.own[..., None] & is_its_cell

    def step(waiting: Float[Array, "G*L cells M"], now: tuple[Array, ...]) -> tuple[Array, Array]:
        drive, stored, restart, in_cell = now
        memory = gru.advance(drive, select(restart, stored, (waiting * in_cell[..., None]).sum(axis=1)))
        return select(in_cell, memory[:, None], waiting), memory

    by_step = [x.reshape(steps, games * lanes, *x.shape[3:]) for x in (stored, samples.restart, in_cell)]
    start = jnp.zeros((games * lanes, cells, network.memory_size))
    return as_rows(jax.lax.scan(step, start, (as_lanes(gru.inputs(features), steps), *by_step))[1])
