"""These show Stratego on the host: as text from one seat, or as a picture for a spectator.

Squares are named as in chess, with a1 at the left of the first seat's back row.
"""

from itertools import product
from typing import Any

import numpy as np

from sparring.games.builtin.stratego import rules
from sparring.games.builtin.stratego.rules import NOWHERE, Army, StrategoState
from sparring.games.builtin.stratego.variants import BOMB, FLAG, SPY, Variant

_SYMBOLS = {SPY: "S", FLAG: "F", BOMB: "B"}
_CELL = 48
_GRASS, _WATER, _LINES, _TRAIL, _WHITE = "#dfe6c8", "#8fbfdc", "#aab391", "#f0dd8c", "#ffffff"
_COLOURS = ("#b8382e", "#27589e")


def describe(variant: Variant, position: StrategoState, seat: int, max_moves: int) -> str:
    """The board with the seat's own side at the bottom, and what both sides have lost."""
    own, enemy = _armies(position)[seat], _armies(position)[1 - seat]
    cells = _cells(variant, own, enemy).reshape(variant.rows, variant.columns)
    lines = [
        f"{_name(variant, seat, row * variant.columns)[1:]:>2} "
        + "".join(f"{cell:^5}" for cell in cells[row])
        for row in reversed(range(variant.rows))
    ]
    lines += [
        "   " + "".join(f"{_name(variant, seat, column)[0]:^5}" for column in range(variant.columns)),
        "Yours are bare, with * once revealed. Theirs are in brackets: [?] has never moved, [~] has.",
        f"You have lost: {_losses(variant, own)}. They have lost: {_losses(variant, enemy)}.",
        f"Moves: {int(position.moves)} of {max_moves}.",
    ]
    if enemy.origin != NOWHERE:
        squares = (_name(variant, 1 - seat, int(square)) for square in (enemy.origin, enemy.target))
        lines.append(f"They last moved {'-'.join(squares)}.")
    return "\n".join(line.rstrip() for line in lines)


def action_name(variant: Variant, seat: int, action: int) -> str:
    origin, direction, distance = rules.decode(variant, action)
    if distance > variant.room[origin, direction]:
        return f"{_name(variant, seat, origin)} {distance} {('forward', 'back', 'right', 'left')[direction]}"
    target = origin + distance * int(variant.strides[direction])
    return f"{_name(variant, seat, origin)}-{_name(variant, seat, target)}"


def render(variant: Variant, position: StrategoState) -> np.ndarray:
    """Every rank is shown: on white while it is hidden from the other side, and filled in once revealed."""
    from PIL import Image, ImageDraw, ImageFont

    image = Image.new("RGB", (variant.columns * _CELL, variant.rows * _CELL))
    draw, font, armies = ImageDraw.Draw(image), ImageFont.load_default(_CELL // 2), _armies(position)
    for square in range(variant.squares):
        draw.rectangle(_box(variant, 0, square), _GRASS if variant.land[square] else _WATER, _LINES)
    for seat, army in enumerate(armies):
        for square in {int(army.origin), int(army.target)} - {NOWHERE}:
            draw.rectangle(_box(variant, seat, square), _TRAIL, _LINES)
    for seat, piece in product(range(2), range(len(variant.pieces))):
        if armies[seat].alive[piece]:
            box = _box(variant, seat, int(armies[seat].square[piece]), margin=5)
            fill, ink = (_COLOURS[seat], _WHITE) if armies[seat].revealed[piece] else (_WHITE, _COLOURS[seat])
            draw.rounded_rectangle(box, 6, fill, _COLOURS[seat], width=3)
            centre = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
            draw.text(centre, _symbol(variant.pieces[piece]), ink, font, anchor="mm")
    return np.asarray(image)


def _armies(position: StrategoState) -> tuple[Army, Army]:
    """Give the armies in the order of their seats."""
    return (position.waiting, position.mover) if position.moves % 2 else (position.mover, position.waiting)


def _cells(variant: Variant, own: Army, enemy: Army) -> np.ndarray:
    cells: Any = np.where(variant.land, ".", "###").astype(object)
    for piece, rank in enumerate(variant.pieces):
        if own.alive[piece]:
            cells[own.square[piece]] = _symbol(rank) + "*" * bool(own.revealed[piece])
        if enemy.alive[piece]:
            seen = _symbol(rank) if enemy.revealed[piece] else "~" if enemy.moved[piece] else "?"
            cells[rules.turned(variant, enemy.square[piece])] = f"[{seen}]"
    return cells


def _losses(variant: Variant, army: Army) -> str:
    return " ".join(_symbol(rank) for rank in sorted(variant.ranks[~np.asarray(army.alive)])) or "nothing"


def _symbol(rank: int) -> str:
    return _SYMBOLS.get(rank, str(rank))


def _place(variant: Variant, seat: int, square: int) -> tuple[int, int]:
    """The first seat's row and column for one of this seat's squares."""
    return divmod(rules.turned(variant, square) if seat else square, variant.columns)


def _name(variant: Variant, seat: int, square: int) -> str:
    row, column = _place(variant, seat, square)
    return f"{chr(ord('a') + column)}{row + 1}"


def _box(variant: Variant, seat: int, square: int, margin: int = 0) -> tuple[int, int, int, int]:
    row, column = _place(variant, seat, square)
    left, top = column * _CELL, (variant.rows - 1 - row) * _CELL
    return left + margin, top + margin, left + _CELL - 1 - margin, top + _CELL - 1 - margin
