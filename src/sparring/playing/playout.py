"""Outside training, the caller seats each game, and it is played to its end.

Taking the first games to finish from a stream would favour short games, so every game counts here.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import reduce, singledispatch
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int, UInt32

from sparring.compiling import staged
from sparring.errors import GameError
from sparring.games import rules
from sparring.games.compiled import Deals, select
from sparring.games.spec import GameSpec
from sparring.metagame.intervals import renumbered
from sparring.playing.batches import Batch, Carry, take_infos
from sparring.playing.decisions import Faults
from sparring.playing.players import NOBODY, Players
from sparring.playing.results import Results
from sparring.playing.step import Ongoing, Step, take_step


class Played(NamedTuple):
    """Played games are listed in the order in which they were seated."""

    results: Results
    fingerprint: UInt32[Any, "N"]
    """A hash of all that the players saw and did, equal for games that went alike."""
    opening: UInt32[Any, "N"]
    """A hash of what the players saw before the first move."""
    deals: Any
    """Games with the same number are adjacent, and got the same seed and the same keys for their seats."""
    infos: np.ndarray | None = None
    """Each hosted game has its last `Info`."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Put lists of games end to end, each with deals of its own."""
        whole = jax.tree.map(lambda *each: np.concatenate(each), *parts)
        return whole._replace(deals=renumbered([part.deals for part in parts]))

    def where(self, chosen: Any) -> Self:
        return jax.tree.map(lambda column: column[chosen], self)

    def rated(self, game: str) -> Self:
        """Leave out any of an engine's games that have no result."""
        if not (rated := self.results.rated).any():
            raise GameError(f"None of {len(rated):,} games of {game} between two players could be rated.")
        return self.where(rated)

    def reversed(self) -> Self:
        """Give the same games of two teams from the other one's side."""
        return self._replace(results=self.results.reversed())

    @property
    def distinct_games(self) -> int:
        return len(np.unique(self.fingerprint))

    @property
    def replayed(self) -> bool | None:
        """Say whether the seed was seen to fix the deal. Nothing shows if all the games began alike."""
        again, alike = np.diff(self.deals) == 0, np.diff(self.opening) == 0
        return None if alike.all() or not again.any() else bool(alike[again].all())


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
    batch: Batch,
    players: Players,
    seating: np.ndarray,
    home: np.ndarray,
    random: np.random.Generator,
    deals: Deals = None,
) -> Iterator[Carry]:
    """Play one game for each row of `seating`. This yields as `Batch.loop` does, until all have ended."""
    spec = batch.game.spec
    ongoing = Ongoing.new(spec, players, seating.astype(np.int32), home.astype(np.int32))
    blank = Results.blank(spec, ongoing.seating, ongoing.home)
    played = Played(blank, home.astype(np.uint32), np.zeros(len(home), np.uint32), deals)
    faults, broken = Faults(np.int32(NOBODY), np.False_), np.zeros(len(rules.RULES), bool)
    start = Progress(ongoing, seating[:, 0] != NOBODY, played, faults, broken)
    for carry in batch.loop(_advance, players, start, random, deals):
        if not np.asarray(carry.progress.running).any():
            break
        yield carry
    progress = jax.tree.map(np.asarray, carry.progress)
    rules.require_kept(spec.name, progress.broken)
    progress.faults.check(spec, players)
    yield carry._replace(progress=progress)


@singledispatch
def evaluate(
    batch: Batch,
    players: Players,
    seating: Int[np.ndarray, "N P"],
    home: Int[np.ndarray, "N"],
    random: np.random.Generator,
    deals: Int[np.ndarray, "N"] | None = None,
) -> Played:
    """Play any number of games to their ends, one batch after another. `deals` must not decrease.

    A batch that cannot seat its games one by one registers its own way, as an engine's does.
    """
    deals, ended = np.arange(len(home)) if deals is None else deals, []
    for part in _whole_deals(deals, batch.size):
        games, own = part.stop - part.start, np.arange(batch.size, dtype=np.int32)
        own[:games] = deals[part] - deals[part.start]
        seated = np.pad(seating[part], ((0, batch.size - games), (0, 0)), constant_values=NOBODY)
        play = play_out(batch, players, seated, np.pad(home[part], (0, batch.size - games)), random, own)
        played = deque(play, 1).pop().progress.played.where(slice(games))
        if (infos := take_infos(batch)) is not None:
            played = played._replace(infos=infos[np.asarray(played.results.length) - 1, np.arange(games)])
        ended.append(played)
    return Played.joined(ended)._replace(deals=deals)


def _whole_deals(deals: Int[np.ndarray, "N"], size: int) -> Iterator[slice]:
    """Cut the games into batches between deals, since only one batch's games can share a seed."""
    start = 0
    while start + size < len(deals):
        cut = int(np.searchsorted(deals, deals[start + size]))
        yield slice(start, start := cut if cut > start else start + size)
    yield slice(start, len(deals))


def _advance(batch: Batch, players: Players, carry: Carry, keys: Any) -> Carry:
    states, progress, _ = carry
    states, step = take_step(
        batch, players, states, progress.ongoing, keys, progress.running, progress.played.deals
    )
    return Carry(states, _noted(batch.game.spec, progress, step), step)


@staged
def _noted(spec: GameSpec, progress: Progress, step: Step) -> Progress:
    (ongoing, results), (view, moves, outcome), running = progress.ongoing.after(step), step, progress.running
    played = progress.played
    seen = reduce(_hashed, view.observation.values(), jnp.zeros_like(played.opening))
    fingerprint = reduce(_hashed, moves.actions.values(), played.fingerprint * np.uint32(0x01000193) + seen)
    # Checking the global state would have it computed where no network reads it.
    broken = rules.broken(spec, view._replace(global_state=None), outcome, jnp) & running[:, None]
    ended = select(running & outcome.done, results, played.results)
    opening = jnp.where(running & (progress.ongoing.length == 0), seen, played.opening)
    return Progress(
        ongoing._replace(seating=jnp.where(outcome.done[:, None], NOBODY, ongoing.seating)),
        running & ~outcome.done & (moves.faults.culprit == NOBODY) & ~broken.any(),
        Played(ended, jnp.where(running, fingerprint, played.fingerprint), opening, played.deals),
        moves.faults,
        broken.any(axis=0),
    )


def _hashed(so_far: UInt32[Array, "G"], part: Array) -> UInt32[Array, "G"]:
    bits = jax.lax.bitcast_convert_type(part.astype(jnp.float32), jnp.uint32).reshape(len(part), -1)
    position = jnp.arange(bits.shape[1], dtype=jnp.uint32)[None] + 1
    mixed = (bits ^ (bits >> 15) ^ position * np.uint32(0x9E3779B1)) * np.uint32(0x85EBCA6B)
    return so_far * np.uint32(0x01000193) + (mixed ^ (mixed >> 13)).sum(axis=1)
