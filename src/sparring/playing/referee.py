"""Evaluation games: each is seated by the caller and played to its end.

Taking the first games to finish from a stream would favour short games, so every game counts here.
"""

import logging
from itertools import count
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt32

from sparring.compiling import jit
from sparring.errors import GameError
from sparring.games import compiled
from sparring.games.catalog import Game
from sparring.games.compiled import select
from sparring.games.contract import CompiledGame, Outcome, State, View
from sparring.games.finite import require_finite
from sparring.games.hosted.batch import HostedBatch
from sparring.games.hosted.game import LONGEST_GAME, Hosted
from sparring.games.spec import GameSpec
from sparring.playing.players import NOBODY, Moves, Players, decide
from sparring.playing.rollout import step_hosted
from sparring.playing.stopping import LONG_GAME, give_up_if_due
from sparring.playing.table import Faults, Results, Table, advance

logger = logging.getLogger("sparring")

_SUSPICIOUS_LENGTH = 10_000


class Played(NamedTuple):
    """Finished games, in the order in which they were seated."""

    results: Results
    fingerprint: UInt32[np.ndarray, "N"]
    """A hash of all that the players saw and did, equal for games that went alike."""


class _Progress(NamedTuple):
    table: Table
    results: Results
    fingerprint: UInt32[Array, "G"]
    faults: Faults
    sight: Float[Array, ""]
    """Zero, unless an observation was not finite."""

    @property
    def running(self) -> Bool[Array, "G"]:
        return self.table.seating[:, 0] != NOBODY


_Carry = tuple[State, _Progress, PRNGKeyArray]


class Referee:
    """Plays games `width` at a time. For a hosted game it holds processes, so close it."""

    def __init__(self, game: Game, width: int) -> None:
        self.game, self.width = game, width
        self._batch: HostedBatch | None = None

    def play(
        self,
        players: Players,
        seating: Int[np.ndarray, "N P"],
        home: Int[np.ndarray, "N"],
        random: np.random.Generator,
    ) -> Played:
        """One game for each row of `seating`."""
        padding = -len(home) % self.width
        seating = np.pad(seating, ((0, padding), (0, 0)), constant_values=NOBODY).astype(np.int32)
        homes = np.pad(home, (0, padding)).astype(np.int32)
        starts = range(0, len(homes), self.width)
        batches = [
            self._play_batch(players, seating[i : i + self.width], homes[i : i + self.width], random)
            for i in starts
        ]
        return jax.tree.map(lambda *each: np.concatenate(each)[: len(home)], *batches)

    def close(self) -> None:
        if self._batch is not None:
            self._batch.close()
            self._batch = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _play_batch(
        self, players: Players, seating: np.ndarray, home: np.ndarray, random: np.random.Generator
    ) -> Played:
        spec = self.game.spec
        if isinstance(self.game, Hosted):
            progress = self._play_hosted(self.game, players, _start_jit(spec, players, seating, home), random)
        else:
            progress = _play_compiled(self.game, players, seating, home, new_key(random))
        progress = jax.device_get(progress)
        require_finite(spec.name, observations=progress.sight)
        progress.faults.check(spec, players)
        require_finite(spec.name, rewards=progress.results.returns, utilities=progress.results.utility)
        return Played(progress.results, progress.fingerprint)

    def _play_hosted(
        self, game: Hosted, players: Players, progress: _Progress, random: np.random.Generator
    ) -> _Progress:
        self._batch = self._batch or game.batch(self.width)
        view = self._batch.reset(int(random.integers(2**31)))
        players = jax.tree.map(lambda x: jax.device_put(x) if eqx.is_array(x) else x, players)
        for steps in count():
            running = np.asarray(progress.table.seating)[:, 0] != NOBODY
            if not running.any():
                break
            require_going_on(game, steps)
            moves, outcome, next_view = step_hosted(
                self._batch, game.spec, players, progress.table, view, new_key(random), running
            )
            progress, view = _note_jit(game.spec, progress, view, moves, outcome), next_view
        return progress


def require_going_on(game: Game, steps: int) -> None:
    """Raise if games that are unfinished after so many steps are endless, or are in the way of a stop."""
    give_up_if_due(steps)
    if isinstance(game, Hosted):
        if steps >= game.max_steps:
            raise game.endless()
    elif steps >= LONGEST_GAME:
        raise GameError(
            f"A game of {game.spec.name} had not ended after {steps:,} steps. Give it a step limit."
        )
    elif steps == _SUSPICIOUS_LENGTH:
        logger.warning(
            "A game of %s has not ended after %s steps, and may never.", game.spec.name, f"{steps:,}"
        )


