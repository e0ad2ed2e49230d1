"""Drawing a grid game: cooperators in blue, the self-interested in red, and the graph in green."""

from typing import Any

import numpy as np

from sparring.games.builtin.canvas import CHALK, INK, Canvas, Point
from sparring.games.builtin.grids.crew import Crew

_RED, _BLUE, _GREEN, _GREY, _FLOOR = "#e5484d", "#3d8bfd", "#1f9d55", "#8b93a1", "#ffffff"


class Picture:
    """One unit is a cell."""

    def __init__(self, crew: Crew, blocked: Any) -> None:
        self._crew, self._line = crew, crew.size / 10
        self._canvas = Canvas((0, 0), (crew.size, crew.size + self._line), INK)
        for cell in np.argwhere(~np.asarray(blocked)):
            self._square(cell, _FLOOR)

    def tint(self, owner: np.ndarray, paying: np.ndarray) -> None:
        """By who came first, or grey where that earned nothing."""
        for cell in map(tuple, np.argwhere(owner >= 0)):
            self._square(cell, (self._colour(owner[cell]) if paying[cell] else _GREY) + "55")

    def goals(self, goal: np.ndarray, present: np.ndarray) -> None:
        for seat in np.flatnonzero(present).tolist():
            self._square(goal[seat], self._colour(seat) + "40")
            self._canvas.text(self._centre(goal[seat]), str(seat), self._colour(seat), 0.45)

    def finish(self, state: Any, graph: np.ndarray) -> np.ndarray:
        """Add the graph, the agents and what each team has earned for each of its agents."""
        canvas, crew = self._canvas, self._crew
        for pair in np.argwhere(np.triu(graph)):
            canvas.line([self._centre(each) for each in state.position[pair]], _GREEN + "b0", crew.size / 250)
        for seat in np.flatnonzero(state.present).tolist()[::-1]:
            centre = self._centre(state.position[seat])
            canvas.disc(centre, 0.36 if crew.is_cooperator[seat] else 0.3, self._colour(seat), outline=CHALK)
            canvas.text(centre, str(seat), CHALK, 0.4)
        top = crew.size + self._line / 2
        canvas.text((0.12 * crew.size, top), f"step {state.clock}", CHALK, 0.4 * self._line)
        for place, words, seats in (
            (0.42, "cooperators", crew.is_cooperator),
            (0.78, "self-interested", ~crew.is_cooperator),
        ):
            if state.present[seats].any():
                earned, colour = state.earned[seats].mean(), self._colour(int(seats.argmax()))
                canvas.text((place * crew.size, top), f"{words} {earned:.1f}", colour, 0.4 * self._line)
        return canvas.pixels()

    def _colour(self, seat: int) -> str:
        return _BLUE if self._crew.is_cooperator[seat] else _RED

    def _centre(self, cell: Any) -> Point:
        return float(cell[1]) + 0.5, self._crew.size - float(cell[0]) - 0.5

    def _square(self, cell: Any, colour: str) -> None:
        x, y = self._centre(cell)
        self._canvas.box((x - 0.49, y - 0.49), (x + 0.49, y + 0.49), colour)
