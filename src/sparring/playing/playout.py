"""Outside training, the caller seats each game, and it is played to its end.

Taking the first games to finish from a stream would favour short games, so every game counts here.
"""

from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int, UInt32

from sparring.compiling import staged
from sparring.games import rules
from sparring.games.compiled import select
from sparring.games.spec import GameSpec
from sparring.playing.batches import Batch, Carry
from sparring.playing.decisions import Faults
from sparring.playing.players import NOBODY, Players
from sparring.playing.results import Results
from sparring.playing.step import Ongoing, Step, take_step


class Played(NamedTuple):
    """Played games are listed in the order in which they were seated."""

    results: Results
    fingerprint: UInt32[Any, "N"]
    """A hash of all that the players saw and did, equal for games that went alike."""


class Progress(NamedTuple):
    """Progress says how far a batch has come. Nobody is seated in a game that has ended."""

    ongoing: Ongoing
    running: Bool[Any, "G"]
    """A fault stops every game."""
    played: Played
    faults: Faults
    broken: Bool[Any, "R"]
    """A flag for each of `rules.RULES`, true if the latest step broke it."""


def play_out(
    batch: Batch, players: Players, seating: np.ndarray, home: np.ndarray, random: np.random.Generator
) -> Iterator[Carry]:
    """Play one game for each row of `seating`. This yields as `Batch.loop` does, until all have ended."""
    spec = batch.game.spec
    ongoing = Ongoing.new(spec, players, seating.astype(np.int32), home.astype(np.int32))
    played = Played(Results.blank(spec, ongoing.seating, ongoing.home), home.astype(np.uint32))
    faults, broken = Faults(np.int32(NOBODY), np.False_), np.zeros(len(rules.RULES), bool)
    start = Progress(ongoing, seating[:, 0] != NOBODY, played, faults, broken)
    for carry in batch.loop(_advance, players, start, random):
        if not np.asarray(carry.progress.running).any():
            break
        yield carry
    progress = jax.tree.map(np.asarray, carry.progress)
    rules.require_kept(spec.name, progress.broken)
    progress.faults.check(spec, players)
    yield carry._replace(progress=progress)


def evaluate(
    batch: Batch,
    players: Players,
    seating: Int[np.ndarray, "N P"],
    home: Int[np.ndarray, "N"],
    random: np.random.Generator,
) -> Played:
    """Play any number of games to their ends, one batch after another."""
    games, padding = len(home), -len(home) % batch.size
    seating = np.pad(seating, ((0, padding), (0, 0)), constant_values=NOBODY)
    home = np.pad(home, (0, padding))
    parts = [slice(first, first + batch.size) for first in range(0, games, batch.size)]
    ends = [deque(play_out(batch, players, seating[part], home[part], random), 1).pop() for part in parts]
    return jax.tree.map(lambda *each: np.concatenate(each)[:games], *(end.progress.played for end in ends))


def _advance(batch: Batch, players: Players, carry: Carry, keys: Any) -> Carry:
    states, progress, _ = carry
    states, step = take_step(batch, players, states, progress.ongoing, keys, progress.running)
    return Carry(states, _noted(batch.game.spec, progress, step), step)


@staged
def _noted(spec: GameSpec, progress: Progress, step: Step) -> Progress:
    (ongoing, results), (view, moves, outcome), running = progress.ongoing.after(step), step, progress.running
    fingerprint = progress.played.fingerprint
    for part in (*view.observation.values(), *moves.actions.values()):
        fingerprint = _hashed(fingerprint, part)
    # Checking the global state would have it computed where no network reads it.
    broken = rules.broken(spec, view._replace(global_state=None), outcome, jnp) & running[:, None]
    ended = select(running & outcome.done, results, progress.played.results)
    return Progress(
        ongoing._replace(seating=jnp.where(outcome.done[:, None], NOBODY, ongoing.seating)),
        running & ~outcome.done & (moves.faults.culprit == NOBODY) & ~broken.any(),
        Played(ended, jnp.where(running, fingerprint, progress.played.fingerprint)),
        moves.faults,
        broken.any(axis=0),
    )


def _hashed(so_far: UInt32[Array, "G"], part: Array) -> UInt32[Array, "G"]:
    bits = jax.lax.bitcast_convert_type(part.astype(jnp.float32), jnp.uint32).reshape(len(part), -1)
    position = jnp.arange(bits.shape[1], dtype=jnp.uint32)[None] + 1
    mixed = (bits ^ (bits >> 15) ^ position * np.uint32(0x9E3779B1)) * np.uint32(0x85EBCA6B)
    return so_far * np.uint32(0x01000193) + (mixed ^ (mixed >> 13)).sum(axis=1)
