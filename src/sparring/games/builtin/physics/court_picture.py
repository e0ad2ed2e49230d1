"""A picture of a game of tennis."""

import numpy as np

from sparring.games.builtin.canvas import CHALK, INK, SHADOW, TEAM_COLOURS, Canvas
from sparring.games.builtin.physics import court
from sparring.games.builtin.physics.court import HALF_LENGTH, NET_HEIGHT, Rally

_EDGE, _GROUND, _SKY = HALF_LENGTH + 1.4, -1.2, 9.4
_HORIZON, _ZENITH = np.array([96, 110, 160]), np.array([22, 30, 58])


def draw(rally: Rally, gravity: float, time_limit: int) -> np.ndarray:
    canvas = Canvas((-_EDGE, _GROUND), (_EDGE, _SKY), INK)
    _scenery(canvas)
    _net(canvas)
    for seat, side in enumerate(court.SIDES):
        place = rally.rackets.position[seat]
        _racket(canvas, np.array([place.x, place.y]), float(rally.tilt[seat]), side, TEAM_COLOURS[seat])
    _ball(canvas, rally, gravity)
    seconds = (time_limit - int(rally.clock)) * court.SUBSTEPS * court.SUBSTEP_SECONDS
    point = "POINT", TEAM_COLOURS[int(rally.result < 0)]
    canvas.scoreboard((0, _SKY - 0.7), *(point if rally.result else (f"{seconds:.1f} s", INK)))
    return canvas.pixels()


def _scenery(canvas: Canvas) -> None:
    for height in np.linspace(0, 1, 48, endpoint=False):
        shade = (_HORIZON + (_ZENITH - _HORIZON) * height**0.7).astype(np.uint8)
        canvas.box((-_EDGE, height * _SKY), (_EDGE, _SKY), f"#{shade.tobytes().hex()}")
    canvas.box((-_EDGE, _GROUND), (_EDGE, 0), "#24583a")
    canvas.box((-HALF_LENGTH, _GROUND), (HALF_LENGTH, 0), "#b9593a")
    canvas.line([(-HALF_LENGTH, -0.03), (HALF_LENGTH, -0.03)], CHALK, 0.06)
    for x in np.linspace(-HALF_LENGTH, HALF_LENGTH, 5):
        canvas.line([(x, 0), (x, _GROUND)], CHALK if abs(x) == HALF_LENGTH else "#ffffff50", 0.08)


def _net(canvas: Canvas) -> None:
    canvas.box((-0.09, 0), (0.09, NET_HEIGHT), "#141c2b90", outline=CHALK, width=0.03)
    for y in np.linspace(0, NET_HEIGHT, 10):
        canvas.line([(-0.09, y), (0.09, y)], CHALK, 0.02)
    canvas.box((-0.11, NET_HEIGHT - 0.12), (0.11, NET_HEIGHT), CHALK)


def _racket(canvas: Canvas, centre: np.ndarray, tilt: float, side: float, colour: str) -> None:
    face, shaft = np.array([np.cos(tilt), np.sin(tilt)]), np.array([np.sin(tilt), -np.cos(tilt)])

    def stroke(along: np.ndarray, across: np.ndarray, ink: str, width: float) -> None:
        points = centre + court.RACKET_RADIUS * (np.outer(along, shaft) + np.outer(across, face))
        canvas.line([(side * x, y) for x, y in points], ink, width)

    canvas.oval((side * centre[0], -0.2), (0.55, 0.1), SHADOW)
    for string in np.linspace(-0.7, 0.7, 5):
        half = np.array([-1, 1]) * np.sqrt(1 - string**2)
        stroke(np.full(2, string), half * 0.55, "#ffffffa0", 0.02)
        stroke(half, np.full(2, string * 0.55), "#ffffffa0", 0.02)
    stroke(np.array([1, 1.7]), np.zeros(2), CHALK, 0.11)
    rim = np.linspace(0, 2 * np.pi, 33)
    stroke(np.cos(rim), 0.55 * np.sin(rim), colour, 0.1)


def _ball(canvas: Canvas, rally: Rally, gravity: float) -> None:
    position, velocity = rally.ball
    canvas.oval((position.x, -0.2), (0.22, 0.06), SHADOW)
    for age in np.linspace(0.015, 0.09, 6):
        earlier = position - velocity * age
        radius = court.BALL_RADIUS * (1 - 7 * age)
        canvas.disc((earlier.x, earlier.y - gravity * age**2 / 2), radius, "#e3f54a50")
    canvas.disc((position.x, position.y), court.BALL_RADIUS, "#e3f54a", outline=CHALK, width=0.02)
