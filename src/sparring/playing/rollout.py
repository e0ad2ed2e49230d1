"""In training, a batch is played for a fixed number of steps, and each finished game is seated anew."""

from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, Shaped

from sparring.compiling import on_device, staged
from sparring.games.compiled import select
from sparring.games.contract import Cutoff, State
from sparring.games.spec import GameSpec
from sparring.playing.batches import Batch
from sparring.playing.decisions import Faults
from sparring.playing.lanes import as_lanes, as_rows, to_seats
from sparring.playing.players import LEARNER, Players
from sparring.playing.results import Results
from sparring.playing.step import Ongoing, Step, take_step
from sparring.policies.actors import Decisions
from sparring.policies.network import Networks

Running = tuple[Int[np.ndarray, "G P"], Int[np.ndarray, "G"]] | None
"""The seating and the home team of the games in progress, if there are any."""


class Draw(Protocol):
    """A draw is a pytree that seats the learner and its opponents in new games."""

    def seating(self, home: Int[Any, "G"], key: PRNGKeyArray) -> tuple[Int[Array, "G P"], Int[Array, "G"]]:
        """Give each team's slot, and the learner's team, in games that follow ones with these home teams."""


class Trajectory(NamedTuple):
    """A trajectory is what a learner learns from. The seats of one step stay together."""

    decisions: dict[str, Decisions]
    acting: Bool[Array, "T G S"]
    own: Bool[Array, "T G S"]
    """The learner made this seat's decision."""
    first: Bool[Array, "T G S"]
    """The seat had not yet acted in this game."""
    reward: Float[Array, "T G S"]
    done: Bool[Array, "T G"]
    bootstrap: Float[Array, "T G S"]
    """The value of what a truncation cut off, and otherwise zero."""
    message: Float[Array, "T G S _"]
    global_state: Shaped[Array, "T G _"] | None
    heard: Bool[Array, "T G S S"] | None
    """Whose message each seat heard, if any player talks."""


class Arena(NamedTuple):
    """An arena holds a learner's games in progress. Checkpoints name its arrays after these fields."""

    states: State
    table: Ongoing
    moved: Bool[Any, "G S"]

    def running(self) -> Running:
        return np.asarray(self.table.seating), np.asarray(self.table.home)


class Rollout(NamedTuple):
    """A rollout has T as its first axis throughout. Its `results` hold where `trajectory.done`."""

    trajectory: Trajectory
    results: Results
    faults: Faults


def open_arena(batch: Batch, players: Players, draw: Draw, home: Int[Any, "G"], key: PRNGKeyArray) -> Arena:
    """Start new games. `home` holds the teams before theirs, since a stage may leave some teams out."""
    ongoing = Ongoing.new(batch.game.spec, players, *first_seating(draw, home, key))
    return Arena(batch.reset(key), ongoing, np.zeros(ongoing.returns.shape, bool))


def roll(
    batch: Batch, players: Players, draw: Draw, arena: Arena, length: int, key: PRNGKeyArray
) -> tuple[Arena, Rollout]:
    """Play `length` steps. For compiled games this is pure, and can be compiled with the update."""
    spec = batch.game.spec
    players, draw = on_device((players, draw))

    def once(arena: Arena, keys: Any) -> tuple[Arena, Rollout]:
        states, step = take_step(batch, players, arena.states, arena.table, keys)
        if not players.records_state:
            step = step._replace(view=step.view._replace(global_state=None))
        return _record(spec, players.networks.learner, draw, arena._replace(states=states), step, keys[2])

    return batch.scan(once, arena, length, key)


@staged
def first_seating(draw: Draw, home: Int[Any, "G"], key: PRNGKeyArray) -> tuple[Array, Array]:
    return draw.seating(home, jax.random.split(key)[1])


@staged
def _record(
    spec: GameSpec, learner: Networks, draw: Draw, arena: Arena, step: Step, key: PRNGKeyArray
) -> tuple[Arena, Rollout]:
    """Write down a step for the learner, and seat the games that follow those that ended."""
    (view, moves, outcome), (ongoing, results) = step, arena.table.after(step)
    row = Trajectory(
        decisions=moves.decisions,
        acting=view.acting,
        own=view.acting & (ongoing.seating[:, spec.teams] == LEARNER),
        first=view.acting & ~arena.moved,
        reward=outcome.reward,
        done=outcome.done,
        bootstrap=last_values(spec, learner, outcome.cutoff, moves.memory, moves.talk.inbox),
        message=moves.talk.message,
        global_state=view.global_state,
        heard=moves.talk.heard,
    )
    seating, home = select(outcome.done, draw.seating(ongoing.home, key), (ongoing.seating, ongoing.home))
    moved = (arena.moved | view.acting) & ~outcome.done[:, None]
    arena = Arena(arena.states, ongoing._replace(seating=seating, home=home), moved)
    return arena, Rollout(row, results, moves.faults)


def last_values(
    spec: GameSpec, learner: Networks, cutoff: Cutoff | None, memory: Array, inbox: Array
) -> Float[Array, "G S"]:
    """Give the learner's value of the last observations. Messages, if any, are those of the step before."""
    nothing = jnp.zeros(memory.shape[:2])
    if cutoff is None:
        return nothing

    def value(role: str) -> Array:
        seats = np.array(spec.seats_of(role))
        last = cutoff.observation[role], memory[:, seats], inbox[:, seats]
        observation, remembered, heard = map(as_rows, last)
        _, values = learner[role].logits_and_value(observation, remembered, heard, cutoff.global_state)
        return as_lanes(values, len(nothing))

    def values() -> Array:
        return jnp.where(cutoff.alive, to_seats(spec, {role: value(role) for role in learner}, 1), 0.0)

    return jax.lax.cond(cutoff.alive.any(), values, lambda: nothing)
