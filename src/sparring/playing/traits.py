"""Seeded random games show whether a game is short, is zero-sum and hides anything, where it does not say."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

import jax
import numpy as np

from sparring.compiling import new_key
from sparring.games.catalog import Game
from sparring.games.contract import Outcome, View
from sparring.games.hosted.moves import random_actions
from sparring.games.spec import GameSpec
from sparring.games.zero_sum import cancels
from sparring.playing.batches import Batch, batch_size, open_batch

LONGEST = 64
"""Each random game is followed for at most this many steps."""
_GAMES, _HOSTED_SIZE = 1024, 16
_HOSTED_STEPS = 3000
"""No further batch of a hosted game is begun after this many steps."""
_CONVINCING = 8
"""After so many repeats of a consequence without an exception, it is not put down to chance."""


class Traits(NamedTuple):
    is_short: bool
    """Most of the games ended within `LONGEST` steps."""
    is_zero_sum: bool
    """In those that ended, both the utilities and the returns cancelled, and somebody won."""
    hides: bool
    """A move's consequence was seen to depend on something that only another seat had been shown.

    That takes a situation that recurs, so it goes unnoticed in a game with very many deals.
    """


class _Step(NamedTuple):
    """A step of one game is kept as hashes, which is enough to compare it with others."""

    acting: int
    observation: int
    action: int


class _Played(NamedTuple):
    steps: list[_Step]
    payoffs: np.ndarray | None
    """A game that has ended has its utilities and its returns, as [2, S]."""


def traits_of(game: Game) -> Traits:
    played: list[_Played] = []
    random = np.random.default_rng(0)
    with closing(open_batch(game, batch_size(game, _GAMES, _HOSTED_SIZE), stepwise=True)) as batch:
        while len(played) < _GAMES and sum(len(each.steps) for each in played) < _HOSTED_STEPS:
            played += _play(batch, random)
    payoffs = np.array([each.payoffs for each in played if each.payoffs is not None])
    is_zero_sum = bool(payoffs.any() and cancels(game.spec.teams, payoffs).all())
    return Traits(2 * len(payoffs) > len(played), is_zero_sum, game.spec.turn_based and _hides(played))


def _play(batch: Batch, random: np.random.Generator) -> list[_Played]:
    spec, states = batch.game.spec, batch.reset(new_key(random))
    played = [_Played([], None) for _ in range(batch.size)]
    running, returns = np.ones(batch.size, bool), np.zeros((batch.size, spec.num_seats))
    for _ in range(LONGEST):
        view: View = jax.device_get(batch.view(states, graph=False))
        actions = random_actions(spec, view, random)
        states, found = batch.step(states, actions, running, new_key(random))
        outcome: Outcome = jax.device_get(found)
        for game in np.flatnonzero(running).tolist():
            played[game].steps.append(_step_of(spec, view, actions, game))
            returns[game] += outcome.reward[game]
            if outcome.done[game]:
                played[game] = played[game]._replace(payoffs=np.stack([outcome.utility[game], returns[game]]))
        if not (running := running & ~outcome.done).any():
            break
    return played


def _step_of(spec: GameSpec, view: View, actions: dict[str, np.ndarray], game: int) -> _Step:
    """Keep what the first acting seat saw and did."""
    role, lane = spec.place(int(view.acting[game].argmax()))
    parts = view.acting[game], view.observation[role][game, lane], actions[role][game, lane]
    return _Step(*(hash(part.tobytes()) for part in parts))


def _hides(played: list[_Played]) -> bool:
    """Look for a move whose consequence follows from all that was shown, and not from what its seat saw."""
    seen: dict[int, Counter[tuple[int, object]]] = defaultdict(Counter)
    for each in played:
        for own, shown, consequence in _moves(each):
            seen[own][shown, consequence] += 1
    return any(
        len({consequence for _, consequence in cases}) > 1
        and len({shown for shown, _ in cases}) == len(cases)
        and cases.total() - len(cases) >= _CONVINCING
        for cases in seen.values()
    )


def _moves(game: _Played) -> Iterator[tuple[int, int, object]]:
    """For each move, give hashes of its seat's steps and of all the steps so far, and what came next."""
    consequences: list[object] = [(step.acting, step.observation) for step in game.steps[1:]]
    consequences += [] if game.payoffs is None else [game.payoffs.tobytes()]
    own: dict[int, int] = {}
    shown = 0
    for step, consequence in zip(game.steps, consequences, strict=False):
        own[step.acting], shown = hash((own.get(step.acting), step)), hash((shown, step))
        yield own[step.acting], shown, consequence
