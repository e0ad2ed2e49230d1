"""A grid game is drawn with cooperators in blue, the self-interested in red, and the graph in green."""

from typing import Any

import numpy as np

from sparring.games.builtin.canvas import CHALK, INK, Canvas, Point
from sparring.games.builtin.grids.agents import Agents

_RED, _BLUE, _GREEN, _GREY, _FLOOR = "#e5484d", "#3d8bfd", "#1f9d55", "#8b93a1", "#ffffff"


class Picture:
    """A picture of the grid has one cell as its unit."""

    def __init__(self, agents: Agents, blocked: Any) -> None:
        self._agents, self._line = agents, agents.size / 10
        self._canvas = Canvas((0, 0), (agents.size, agents.size + self._line), INK)
        for cell in np.argwhere(~np.asarray(blocked)):
            self._square(cell, _FLOOR)

    def tint(self, owner: np.ndarray, paying: np.ndarray) -> None:
        """Colour each cell by the team that reached it first, or grey if that earned nothing."""
        for cell in map(tuple, np.argwhere(owner >= 0)):
            self._square(cell, (self._colour(owner[cell]) if paying[cell] else _GREY) + "55")

    def goals(self, goal: np.ndarray, present: np.ndarray) -> None:
        for seat in np.flatnonzero(present).tolist():
            self._square(goal[seat], self._colour(seat) + "40")
            self._canvas.text(self._centre(goal[seat]), str(seat), self._colour(seat), 0.45)

    def finish(self, state: Any, graph: np.ndarray) -> np.ndarray:
        """Add the graph, the agents and what each team has earned for each of its agents."""
        canvas, agents = self._canvas, self._agents
        for pair in np.argwhere(np.triu(graph)):
            canvas.line(
                [self._centre(each) for each in state.position[pair]], _GREEN + "b0", agents.size / 250
            )
        for seat in np.flatnonzero(state.present).tolist()[::-1]:
            centre = self._centre(state.position[seat])
            canvas.disc(
                centre, 0.36 if agents.is_cooperator[seat] else 0.3, self._colour(seat), outline=CHALK
            )
            canvas.text(centre, str(seat), CHALK, 0.4)
        top = agents.size + self._line / 2
        canvas.text((0.12 * agents.size, top), f"step {state.clock}", CHALK, 0.4 * self._line)
        for place, words, seats in (
            (0.42, "cooperators", agents.is_cooperator),
            (0.78, "self-interested", ~agents.is_cooperator),
        ):
            if state.present[seats].any():
                earned, colour = state.earned[seats].mean(), self._colour(int(seats.argmax()))
                canvas.text((place * agents.size, top), f"{words} {earned:.1f}", colour, 0.4 * self._line)
        return canvas.pixels()

    def _colour(self, seat: int) -> str:
        return _BLUE if self._agents.is_cooperator[seat] else _RED

    def _centre(self, cell: Any) -> Point:
        return float(cell[1]) + 0.5, self._agents.size - float(cell[0]) - 0.5

    def _square(self, cell: Any, colour: str) -> None:
        x, y = self._centre(cell)
        self._canvas.box((x - 0.49, y - 0.49), (x + 0.49, y + 0.49), colour)
