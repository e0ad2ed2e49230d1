"""Team ratings come from games in which every seat draws its own policy."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np

from sparring.games.catalog import Game
from sparring.metagame import skills
from sparring.metagame.scoring import Scoring
from sparring.metagame.skills import Skill
from sparring.playing.batches import batch_size, open_batch
from sparring.playing.lanes import as_seating
from sparring.playing.playout import evaluate
from sparring.playing.seating import Player, gather


def rate_in_lineups(
    game: Game, scoring: Scoring, players: Sequence[Player], games: int, seed: int, greedy: bool
) -> list[Skill]:
    """Give each player's OpenSkill rating after this many games. Every player must have every role."""
    spec, random = game.spec, np.random.default_rng((seed, 1))
    seating = gather(players, spec.num_teams, greedy=greedy)
    lineups = random.integers(len(players), size=(games, spec.num_seats))
    slots = as_seating(spec, seating._replace(odds=seating.odds[spec.teams]).draw(lineups, random))
    with closing(open_batch(game, min(games, batch_size(game)))) as batch:
        results = evaluate(batch, seating.players, slots, np.zeros(games, int), random).results
    ratings = dict.fromkeys(range(len(players)), Skill())
    for lineup, rank in zip(lineups, results.scored(spec, scoring).rank.tolist(), strict=True):
        skills.update(ratings, [lineup[spec.teams == team].tolist() for team in range(spec.num_teams)], rank)
    return list(ratings.values())
