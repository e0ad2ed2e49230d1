"""Everyone who can be seated in a batch of games, and the step in which they all decide."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, Shaped

from sparring.games import spaces
from sparring.games.compiled import select
from sparring.games.contract import State, View
from sparring.games.spec import GameSpec, Role
from sparring.playing.lanes import as_lanes, as_rows, lane_seats, seated, to_lanes, to_seats
from sparring.playing.tiles import over_tiles
from sparring.policies.bots import Bot, Turn
from sparring.policies.distributions import distribution, for_game, logits_size
from sparring.policies.network import Network, Networks, hearing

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


class Moves(NamedTuple):
    """What all the players did at one step."""

    actions: dict[str, Shaped[Array, "G L *action"]]
    """As the game takes them."""
    decisions: dict[str, Decisions]
    memory: Float[Array, "G S M"]
    message: Float[Array, "G S message"]
    inbox: Float[Array, "G S message"]
    illegal: Bool[Array, "G S"]
    stuck: Bool[Array, "G S"]
    """Had to act, with no legal action."""


class _Rows(NamedTuple):
    player: Int[Array, "N"]
    observation: Shaped[Array, "N D"]
    legal: Bool[Array, "N A"]
    memory: Float[Array, "N M"]
    inbox: Float[Array, "N message"]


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
    message = _messages(spec, players, player, view)
    inbox = hearing(view.acting, view.graph) @ message if players.message_size else message
    actions, decisions, memories, illegal, stuck = {}, {}, {}, {}, {}
    for index, role in enumerate(spec.roles):
        sample_key, bot_key = jax.random.split(jax.random.fold_in(key, index))
        who, recalled, heard = (to_lanes(spec, role.name, view.acting, x) for x in (player, memory, inbox))
        rows = _Rows(
            *map(as_rows, (who, view.observation[role.name], view.legal[role.name], recalled, heard))
        )
        logits, remembered, value = _think(
            players, role, rows, repeat_state(view.global_state, spec.lanes(role.name))
        )
        choices = distribution(role.action, logits, rows.legal)
        action = choices.mode() if players.greedy else choices.sample(sample_key)
        if players.exploration is not None:
            action = _explore(role, rows, action, players.exploration, jax.random.fold_in(sample_key, 1))
        seats = as_rows(lane_seats(spec, role.name, view.acting))
        played = _bots_move(
            game, spec, players, role, rows, seats, states, for_game(role.action, action), bot_key
        )
        if role.name in players.learner:
            own = Decisions(
                rows.observation,
                rows.legal,
                rows.memory,
                action,
                logits,
                choices.log_probability(action),
                value,
            )
            decisions[role.name] = jax.tree.map(lambda x: as_lanes(x, games), own)
        actions[role.name], memories[role.name] = as_lanes(played, games), as_lanes(remembered, games)
        illegal[role.name] = as_lanes(~choices.allows(played), games)
        no_action = (
            jnp.zeros(len(action), bool) if isinstance(role.action, spaces.Box) else ~choices.allows(action)
        )
        stuck[role.name] = as_lanes(no_action, games)
    playing = player != NOBODY
    memory = select(playing, to_seats(spec, memories, 1), memory)
    return Moves(
        actions,
        decisions,
        memory,
        message,
        inbox,
        playing & to_seats(spec, illegal, 1),
        playing & to_seats(spec, stuck, 1),
    )


def repeat_state(global_state: Shaped[Array, "G _"] | None, lanes: int) -> Shaped[Array, "G*L _"] | None:
    """The global state once for each row."""
    return None if global_state is None else jnp.repeat(global_state, lanes, axis=0)


def appraise(
    network: Network, observation: Array, memory: Array, inbox: Array, global_state: Array | None
) -> tuple[Float[Array, "N _"], Float[Array, "N M"], Float[Array, "N"]]:
    """Logits, next memory and value. Memories and inboxes are padded to the widest among the players."""
    features = network.listen(network.perceive(observation), inbox[:, : network.message_size])
    remembered = network.remember(features, memory[:, : network.memory_size])
    logits, value = network.heads(features, remembered, observation, global_state)
    return logits, _pad(remembered, memory.shape[1]), value


def _think(
    players: Players, role: Role, rows: _Rows, global_state: Array | None
) -> tuple[Array, Array, Array]:
    count = len(rows.player)
    logits, memory, value = jnp.zeros((count, logits_size(role.action))), rows.memory, jnp.zeros(count)
    if role.name in players.learner:  # Most rows are the learner's, so it takes all in one product.
        logits, memory, value = appraise(
            players.learner[role.name], rows.observation, rows.memory, rows.inbox, global_state
        )

    def frozen(network: Network, index: Array) -> tuple[Array, Array]:
        recalled, inbox = rows.memory[index, : network.memory_size], rows.inbox[index, : network.message_size]
        logits, remembered = network(rows.observation[index], recalled, inbox)
        return logits, _pad(remembered, rows.memory.shape[1])

    logits, memory = _over_stacks(players, role.name, rows.player, frozen, (logits, memory))
    return logits, memory, value


def _explore(role: Role, rows: _Rows, action: Array, chance: Array, key: PRNGKeyArray) -> Array:
    coin_key, move_key = jax.random.split(key)
    at_random = distribution(role.action, jnp.zeros(rows.legal.shape), rows.legal).sample(move_key)
    return select(
        (rows.player == LEARNER) & jax.random.bernoulli(coin_key, chance, rows.player.shape),
        at_random,
        action,
    )


def _messages(
    spec: GameSpec, players: Players, player: Int[Array, "G S"], view: View
) -> Float[Array, "G S _"]:
    """What each seat says. Bots, and seats that do not act, say zeros."""
    width = players.message_size
    if not width:
        return jnp.zeros((*player.shape, 0))

    def spoken(role: str) -> Array:
        who, observation = as_rows(to_lanes(spec, role, view.acting, player)), as_rows(view.observation[role])

        def speak(network: Network, index: Any) -> Array:
            return _pad(network.speak(network.perceive(observation[index])), width)

        said = jnp.zeros((len(who), width))
        if role in players.learner:
            said = select(who == LEARNER, speak(players.learner[role], slice(None)), said)
        return as_lanes(_over_stacks(players, role, who, speak, said), len(player))

    return to_seats(spec, {role.name: spoken(role.name) for role in spec.roles}, 1)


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


def _pad(x: Float[Array, "N _"], width: int) -> Float[Array, "N width"]:
    return jnp.pad(x, ((0, 0), (0, width - x.shape[1])))
