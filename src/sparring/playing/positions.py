"""Positions are games of turns that are led along given moves, so that they can be analysed and shown."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from sparring.compiling import new_key
from sparring.games.abilities import abilities
from sparring.games.catalog import Game
from sparring.games.hosted.game import Hosted
from sparring.playing.analysis import Analysis, analyse
from sparring.playing.batches import open_batch, open_single
from sparring.playing.display import Display, row_of
from sparring.playing.searchable import MOST_EDGES
from sparring.playing.seating import Player

_AT_ONCE = 64


def positions_at_once(game: Game, player: Player, count: int) -> int:
    """Choose one of two batch sizes, so that little is compiled.

    Each game of a batch has its own chance events, so a game that has any goes alone and keeps to its seed.
    So does a large tree, of which a batch would fill the memory.
    """
    alone = count == 1 or isinstance(game, Hosted) or not abilities(game).deterministic
    edges = getattr(player, "simulations", 0) * game.spec.roles[0].layout.size
    return 1 if alone or _AT_ONCE * edges > MOST_EDGES else _AT_ONCE


class Positions:
    """All its games begin with the same deal. Actions count from zero. Close it."""

    def __init__(self, game: Game, size: int, seed: int) -> None:
        self._batch, shown = open_single(game) if size == 1 else (open_batch(game, size, stepwise=True), game)
        self._display, self._random = Display(game, shown), np.random.default_rng(seed)
        (self._role,) = (role.name for role in game.spec.roles)
        dealt = self._batch.reset(new_key(self._random))
        self._arrive(jax.tree.map(lambda column: column[np.zeros(size, int)], dealt))

    def step(self, actions: Sequence[int | None]) -> np.ndarray:
        """Play a legal action in each game that is given one, and say which games that has ended."""
        moving = np.array([action is not None for action in actions])
        filled = np.where(moving, [action or 0 for action in actions], self.legal.argmax(axis=1))
        joint = {self._role: filled.astype(np.int32)[:, None]}
        states, outcome = self._batch.step(self._states, joint, moving, new_key(self._random))
        self._arrive(states)
        return np.asarray(outcome.done) & moving

    def analyse(self, player: Player) -> list[Analysis]:
        return analyse(player, self._batch, self._states, new_key(self._random))

    def describe(self, row: int) -> str | None:
        """Give the game's own text for the seat to move, if it has one."""
        return self._display.describe(row_of(self._states, row), self.seats[row])

    def action_names(self, row: int, actions: Sequence[int]) -> list[str]:
        state = row_of(self._states, row)
        return [self._display.action_name(state, self.seats[row], action) for action in actions]

    def close(self) -> None:
        self._batch.close()

    def _arrive(self, states: Any) -> None:
        view = jax.device_get(self._batch.view(states, graph=False))
        self._states, self.seats = states, view.acting.argmax(axis=1).tolist()
        self.observations, self.legal = view.observation[self._role][:, 0], view.legal[self._role][:, 0]
