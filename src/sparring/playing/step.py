"""All play is made of one step. `rollout` repeats it a fixed number of times, and `playout` to the end."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from sparring.games.compiled import Deals, select
from sparring.games.contract import Outcome, State, View
from sparring.games.spec import GameSpec
from sparring.playing.batches import Batch
from sparring.playing.decisions import Moves, decide
from sparring.playing.players import Players
from sparring.playing.results import Results


class Step(NamedTuple):
    """A step is what the players saw, what they did, and what came of it."""

    view: View
    moves: Moves
    outcome: Outcome


class Ongoing(NamedTuple):
    """Each game in progress has these totals and memories, and keeps its players until it ends."""

    seating: Int[Any, "G P"]
    """The slot of each team's player."""
    home: Int[Any, "G"]
    """A game is reported from the side of its home team."""
    memory: Float[Any, "G S M"]
    returns: Float[Any, "G S"]
    length: Int[Any, "G"]

    @classmethod
    def new(cls, spec: GameSpec, players: Players, seating: Any, home: Any) -> "Ongoing":
        memory = np.zeros((len(home), spec.num_seats, players.memory_size), np.float32)
        return cls(seating, home, memory, memory.sum(axis=2), np.zeros(len(home), np.int32))

    def after(self, step: Step) -> tuple["Ongoing", Results]:
        """Give the games after a step, and results that hold where the step ended a game."""
        reward, done, truncated, utility, rank, _ = step.outcome
        returns, length = self.returns + reward, self.length + 1
        kept = step.moves.memory, returns, length
        ongoing = Ongoing(self.seating, self.home, *select(done, jax.tree.map(jnp.zeros_like, kept), kept))
        return ongoing, Results(self.seating, self.home, rank, utility, returns, length, truncated)


def take_step(
    batch: Batch,
    players: Players,
    states: State,
    ongoing: Ongoing,
    keys: Any,
    running: Any = None,
    deals: Deals = None,
) -> tuple[State, Step]:
    """Show the games, let the players decide with the first key, and play their moves with the second."""
    view = batch.view(states, graph=players.networks.message_size > 0)
    moves = decide(batch, players, ongoing.seating, ongoing.memory, view, states, keys[0], deals)
    states, outcome = batch.step(states, moves.actions, running, keys[1])
    return states, Step(view, moves, outcome)
