"""Matches and tournaments compare finished policies and bots."""

import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np
from numpy.random import Generator

from sparring.errors import InputError
from sparring.games.catalog import Game
from sparring.games.spec import GameSpec
from sparring.metagame import bradley_terry, cycles, elo, skills, solvers
from sparring.metagame.scoring import Measure, Scoring, mean_score, variance
from sparring.metagame.skills import Skill
from sparring.playing.batches import batch_size, open_batch
from sparring.playing.calibration import scoring_of
from sparring.playing.lanes import as_seating
from sparring.playing.players import Players
from sparring.playing.playout import Played, evaluate
from sparring.playing.seating import Player, against, gather
from sparring.policies.bots import RandomBot
from sparring.policies.neural import Policy

logger = logging.getLogger("sparring")


@dataclass(frozen=True)
class MatchResult:
    """A match gives the first policy's result in one team, with the second policy in each of the others."""

    policies: tuple[str, str]
    games: int
    wins: int
    """A win is a game in which it finished first alone."""
    draws: int
    """A draw is a game in which it shared first place."""
    losses: int
    score: float
    """The score is against all the other teams. Equal policies score 0.5."""
    score_interval: tuple[float, float]
    mean_return: float
    """Its seats' mean utility, which no shaping touches."""
    score_by_team: dict[int, float]
    distinct_games: int
    teams: int
    scored_by: Measure
    stake: float | None
    """In a score by amounts, the stake is the utility that is worth a score of 1."""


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


def match(game: Game, first: Player, second: Player, games: int, seed: int, greedy: bool) -> MatchResult:
    """The first policy rotates over the teams that it can play, and the second fills the others."""
    results, fingerprint = play_pairs(game, [first, second], [(0, 1)], games, seed, greedy)[0]
    scoring = scoring_of(game).covering(game.spec, results.utility)
    scored = results.scored(game.spec, scoring)
    (wins, draws, losses), score, teams = scored.record(), scored.score, np.unique(results.home).tolist()
    return MatchResult(
        policies=(first.name, second.name),
        games=games,
        wins=wins,
        draws=draws,
        losses=losses,
        score=mean_score(score),
        score_interval=elo.score_interval(mean_score(score), variance(score, results.home), games),
        mean_return=float(results.home_mean(game.spec, results.utility).mean()),
        score_by_team={team: mean_score(score[results.home == team]) for team in teams},
        distinct_games=len(np.unique(fingerprint)),
        teams=game.spec.num_teams,
        scored_by=scoring.measure,
        stake=scoring.stake,
    )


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
    matches = play_pairs(game, everyone, pairs, games, seed, greedy)
    played = {pair: each.results for pair, each in zip(pairs, matches, strict=True)}
    scores, payoffs = np.full((len(everyone),) * 2, 0.5), np.zeros((len(everyone),) * 2)
    scoring, dispersion = scoring_of(game), bradley_terry.Dispersion()
    for results in played.values():
        scoring = scoring.covering(spec, results.utility)
    mirrored = {(j, i): each.reversed() for (i, j), each in played.items() if (j, i) not in played}
    for (i, j), results in (played | mirrored).items():
        payoffs[i, j] = results.home_mean(spec, results.utility).mean()
        if i != j:
            score = results.scored(spec, scoring).score
            scores[i, j], dispersion = mean_score(score), dispersion.including(score, results.home)
    records = [(i, j, scores[i, j] * games, games) for i, j in pairs]
    fit = bradley_terry.fit(records, everyone.index(RandomBot()), dispersion.ratio)
    clear_lead = elo.Z_95 * 0.5 * np.sqrt(dispersion.ratio / games)
    scores, payoffs = scores[:count, :count], payoffs[:count, :count]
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


def require_opponents(spec: GameSpec) -> None:
    if spec.num_teams < 2:
        raise InputError(f"{spec.name} has one team, so there is nobody to play against. Set game.teams.")


def require_every_role(spec: GameSpec, player: Player) -> None:
    if missing := spec.roles_of(range(spec.num_teams)) - roles_of(spec, player):
        raise InputError(f"{player.name} has to play every team here, and lacks {', '.join(sorted(missing))}")


def play_pairs(
    game: Game,
    players: Sequence[Player],
    pairs: Sequence[tuple[int, int]],
    games: int,
    seed: int,
    greedy: bool = False,
) -> list[Played]:
    """Play each pair's games, in which the first takes the home team by turns, and the second the others."""
    spec, random = game.spec, np.random.default_rng(seed)
    require_opponents(spec)
    seating = gather(players, spec.num_teams, greedy=greedy)
    home = np.concatenate([np.resize(possible_homes(spec, players[i], players[j]), games) for i, j in pairs])
    first, second = np.repeat(pairs, games, axis=0).T
    slots = seating.draw(against(home, first, second, spec.num_teams), random)
    results, fingerprint = _play(game, seating.players, slots, home, random)
    parts = [slice(start, start + games) for start in range(0, len(home), games)]
    played = [Played(results.where(part), fingerprint[part]) for part in parts]
    if (distinct := min(len(np.unique(each.fingerprint)) for each in played)) <= spec.num_teams < games:
        logger.warning(
            "A pair's %d games repeat only %d distinct ones, so intervals mean little.", games, distinct
        )
    return played


def possible_homes(spec: GameSpec, first: Player, second: Player) -> list[int]:
    """List the teams that the first can take while the second fills the others."""
    teams = range(spec.num_teams)
    own = [team for team in teams if spec.roles_of([team]) <= roles_of(spec, first)]
    homes = [team for team in own if spec.roles_of(set(teams) - {team}) <= roles_of(spec, second)]
    if not homes:
        has = (f"{each.name} plays {', '.join(sorted(roles_of(spec, each)))}" for each in (first, second))
        raise InputError(f"{' and '.join(has)}, so together they cannot fill the seats of {spec}")
    return homes


def roles_of(spec: GameSpec, player: Player) -> set[str]:
    return set(player.roles) if isinstance(player, Policy) else {role.name for role in spec.roles}


def _skills(
    game: Game, scoring: Scoring, players: Sequence[Player], games: int, seed: int, greedy: bool
) -> list[Skill]:
    """Give each player's OpenSkill rating after games in which every seat draws its own player."""
    spec, random = game.spec, np.random.default_rng((seed, 1))
    seating = gather(players, spec.num_teams, greedy=greedy)
    lineups = random.integers(len(players), size=(games, spec.num_seats))
    slots = as_seating(spec, seating._replace(odds=seating.odds[spec.teams]).draw(lineups, random))
    results, _ = _play(game, seating.players, slots, np.zeros(games, int), random)
    ratings = dict.fromkeys(range(len(players)), Skill())
    for lineup, rank in zip(lineups, results.scored(spec, scoring).rank.tolist(), strict=True):
        skills.update(ratings, [lineup[spec.teams == team].tolist() for team in range(spec.num_teams)], rank)
    return list(ratings.values())


def _play(game: Game, players: Players, slots: np.ndarray, home: np.ndarray, random: Generator) -> Played:
    with closing(open_batch(game, min(len(home), batch_size(game)))) as batch:
        return evaluate(batch, players, slots, home, random)
