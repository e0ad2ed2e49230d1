"""Every player that a batch of games can seat has a numbered slot, and runs only on the rows in that slot.

One actor plays for the learner and for all frozen networks, so that their moves are sampled together.
"""

from collections.abc import Callable, Sequence
from typing import Any, NewType, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from sparring.games.compiled import select
from sparring.games.spec import Role
from sparring.playing.lanes import padded
from sparring.policies.actors import Actor, Bot, Choice, Decisions, Inputs
from sparring.policies.distributions import distribution, logits_size, random_actions
from sparring.policies.network import Network, Networks

Rows = TypeVar("Rows")
Slot = NewType("Slot", int)
"""A slot is a place in `Players`. The learner has the first, then come frozen networks, and then bots."""
NOBODY, LEARNER = Slot(-1), Slot(0)


class Stack(eqx.Module):
    """A stack holds frozen policies of one architecture. Every array has a first axis of `size`."""

    networks: Networks
    size: int = eqx.field(static=True)

    @classmethod
    def of(cls, policies: Sequence[Networks]) -> "Stack":
        def stacked(*leaves: Any) -> Any:
            return np.stack(leaves) if eqx.is_array(leaves[0]) else leaves[0]

        return cls(jax.tree.map(stacked, *policies), len(policies))

    def network(self, role: str, index: Int[Array, ""]) -> Network:
        return jax.tree.map(lambda leaf: leaf[index] if eqx.is_array(leaf) else leaf, self.networks[role])


class NetworkActor(eqx.Module):
    """This actor samples each row's action from the network in the row's slot."""

    learner: Networks
    """The learner's weights, which are empty outside training."""
    stacks: tuple[Stack, ...] = ()
    greedy: bool = eqx.field(static=True, default=False)
    exploration: Float[Array, ""] | None = None
    """The chance that the learner makes a random move in place of its own."""
    wiring: Bool[Any, "S S"] | None = None
    """The wiring cuts the game's graph: the row's seat can hear the column's only where it is true."""

    @property
    def slots(self) -> int:
        return 1 + sum(stack.size for stack in self.stacks)

    @property
    def memory_size(self) -> int:
        return max((each.memory_size for _, group in self.groups for each in group.values()), default=0)

    @property
    def message_size(self) -> int:
        return max((each.message_size for _, group in self.groups for each in group.values()), default=0)

    @property
    def groups(self) -> list[tuple[range, Networks]]:
        """The slots and the networks of the learner, and then of each stack."""
        groups = [(range(1), self.learner)]
        for stack in self.stacks:
            groups.append((range(first := groups[-1][0].stop, first + stack.size), stack.networks))
        return groups

    def act(self, game: Any, role: Role, inputs: Inputs, random: PRNGKeyArray) -> Choice:
        logits, memory, value = self._outputs(role, inputs)
        policy = distribution(role.layout, logits, inputs.legal)

        def sample(logits: Array, legal: Array, key: PRNGKeyArray) -> Array:
            return distribution(role.layout, logits, legal).sample(key)

        action = policy.mode() if self.greedy else inputs.drawn(sample, random, logits, inputs.legal)
        if self.exploration is not None:
            coin_key, move_key = jax.random.split(jax.random.fold_in(random, 1))
            coin = jax.random.bernoulli(coin_key, self.exploration, value.shape)
            explores = (inputs.slot == LEARNER) & coin
            action = select(explores, random_actions(role.layout, inputs.legal, move_key), action)
        seen = inputs.observation, inputs.legal, inputs.memory
        decisions = Decisions(*seen, action, logits, policy.log_probability(action), value)
        is_learned = role.name in self.learner
        return Choice(role.layout.scale(action, jnp), memory, decisions if is_learned else None)

    def over_stacks(
        self, role: str, slot: Int[Array, "N"], function: Callable[[Network, Array], Any], results: Any
    ) -> Any:
        """Overwrite the results of each frozen network's rows with `function(network, rows)`."""
        for (slots, _), stack in zip(self.groups[1:], self.stacks, strict=True):

            def on_tile(index: Array, rows: Array, stack: Stack = stack) -> Any:
                return function(stack.network(role, index), rows)

            if role in stack.networks:
                results = over_tiles(on_tile, slot - slots.start, stack.size, results)
        return results

    def _outputs(self, role: Role, inputs: Inputs) -> tuple[Array, Array, Array]:
        """Give the logits, the next memory and the learner's value."""
        count, width = inputs.memory.shape
        logits, memory, value = jnp.zeros((count, logits_size(role.layout))), inputs.memory, jnp.zeros(count)

        def run(network: Network, rows: Inputs) -> tuple[Array, Array]:
            # A network that talks has run its trunk already, to make its message.
            said = rows.message[:, : network.message_size]
            perceived = said if network.channel else network.perceive(rows.observation)
            return network.features(perceived, rows.memory, rows.inbox)

        if learner := self.learner.get(role.name):  # Most rows are its own, so it takes all in one product.
            found, memory = run(learner, inputs)
            logits, value = learner.heads(found, memory, inputs.observation, inputs.global_state)

        def frozen(network: Network, rows: Array) -> tuple[Array, Array]:
            found, remembered = run(network, inputs.rows(rows))
            return network.logits(found, remembered), padded(remembered, width)

        logits, memory = self.over_stacks(role.name, inputs.slot, frozen, (logits, padded(memory, width)))
        return logits, memory, value


