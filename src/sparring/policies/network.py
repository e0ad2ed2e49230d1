"""The actor-critic network of one role.

    observation -> trunk -> [message -> graph layer] -> [GRU] -> logits, value

Every method takes rows: N is any number of decisions. A global state has a row for each game, and the
decisions then come game by game, in equal numbers.
"""

import math
from collections.abc import Callable
from contextlib import nullcontext

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray, Shaped

from sparring.compiling import jit, shapes_of
from sparring.games import spaces
from sparring.games.spec import GameSpec
from sparring.policies.layers import GRU, MLP, Head, Normaliser, SquareHead
from sparring.policies.settings import MessageSettings, NetworkSettings
from sparring.policies.trunks import Lookup, Towers, Trunk, make_actor, make_trunk

_FEW_LOGITS = 32


class Intake(eqx.Module):
    """The intake turns encoded values into floats. It scales pixels to [0, 1], and may standardise.

    Sets are not standardised, since their absent rows must stay zero and their order must not matter.
    """

    normaliser: Normaliser | None
    space: spaces.Space = eqx.field(static=True)

    def __call__(self, encoded: Shaped[Array, "N D"]) -> Float[Array, "N D"]:
        x = self._scaled(encoded)
        if self.normaliser is None:
            return x
        in_set = self._columns(spaces.sets, x)
        return jnp.where(in_set, x, self.normaliser(x)) if in_set.any() else self.normaliser(x)

    def including(self, encoded: Shaped[Array, "N D"], counted: Bool[Array, "N"]) -> "Intake":
        if self.normaliser is None:
            return self
        return Intake(self.normaliser.including(self._scaled(encoded), counted), self.space)

    def _scaled(self, encoded: Shaped[Array, "N D"]) -> Float[Array, "N D"]:
        x = encoded.astype(jnp.float32)
        pixels = self._columns(holds_pixels, x)
        return x * np.where(pixels, 1 / 255, 1).astype(np.float32) if pixels.any() else x

    def _columns(self, test: Callable[[spaces.Leaf], object], x: Array) -> Bool[np.ndarray, "1 D"]:
        """Mark the columns of the parts that pass a test."""
        leaves = list(spaces.leaves(self.space))
        marked = np.repeat([bool(test(leaf)) for leaf in leaves], [leaf.size for leaf in leaves])
        return np.pad(marked, (0, x.shape[1] - self.space.size))[None]


class CentralCritic(eqx.Module):
    """A central critic makes value features from the game's global state and a seat's observation."""

    state_intake: Intake
    state_towers: Towers
    towers: Towers
    mlp: MLP

    def __init__(self, spec: GameSpec, role: str, settings: NetworkSettings, key: PRNGKeyArray) -> None:
        state, keys = spec.global_state, jax.random.split(key, 3)
        assert state is not None
        self.state_intake = _intake(state, state.size, settings)
        self.state_towers = Towers(state, state.size, settings.for_state(), keys[0])
        self.towers = Towers(spec.role(role).observation, spec.input_size(role), settings, keys[1])
        inputs = self.state_towers.width + self.towers.width
        self.mlp = MLP((inputs, *settings.hidden), settings.activation, keys[2])

    @property
    def width(self) -> int:
        layers = self.mlp.layers
        return len(layers[-1].bias) if layers else self.state_towers.width + self.towers.width

    def __call__(self, x: Float[Array, "N D"], global_state: Shaped[Array, "G _"]) -> Float[Array, "N F"]:
        return self.mlp.beside(self.state_towers(self.state_intake(global_state)), self.towers(x))


