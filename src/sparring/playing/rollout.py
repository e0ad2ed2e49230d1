"""Training games: a fixed number of steps of a batch, in which each finished game is replaced.

Compiled and hosted games share `decide` and `_record`, and give the same `Rollout`.
"""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, Shaped

from sparring.compiling import jit
from sparring.games import compiled
from sparring.games.compiled import select
from sparring.games.contract import CompiledGame, Outcome, State, View
from sparring.games.hosted.batch import HostedBatch
from sparring.games.hosted.game import Hosted
from sparring.games.spec import GameSpec
from sparring.playing.lanes import as_lanes, as_rows, to_seats
from sparring.playing.players import LEARNER, Decisions, Moves, Players, appraise, decide
from sparring.playing.table import Faults, Results, Table, advance, simulations

Running = tuple[Int[np.ndarray, "G P"], Int[np.ndarray, "G"]] | None
"""The seating and the home team of the games in progress, if there are any."""


class Draw(NamedTuple):
    """How a new game is seated. The learner takes the home team, and the others are drawn."""

    next_home: Int[Any, "P"]
    """The home team that follows each one, which rotates the learner over the teams that it plays."""
    odds: Float[Any, "P players"]
    """For each team, the chance of each player."""
    side: Int[Any, "P"]
    """Teams of one side share a draw."""

    def seating(self, home: Int[Array, "G"], key: PRNGKeyArray) -> Int[Array, "G P"]:
        uniform = jax.random.uniform(key, (len(home), len(self.side)))[:, self.side]
        cumulative = jnp.cumsum(self.odds, axis=1)
        passed = cumulative[None] >= (uniform * cumulative[None, :, -1])[..., None]
        drawn = jnp.argmax(passed & (self.odds > 0)[None], axis=2)
        return jnp.where(jnp.arange(len(self.side))[None] == home[:, None], LEARNER, drawn)


class Trajectory(NamedTuple):
    """What a learner learns from. The seats of one step stay together."""

    decisions: dict[str, Decisions]
    acting: Bool[Array, "T G S"]
    own: Bool[Array, "T G S"]
    """The learner made this seat's decision."""
    first: Bool[Array, "T G S"]
    """The seat had not yet acted in this game."""
    reward: Float[Array, "T G S"]
    done: Bool[Array, "T G"]
    bootstrap: Float[Array, "T G S"]
    """The value of what a truncation cut off; otherwise zero."""
    message: Float[Array, "T G S _"]
    global_state: Shaped[Array, "T G _"] | None
    heard: Bool[Array, "T G S S"] | None
    """Whose message each seat heard, if any player talks."""


class Arena(NamedTuple):
    """A learner's games in progress."""

    states: State
    """None in a hosted game, whose states are the batch's."""
    table: Table
    moved: Bool[Array, "G S"]

    def running(self) -> Running:
        return np.asarray(self.table.seating), np.asarray(self.table.home)


class Rollout(NamedTuple):
    """With T as the first axis throughout. `results` hold where `trajectory.done`."""

    trajectory: Trajectory
    results: Results
    faults: Faults


def open_arena(
    game: CompiledGame | None,
    spec: GameSpec,
    players: Players,
    draw: Draw,
    home: Int[Any, "G"],
    key: PRNGKeyArray,
) -> Arena:
    """New games all round. `home` holds the teams before theirs, since a stage may leave some teams out."""
    (game_key, seating_key), home = jax.random.split(key), draw.next_home[home]
    states = None if game is None else compiled.reset(game, game_key, len(home))
    table = Table.new(spec, players, draw.seating(home, seating_key), home)
    return Arena(states, table, jnp.zeros(table.returns.shape, bool))


def roll_compiled(
    game: CompiledGame, players: Players, draw: Draw, arena: Arena, length: int, key: PRNGKeyArray
) -> tuple[Arena, Rollout]:
    """A pure function, for compiling together with the update."""

    def step(arena: Arena, keys: PRNGKeyArray) -> tuple[Arena, Rollout]:
        view = compiled.view(game, arena.states)
        moves = decide(
            game, game.spec, players, arena.table.seating, arena.table.memory, view, arena.states, keys[0]
        )
        states, outcome = compiled.step(game, arena.states, moves.actions, keys[1])
        return _record(game.spec, players, draw, arena._replace(states=states), view, moves, outcome, keys[2])

    return jax.lax.scan(step, arena, jax.random.split(key, (length, 3)))


