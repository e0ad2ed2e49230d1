"""Before they decide, the seats of networks that talk exchange their messages."""

from functools import reduce
from operator import or_
from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from sparring.games.compiled import select
from sparring.games.contract import View
from sparring.games.spec import GameSpec
from sparring.playing.lanes import as_lanes, as_rows, padded, to_lanes, to_seats
from sparring.playing.players import LEARNER, NetworkActor
from sparring.policies.messages import default_graph, deliver, hearing
from sparring.policies.network import Network


class Talk(NamedTuple):
    """Talk is what the seats said and heard at one step, padded to the widest network, which may be mute."""

    message: Float[Array, "G S _"]
    inbox: Float[Array, "G S _"]
    heard: Bool[Array, "G S S"] | None


def talkers(actor: NetworkActor) -> list[tuple[range, Any]]:
    """List the slots, and one of the networks, of each group that sends messages."""
    firsts = [(slots, next(iter(networks.values()))) for slots, networks in actor.groups if networks]
    return [(slots, network) for slots, network in firsts if network.channel]


def exchange(spec: GameSpec, actor: NetworkActor, slot: Int[Array, "G S"], view: View) -> Talk:
    """Let each seat hear by its own network's rule. Bots, and networks without messages, are not heard."""
    inbox = nothing = jnp.zeros((*slot.shape, 0))
    if not actor.message_size:
        return Talk(nothing, nothing, None)
    message = to_seats(spec, {role.name: _said(spec, actor, role.name, slot, view) for role in spec.roles}, 1)
    groups = [(network, (slots.start <= slot) & (slot < slots.stop)) for slots, network in talkers(actor)]
    channels = [network.channel for network, _ in groups]
    graph = default_graph(spec.teams, channels) if view.graph is None else view.graph
    heard = hearing(reduce(or_, (seats for _, seats in groups)), graph)
    if actor.wiring is not None:
        heard &= actor.wiring[None]
    width = max(network.inbox_size for network, _ in groups)
    rules: set[object] = set()
    for network, seats in groups:
        delivered = padded(deliver(network.channel, heard, message[..., : network.message_size]), width)
        if rules - {rule := (network.channel, network.message_size)}:
            inbox = select(seats, delivered, inbox)
        elif not rules:  # The first rule serves every seat, until there is another.
            inbox = delivered
        rules.add(rule)
    return Talk(message, inbox, heard)


def _said(spec: GameSpec, actor: NetworkActor, role: str, slot: Array, view: View) -> Float[Array, "G L _"]:
    who, observation = as_rows(to_lanes(spec, role, view.acting, slot)), as_rows(view.observation[role])

    def say(network: Network, rows: Any) -> Array:
        return padded(network.perceive(observation[rows])[:, : network.message_size], actor.message_size)

    said = jnp.zeros((len(who), actor.message_size))
    if role in actor.learner:
        said = select(who == LEARNER, say(actor.learner[role], slice(None)), said)
    return as_lanes(actor.over_stacks(role, who, say, said), len(slot))