class Network(eqx.Module):
    """A network has the layers of the module's diagram. `make_networks` builds one for each role."""

    intake: Intake
    trunk: Trunk
    speaker: MLP | None
    listener: MLP | None
    gru: GRU | None
    actor: Head | SquareHead
    log_deviation: Float[Array, "_"] | None
    critic: CentralCritic | Trunk | None
    value_head: Head
    memory_size: int = eqx.field(static=True)
    message_size: int = eqx.field(static=True)
    """The size includes the private part, which is not delivered."""
    action_scale: float = eqx.field(static=True)
    channel: MessageSettings | None = eqx.field(static=True)

    def __init__(self, spec: GameSpec, role: str, settings: NetworkSettings, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, 7)
        observation, layout = spec.role(role).observation, spec.role(role).layout
        self.memory_size, self.channel = memory, channel = settings.memory, settings.messages
        self.action_scale = settings.action_scale
        self.intake = _intake(observation, spec.input_size(role), settings)
        self.trunk, width = make_trunk(observation, spec.input_size(role), settings, keys[0])
        self.speaker, self.listener, self.message_size = None, None, 0
        if channel:
            self.message_size = size = (channel.size or width) + channel.private
            self.speaker = MLP((width, size), settings.activation, keys[1]) if channel.size else None
            self.listener = MLP((size + self.inbox_size, *channel.hidden), settings.activation, keys[2])
            width = channel.hidden[-1]
        self.gru = GRU(width, memory, keys[3]) if memory else None
        self.actor = make_actor(self.trunk, width + memory, layout.size, keys[4])
        self.log_deviation = jnp.zeros(layout.continuous) if layout.continuous else None
        self.critic = None
        if settings.critic != "shared":
            self.critic, width = _critic(spec, role, settings, keys[5])
        self.value_head = Head(
            width + memory, spec.num_teams if settings.values == "teams" else 1, keys[6], gain=0.1
        )

    @property
    def reads_global_state(self) -> bool:
        return isinstance(self.critic, CentralCritic)

    @property
    def inbox_size(self) -> int:
        return (self.channel.taps - 1) * (self.message_size - self.channel.private) if self.channel else 0

    def perceive(self, observation: Shaped[Array, "N D"]) -> Float[Array, "N F"]:
        """Return the seat's features. If it talks, all but the private ones at the end are its message."""
        features = self.trunk(self.intake(observation))
        return features if self.speaker is None else self.speaker(features)

    def listen(self, features: Float[Array, "N F"], inbox: Float[Array, "N _"]) -> Float[Array, "N F"]:
        return features if self.listener is None else self.listener(jnp.hstack([features, inbox]))

    def remember(self, features: Float[Array, "N F"], memory: Float[Array, "N M"]) -> Float[Array, "N M"]:
        return memory if self.gru is None else self.gru.advance(self.gru.inputs(features), memory)

    def features(self, perceived: Array, memory: Array, inbox: Array) -> tuple[Array, Array]:
        """Give the features and the next memory. Memories and inboxes may be wider than the network's own."""
        found = self.listen(perceived, inbox[:, : self.inbox_size])
        return found, self.remember(found, memory[:, : self.memory_size])

    def logits(self, features: Float[Array, "N F"], memory: Float[Array, "N M"]) -> Float[Array, "N _"]:
        """Return what `distribution` reads: the branches' logits, the means and the log deviations."""
        # The head after a lookup copies a table's row, which a GPU's default precision would round.
        with jax.default_matmul_precision("highest") if isinstance(self.trunk, Lookup) else nullcontext():
            return self._with_deviations(self.actor(_join(features, memory)))

    def heads(
        self,
        features: Float[Array, "N F"],
        memory: Float[Array, "N M"],
        observation: Shaped[Array, "N D"],
        global_state: Shaped[Array, "G _"] | None,
    ) -> tuple[Float[Array, "N _"], Float[Array, "N"]]:
        """Return the logits and the value."""
        logits, values = self._all_heads(features, memory, observation, global_state)
        return logits, values[:, 0]

    def _all_heads(
        self, features: Array, memory: Array, observation: Array, global_state: Array | None
    ) -> tuple[Float[Array, "N _"], Float[Array, "N _"]]:
        if self._heads_merge:
            both = jax.tree.map(lambda *parts: jnp.concatenate(parts), self.actor, self.value_head)
            outputs, first_value = both(_join(features, memory)), -len(self.value_head.bias)
            return self._with_deviations(outputs[:, :first_value]), outputs[:, first_value:]
        if isinstance(self.critic, CentralCritic):
            assert global_state is not None
            judged = self.critic(self.intake(observation), global_state)
        else:
            judged = features if self.critic is None else self.critic(self.intake(observation))
        return self.logits(features, memory), self.value_head(_join(judged, memory))

    def logits_and_value(
        self, observation: Array, memory: Array, inbox: Array, global_state: Array | None
    ) -> tuple[Float[Array, "N _"], Float[Array, "N"]]:
        found, remembered = self.features(self.perceive(observation), memory, inbox)
        return self.heads(found, remembered, observation, global_state)

    def logits_and_values(self, observation: Array) -> tuple[Float[Array, "N _"], Float[Array, "N _"]]:
        """Return the logits and every value, the seat's own first, if the observation is all that is read."""
        return self._all_heads(self.perceive(observation), observation[:, :0], observation, None)

    def __call__(
        self, observation: Shaped[Array, "N D"], memory: Float[Array, "N M"], inbox: Float[Array, "N _"]
    ) -> tuple[Float[Array, "N _"], Float[Array, "N M"]]:
        """Run the actor alone, and return the logits and the next memory."""
        features = self.listen(self.perceive(observation), inbox)
        memory = self.remember(features, memory)
        return self.logits(features, memory), memory

    def sharpened(self, factor: float) -> "Network":
        """Return this network with its logits multiplied by the factor."""
        return eqx.tree_at(lambda n: n.actor, self, jax.tree.map(lambda x: x * factor, self.actor))

    def revalued(self, factor: float | Array) -> "Network":
        """Return this network with its values multiplied by the factor."""
        return eqx.tree_at(lambda n: n.value_head, self, jax.tree.map(lambda x: x * factor, self.value_head))

    def having_seen(
        self,
        observation: Shaped[Array, "N D"],
        global_state: Shaped[Array, "G _"] | None,
        counted: Bool[Array, "N"],
    ) -> "Network":
        """Return this network with the counted rows added to its normalisers."""
        network = eqx.tree_at(lambda n: n.intake, self, self.intake.including(observation, counted))
        if not isinstance(self.critic, CentralCritic) or global_state is None:
            return network
        games = counted.reshape(len(global_state), -1).any(axis=1)
        intake = self.critic.state_intake.including(global_state, games)
        return eqx.tree_at(lambda n: n.critic.state_intake, network, intake)

    @property
    def _heads_merge(self) -> bool:
        """A narrow product costs as much as reading its input, so two over one input are better as one."""
        narrow = isinstance(self.actor, Head) and len(self.actor.bias) <= _FEW_LOGITS
        return narrow and self.critic is None and not isinstance(self.trunk, Lookup)

    def _with_deviations(self, logits: Float[Array, "N _"]) -> Float[Array, "N _"]:
        if self.log_deviation is None:
            return logits
        discrete, mean = jnp.split(logits, [logits.shape[1] - len(self.log_deviation)], axis=1)
        log_deviation = jnp.broadcast_to(self.log_deviation[None] + math.log(self.action_scale), mean.shape)
        return jnp.concatenate([discrete, mean * self.action_scale, log_deviation], axis=1)


