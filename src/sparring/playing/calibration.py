"""Finding out how a game is to be scored, from its description or else from seeded random games."""

import jax
import numpy as np

from sparring.games.adapters.random_games import random_games
from sparring.games.catalog import Game
from sparring.games.hosted.game import Hosted
from sparring.metagame.scoring import Scoring
from sparring.playing.referee import Referee
from sparring.playing.roster import gather
from sparring.playing.table import Results
from sparring.policies.bots import RandomBot

_GAMES = 512
_HOSTED_WIDTH = 16
_HOSTED_STEPS = 10_000
"""No further batch of a hosted game is begun after this many steps."""


def scoring_of(game: Game) -> Scoring:
    """It depends on the game alone, so scores compare between matches, unless one outgrows the stake."""
    spec = game.spec
    if spec.num_teams < 2:
        return Scoring()
    if spec.stake is not None:
        return Scoring(stake=spec.stake)
    played = _played_at_random(game)
    scoring = Scoring.inferred(spec, played.utility, played.rank)
    return Scoring() if scoring.baselines and _declares_ranks(game) else scoring


def _declares_ranks(game: Game) -> bool:
    """Then the game itself says how its unequal sides compare."""
    if isinstance(game, Hosted):
        return game.settings.results == "declared" and any(next(random_games(game)).infos.values())
    return jax.eval_shape(lambda key: game.status(game.reset(key)).rank, jax.random.key(0)) is not None


def _played_at_random(game: Game) -> Results:
    teams, random = game.spec.num_teams, np.random.default_rng(0)
    roster, width = gather([RandomBot()], teams), _HOSTED_WIDTH if isinstance(game, Hosted) else _GAMES
    seating, home = np.full((width, teams), roster.players.first_bot), np.zeros(width, int)
    batches: list[Results] = []
    with Referee(game, width) as referee:
        while len(batches) * width < _GAMES and sum(each.length.sum() for each in batches) < _HOSTED_STEPS:
            batches.append(referee.play(roster.players, seating, home, random).results)
    return Results(*map(np.concatenate, zip(*batches, strict=True)))
