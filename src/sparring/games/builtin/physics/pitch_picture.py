"""A picture of a game of football."""

import numpy as np

from sparring.games.builtin.canvas import CHALK, INK, SHADOW, TEAM_COLOURS, Canvas, Point
from sparring.games.builtin.physics import pitch
from sparring.games.builtin.physics.pitch import GOAL_HALF_WIDTH, HALF_LENGTH, HALF_WIDTH, PitchState
from sparring.games.builtin.physics.vectors import Vector

_MARKING, _GOAL_DEPTH = "#c9e8c8", 0.9


def draw(
    play: PitchState, teams: np.ndarray, time_limit: int, clearing_line: float | None = None
) -> np.ndarray:
    """With a clearing line, only the right-hand goal is in use."""
    canvas = Canvas((-HALF_LENGTH - 1.4, -HALF_WIDTH - 0.6), (HALF_LENGTH + 1.4, HALF_WIDTH + 1.4), "#1f2b3e")
    _ground(canvas)
    _goal(canvas, 1, TEAM_COLOURS[1])
    if clearing_line is None:
        _goal(canvas, -1, TEAM_COLOURS[0])
    else:
        for y in np.arange(-HALF_WIDTH + 0.15, HALF_WIDTH - 0.2, 0.62):
            canvas.line([(clearing_line, y), (clearing_line, y + 0.35)], TEAM_COLOURS[1], 0.1)
    for seat, team in enumerate(teams):
        _player(canvas, play.players.position[seat], play.heading[seat], TEAM_COLOURS[team])
    _ball(canvas, *play.ball)
    seconds = (time_limit - int(play.clock)) * pitch.SUBSTEPS * pitch.SUBSTEP_SECONDS
    words, colour = ("GOAL", TEAM_COLOURS[int(play.goal < 0)]) if play.goal else (f"{seconds:.1f} s", INK)
    canvas.scoreboard((0, HALF_WIDTH + 0.8), words, colour)
    return canvas.pixels()


def _ground(canvas: Canvas) -> None:
    x, y, rounding = HALF_LENGTH, HALF_WIDTH, pitch.CORNER_RADIUS
    canvas.box((-x - 0.2, -y - 0.2), (x + 0.2, y + 0.2), "#dbe3ea", rounding + 0.2)
    canvas.box((-x, -y), (x, y), "#35914b", rounding)
    for stripe in np.arange(-x + rounding, x - rounding, 8 / 3):
        canvas.box((stripe, -y), (stripe + 4 / 3, y), "#3d9e54")
    canvas.line([(0, -y), (0, y)], _MARKING, 0.06)
    canvas.disc((0, 0), 1.5, None, outline=_MARKING)
    canvas.disc((0, 0), 0.1, _MARKING)
    for end in (-1, 1):
        canvas.box((end * x, -2.9), (end * (x - 2), 2.9), None, outline=_MARKING)


def _goal(canvas: Canvas, end: int, colour: str) -> None:
    front, back, post = end * HALF_LENGTH, end * (HALF_LENGTH + _GOAL_DEPTH), GOAL_HALF_WIDTH
    canvas.box((front, -post), (back, post), "#24583a")
    for y in np.linspace(-post, post, 14):
        canvas.line([(front, y), (back, y)], "#ffffff55", 0.03)
    for x in np.linspace(front, back, 4):
        canvas.line([(x, -post), (x, post)], "#ffffff55", 0.03)
    canvas.line([(front, -post), (back, -post), (back, post), (front, post)], colour, 0.14)


def _player(canvas: Canvas, position: Vector, heading: Vector, colour: str) -> None:
    canvas.disc(_point(position + Vector(0.08, -0.1)), pitch.PLAYER_RADIUS, SHADOW)
    canvas.disc(_point(position), pitch.PLAYER_RADIUS, colour, outline=CHALK)
    arrow = [(0.34, 0), (-0.18, 0.22), (-0.05, 0), (-0.18, -0.22)]
    canvas.polygon(
        [_point(position + heading * ahead + heading.left() * left) for ahead, left in arrow], CHALK
    )


def _ball(canvas: Canvas, position: Vector, velocity: Vector) -> None:
    for age in range(1, 6):
        canvas.disc(
            _point(position - velocity * (0.02 * age)), pitch.BALL_RADIUS * (1 - age / 8), "#ffffff30"
        )
    canvas.disc(_point(position + Vector(0.06, -0.08)), pitch.BALL_RADIUS, SHADOW)
    canvas.disc(_point(position), pitch.BALL_RADIUS, CHALK, outline=INK, width=0.03)
    canvas.disc(_point(position), 0.08, INK)
    for angle in position.x + position.y + np.arange(5) * 2 * np.pi / 5:  # The patches turn as it travels.
        canvas.disc(_point(position + Vector(np.cos(angle), np.sin(angle)) * 0.21), 0.055, INK)


def _point(vector: Vector) -> Point:
    return float(vector.x), float(vector.y)
