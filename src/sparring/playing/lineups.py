"""Games in which every seat draws its own policy, and the team ratings that they give."""

from collections.abc import Sequence

import numpy as np

from sparring.games.catalog import Game
from sparring.metagame import skills
from sparring.metagame.scoring import Scoring
from sparring.metagame.skills import Skill
from sparring.playing.referee import Referee, width_for
from sparring.playing.roster import Entrant, gather


def rate_in_lineups(
    game: Game, scoring: Scoring, entrants: Sequence[Entrant], games: int, seed: int, greedy: bool
) -> list[Skill]:
    """Each entrant's OpenSkill rating after this many games. Every entrant must have every role."""
    spec, random = game.spec, np.random.default_rng((seed, 1))
    roster = gather(entrants, spec.num_teams, greedy=greedy)
    lineups = random.integers(len(entrants), size=(games, spec.num_seats))
    seating = roster._replace(odds=roster.odds[spec.teams]).seating(lineups, random)
    if spec.num_seats == spec.num_teams:
        seating = seating[:, np.argsort(spec.teams)]
    with Referee(game, width_for(game, games)) as referee:
        results = referee.play(roster.players, seating, np.zeros(games, int), random).results
    ratings = dict.fromkeys(range(len(entrants)), Skill())
    for lineup, rank in zip(lineups, results.scored(spec, scoring).rank.tolist(), strict=True):
        skills.update(ratings, [lineup[spec.teams == team].tolist() for team in range(spec.num_teams)], rank)
    return list(ratings.values())
