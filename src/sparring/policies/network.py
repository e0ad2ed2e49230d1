"""The actor-critic network of one role.

    observation -> trunk -> [hear messages] -> [GRU] -> logits, value
                     \\-> [message]

Every method takes rows: N is any number of decisions.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray, Shaped

from sparring.compiling import jit, shapes_of
from sparring.games import spaces
from sparring.games.spec import GameSpec
from sparring.policies.layers import GRU, MLP, Dense, Head, Normaliser, SquareHead
from sparring.policies.settings import NetworkSettings
from sparring.policies.trunks import Trunk, make_actor, make_trunk


class Intake(eqx.Module):
    """Turns encoded values into floats of a useful scale: pixels into [0, 1], or anything standardised."""

    normaliser: Normaliser | None
    space: spaces.Space = eqx.field(static=True)

    def __call__(self, encoded: Shaped[Array, "N D"]) -> Float[Array, "N D"]:
        x = self._scaled(encoded)
        return x if self.normaliser is None else self.normaliser(x)

    def including(self, encoded: Shaped[Array, "N D"], counted: Bool[Array, "N"]) -> "Intake":
        if self.normaliser is None:
            return self
        return Intake(self.normaliser.including(self._scaled(encoded), counted), self.space)

    def _scaled(self, encoded: Shaped[Array, "N D"]) -> Float[Array, "N D"]:
        x = encoded.astype(jnp.float32)
        leaves = list(spaces.leaves(self.space))
        pixels = [isinstance(leaf, spaces.Box) and (leaf.low, leaf.high) == (0, 255) for leaf in leaves]
        if not any(pixels):
            return x
        scale = np.ones((1, x.shape[1]), np.float32)
        scale[0, : self.space.size] = np.repeat(np.where(pixels, 1 / 255, 1), [leaf.size for leaf in leaves])
        return x * scale


class Critic(eqx.Module):
    """Value features apart from the actor's: of the observation and, if central, the global state."""

    trunk: Trunk
    state_intake: Intake | None
    width: int = eqx.field(static=True)

    def __init__(self, spec: GameSpec, role: str, settings: NetworkSettings, key: PRNGKeyArray) -> None:
        space, inputs, self.state_intake = spec.role(role).observation, spec.input_size(role), None
        if settings.critic == "central":
            assert spec.global_state is not None
            self.state_intake = _intake(spec.global_state, spec.global_state.size, settings)
            space, inputs = spaces.Tuple((spec.global_state, space)), spec.global_state.size + inputs
            if settings.trunk not in ("conv", "residual"):
                settings = settings.replace(trunk="mlp")  # A user's trunk knows no state.
        self.trunk, self.width = make_trunk(space, inputs, settings, key)

    def __call__(
        self, x: Float[Array, "N D"], global_state: Shaped[Array, "N _"] | None
    ) -> Float[Array, "N F"]:
        if self.state_intake is not None:
            assert global_state is not None
            x = jnp.concatenate([self.state_intake(global_state), x], axis=1)
        return self.trunk(x)


