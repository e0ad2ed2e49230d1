"""These show a matrix game to a person. `chosen` is the row and the column, or None before the move."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from sparring.games.builtin.canvas import CHALK, INK, TEAM_COLOURS, Canvas

_MOST_PRINTED, _MOST_LABELLED, _MOST_DRAWN = 12, 6, 64
_LEFT, _TOP, _WIDTH, _HEIGHT = 3.2, 8.0, 12.0, 7.5
_EVEN = np.array([43, 58, 87])


def describe(payoffs: np.ndarray, seat: int, chosen: Sequence[int] | None, name: Callable[[int], str]) -> str:
    if chosen is not None:
        return f"You chose {name(chosen[seat])}, and they chose {name(chosen[1 - seat])}."
    own = payoffs[1].T if seat else payoffs[0]
    if max(own.shape) > _MOST_PRINTED:
        return f"You have {own.shape[0]} actions and they have {own.shape[1]}, too many to print the payoffs."
    table = [["", *map(name, range(own.shape[1]))]]
    table += [[name(action), *(f"{value:.3g}" for value in row)] for action, row in enumerate(own)]
    width = max(len(cell) for row in table for cell in row) + 1
    lines = ("".join(cell.rjust(width) for cell in row) for row in table)
    return "\n".join(["Your payoffs, with your choice in the rows and theirs in the columns:", *lines])


def render(payoffs: np.ndarray, chosen: Sequence[int] | None, name: Callable[[int], str]) -> np.ndarray:
    """Each cell has the colour of the seat that it favours. A large matrix is thinned out."""
    canvas, (_, rows, columns) = Canvas((0, 0), (16, 10), INK), payoffs.shape
    shown = payoffs[:, :: -(-rows // _MOST_DRAWN), :: -(-columns // _MOST_DRAWN)].astype(float)
    lead = (shown[0] - shown[1]) / (np.abs(shown[0] - shown[1]).max() or 1)
    labelled = max(rows, columns) <= _MOST_LABELLED
    for row, column in product(*map(range, lead.shape)):
        (left, top), (right, bottom) = (_point(lead.shape, row + n, column + n) for n in (0, 1))
        edge = INK if labelled else None
        canvas.box((left, top), (right, bottom), _shade(lead[row, column]), outline=edge, width=0.04)
        if labelled:
            words = ", ".join(f"{value:.2g}" for value in shown[:, row, column])
            canvas.text(((left + right) / 2, (top + bottom) / 2), words, CHALK, min(0.6, 2 / columns))
    for seat, count in enumerate((rows, columns)):
        for action in range(count) if labelled else [chosen[seat]] if chosen else []:
            x, y = _point((rows, columns), action + 0.5, action + 0.5)
            place = (x, _TOP + 0.45) if seat else (_LEFT - 1.2, y)
            picked = chosen is not None and chosen[seat] == action
            canvas.text(place, name(action), TEAM_COLOURS[seat] if picked else CHALK, 0.55)
    canvas.text((_LEFT - 1.2, _TOP + 0.45), "row", TEAM_COLOURS[0], 0.45)
    canvas.text((_LEFT + _WIDTH / 2, _TOP + 1.4), "column", TEAM_COLOURS[1], 0.45)
    if chosen is not None:
        x, y = _point((rows, columns), chosen[0] + 0.5, chosen[1] + 0.5)
        across, up = max(_WIDTH / columns / 2, 0.2), max(_HEIGHT / rows / 2, 0.2)
        canvas.box((x - across, y - up), (x + across, y + up), None, outline=CHALK, width=0.1)
    return canvas.pixels()


def _point(shape: Sequence[int], row: float, column: float) -> tuple[float, float]:
    return _LEFT + _WIDTH * column / shape[1], _TOP - _HEIGHT * row / shape[0]


def _shade(lead: float) -> str:
    favoured = np.frombuffer(bytes.fromhex(TEAM_COLOURS[int(lead < 0)][1:]), np.uint8)
    return "#" + (_EVEN + (favoured - _EVEN) * 0.7 * abs(lead)).astype(np.uint8).tobytes().hex()
