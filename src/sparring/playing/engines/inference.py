"""A policy plays every team of an engine game, for someone to watch. Nothing is reset, learned or rated."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from sparring.games.engines.game import Engine
from sparring.playing.engines.batch import EngineBatch, Pairing
from sparring.playing.seating import gather
from sparring.playing.stopping import GivenUpError
from sparring.policies.neural import Policy


def play_on(
    game: Engine, policy: Policy, greedy: bool, random: np.random.Generator, should_stop: Callable[[], bool]
) -> int:
    """Play until it is time to stop, and give the number of games that have ended."""
    seating, batch, games = gather([policy], game.spec.num_teams, greedy=greedy), EngineBatch(game), 0
    slots = seating.draw(np.zeros((len(batch.processes), game.spec.num_teams), np.int32), random)
    batch.claim(seating.players)
    with suppress(GivenUpError):
        batch.seat({process: Pairing(slots[process], 0) for process in batch.processes})
        while not should_stop():
            games += len(list(batch.ended(batch.step(batch.decide(random)))))
    return games
