"""A contest is finished policies and bots at one game. Matches and tournaments are played in one."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Self

import numpy as np

from sparring.games.catalog import Game
from sparring.playing.batches import Batch, batch_size, open_batch
from sparring.playing.playout import Played, evaluate
from sparring.playing.rotation import Rotation, Schedule
from sparring.playing.seating import Player, Seating, gather

logger = logging.getLogger("sparring")


@dataclass(frozen=True)
class Contest:
    """A contest plays any schedule of its players' games, with new chance each time."""

    batch: Batch
    seating: Seating
    random: np.random.Generator

    @classmethod
    @contextmanager
    def open(
        cls, game: Game, players: Sequence[Player], games: int, seed: int | Sequence[int], greedy: bool
    ) -> Iterator[Self]:
        """Open a batch that is no larger than `games` need."""
        seating = gather(players, game.spec.num_teams, greedy=greedy)
        with closing(open_batch(game, min(games, batch_size(game)))) as batch:
            yield cls(batch, seating, np.random.default_rng(seed))

    def play(self, schedule: Schedule) -> Played:
        slots = self.slots(schedule.lineups)
        return evaluate(self.batch, self.seating.players, slots, schedule.home, self.random, schedule.deals)

    def slots(self, lineups: np.ndarray) -> np.ndarray:
        """Draw the slot of each player in line-ups of teams or of seats."""
        spec, seating = self.batch.game.spec, self.seating
        if lineups.shape[1] != spec.num_teams:
            seating = seating._replace(odds=seating.odds[spec.teams])
        return seating.draw(lineups, self.random)


def play_pairs(
    game: Game,
    players: Sequence[Player],
    pairs: Sequence[tuple[int, int]],
    games: int,
    seed: int,
    greedy: bool = False,
) -> list[Played]:
    """Play each pair's games, in which the first takes the home team by turns, and the second the others."""
    schedule = Schedule.joined([Rotation.of(game.spec, players, pair).schedule(games) for pair in pairs])
    with Contest.open(game, players, len(schedule.home), seed, greedy) as contest:
        played = contest.play(schedule)
    parts = (played.where(slice(start, start + games)) for start in range(0, len(schedule.home), games))
    by_pair = [part.rated(game.spec.name) for part in parts]
    mention_repeats(min(by_pair, key=lambda each: each.distinct_games), game.spec.num_teams)
    return by_pair


def mention_repeats(played: Played, teams: int) -> None:
    if (distinct := played.distinct_games) <= teams < (games := len(played.deals)):
        logger.warning("%d games repeat only %d distinct ones, so intervals mean little.", games, distinct)
