"""Everyone who can be seated in a batch of games, and the step in which they all decide."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, Shaped

from sparring.games.compiled import select
from sparring.games.contract import State, View
from sparring.games.spec import GameSpec, Role
from sparring.playing.lanes import as_lanes, as_rows, lane_seats, seated, to_lanes, to_seats
from sparring.playing.tiles import over_tiles
from sparring.policies.bots import Bot, Turn
from sparring.policies.distributions import distribution, logits_size, random_actions
from sparring.policies.messages import default_graph, deliver, hearing
from sparring.policies.network import Network, Networks

NOBODY = -1
LEARNER = 0


class Stack(eqx.Module):
    """Frozen policies of one architecture: every array has a first axis of `size` slots."""

    networks: Networks
    size: int = eqx.field(static=True)

    @classmethod
    def of(cls, policies: Sequence[Networks]) -> "Stack":
        def stacked(*leaves: Any) -> Any:
            return np.stack(leaves) if eqx.is_array(leaves[0]) else leaves[0]

        return cls(jax.tree.map(stacked, *policies), len(policies))

    def network(self, role: str, slot: Int[Array, ""]) -> Network:
        return jax.tree.map(lambda leaf: leaf[slot] if eqx.is_array(leaf) else leaf, self.networks[role])


class Players(eqx.Module):
    """Players are numbered: the learner is 0, the stacks' slots follow in order, and then the bots."""

    learner: Networks
    """Empty outside training."""
    stacks: tuple[Stack, ...]
    bots: tuple[Bot, ...] = eqx.field(static=True)
    greedy: bool = eqx.field(static=True, default=False)
    exploration: Float[Array, ""] | None = None
    """The chance that the learner makes a random move in place of its own."""
    wiring: Bool[Any, "S S"] | None = None
    """Cuts the game's graph: the row's seat can hear the column's only where this is true."""

    @property
    def first_bot(self) -> int:
        return 1 + sum(stack.size for stack in self.stacks)

    @property
    def count(self) -> int:
        return self.first_bot + len(self.bots)

    @property
    def memory_size(self) -> int:
        return max((network.memory_size for network in self._networks()), default=0)

    @property
    def message_size(self) -> int:
        return max((network.message_size for network in self._networks()), default=0)

    def talkers(self) -> Iterator[tuple[int, int, Network]]:
        """For each group of players that sends messages: its range of numbers, and one of its networks."""
        first = 0
        for networks, size in ((self.learner, 1), *((stack.networks, stack.size) for stack in self.stacks)):
            if (network := next(iter(networks.values()), None)) and network.channel:
                yield first, first + size, network
            first += size

    def _networks(self) -> Iterator[Network]:
        for networks in (self.learner, *(stack.networks for stack in self.stacks)):
            yield from networks.values()


class Decisions(NamedTuple):
    """What the learner saw and did in the lanes of one role. Other players' lanes mean nothing."""

    observation: Shaped[Array, "... L D"]
    legal: Bool[Array, "... L A"]
    memory: Float[Array, "... L M"]
    """As it was before the decision."""
    action: Shaped[Array, "..."]
    logits: Float[Array, "... L _"]
    log_probability: Float[Array, "... L"]
    value: Float[Array, "... L"]


class Talk(NamedTuple):
    """Messages and inboxes are padded to the widest among the players, which may be nothing."""

    message: Float[Array, "G S _"]
    inbox: Float[Array, "G S _"]
    heard: Bool[Array, "G S S"] | None


class Moves(NamedTuple):
    """What all the players did at one step."""

    actions: dict[str, Shaped[Array, "G L *action"]]
    """As the game takes them."""
    decisions: dict[str, Decisions]
    memory: Float[Array, "G S M"]
    talk: Talk
    illegal: Bool[Array, "G S"]
    stuck: Bool[Array, "G S"]
    """Had to act, with no legal action."""


class _Rows(NamedTuple):
    player: Int[Array, "N"]
    observation: Shaped[Array, "N D"]
    legal: Bool[Array, "N A"]
    memory: Float[Array, "N M"]
    message: Float[Array, "N _"]
    inbox: Float[Array, "N _"]


