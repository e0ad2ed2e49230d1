"""The pictures of a game as a GIF, between the players' names and a line that says how the game stands."""

import io
import math
import re
import zlib
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sparring.errors import GameError

FASTEST = 50
"""Browsers slow down a GIF that has more frames a second than this."""

_LARGEST, _NARROWEST, _BAND, _MARGIN = 640, 400, 26, 10
_PAPER, _WORDS = "#141c2b", "#f4f7f2"
_LONGEST_SECONDS, _FIRST_SECONDS, _LAST_SECONDS = 60, 1, 3
_PALETTE_SAMPLES = 8
_MOST_LINES, _MOST_COLUMNS, _LINE_HEIGHT = 50, 100, 19
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")


class _Still(NamedTuple):
    """A still is one frame, kept compressed, since a long game's frames would fill the memory."""

    size: tuple[int, int]
    pixels: bytes
    is_text: bool


class Animation:
    """An animation collects a game's frames under a `heading`, which has a line for each player."""

    def __init__(self, game: str, heading: Sequence[str]) -> None:
        self._game, self._heading = game, heading
        self._stills: list[_Still] = []

    def add(self, drawn: Any) -> None:
        """Add a frame from what the game's `render` gave, which is a picture or text."""
        image = _typeset(drawn) if isinstance(drawn, str) else self._picture(drawn)
        self._stills.append(_Still(image.size, zlib.compress(image.tobytes(), 1), isinstance(drawn, str)))

    def gif(self, result: str, fps: float) -> bytes:
        """Return a GIF that loops, and rests on the first frame and on the last, which states the result."""
        count = len(self._stills)
        captions = [*(f"Step {step}" for step in range(count - 1)), result]
        samples = np.unique(np.linspace(0, count - 1, _PALETTE_SAMPLES).astype(int)).tolist()
        # With one palette, nothing flickers, and a frame stores only what has changed.
        sheet = np.vstack([np.asarray(frame) for frame in self._frames(samples, captions)])
        palette = Image.fromarray(sheet).quantize(255, Image.Quantize.FASTOCTREE)
        drawn = self._frames(range(count), captions)
        frames = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in drawn)
        seconds = np.full(count, 1 / fps)
        seconds[[0, -1]] = np.maximum(1 / fps, [_FIRST_SECONDS, _LAST_SECONDS])
        durations, file = (np.round(seconds * 100) * 10).astype(int).tolist(), io.BytesIO()
        next(frames).save(
            file, "GIF", save_all=True, append_images=frames, duration=durations, loop=0, optimize=False
        )
        return file.getvalue()

    def _picture(self, drawn: Any) -> Image.Image:
        if getattr(drawn, "dtype", None) != np.uint8 or drawn.shape[2:] not in ((3,), (4,)) or not drawn.size:
            given = f"{drawn.dtype}{list(drawn.shape)}" if hasattr(drawn, "dtype") else type(drawn).__name__
            raise GameError(
                f"{self._game}: `render` should give text or uint8[height, width, 3], not {given}."
            )
        image = Image.fromarray(np.ascontiguousarray(drawn[..., :3]))
        if (factor := _NARROWEST // max(image.size)) > 1:
            return image.resize((image.width * factor, image.height * factor), Image.Resampling.NEAREST)
        image.thumbnail((_LARGEST, _LARGEST), Image.Resampling.BILINEAR)
        return image

    def _frames(self, numbers: Sequence[int], captions: list[str]) -> Iterator[Image.Image]:
        width, height = np.max([still.size for still in self._stills], axis=0).tolist()
        width, top = max(width, _NARROWEST), _BAND * len(self._heading) + _MARGIN // 2
        blank = Image.new("RGB", (width, top + height + _BAND + _MARGIN // 2), _PAPER)
        for index, line in enumerate(self._heading):
            _write(blank, index * _BAND + _MARGIN // 2, line)
        for number in numbers:
            frame, still = blank.copy(), self._stills[number]
            left = 0 if still.is_text else (width - still.size[0]) // 2
            frame.paste(Image.frombytes("RGB", still.size, zlib.decompress(still.pixels)), (left, top))
            _write(frame, top + height, captions[number])
            yield frame


def pace(steps: int, turn_based: bool) -> float:
    """Choose the frames a second: slow for turns, quick for steps, and faster if it would last a minute."""
    return min(max(2 if turn_based else 10, steps / _LONGEST_SECONDS), FASTEST)


@cache
def _font(family: str) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(f"{matplotlib.get_data_path()}/fonts/ttf/{family}.ttf", 15)


def _write(image: Image.Image, top: int, line: str) -> None:
    """Write a line. One that is too long loses its middle, since a path says most at its end."""
    font, shown, kept = _font("DejaVuSans"), line, len(line) // 2
    while font.getlength(shown) > image.width - 2 * _MARGIN:
        kept = min(kept - 1, _LARGEST // 8)
        shown = f"{line[:kept]}…{line[-kept:]}"
    ImageDraw.Draw(image).text((_MARGIN, top + _BAND // 2), shown, _WORDS, font, anchor="lm")


def _typeset(text: str) -> Image.Image:
    font = _font("DejaVuSansMono")
    lines = [
        line[start : start + _MOST_COLUMNS]
        for line in _COLOUR_CODE.sub("", text).expandtabs().splitlines()
        for start in range(0, len(line) or 1, _MOST_COLUMNS)
    ][-_MOST_LINES:]
    across = math.ceil(font.getlength(" ") * max(map(len, lines), default=0))
    image = Image.new("RGB", (across + 2 * _MARGIN, _LINE_HEIGHT * len(lines) + 2 * _MARGIN), _PAPER)
    for index, line in enumerate(lines):
        ImageDraw.Draw(image).text((_MARGIN, _MARGIN + _LINE_HEIGHT * index), line, _WORDS, font)
    return image
