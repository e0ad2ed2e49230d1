"""A game's description, or else seeded random games, show how it is to be scored."""

from contextlib import closing
from typing import Any
from weakref import WeakKeyDictionary

import jax
import numpy as np

from sparring.games.adapters.random_games import random_games
from sparring.games.catalog import Game
from sparring.games.hosted.game import Hosted
from sparring.games.zero_sum import team_means
from sparring.metagame.scoring import Scoring
from sparring.playing.batches import batch_size, open_batch
from sparring.playing.playout import evaluate
from sparring.playing.results import Results
from sparring.playing.seating import gather
from sparring.policies.bots import RandomBot

_GAMES = 512
_HOSTED_SIZE = 16
_HOSTED_STEPS = 10_000
"""No further batch of a hosted game is begun after this many steps."""
_hosted_results = WeakKeyDictionary[Hosted, Results]()


def scoring_of(game: Game) -> Scoring:
    """The scoring depends on the game alone, so matches compare, unless one outgrows the stake."""
    spec = game.spec
    if spec.num_teams < 2:
        return Scoring()
    if spec.stake is not None:
        return Scoring(stake=spec.stake)
    played = _played_at_random(game)
    scoring = Scoring.inferred(spec, played.utility, played.rank)
    return Scoring() if scoring.baselines and _declares_ranks(game) else scoring


def utility_unit(game: Game) -> float:
    """Give the size of a team's utility: the stake if it is stated, or else the largest in random games."""
    spec = game.spec
    return float(spec.stake or np.abs(team_means(spec.teams, _played_at_random(game).utility)).max() or 1.0)


def mean_length(game: Game) -> float:
    """Give the mean number of steps in random games."""
    return float(_played_at_random(game).length.mean())


def is_always_truncated(game: Game) -> bool:
    """Say whether no random game ends by the rules."""
    return game.spec.truncates and bool(_played_at_random(game).truncated.all())


def utilities_miss_results(game: Game) -> bool:
    """Say whether only the ranks, or only the rewards, tell how random games went."""
    if game.spec.stake is not None:
        return False
    played = _played_at_random(game)
    return played.ranks_overrule_utilities(game.spec) or (played.returns.any() and not played.utility.any())


def utilities_are_returns(game: Game) -> bool:
    """Say whether a game without a stake, and so perhaps with a running score, has no result but that."""
    return game.spec.stake is None and not _played_at_random(game).utilities_differ_from_returns


def _declares_ranks(game: Any) -> bool:
    """Say whether the game itself states how its unequal sides compare."""
    if isinstance(game, Hosted):
        return game.settings.results == "declared" and any(next(random_games(game)).infos.values())
    return jax.eval_shape(lambda key: game.status(game.reset(key)).rank, jax.random.key(0)) is not None


def _played_at_random(game: Game) -> Results:
    """A hosted game may be slow, so it is played once. An engine's games change with its lessons."""
    if not isinstance(game, Hosted):
        return _play_at_random(game)
    if game not in _hosted_results:
        _hosted_results[game] = _play_at_random(game)
    return _hosted_results[game]


def _play_at_random(game: Game) -> Results:
    teams, random = game.spec.num_teams, np.random.default_rng(0)
    players, size = gather([RandomBot()], teams).players, batch_size(game, _GAMES, _HOSTED_SIZE)
    seating, home = np.full((size, teams), players.count - 1), np.zeros(size, int)
    batches: list[Results] = []
    with closing(open_batch(game, size)) as batch:
        while len(batches) * size < _GAMES and sum(each.length.sum() for each in batches) < _HOSTED_STEPS:
            batches.append(evaluate(batch, players, seating, home, random).results)
    return Results(*map(np.concatenate, zip(*batches, strict=True)))
