"""The pokers share the form of their spec, and how a hand is shown: as text from one seat, or face up."""

from typing import Any, NamedTuple

import numpy as np

from sparring.games.builtin.canvas import CHALK, INK, SHADOW, TEAM_COLOURS, Canvas, Point
from sparring.games.spaces import Box, Discrete
from sparring.games.spec import GameSpec

_RANKS = "JQK"
_FELT, _RAIL, _BACK, _GOLD = "#24583a", "#5b3a24", "#8c2f39", "#f0c95c"


def spec(name: str, size: int, actions: int, stake: int) -> GameSpec:
    facts: dict[str, Any] = {"turn_based": True, "perfect_information": False, "zero_sum": True}
    return GameSpec.symmetric(name, Box((size,), 0, 1, "int8"), Discrete(actions), stake=stake, **facts)


class Scene(NamedTuple):
    """A scene is what there is to show of a hand so far."""

    ranks: list[int]
    """The ranks of the seats' cards come first, and then the public card's if the game has one."""
    stakes: list[int]
    rounds: list[list[str]]
    """The names of the moves in each round that has begun. The first seat opens every round."""
    over: bool

    @property
    def showdown(self) -> bool:
        return self.over and self.rounds[-1][-1] != "fold"

    @property
    def public(self) -> str | None:
        """The public card, once it is turned."""
        return _RANKS[self.ranks[2]] if len(self.rounds) > 1 else None


def describe(scene: Scene, seat: int) -> str:
    """The other seat's card is shown only at a showdown."""
    lines = [f"Your card: {_RANKS[scene.ranks[seat]]}"]
    if scene.public:
        lines.append(f"Public card: {scene.public}")
    if scene.showdown:
        lines.append(f"Their card: {_RANKS[scene.ranks[1 - seat]]}")
    for number, moves in enumerate(scene.rounds, 1):
        told = [f"{'you' if turn % 2 == seat else 'they'} {move}" for turn, move in enumerate(moves)]
        lines += [f"Round {number}: {', '.join(told)}"] if told else []
    lines.append(f"In the pot: {scene.stakes[seat]} of yours, {scene.stakes[1 - seat]} of theirs")
    return "\n".join(lines)


def render(scene: Scene) -> np.ndarray:
    canvas = Canvas((-8, -4.5), (8, 4.5), INK)
    canvas.box((-7.7, -4.2), (7.7, 4.2), _FELT, rounding=2.2, outline=_RAIL, width=0.3)
    for seat, side in enumerate((-1, 1)):
        folded = scene.over and not scene.showdown and (len(scene.rounds[-1]) - 1) % 2 == seat
        _card(canvas, (5.3 * side, 1.2), _RANKS[scene.ranks[seat]], "#9aa79d" if folded else CHALK)
        canvas.scoreboard((5.3 * side, -0.9), f"player_{seat}", TEAM_COLOURS[seat])
        for chip in range(scene.stakes[seat]):
            canvas.oval((2.6 * side, 0.3 + 0.17 * chip), (0.55, 0.22), _GOLD, outline=INK, width=0.03)
        canvas.text((2.6 * side, -0.45), str(scene.stakes[seat]), CHALK, 0.55)
    if len(scene.ranks) > 2:
        _card(canvas, (0, 1.2), scene.public or "", CHALK if scene.public else _BACK)
    for number, moves in enumerate(scene.rounds):
        for turn, move in enumerate(moves):
            x, y = 2.2 * (turn - (len(moves) - 1) / 2), -2.1 - number
            canvas.box((x - 1, y - 0.38), (x + 1, y + 0.38), TEAM_COLOURS[turn % 2], rounding=0.3)
            canvas.text((x, y), move, CHALK, 0.48)
    return canvas.pixels()


def _card(canvas: Canvas, centre: Point, rank: str, colour: str) -> None:
    x, y = centre
    canvas.box((x - 0.85, y - 1.45), (x + 1.05, y + 1.25), SHADOW, rounding=0.2)
    canvas.box((x - 0.95, y - 1.35), (x + 0.95, y + 1.35), colour, rounding=0.2, outline=CHALK)
    canvas.text(centre, rank, INK, 1.5)
