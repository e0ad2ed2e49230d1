"""These show the board games to a person, on the host. `planes` is the first seat's observation."""

from itertools import product

import numpy as np

from sparring.games.builtin.canvas import CHALK, INK, TEAM_COLOURS, Canvas, Point

_MARKS = "XO"
_FRAME, _GRID = "#2b3a57", "#56688c"


def describe(planes: np.ndarray, seat: int, *, drops: bool) -> str:
    """A move is numbered from 1: a column where stones drop, and otherwise a cell."""
    rows, columns, _ = planes.shape
    empty = np.full((rows, columns), ".") if drops else np.arange(1, rows * columns + 1).astype(str)
    cells = np.select([planes[..., 0] > 0, planes[..., 1] > 0], list(_MARKS), empty.reshape(rows, columns))
    lines = [*cells, *([map(str, range(1, columns + 1))] if drops else [])]
    return "\n".join([*(" ".join(line) for line in lines), f"You are {_MARKS[seat]}."])


def render(planes: np.ndarray, line: int, *, drops: bool) -> np.ndarray:
    """The board between the seats' names, with any `line` stones in a row struck through."""
    rows, columns, _ = planes.shape
    margin, side = rows * 0.06, rows * 0.3
    canvas = Canvas((-side, -margin), (columns + side, rows + margin), INK)
    canvas.box((-margin / 3, -margin / 3), (columns + margin / 3, rows + margin / 3), _FRAME, rounding=0.15)
    for row, column in product(range(rows), range(columns)):
        x, y = centre = _centre(rows, row, column)
        if drops:
            canvas.disc(centre, 0.42, INK, outline=_GRID, width=0.03)
        else:
            canvas.box((x - 0.47, y - 0.47), (x + 0.47, y + 0.47), INK, rounding=0.08)
        for seat in np.flatnonzero(planes[row, column]).tolist():
            _stone(canvas, centre, 0.39 if drops else 0.3, seat, drops)
    for seat, x in enumerate((-side / 2, columns + side / 2)):
        _stone(canvas, (x, rows * 0.55), rows * 0.06, seat, drops)
        canvas.text((x, rows * 0.42), f"player_{seat}", CHALK, rows * 0.052)
        for ends in _lines(planes[..., seat], line):
            canvas.line([_centre(rows, *end) for end in ends], CHALK, rows * 0.018)
    return canvas.pixels()


def _centre(rows: int, row: int, column: int) -> Point:
    return column + 0.5, rows - row - 0.5


def _stone(canvas: Canvas, centre: Point, radius: float, seat: int, solid: bool) -> None:
    (x, y), colour, width = centre, TEAM_COLOURS[seat], radius * 0.3
    if solid or seat:
        canvas.disc(centre, radius, colour if solid else None, outline=colour, width=width)
        return
    reach = radius * 0.85
    for slope in (-1, 1):
        canvas.line([(x - reach, y - slope * reach), (x + reach, y + slope * reach)], colour, width)


def _lines(stones: np.ndarray, length: int) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    """Give the two ends of each line of stones."""
    taken = {(row, column) for row, column in np.argwhere(stones).tolist()}
    runs = (
        [(row + step * down, column + step * across) for step in range(length)]
        for (row, column), (down, across) in product(taken, ((0, 1), (1, 0), (1, 1), (1, -1)))
    )
    return [(run[0], run[-1]) for run in runs if taken.issuperset(run)]
