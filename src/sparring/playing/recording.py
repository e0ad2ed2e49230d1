"""Games are played with the host looking at every step, so that their decisions can be written to a log."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

import jax
import numpy as np
from jaxtyping import Bool, Int

from sparring.demonstrations.logs import Decision
from sparring.games.catalog import Game
from sparring.games.spec import GameSpec
from sparring.playing.batches import batch_size, open_batch
from sparring.playing.contests import Contest
from sparring.playing.lanes import seated
from sparring.playing.players import NOBODY
from sparring.playing.playout import play_out
from sparring.playing.rotation import Rotation, require_every_role
from sparring.playing.seating import Player, gather
from sparring.playing.step import Step

_NUMBERS_AT_ONCE = 1 << 16
"""A batch's games wait in memory until they have all ended, so large observations make it small."""


def recorded_games(
    game: Game, players: Sequence[Player], games: int, seed: int, greedy: bool, first_only: bool
) -> Iterator[list[Decision]]:
    """Seat the players as a match does, and yield each game's decisions.

    No deal is played twice, or a game that is held out could have a twin among those that are fitted.
    """
    spec, lineups = game.spec, _lineups(game.spec, players)
    widest = max(spec.input_size(role.name) * spec.lanes(role.name) for role in spec.roles)
    size = min(games, batch_size(game), max(1, _NUMBERS_AT_ONCE // widest))
    with closing(open_batch(game, size, stepwise=True)) as batch:
        contest = Contest(batch, gather(players, spec.num_teams, greedy=greedy), np.random.default_rng(seed))
        for start in range(0, games, size):
            numbers = start + np.arange(size)
            seats, is_played = lineups[numbers % len(lineups)], (numbers < games)[:, None]
            slots = np.where(is_played, contest.slots(seats), NOBODY)
            wanted = is_played & ((seated(spec, seats) == 0) | (not first_only))
            made: list[list[Decision]] = [[] for _ in range(is_played.sum())]
            steps = play_out(batch, contest.seating.players, slots, np.zeros(size), contest.random)
            for _, progress, step in steps:
                for row, decision in decisions_in(spec, step, wanted) if step else ():
                    made[row].append(decision)
                wanted &= np.asarray(progress.running)[:, None]
            yield from made


def decisions_in(spec: GameSpec, step: Step, wanted: Bool[Any, "G S"]) -> Iterator[tuple[int, Decision]]:
    """Yield each decision that a wanted seat made in a step, with the row of its game."""
    view, moves, _ = step
    acting, *by_role = jax.device_get((view.acting, view.observation, view.legal, moves.actions))
    for row, seat in np.argwhere(acting & wanted).tolist():
        role, lane = spec.place(seat)
        yield row, Decision(seat, *(each[role][row, lane, ...] for each in by_role))


def _lineups(spec: GameSpec, players: Sequence[Player]) -> Int[np.ndarray, "R _"]:
    if len(players) > 1:
        return Rotation.of(spec, players, range(len(players))).lineups
    require_every_role(spec, players[0])
    return np.zeros((1, spec.num_teams), int)