Networks = dict[str, Network]
"""The weights of a policy, by role."""


@jit
def make_networks(
    spec: GameSpec, roles: tuple[str, ...], settings: NetworkSettings, key: PRNGKeyArray
) -> Networks:
    """Make fresh weights for each of the roles, from resolved settings."""
    keys = {role: jax.random.fold_in(key, index) for index, role in enumerate(sorted(roles))}
    return {role: Network(spec, role, settings, own_key) for role, own_key in keys.items()}


def outline_networks(spec: GameSpec, roles: tuple[str, ...], settings: NetworkSettings) -> Networks:
    """Return the shapes of what `make_networks` would give, without allocating or compiling anything."""
    return _network_shapes(spec, roles, settings, np.zeros(2, np.uint32))


_network_shapes = shapes_of(make_networks)


def holds_pixels(leaf: spaces.Leaf) -> bool:
    """Return whether a part of an observation runs from 0 to 255, and so is scaled to [0, 1]."""
    return isinstance(leaf, spaces.Box) and (leaf.low, leaf.high) == (0, 255)


def _critic(
    spec: GameSpec, role: str, settings: NetworkSettings, key: PRNGKeyArray
) -> tuple[CentralCritic | Trunk, int]:
    """Return a critic's own layers, and their output's width."""
    if settings.critic_hidden is not None:
        settings = settings.replace(hidden=settings.critic_hidden)
    if settings.critic == "separate":
        return make_trunk(spec.role(role).observation, spec.input_size(role), settings, key)
    critic = CentralCritic(spec, role, settings, key)
    return critic, critic.width


def _intake(space: spaces.Space, size: int, settings: NetworkSettings) -> Intake:
    return Intake(Normaliser.fresh(size) if settings.normalise else None, space)


def _join(features: Float[Array, "N F"], memory: Float[Array, "N M"]) -> Float[Array, "N _"]:
    return jnp.concatenate([features, memory], axis=1) if memory.shape[1] else features
