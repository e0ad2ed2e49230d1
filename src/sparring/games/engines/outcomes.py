"""Who won a game is read from the episodes that end together, since nothing says who faced whom."""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from sparring.games.engines.episodes import Episode
from sparring.games.engines.link import NO_GROUP

logger = logging.getLogger("sparring")

Unrated = Literal["cut_short", "both_won"]
REASONS: dict[Unrated, str] = {
    "cut_short": "A game that a step limit cuts short is not rated. To count it as a draw, set "
    "game.engine.cut_short to draw.",
    "both_won": "A game in which both teams seem to win is not rated. A team has won if its last reward, "
    "with its group's, is above zero, so end the loser's episode with a reward of zero or less.",
}


class Verdict(NamedTuple):
    """A verdict is about one game, in which this was the home team's episode."""

    episode: Episode
    signs: list[int]
    """A team with a higher sign has beaten one with a lower."""
    unrated: Unrated | None = None


class Referee:
    """The referee gives one verdict for each game of two or more teams, and one for each episode otherwise.

    Team-mates without a group each have an episode. They end together and alike, so the greatest common
    divisor of the numbers of episodes that do so is how many of them make one game.
    """

    def __init__(self, rates_cut_short: bool) -> None:
        self._rates_cut_short = rates_cut_short
        self._divisors: Counter[int] = Counter()
        self._random = np.random.default_rng(0)
        self._explained: set[Unrated] = set()

    def episodes_in_a_game(self, team: int) -> int:
        return self._divisors[team] or 1

    def judge(self, ended: Sequence[Episode], teams: Sequence[int], home: int) -> list[Verdict]:
        """Judge the episodes that one report has ended. `home` is an index into the engine's `teams`."""
        ended = [episode for episode in ended if not episode.spare]
        if len(teams) == 1:
            return [Verdict(episode, [0]) for episode in ended]
        by_team = [self._one_for_each_game([each for each in ended if each.team == team]) for team in teams]
        unrated: Unrated | None = None if self._rates_cut_short else "cut_short"
        verdicts = [Verdict(each, [0] * len(teams), unrated) for each in by_team[home] if each.cut_short]
        finished = [[each for each in episodes if not each.cut_short] for episodes in by_team]
        if len(set(map(len, finished))) == 1:
            return verdicts + _matched(finished, home)
        return verdicts + [self._by_own_sign(each, len(teams), home) for each in finished[home]]

    def explain(self, game: str, unrated: Unrated) -> None:
        """Tell the user, once for each reason."""
        if unrated not in self._explained:
            self._explained.add(unrated)
            logger.warning("%s: %s", game, REASONS[unrated])

    def _one_for_each_game(self, episodes: list[Episode]) -> list[Episode]:
        """They are shuffled, so that an episode's place in the scene has no say in its verdict."""
        if not episodes:
            return []
        team = episodes[0].team
        alike = Counter(each.sign for each in episodes if each.sign).values()
        grouped = any(each.group != NO_GROUP for each in episodes)
        self._divisors[team] = 1 if grouped else math.gcd(self._divisors[team], *alike)
        self._random.shuffle(episodes)
        return sorted(episodes, key=lambda each: (each.sign, each.cut_short))[
            :: self.episodes_in_a_game(team)
        ]

    def _by_own_sign(self, episode: Episode, teams: int, home: int) -> Verdict:
        """The other teams end at other times. If the home team lost, any one of them may be the winner."""
        winner = home if episode.sign > 0 else (home + self._random.integers(1, teams)) % teams
        return Verdict(episode, [int(episode.sign != 0 and team == winner) for team in range(teams)])


def _matched(by_team: list[list[Episode]], home: int) -> list[Verdict]:
    """Give each team's best endings to the games whose other teams did worst, which leaves fewest clashes."""
    games = [{home: episode.sign} for episode in by_team[home]]
    for team, episodes in enumerate(by_team):
        if team != home:
            worst_first = sorted(games, key=lambda signs: max(signs.values()))
            for signs, episode in zip(worst_first, reversed(episodes), strict=True):
                signs[team] = episode.sign
    listed = ([signs[team] for team in range(len(by_team))] for signs in games)
    return [
        Verdict(episode, signs, "both_won" if signs.count(1) > 1 else None)
        for episode, signs in zip(by_team[home], listed, strict=True)
    ]