class Network(eqx.Module):
    """See the module's diagram. Build one with `make_networks`."""

    intake: Intake
    trunk: Trunk
    speaker: Dense | None
    listener: MLP | None
    gru: GRU | None
    actor: Head | SquareHead
    log_deviation: Float[Array, "_"] | None
    critic: Critic | None
    value_head: Head
    memory_size: int = eqx.field(static=True)
    message_size: int = eqx.field(static=True)

    def __init__(self, spec: GameSpec, role: str, settings: NetworkSettings, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, 7)
        observation, action = spec.role(role).observation, spec.role(role).action
        self.memory_size, self.message_size = memory, messages = settings.memory, settings.messages
        self.intake = _intake(observation, spec.input_size(role), settings)
        self.trunk, width = make_trunk(observation, spec.input_size(role), settings, keys[0])
        self.speaker = Dense(width, messages, keys[1], gain=1.0) if messages else None
        self.listener = MLP((width + messages, width), settings.activation, keys[2]) if messages else None
        self.gru = GRU(width, memory, keys[3]) if memory else None
        self.actor = make_actor(self.trunk, width + memory, action.size, keys[4])
        self.log_deviation = jnp.zeros(action.size) if isinstance(action, spaces.Box) else None
        self.critic = None if settings.critic == "shared" else Critic(spec, role, settings, keys[5])
        self.value_head = Head(
            (width if self.critic is None else self.critic.width) + memory, 1, keys[6], gain=0.1
        )

    @property
    def reads_global_state(self) -> bool:
        return self.critic is not None and self.critic.state_intake is not None

    def perceive(self, observation: Shaped[Array, "N D"]) -> Float[Array, "N F"]:
        return self.trunk(self.intake(observation))

    def speak(self, features: Float[Array, "N F"]) -> Float[Array, "N message"]:
        return features[:, :0] if self.speaker is None else self.speaker(features)

    def listen(self, features: Float[Array, "N F"], inbox: Float[Array, "N message"]) -> Float[Array, "N F"]:
        return (
            features if self.listener is None else self.listener(jnp.concatenate([features, inbox], axis=1))
        )

    def remember(self, features: Float[Array, "N F"], memory: Float[Array, "N M"]) -> Float[Array, "N M"]:
        return memory if self.gru is None else self.gru.advance(self.gru.inputs(features), memory)

    def logits(self, features: Float[Array, "N F"], memory: Float[Array, "N M"]) -> Float[Array, "N _"]:
        """The parameters of the action distribution: for a box, the means and then the log deviations."""
        logits = self.actor(_join(features, memory))
        if self.log_deviation is None:
            return logits
        return jnp.concatenate([logits, jnp.broadcast_to(self.log_deviation[None], logits.shape)], axis=1)

    def heads(
        self,
        features: Float[Array, "N F"],
        memory: Float[Array, "N M"],
        observation: Shaped[Array, "N D"],
        global_state: Shaped[Array, "N _"] | None,
    ) -> tuple[Float[Array, "N _"], Float[Array, "N"]]:
        """Logits and value."""
        judged = features if self.critic is None else self.critic(self.intake(observation), global_state)
        return self.logits(features, memory), self.value_head(_join(judged, memory))[:, 0]

    def __call__(
        self, observation: Shaped[Array, "N D"], memory: Float[Array, "N M"], inbox: Float[Array, "N message"]
    ) -> tuple[Float[Array, "N _"], Float[Array, "N M"]]:
        """The actor alone: logits and the next memory."""
        features = self.listen(self.perceive(observation), inbox)
        memory = self.remember(features, memory)
        return self.logits(features, memory), memory

    def having_seen(
        self,
        observation: Shaped[Array, "N D"],
        global_state: Shaped[Array, "N _"] | None,
        counted: Bool[Array, "N"],
    ) -> "Network":
        """This network with the counted rows added to its normalisers."""
        network = eqx.tree_at(lambda n: n.intake, self, self.intake.including(observation, counted))
        if self.critic is None or self.critic.state_intake is None or global_state is None:
            return network
        intake = self.critic.state_intake.including(global_state, counted)
        return eqx.tree_at(lambda n: n.critic.state_intake, network, intake)


Networks = dict[str, Network]
"""The weights of a policy, by role."""


@jit
def make_networks(
    spec: GameSpec, roles: tuple[str, ...], settings: NetworkSettings, key: PRNGKeyArray
) -> Networks:
    """Fresh weights for each of the roles, from resolved settings."""
    return {
        role: Network(spec, role, settings, jax.random.fold_in(key, i))
        for i, role in enumerate(sorted(roles))
    }


def outline_networks(spec: GameSpec, roles: tuple[str, ...], settings: NetworkSettings) -> Networks:
    """What `make_networks` would give, with shapes in place of arrays. Allocates and compiles nothing."""
    return _network_shapes(spec, roles, settings, np.zeros(2, np.uint32))


_network_shapes = shapes_of(make_networks)


def hearing(sending: Bool[Array, "G S"], graph: Bool[Array, "G S S"] | None) -> Float[Array, "G S S"]:
    """Weights that give each seat the mean of the messages that it hears, or zeros if it hears none."""
    heard = sending[:, None, :] & ~jnp.eye(sending.shape[1], dtype=bool)[None]
    if graph is not None:
        heard &= graph
    return heard / jnp.maximum(heard.sum(axis=2, keepdims=True), 1)


def _intake(space: spaces.Space, size: int, settings: NetworkSettings) -> Intake:
    return Intake(Normaliser.fresh(size) if settings.normalise else None, space)


def _join(features: Float[Array, "N F"], memory: Float[Array, "N M"]) -> Float[Array, "N _"]:
    return jnp.concatenate([features, memory], axis=1) if memory.shape[1] else features