class HostedArena:
    """The same on the host, where the games are Python objects. It may hold processes, so close it."""

    def __init__(self, game: Hosted, home: Int[np.ndarray, "G"], key: PRNGKeyArray) -> None:
        self._spec, self._home, self._key = game.spec, home, key
        self._batch = game.batch(len(home))
        self._arena: Arena | None = None
        self._view: View | None = None
        self.close = self._batch.close

    def running(self) -> Running:
        return None if self._arena is None else self._arena.running()

    def roll(self, players: Players, draw: Draw, length: int, key: PRNGKeyArray) -> Rollout:
        spec, view, rows = self._spec, self._view or self._batch.reset(int(self._key[0]) >> 1), []
        arena = self._arena or open_arena_jit(None, spec, players, draw, self._home, self._key)
        players, draw = jax.tree.map(lambda x: jax.device_put(x) if eqx.is_array(x) else x, (players, draw))
        for keys in np.random.default_rng(np.asarray(key)).integers(
            2**32, size=(length, 2, 2), dtype=np.uint32
        ):
            moves, outcome, next_view = step_hosted(self._batch, spec, players, arena.table, view, keys[0])
            arena, row = _record_jit(spec, players, draw, arena, view, moves, outcome, keys[1])
            rows.append(row)
            view = next_view
        self._arena, self._view = arena, view
        return jax.tree.map(lambda *each: np.stack(each), *rows)


def step_hosted(
    batch: HostedBatch,
    spec: GameSpec,
    players: Players,
    table: Table,
    view: View,
    key: PRNGKeyArray,
    active: Any = None,
) -> tuple[Moves, Outcome, View]:
    """One call of the players, then one step of the games."""
    view = batch.with_graph(view) if players.message_size else view
    moves, faults = _decide_hosted(spec, players, table, view, key)
    faults.check(spec, players)
    actions = {role: np.asarray(lanes) for role, lanes in moves.actions.items()}
    return moves, *batch.step(actions, simulations(spec, players, table.seating, view.acting), active)


@jit
def _decide_hosted(
    spec: GameSpec, players: Players, table: Table, view: View, key: PRNGKeyArray
) -> tuple[Moves, Faults]:
    moves = decide(None, spec, players, table.seating, table.memory, view, None, key)
    return moves, Faults.of(spec, table, moves)


def _record(
    spec: GameSpec,
    players: Players,
    draw: Draw,
    arena: Arena,
    view: View,
    moves: Moves,
    outcome: Outcome,
    key: PRNGKeyArray,
) -> tuple[Arena, Rollout]:
    before, moved = arena.table, arena.moved | view.acting
    table, results = advance(before, moves, outcome)
    central = any(network.reads_global_state for network in players.learner.values())
    step = Trajectory(
        decisions=moves.decisions,
        acting=view.acting,
        own=view.acting & (before.seating[:, spec.teams] == LEARNER),
        first=view.acting & ~arena.moved,
        reward=outcome.reward,
        done=outcome.done,
        bootstrap=_bootstrap(spec, players, moves, outcome),
        message=moves.talk.message,
        global_state=view.global_state if central else None,
        heard=moves.talk.heard,
    )
    home = draw.next_home[table.home]
    seating, home = select(outcome.done, (draw.seating(home, key), home), (table.seating, table.home))
    arena = Arena(arena.states, table._replace(seating=seating, home=home), moved & ~outcome.done[:, None])
    return arena, Rollout(step, results, Faults.of(spec, before, moves))


_record_jit, open_arena_jit = jit(_record), jit(open_arena)


def _bootstrap(spec: GameSpec, players: Players, moves: Moves, outcome: Outcome) -> Float[Array, "G S"]:
    """The learner's value of the last observations. Messages, if any, are those of the step before."""
    cutoff, nothing = outcome.cutoff, jnp.zeros(outcome.reward.shape)
    if cutoff is None:
        return nothing

    def value(role: str) -> Array:
        seats = np.array(spec.seats_of(role))
        last = cutoff.observation[role], moves.memory[:, seats], moves.talk.inbox[:, seats]
        observation, memory, inbox = map(as_rows, last)
        _, values = appraise(players.learner[role], observation, memory, inbox, cutoff.global_state)
        return as_lanes(values, len(nothing))

    def values() -> Array:
        by_seat = to_seats(spec, {role: value(role) for role in players.learner}, 1)
        return jnp.where(cutoff.alive, by_seat, 0.0)

    return jax.lax.cond(cutoff.alive.any(), values, lambda: nothing)