class Players(eqx.Module):
    """The players are the actors of a batch: one for all the networks, and each of the bots."""

    networks: NetworkActor
    bots: tuple[Bot, ...] = ()
    learner: Actor | None = None
    """If the learner does more than sample from its networks, this actor plays for it."""
    state_wanted: bool = eqx.field(static=True, default=False)
    """The learner's algorithm reads the game's global state, whether or not its networks do."""

    @property
    def records_state(self) -> bool:
        return self.state_wanted or any(each.reads_global_state for each in self.networks.learner.values())

    @property
    def count(self) -> int:
        return self.networks.slots + len(self.bots)

    @property
    def memory_size(self) -> int:
        return max(actor.memory_size for actor in (self.networks, *self.bots, self.learner) if actor)

    @property
    def bots_by_slot(self) -> dict[Slot, Bot]:
        return {Slot(number): bot for number, bot in enumerate(self.bots, self.networks.slots)}


def over_tiles(
    function: Callable[[Int[Array, ""], Int[Array, "tile"]], Rows],
    owner: Int[Array, "N"],
    owners: int,
    results: Rows,
) -> Rows:
    """Overwrite the rows of `results` whose owner is in range(owners).

    `function(owner, rows)` gives the results for the indices `rows`, which all have that owner. A tile that
    is not full repeats its first row.

    The rows are sorted by owner into tiles of a fixed size, and a loop visits the tiles in use. So no shape
    changes, an opponent costs in proportion to the decisions that it makes, each tile is a plain matrix
    product, and every game can draw its opponent for itself.
    """
    count = len(owner)
    tile = min(count, max(16, count // 32))
    owned = (owner[:, None] == jnp.arange(owners)[None]).astype(jnp.int32)
    seen = jnp.cumsum(owned, axis=0)
    tiles = -(-seen[-1] // tile)
    ends = jnp.cumsum(tiles)
    room = (count // tile + owners) * tile
    place = (owned * (((ends - tiles) * tile)[None] + seen - 1)).sum(axis=1)
    place = jnp.where(owned.any(axis=1), place, room)
    order = jnp.full(room, count).at[place].set(jnp.arange(count), mode="drop")

    def visit(index: Int[Array, ""], results: Rows) -> Rows:
        rows = jax.lax.dynamic_slice_in_dim(order, index * tile, tile)
        found = function((ends <= index).sum(), jnp.where(rows < count, rows, rows[0]))
        return jax.tree.map(
            lambda old, new: old.at[rows].set(new.astype(old.dtype), mode="drop"), results, found
        )

    return jax.lax.fori_loop(0, ends[-1], visit, results)
