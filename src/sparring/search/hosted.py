"""A hosted game is simulated on copies of its state, which the compiled search reaches by a callback."""

from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import io_callback
from jax.experimental.buffer_callback import buffer_callback
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from sparring.compiling import default_device
from sparring.games.hosted.arrays import FrameBuffer
from sparring.games.hosted.batch import HostedBatch
from sparring.games.hosted.copies import Reached
from sparring.games.spec import GameSpec
from sparring.search.simulator import Position, team_means

_numbers = count()
_batches: WeakValueDictionary[int, HostedBatch] = WeakValueDictionary()
"""Compiled code names a batch by a number, so that it need not be compiled again for the next batch."""


class CopyState(NamedTuple):
    """A state in the tree only says where on the host its copy is."""

    game: Int[Array, "G"]
    """The game's place in its batch. Of several rows with one game, only the first is simulated."""
    number: Int[Array, "G"]


class HostedSimulator(eqx.Module):
    """This simulator asks a batch of hosted games. A game's error waits for `raise_deferred`."""

    spec: GameSpec = eqx.field(static=True)
    deterministic: bool = eqx.field(static=True)
    batch: Int[Any, ""]

    @classmethod
    def of(cls, batch: HostedBatch) -> "HostedSimulator":
        _batches[number := next(_numbers)] = batch
        return cls(batch.spec, bool(batch.spec.deterministic), np.array(number, np.int32))

    def step(
        self, states: CopyState, action: Int[Array, "G"], moving: Bool[Array, "G"], key: PRNGKeyArray
    ) -> tuple[CopyState, Position]:
        blank = Reached.blank(self.spec, FrameBuffer(self.spec, len(action)))
        number, *seen, reward, utility, terminated, truncated = self._ask(
            "step_copies", blank, states, moving, key, action
        )
        paid = team_means(self.spec, reward), team_means(self.spec, utility)
        position = Position._make((*seen, *paid, terminated, truncated))
        return CopyState(states.game, number), position

    def roll_out(self, states: CopyState, moving: Bool[Array, "G"], key: PRNGKeyArray) -> Float[Array, "G P"]:
        blank = np.zeros((len(moving), self.spec.num_seats), np.float32)
        return team_means(self.spec, self._ask("roll_out_copies", blank, states, moving, key))

    def endings(self, states: CopyState, legal: Bool[Array, "G A"]) -> None:
        """Each move would need a copy of its own."""

    def _ask(self, method: str, blank: Any, states: CopyState, moving: Array, key: Any, *more: Array) -> Any:
        """Call a method of the shards with each moving game's copy, any more arguments, and a seed."""

        def call(table: Any) -> Any:
            batches, games, flags, *arguments = np.asarray(table).tolist()
            batch = _batches[batches[0]]
            requests: dict[int, Any] = {}
            for game, flag, *request in zip(games, flags, *arguments, strict=True):
                requests.setdefault(game, request if flag else None)
            answer = batch.on_copies(method, [requests.get(game) for game in range(batch.count)])
            return blank if answer is None else jax.tree.map(lambda column: column[games], answer)

        seeds = jax.random.randint(key, moving.shape, 0, 2**31 - 1)
        # Each argument of a callback costs as much as several moves, so they all go in one.
        columns = jnp.broadcast_to(self.batch, moving.shape), states.game, moving, states.number, *more, seeds
        table = jnp.stack([column.astype(jnp.int32) for column in columns])
        return jax.lax.cond(moving.any(), lambda: _call_host(call, blank, table), lambda: blank)


def _call_host(function: Callable[[Any], Any], like: Any, argument: Array) -> Any:
    """On a CPU the host can use the program's own memory, which saves most of a callback's cost."""
    if default_device().platform != "cpu":
        return io_callback(function, like, argument)

    def in_place(_: Any, results: Any, argument: Any) -> None:
        jax.tree.map(lambda result, found: np.copyto(np.asarray(result), found), results, function(argument))

    return buffer_callback(in_place, like, has_side_effect=True)(argument)
