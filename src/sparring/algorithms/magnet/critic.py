"""The critic values each action. Only training uses it, so it may see what is hidden from the seat.

Beside the seat's own observation and memory, it reads the game's global state if there is one, and every
other seat's latest decision: the observation, the memory and the action. Those hold all that has been shown
to anybody, a move made at the same time among it, so no game has to show a seat that is waiting.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from sparring import plugins
from sparring.games.spec import GameSpec
from sparring.playing.lanes import as_decisions, as_rows, padded, to_lanes, to_seats
from sparring.playing.rollout import Trajectory
from sparring.policies.layers import Head, Normaliser
from sparring.policies.network import Intake
from sparring.policies.settings import NetworkSettings
from sparring.policies.trunks import Trunk, make_trunk

_FEW_ACTIONS = 8
_BESIDE_SQUARES = (128, 64)
_NOWHERE = np.iinfo(np.int32).max


class Critic(eqx.Module):
    """A critic has the layers of its role's policy, with an action's value in the place of its logit."""

    normaliser: Normaliser | None
    trunk: Trunk
    head: Head
    shared: Head | None
    """Each of many actions is seldom tried, so their values have a term in common."""

    def __init__(self, spec: GameSpec, role: str, settings: NetworkSettings, key: PRNGKeyArray) -> None:
        keys, actions = jax.random.split(key, 3), spec.role(role).layout.size
        state = 0 if spec.global_state is None else spec.global_state.size
        inputs = spec.input_size(role) + settings.memory + others_size(spec, settings.memory) + state
        # The user's trunk reads nothing but an observation, and `squares` has little room for anything else.
        if settings.trunk == "squares" or settings.trunk.startswith(plugins.PREFIX):
            hidden = _BESIDE_SQUARES if settings.trunk == "squares" else settings.hidden
            settings = settings.replace(trunk="mlp", hidden=hidden)
        settings = settings.replace(hidden=settings.critic_hidden or settings.hidden)
        self.normaliser = Normaliser.fresh(inputs) if settings.normalise else None
        self.trunk, width = make_trunk(spec.role(role).observation, inputs, settings, keys[0])
        self.head = Head(width, actions, keys[1], gain=0.01)
        self.shared = Head(width, 1, keys[2], gain=0.01) if actions > _FEW_ACTIONS else None

    def __call__(self, inputs: Float[Array, "N _"]) -> Float[Array, "N A"]:
        features = self.trunk(inputs if self.normaliser is None else self.normaliser(inputs))
        return self.head(features) + (0.0 if self.shared is None else self.shared(features))

    def having_seen(self, inputs: Float[Array, "N _"], counted: Bool[Array, "N"]) -> "Critic":
        if self.normaliser is None:
            return self
        return eqx.tree_at(lambda critic: critic.normaliser, self, self.normaliser.including(inputs, counted))


def others_size(spec: GameSpec, memory: int) -> int:
    """Count the numbers that hold the other seats' latest decisions."""
    return (spec.num_seats - 1) * _decision_size(spec, memory)


def others_decisions(spec: GameSpec, steps: Trajectory, memory: int) -> dict[str, Float[Array, "T G L _"]]:
    """Give the latest decisions of the seats after each lane's, in their order.

    A seat has zeros before its first decision, and throughout if the learner does not play it.
    """
    tables: list[Array] = []
    rows, size = {}, _decision_size(spec, memory)
    for role, made in steps.decisions.items():
        first = sum(map(len, tables))
        rows[role] = first + jnp.arange(made.action.size).reshape(made.action.shape)
        action = jax.nn.one_hot(as_decisions(made.action), spec.role(role).layout.size)
        tables.append(padded(jnp.hstack([*_known(spec, role, steps, memory), action]), size))
    seats = np.arange(spec.num_seats)
    following = _latest(to_seats(spec, rows, 2), steps)[..., (seats[:, None] + seats[None, 1:]) % len(seats)]

    def looked_up(role: str) -> Array:
        index = to_lanes(spec, role, steps.acting, following)
        found = jnp.concatenate(tables).at[index].get(mode="fill", fill_value=0, wrap_negative_indices=False)
        return jax.lax.collapse(found, 3)

    return {role: looked_up(role) for role in steps.decisions}


def critic_inputs(
    spec: GameSpec, role: str, steps: Trajectory, others: Float[Array, "T G L _"], memory: int
) -> Float[Array, "T G L _"]:
    """Join what a lane's seat knows, the others' decisions and the global state."""
    parts = [*_known(spec, role, steps, memory), as_decisions(others)]
    if spec.global_state is not None:
        assert steps.global_state is not None
        state = Intake(None, spec.global_state)(as_rows(steps.global_state))
        parts.append(jnp.repeat(state, spec.lanes(role), axis=0))
    return jnp.hstack(parts).reshape(*others.shape[:3], -1)


def _decision_size(spec: GameSpec, memory: int) -> int:
    return memory + max(spec.input_size(role.name) + role.layout.size for role in spec.roles)


def _known(spec: GameSpec, role: str, steps: Trajectory, memory: int) -> list[Float[Array, "N _"]]:
    """Give the observation and the memory at each of a role's decisions."""
    made = steps.decisions[role]
    observation = Intake(None, spec.role(role).observation)(as_decisions(made.observation))
    return [observation, as_decisions(made.memory)[:, :memory]]


def _latest(row: Int[Array, "T G S"], steps: Trajectory) -> Int[Array, "T G S"]:
    """Give the row of each seat's latest decision in the same game, up to and including each step."""

    def onward(before: Array, now: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        row, own, done = now
        latest = jnp.where(own, row, before)
        return jnp.where(done[:, None], _NOWHERE, latest), latest

    return jax.lax.scan(onward, jnp.full_like(row[0], _NOWHERE), (row, steps.own, steps.done))[1]
