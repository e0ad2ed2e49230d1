"""A match rotates one table of policies through the seats, and says how each of them did."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sparring.games.catalog import Game
from sparring.games.hosted import infos
from sparring.games.spec import GameSpec
from sparring.metagame import intervals
from sparring.metagame.scoring import Measure, Scoring, mean_score
from sparring.playing.calibration import scoring_of
from sparring.playing.contests import Contest, mention_repeats
from sparring.playing.playout import Played
from sparring.playing.rotation import Rotation
from sparring.playing.seating import Player

logger = logging.getLogger("sparring")


@dataclass(frozen=True)
class PolicyResult:
    """This is how one policy of a match did. Where it filled several teams, it is the mean of its copies."""

    policy: str
    score: float
    score_interval: tuple[float, float]
    places: list[float]
    first_place_interval: tuple[float, float]
    mean_return: float


@dataclass(frozen=True)
class MatchResult:
    """A match's figures are its first policy's, except for `by_policy`. Intervals are 95%, over deals."""

    policies: tuple[str, ...]
    copies: int
    """The second policy fills this many teams. It is 1 unless two policies play a game of more teams."""
    games: int
    wins: int
    """A win is a game in which it finished first alone."""
    draws: int
    """A draw is a game in which it shared first place."""
    losses: int
    score: float
    """The score is against all the other teams. Equal policies score 0.5."""
    score_interval: tuple[float, float]
    places: list[float]
    """This is its share of each finishing place, first place first. Teams that tie split their places."""
    first_place_interval: tuple[float, float]
    chance: float | None
    """An equal player would have this share of each place. It is unknown unless every team is taken."""
    mean_return: float
    """Its seats' mean utility, which no shaping touches."""
    score_by_team: dict[int, float]
    by_policy: list[PolicyResult]
    deals: int
    replayed: bool | None
    """The games of each deal were seen to begin alike. It is None if all the games began alike."""
    distinct_games: int
    teams: int
    scored_by: Measure
    stake: float | None
    """In a score by amounts, the stake is the utility that is worth a score of 1."""
    metrics: dict[str, float]
    """In a hosted game, this has the mean of each number in the last `info` of its seats."""


def match(
    game: Game,
    players: Sequence[Player],
    games: int,
    seed: int,
    greedy: bool = False,
    within: float | None = None,
) -> MatchResult:
    """Play so many games, or fewer if the first player's score is known to ± `within` before then."""
    with Contest.open(game, players, games, seed, greedy) as contest:
        return match_in(contest, players, scoring_of(game), games, within)


def match_in(
    contest: Contest, players: Sequence[Player], scoring: Scoring, games: int, within: float | None
) -> MatchResult:
    """Play a match in a contest of these players that is already open."""
    spec = contest.batch.game.spec
    rotation = Rotation.of(spec, players, range(len(players)))
    if within is None:
        played = contest.play(rotation.schedule(games, contest.random)).rated(spec.name)
    else:
        played = _play_until(contest, rotation, scoring, within, games)
    mention_repeats(played, spec.num_teams)
    results, scoring = played.results, scoring.covering(spec, played.results.utility)
    lineups, scored = contest.seating.owner[results.seating], results.scored(spec, scoring)
    by_policy = [
        _result_of(player.name, spec, scoring, played, lineups == number)
        for number, player in enumerate(players)
    ]
    first, (wins, draws, losses), score = by_policy[0], scored.record(), scored.score
    homes = np.unique(results.home).tolist()
    return MatchResult(
        policies=tuple(player.name for player in players),
        copies=int((rotation.lineups[0] == 1).sum()),
        games=len(score),
        wins=wins,
        draws=draws,
        losses=losses,
        score=first.score,
        score_interval=first.score_interval,
        places=first.places,
        first_place_interval=first.first_place_interval,
        chance=1 / spec.num_teams if len(rotation.home) == spec.num_teams else None,
        mean_return=first.mean_return,
        score_by_team={team: mean_score(score[results.home == team]) for team in homes},
        by_policy=by_policy,
        deals=int(played.deals[-1]) + 1,
        replayed=played.replayed,
        distinct_games=played.distinct_games,
        teams=spec.num_teams,
        scored_by=scoring.measure,
        stake=scoring.stake,
        metrics={} if played.infos is None else infos.means(spec, played.infos, results.home),
    )


def _play_until(contest: Contest, rotation: Rotation, scoring: Scoring, within: float, most: int) -> Played:
    """Play rounds of whole deals until the score's interval is narrow enough, or `most` games are played."""
    spec, size, rounds = contest.batch.game.spec, len(rotation.home), list[Played]()
    games, wanted = 0, size * intervals.deals_wanted(within)
    while games < min(wanted, most):
        rounds.append(contest.play(rotation.schedule(min(wanted, most) - games, contest.random)))
        games, played = games + len(rounds[-1].deals), Played.joined(rounds).rated(spec.name)
        results = played.results
        score = results.scored(spec, scoring.covering(spec, results.utility)).score
        low, high = intervals.interval(score, results.home, played.deals)
        wanted = size * intervals.deals_wanted(within, -(-games // size), (low, high))
    if (reached := (high - low) / 2) > within:
        logger.warning(
            f"The match stopped at its limit of {most:,} games, with an interval of ±{reached:.2g}. "
            f"For ±{within:g}, give a larger --games."
        )
    return played


def _result_of(name: str, spec: GameSpec, scoring: Scoring, played: Played, sat: np.ndarray) -> PolicyResult:
    """Sum up the games of the player who sat in the marked columns of their line-ups."""
    columns = sat.nonzero()[1].reshape(len(sat), -1)
    teams = columns if sat.shape[1] == spec.num_teams else spec.teams[columns]
    sides = [played.results._replace(home=team) for team in teams.T]
    scored = [each.scored(spec, scoring) for each in sides]
    score, places = (
        np.mean(each, axis=0) for each in zip(*((s.score, s.places) for s in scored), strict=True)
    )
    home, deals = played.results.home, played.deals
    return PolicyResult(
        policy=name,
        score=mean_score(score),
        score_interval=intervals.interval(score, home, deals),
        places=places.mean(axis=0).tolist(),
        first_place_interval=intervals.interval(places[:, 0], home, deals),
        mean_return=float(np.mean([each.home_mean(spec, each.utility) for each in sides])),
    )
