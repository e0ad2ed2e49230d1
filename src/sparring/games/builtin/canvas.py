"""A canvas is drawn on in a game's own units, with y upwards and smooth edges."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

Point = tuple[float, float]

TEAM_COLOURS = ("#3d8bfd", "#ff8c32")
INK, CHALK, SHADOW = "#141c2b", "#f4f7f2", "#00000045"

_WIDTH, _OVERSAMPLING = 640, 2


class Canvas:
    """A picture of the rectangle between two corners. Colours may be translucent: `#rrggbbaa`."""

    def __init__(self, low: Point, high: Point, colour: str) -> None:
        self._left, self._top = low[0], high[1]
        self._scale = _WIDTH * _OVERSAMPLING / (high[0] - low[0])
        height = 2 * round(_WIDTH * (high[1] - low[1]) / (high[0] - low[0]) / 2)  # Video codecs want it even.
        self._image = Image.new("RGB", (_WIDTH * _OVERSAMPLING, height * _OVERSAMPLING), colour)
        self._pen = ImageDraw.Draw(self._image, "RGBA")

    def box(self, corner: Point, opposite: Point, fill: str | None, rounding: float = 0, **edge: Any) -> None:
        bounds = self._bounds(corner, opposite)
        self._pen.rounded_rectangle(bounds, round(rounding * self._scale), fill, **self._edge(**edge))

    def oval(self, centre: Point, radii: Point, fill: str | None, **edge: Any) -> None:
        (x, y), (across, up) = centre, radii
        self._pen.ellipse(
            self._bounds((x - across, y - up), (x + across, y + up)), fill, **self._edge(**edge)
        )

    def disc(self, centre: Point, radius: float, fill: str | None, **edge: Any) -> None:
        self.oval(centre, (radius, radius), fill, **edge)

    def line(self, points: Sequence[Point], colour: str, width: float) -> None:
        self._pen.line([self._pixel(point) for point in points], colour, self._pixels(width), joint="curve")

    def polygon(self, points: Sequence[Point], fill: str) -> None:
        self._pen.polygon([self._pixel(point) for point in points], fill)

    def text(self, centre: Point, words: str, colour: str, height: float) -> None:
        font = ImageFont.load_default(self._pixels(height))
        self._pen.text(self._pixel(centre), words, colour, font, anchor="mm")

    def scoreboard(self, centre: Point, words: str, colour: str) -> None:
        x, y = centre
        self.box((x - 1.5, y - 0.36), (x + 1.5, y + 0.36), colour, rounding=0.3)
        self.text(centre, words, CHALK, 0.48)

    def pixels(self) -> np.ndarray:
        return np.array(self._image.reduce(_OVERSAMPLING))

    def _pixel(self, point: Point) -> tuple[int, int]:
        return round((point[0] - self._left) * self._scale), round((self._top - point[1]) * self._scale)

    def _pixels(self, units: float) -> int:
        return max(1, round(units * self._scale))

    def _bounds(self, corner: Point, opposite: Point) -> tuple[int, int, int, int]:
        across, down = zip(self._pixel(corner), self._pixel(opposite), strict=True)
        return min(across), min(down), max(across), max(down)

    def _edge(self, outline: str | None = None, width: float = 0.06) -> dict[str, Any]:
        return {"outline": outline, "width": self._pixels(width)}