def width_for(game: Game, games: int) -> int:
    """How many of these games to play at a time."""
    return min(games, 64 if isinstance(game, Hosted) else 256)


def new_key(random: np.random.Generator) -> Any:
    """A raw JAX key, made on the host, where it costs no compilation."""
    return random.integers(2**32, size=2, dtype=np.uint32)


def _start(spec: GameSpec, players: Players, seating: Any, home: Any) -> _Progress:
    table = Table.new(spec, players, seating, home)
    results = Results(
        seating,
        home,
        jnp.zeros((len(home), spec.num_teams), jnp.int32),
        table.returns,
        table.returns,
        table.length,
        home < 0,
    )
    faults = Faults(jnp.int32(NOBODY), jnp.bool(False))
    return _Progress(table, results, home.astype(jnp.uint32), faults, jnp.float32(0))


def _play_compiled(game: CompiledGame, players: Players, seating: Any, home: Any, key: Any) -> _Progress:
    """The host gets a turn after every `LONG_GAME` steps, as compiled code cannot raise or be stopped."""
    carry = _begin(game, players, seating, home, key)
    for steps in count(LONG_GAME, LONG_GAME):
        if not _goes_on(jax.device_get(carry[1])):
            break
        require_going_on(game, steps)
        carry = _play_on_jit(game, players, carry)
    return carry[1]


@jit
def _begin(game: CompiledGame, players: Players, seating: Any, home: Any, key: PRNGKeyArray) -> _Carry:
    key, reset_key = jax.random.split(key)
    states = compiled.reset(game, reset_key, len(home))
    return _play_on(game, players, (states, _start(game.spec, players, seating, home), key))


def _play_on(game: CompiledGame, players: Players, carry: _Carry) -> _Carry:
    def step(counted: tuple[Array, _Carry]) -> tuple[Array, _Carry]:
        steps, (states, progress, key) = counted
        key, decide_key, step_key = jax.random.split(key, 3)
        view, table = compiled.view(game, states), progress.table
        moves = decide(game, game.spec, players, table.seating, table.memory, view, states, decide_key)
        states, outcome = compiled.step(game, states, moves.actions, step_key)
        return steps + 1, (states, _note(game.spec, progress, view, moves, outcome), key)

    def going(counted: tuple[Array, _Carry]) -> Array:
        steps, (_, progress, _) = counted
        return _goes_on(progress) & (steps < LONG_GAME)

    return jax.lax.while_loop(going, step, (jnp.int32(0), carry))[1]


def _goes_on(progress: _Progress) -> Any:
    return progress.running.any() & (progress.faults.culprit == NOBODY)


def _note(spec: GameSpec, progress: _Progress, view: View, moves: Moves, outcome: Outcome) -> _Progress:
    table, results = advance(progress.table, moves, outcome)
    fingerprint = progress.fingerprint
    for part in (*view.observation.values(), *moves.actions.values()):
        bits = jax.lax.bitcast_convert_type(part.astype(jnp.float32), jnp.uint32).reshape(len(part), -1)
        position = jnp.arange(bits.shape[1], dtype=jnp.uint32)[None] + 1
        mixed = (bits ^ (bits >> 15) ^ position * np.uint32(0x9E3779B1)) * np.uint32(0x85EBCA6B)
        fingerprint = fingerprint * np.uint32(0x01000193) + (mixed ^ (mixed >> 13)).sum(axis=1)
    return _Progress(
        table._replace(seating=jnp.where(outcome.done[:, None], NOBODY, table.seating)),
        select(progress.running & outcome.done, results, progress.results),
        jnp.where(progress.running, fingerprint, progress.fingerprint),
        Faults.of(spec, progress.table, moves),
        jnp.where(_sees_finite(view, progress.running), progress.sight, jnp.nan),
    )


def _sees_finite(view: View, running: Bool[Array, "G"]) -> Bool[Array, ""]:
    finite = [jnp.isfinite(seen).all(axis=(1, 2)) for seen in view.observation.values()]
    return (jnp.stack(finite).all(axis=0) | ~running).all()


_start_jit, _note_jit, _play_on_jit = jit(_start), jit(_note), jit(_play_on)
