"""A display puts a game's positions and moves into the game's own words and pictures."""

from typing import Any

import jax
import numpy as np

from sparring.errors import GameError, SparringError
from sparring.games.abilities import abilities
from sparring.games.catalog import Game
from sparring.games.contract import State
from sparring.games.drawing import renders_text
from sparring.games.hosted.record import describe


class Display:
    """`shown` has the methods that show the game. They take one game's state, or none if it is hosted."""

    def __init__(self, game: Game, shown: Any) -> None:
        self._spec, self._abilities, self._shown = game.spec, abilities(game), shown
        self._renders_text = renders_text(game)

    def render(self, state: State) -> Any:
        return self._show("render", state)

    def describe(self, state: State, seat: int) -> str | None:
        """Give the game's own text for a seat, if it has one."""
        return str(self._show("describe", state, seat)) if self._abilities.describe else None

    def text(self) -> str:
        """Give the text that an environment renders for all its seats, or nothing."""
        return str(self.render(None) or "").rstrip() if self._renders_text else ""

    def action_name(self, state: State, seat: int, action: int) -> str:
        """Name a choice, which counts from zero. By default its name is the game's number for it."""
        native = self._spec.role(self._spec.seats[seat].role).layout.to_native(np.asarray(action))
        return str(self._show("action_name", state, seat, native) if self._abilities.action_name else native)

    def _show(self, method: str, state: State, *arguments: int) -> Any:
        try:
            return getattr(self._shown, method)(*(() if state is None else (state,)), *arguments)
        except SparringError:
            raise
        except Exception as error:
            raise GameError(f"In `{method}`, {self._spec.name} {describe(error)}") from error


def row_of(batch: Any, row: int = 0) -> Any:
    """Give one game's part of a batch's arrays, in NumPy."""
    return jax.tree.map(lambda column: np.asarray(column)[row], batch)
