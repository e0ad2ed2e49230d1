"""Whole episodes are recorded step by step. Trial k has the same map and the same luck whoever plays it."""

from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Float, Shaped

from sparring.games.catalog import Game
from sparring.playing.batches import open_batch
from sparring.playing.messages import talkers
from sparring.playing.players import Players, Slot
from sparring.playing.playout import play_out
from sparring.playing.step import Step
from sparring.policies.messages import sent

WIDTH = 50
"""A batch has a fixed number of trials, since a trial's random numbers depend on its place in one."""


class Episodes(NamedTuple):
    """In the steps after the end of an episode, nobody acts and nobody is paid."""

    reward: Float[np.ndarray, "N T S"]
    acting: Bool[np.ndarray, "N T S"]
    observation: dict[str, Shaped[np.ndarray, "N T L D"]] | None = None
    message: Float[np.ndarray, "N T S _"] | None = None


def play(
    game: Game, players: Players, slot: Slot, trials: int, seed: tuple[int, ...], *, overhear: bool = False
) -> Iterator[Episodes]:
    """Play batch by batch, with one player in every seat. `overhear` keeps the observations and messages."""
    seating, home = np.full((WIDTH, game.spec.num_teams), slot), np.zeros(WIDTH, int)

    def recorded(step: Step, running: Bool[np.ndarray, "N 1"]) -> Episodes:
        kept = Episodes(np.where(running, step.outcome.reward, 0), np.asarray(step.view.acting) & running)
        if not overhear:
            return kept
        message = sent(talkers(players.networks)[0][1].channel, step.moves.talk.message)
        return Episodes(*kept[:2], *jax.device_get((step.view.observation, message)))

    with closing(open_batch(game, WIDTH, stepwise=True)) as batch:
        for first in range(0, trials, WIDTH):
            pairs = pairwise(play_out(batch, players, seating, home, np.random.default_rng((*seed, first))))
            steps = [recorded(now.last, np.asarray(then.progress.running)[:, None]) for then, now in pairs]
            yield jax.tree.map(lambda *each, left=trials - first: np.stack(each, axis=1)[:left], *steps)
