"""MA-POCA's critic, which attends to the members of a team that are present."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from sparring.games.spec import GameSpec
from sparring.playing.lanes import as_lanes, as_rows
from sparring.policies.layers import MLP, Attention, Head
from sparring.policies.settings import NetworkSettings
from sparring.policies.trunks import Trunk, make_trunk


class Members(NamedTuple):
    """Each of N rows is one team at one step. Its M members are in the order of their roles' names."""

    observation: dict[str, Float[Array, "N _ D"]]
    memory: dict[str, Float[Array, "N _ _"]]
    """The actor's memory stands in for one of the critic's own."""
    action: dict[str, Float[Array, "N _ _"]]
    present: Bool[Array, "N M"]


class Encoder(eqx.Module):
    """An encoder gives a role's members two sets of features: without their actions, and with them."""

    trunk: Trunk
    seeing: MLP
    doing: MLP

    def __init__(self, spec: GameSpec, role: str, settings: NetworkSettings, key: PRNGKeyArray) -> None:
        keys, size = jax.random.split(key, 3), settings.attention
        self.trunk, width = make_trunk(spec.role(role).observation, spec.input_size(role), settings, keys[0])
        self.seeing = MLP((width + settings.memory, size), settings.activation, keys[1])
        self.doing = MLP((size + spec.role(role).layout.size, size), settings.activation, keys[2])

    def __call__(self, observation: Array, memory: Array, action: Array) -> Float[Array, "N _ 2 E"]:
        seen = self.seeing(jnp.hstack([self.trunk(as_rows(observation)), as_rows(memory)]))
        done = self.doing(jnp.hstack([seen, as_rows(action)]))
        return as_lanes(jnp.stack([seen, done], axis=1), len(observation))


class Judge(eqx.Module):
    """A judge estimates each member's return from its own features and those of the others present."""

    attention: Attention
    mlp: MLP
    head: Head

    def __init__(self, settings: NetworkSettings, key: PRNGKeyArray) -> None:
        keys, size = jax.random.split(key, 3), settings.attention
        self.attention = Attention(2 * size, size, settings.activation, keys[0])
        self.mlp = MLP((size + self.attention.width, size), settings.activation, keys[1])
        self.head = Head(size, 1, keys[2], gain=0.1)

    def __call__(
        self, own: Float[Array, "N M E"], others: Float[Array, "N M E"], present: Bool[Array, "N M"]
    ) -> Float[Array, "N M"]:
        shifts = range(1, max(2, count := present.shape[1]))
        others, present = (
            as_rows(jnp.stack([jnp.roll(each, shift, axis=1) for shift in shifts], axis=2))
            for each in (others, present & (count > 1))
        )
        pooled = self.attention(others, present, as_rows(own))
        return self.head(self.mlp(jnp.hstack([as_rows(own), pooled]))).reshape(-1, count)


class TeamCritic(eqx.Module):
    """A team critic serves all the teams that have one makeup."""

    encoders: dict[str, Encoder]
    value: Judge
    baseline: Judge

    def __init__(
        self, spec: GameSpec, roles: frozenset[str], settings: NetworkSettings, key: PRNGKeyArray
    ) -> None:
        value_key, baseline_key, *keys = jax.random.split(key, 2 + len(roles))
        pairs = zip(sorted(roles), keys, strict=True)
        self.encoders = {role: Encoder(spec, role, settings, own_key) for role, own_key in pairs}
        self.value, self.baseline = Judge(settings, value_key), Judge(settings, baseline_key)

    def __call__(self, members: Members) -> tuple[Float[Array, "N M"], Float[Array, "N M"]]:
        """Give V and B."""
        encoded = [
            self.encoders[role](*(part[role] for part in members[:3])) for role in sorted(self.encoders)
        ]
        seen, done = jnp.unstack(jnp.concatenate(encoded, axis=1), axis=2)
        return self.value(seen, seen, members.present), self.baseline(seen, done, members.present)
