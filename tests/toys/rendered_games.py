"""Games of a user's that can be drawn, or that claim to."""

from typing import ClassVar

import numpy as np

from toys.scripted_pettingzoo import Beat, Turns

SCRIPT = [Beat(turn=0), Beat(turn=1), Beat((-1, 1), terminate=(0, 1))]
GREYS = (40, 120, 200)


class Shades(Turns):
    """Two moves, which the second seat wins. Each position is one shade of grey."""

    metadata: ClassVar = {"name": "shades_v0", "render_modes": ["human", "rgb_array"]}

    def __init__(self, render_mode=None, fault=None):
        super().__init__(SCRIPT)
        self.render_mode, self.fault = render_mode, fault

    def render(self):
        assert self.render_mode == "rgb_array"
        if self.fault == "raises":
            raise RuntimeError("no screen")
        return np.full((8, 8, 3), GREYS[self.clock - 1], float if self.fault == "floats" else np.uint8)


def without_a_mode():
    return Shades()


def blind():
    return Turns(SCRIPT)