def decide(
    game: Any,
    spec: GameSpec,
    players: Players,
    seating: Int[Array, "G P"],
    memory: Float[Array, "G S M"],
    view: View,
    states: State,
    key: PRNGKeyArray,
) -> Moves:
    """Every acting seat's move. `game` and `states` are for the bots, and None in a hosted game."""
    games = len(seating)
    player = jnp.where(view.acting, seated(spec, seating), NOBODY)
    talk = _talk(spec, players, player, view)
    actions, decisions, memories, illegal, stuck = {}, {}, {}, {}, {}
    for index, role in enumerate(spec.roles):
        sample_key, bot_key = jax.random.split(jax.random.fold_in(key, index))
        by_seat = (player, memory, talk.message, talk.inbox)
        who, *own = (as_rows(to_lanes(spec, role.name, view.acting, x)) for x in by_seat)
        rows = _Rows(who, as_rows(view.observation[role.name]), as_rows(view.legal[role.name]), *own)
        logits, remembered, value = _think(players, role, rows, view.global_state)
        choices = distribution(role.layout, logits, rows.legal)
        action = choices.mode() if players.greedy else choices.sample(sample_key)
        if players.exploration is not None:
            action = _explore(role, rows, action, players.exploration, jax.random.fold_in(sample_key, 1))
        seats = as_rows(lane_seats(spec, role.name, view.acting))
        played = _bots_move(
            game, spec, players, role, rows, seats, states, role.layout.scale(action, jnp), bot_key
        )
        if role.name in players.learner:
            made = Decisions(
                rows.observation,
                rows.legal,
                rows.memory,
                action,
                logits,
                choices.log_probability(action),
                value,
            )
            decisions[role.name] = jax.tree.map(lambda x: as_lanes(x, games), made)
        actions[role.name], memories[role.name] = as_lanes(played, games), as_lanes(remembered, games)
        illegal[role.name] = as_lanes(~role.layout.contains(played, rows.legal, jnp), games)
        stuck[role.name] = as_lanes(~role.layout.has_legal_action(rows.legal, jnp), games)
    playing = player != NOBODY
    memory = select(playing, to_seats(spec, memories, 1), memory)
    return Moves(
        actions,
        decisions,
        memory,
        talk,
        playing & to_seats(spec, illegal, 1),
        playing & to_seats(spec, stuck, 1),
    )


def appraise(
    network: Network, observation: Array, memory: Array, inbox: Array, global_state: Array | None
) -> tuple[Float[Array, "N _"], Float[Array, "N"]]:
    """Logits and value."""
    features, remembered = _ponder(network, network.perceive(observation), memory, inbox)
    return network.heads(features, remembered, observation, global_state)


def _ponder(network: Network, perceived: Array, memory: Array, inbox: Array) -> tuple[Array, Array]:
    """Features and the next memory. Memories and inboxes are padded to the widest among the players."""
    features = network.listen(perceived, inbox[:, : network.inbox_size])
    return features, network.remember(features, memory[:, : network.memory_size])


def _think(
    players: Players, role: Role, rows: _Rows, global_state: Array | None
) -> tuple[Array, Array, Array]:
    count, width = rows.memory.shape
    logits, memory, value = jnp.zeros((count, logits_size(role.layout))), rows.memory, jnp.zeros(count)

    def ponder(network: Network, index: Any) -> tuple[Array, Array]:
        perceived = (
            rows.message[index, : network.message_size]  # Its trunk has run already.
            if network.channel
            else network.perceive(rows.observation[index])
        )
        return _ponder(network, perceived, rows.memory[index], rows.inbox[index])

    if learner := players.learner.get(role.name):  # Most rows are its own, so it takes all in one product.
        features, memory = ponder(learner, slice(None))
        logits, value = learner.heads(features, memory, rows.observation, global_state)

    def frozen(network: Network, index: Array) -> tuple[Array, Array]:
        features, remembered = ponder(network, index)
        return network.logits(features, remembered), _pad(remembered, width)

    logits, memory = _over_stacks(players, role.name, rows.player, frozen, (logits, _pad(memory, width)))
    return logits, memory, value


