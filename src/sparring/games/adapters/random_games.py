"""Seeded random games, which show what an adapted game does not say about itself."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sparring.games.adapters.results import Infos
from sparring.games.hosted.game import Hosted
from sparring.games.hosted.moves import random_actions


class RandomGame(NamedTuple):
    """One finished game."""

    returns: np.ndarray
    length: int
    paid_early: bool
    """Some reward came before the last step."""
    infos: Infos
    """The keys of each seat's last info that could declare a result."""


def random_games(game: Hosted) -> Iterator[RandomGame]:
    """The same games at every call, one after another. One that fails or does not end is a `GameError`."""
    generator, has_infos = np.random.default_rng(0), hasattr(game.instance, "last_infos")
    rewards: list[np.ndarray] = []
    with game.single() as batch:
        view = batch.reset(0)
        while len(rewards) < game.max_steps:
            outcome, view = batch.step(random_actions(game.spec, view, generator))
            rewards.append(np.asarray(outcome.reward[0], float))
            if outcome.done[0]:
                infos = batch.ask("last_infos")[0] if has_infos else {}
                yield RandomGame(np.sum(rewards, axis=0), len(rewards), bool(np.any(rewards[:-1])), infos)
                rewards = []
    raise game.endless()
