"""A tournament plays a match between every two policies, and rates them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np

from sparring.games.catalog import Game
from sparring.metagame import bradley_terry, cycles, elo, intervals, skills, solvers
from sparring.metagame.bradley_terry import Pairing
from sparring.metagame.scoring import Measure, Scoring, mean_score
from sparring.metagame.skills import Skill
from sparring.playing.calibration import scoring_of
from sparring.playing.contests import Contest, play_pairs
from sparring.playing.lanes import as_seating
from sparring.playing.rotation import Schedule, require_every_role
from sparring.playing.seating import Player
from sparring.policies.bots import RandomBot


@dataclass(frozen=True)
class TournamentResult:
    """Lists follow the order of `policies`, and matrices are for the row against the column."""

    policies: list[str]
    games: int
    """Each pair plays this many games."""
    ratings: list[float]
    """The ratings are a Bradley-Terry fit on the Elo scale, with the random bot at 0."""
    rating_intervals: list[tuple[float, float]]
    scores: list[list[float]]
    payoffs: list[list[float]]
    """A payoff is a mean utility."""
    nash: list[float]
    """The maximum-entropy equilibrium of the zero-sum game of payoff differences."""
    cycles: list[list[int]]
    """A cycle lists policies by index, of which each clearly beats the next, and the last the first."""
    skills: list[Skill]
    """With more than two seats, games in which each seat draws a policy give OpenSkill's μ and σ."""
    teams: int
    scored_by: Measure
    stake: float | None


def tournament(
    game: Game, players: Sequence[Player], games: int, seed: int, greedy: bool
) -> TournamentResult:
    """Every pair plays a match. The random bot takes part even if it is not named, as the anchor."""
    spec, count = game.spec, len(players)
    for player in players:
        require_every_role(spec, player)
    everyone = [*players] if RandomBot() in players else [*players, RandomBot()]
    # With more teams, one against many is another game than many against one.
    pairs = list((combinations if spec.num_teams == 2 else permutations)(range(len(everyone)), 2))
    if not (spec.zero_sum and spec.num_teams == 2):
        pairs += [(index, index) for index in range(count)]
    played = dict(zip(pairs, play_pairs(game, everyone, pairs, games, seed, greedy), strict=True))
    scoring = scoring_of(game).covering(
        spec, np.concatenate([each.results.utility for each in played.values()])
    )
    scores, payoffs, variances = (np.full((len(everyone),) * 2, start) for start in (0.5, 0.0, 0.0))
    pairings, dispersion = {}, bradley_terry.Dispersion()
    mirrored = {(j, i): each.reversed() for (i, j), each in played.items() if (j, i) not in played}
    for (i, j), each in (played | mirrored).items():
        results = each.results
        payoffs[i, j] = results.home_mean(spec, results.utility).mean()
        if i != j:
            score = results.scored(spec, scoring).score
            scores[i, j], dispersion = mean_score(score), dispersion.including(score, results.home)
            variance = intervals.variance_of_total(intervals.deviations(score, results.home, each.deals))
            pairings[i, j] = Pairing(i, j, scores[i, j] * len(score), len(score), variance)
    for (i, j), pairing in pairings.items():
        variances[i, j] = pairing.dispersion(dispersion.ratio) / (4 * pairing.games)
    evidence = [pairing for pair, pairing in pairings.items() if pair in played]
    fit = bradley_terry.fit(evidence, everyone.index(RandomBot()), dispersion.ratio)
    scores, payoffs = scores[:count, :count], payoffs[:count, :count]
    clear_lead = elo.Z_95 * np.sqrt(variances[:count, :count])
    return TournamentResult(
        policies=[player.name for player in players],
        games=games,
        ratings=[fit.rating(index) for index in range(count)],
        rating_intervals=[fit.interval(index) for index in range(count)],
        scores=scores.tolist(),
        payoffs=payoffs.tolist(),
        nash=solvers.nash((payoffs - payoffs.T) / 2, max_entropy=True)[0].tolist(),
        cycles=[list(cycle) for cycle in cycles.find_cycles(scores, clear_lead)],
        skills=_skills(game, scoring, players, games * count, seed, greedy) if spec.has_teams else [],
        teams=spec.num_teams,
        scored_by=scoring.measure,
        stake=scoring.stake,
    )


def _skills(
    game: Game, scoring: Scoring, players: Sequence[Player], games: int, seed: int, greedy: bool
) -> list[Skill]:
    """Give each player's OpenSkill rating after games in which every seat draws its own player."""
    spec = game.spec
    with Contest.open(game, players, games, (seed, 1), greedy) as contest:
        lineups = contest.random.integers(len(players), size=(games, spec.num_seats))
        schedule = Schedule(as_seating(spec, lineups), np.zeros(games, int), np.arange(games))
        results = contest.play(schedule).results
    ratings = dict.fromkeys(range(len(players)), Skill())
    lineups, results = lineups[results.rated], results.where(results.rated)
    for lineup, rank in zip(lineups, results.scored(spec, scoring).rank.tolist(), strict=True):
        skills.update(ratings, [lineup[spec.teams == team].tolist() for team in range(spec.num_teams)], rank)
    return list(ratings.values())