def _explore(role: Role, rows: _Rows, action: Array, chance: Array, key: PRNGKeyArray) -> Array:
    coin_key, move_key = jax.random.split(key)
    at_random = random_actions(role.layout, rows.legal, move_key)
    return select(
        (rows.player == LEARNER) & jax.random.bernoulli(coin_key, chance, rows.player.shape),
        at_random,
        action,
    )


def _talk(spec: GameSpec, players: Players, player: Int[Array, "G S"], view: View) -> Talk:
    """Each seat hears by its own player's rule. Bots, and networks without messages, are not heard."""
    inbox = nothing = jnp.zeros((*player.shape, 0))
    if not players.message_size:
        return Talk(nothing, nothing, None)
    message = to_seats(
        spec, {role.name: _spoken(spec, players, role.name, player, view) for role in spec.roles}, 1
    )
    talkers = [(network, (first <= player) & (player < end)) for first, end, network in players.talkers()]
    channels = [network.channel for network, _ in talkers]
    graph = default_graph(spec.teams, channels) if view.graph is None else view.graph
    heard = hearing(reduce(or_, (seats for _, seats in talkers)), graph)
    if players.wiring is not None:
        heard &= players.wiring[None]
    width = max(network.inbox_size for network, _ in talkers)
    rules: set[object] = set()
    for network, seats in talkers:
        assert network.channel is not None
        delivered = _pad(deliver(network.channel, heard, message[..., : network.message_size]), width)
        if rules - {rule := (network.channel, network.message_size)}:
            inbox = select(seats, delivered, inbox)
        elif not rules:  # The first rule serves every seat, until there is another.
            inbox = delivered
        rules.add(rule)
    return Talk(message, inbox, heard)


def _spoken(spec: GameSpec, players: Players, role: str, player: Array, view: View) -> Float[Array, "G L _"]:
    who, observation = as_rows(to_lanes(spec, role, view.acting, player)), as_rows(view.observation[role])

    def speak(network: Network, index: Any) -> Array:
        return _pad(network.perceive(observation[index])[:, : network.message_size], players.message_size)

    said = jnp.zeros((len(who), players.message_size))
    if role in players.learner:
        said = select(who == LEARNER, speak(players.learner[role], slice(None)), said)
    return as_lanes(_over_stacks(players, role, who, speak, said), len(player))


def _over_stacks(
    players: Players, role: str, player: Array, function: Callable[[Network, Array], Any], results: Any
) -> Any:
    first = 1
    for stack in players.stacks:
        if role in stack.networks:

            def on_tile(slot: Array, index: Array, real: Array, stack: Stack = stack) -> Any:
                return function(stack.network(role, slot), index)

            results = over_tiles(on_tile, player - first, stack.size, _tile(len(player)), results)
        first += stack.size
    return results


def _bots_move(
    game: Any,
    spec: GameSpec,
    players: Players,
    role: Role,
    rows: _Rows,
    seats: Array,
    states: State,
    actions: Array,
    key: PRNGKeyArray,
) -> Array:
    for number, bot in enumerate(players.bots, players.first_bot):

        def on_tile(_: Array, index: Array, real: Array, bot: Bot = bot) -> Array:
            state = jax.tree.map(lambda x: x[index // spec.lanes(role.name)], states)
            turn = Turn(rows.observation[index], rows.legal[index], seats[index], real, state)
            return bot.actions(game, role, turn, jax.random.fold_in(key, index[0]))

        actions = over_tiles(on_tile, rows.player - number, 1, _tile(len(seats)), actions)
    return actions


def _tile(rows: int) -> int:
    return min(rows, max(16, rows // 32))


def _pad(x: Float[Array, "... _"], width: int) -> Float[Array, "... width"]:
    return jnp.pad(x, ((0, 0),) * (x.ndim - 1) + ((0, width - x.shape[-1]),))
