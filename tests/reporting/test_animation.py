import io

import numpy as np
from PIL import Image

from sparring.reporting.animation import Animation, pace


def film(*drawn, heading=("a: b",)):
    animation = Animation("game", heading)
    for each in drawn:
        animation.add(each)
    return Image.open(io.BytesIO(animation.gif("the end", 2)))


def test_text_that_grows_is_never_cut_off():
    short, growing = film("a", "b"), film("", "x" * 250 + "\nline" * 9)
    assert growing.n_frames == 2
    assert growing.height - short.height == 11 * 19


def test_colour_codes_are_left_out():
    assert film("\x1b[41mS\x1b[0mF", "").tobytes() == film("SF", "").tobytes()


def test_a_huge_picture_and_a_long_name_still_fit():
    gif = film(*np.zeros((2, 1000, 2000, 4), np.uint8), heading=["runs/é" * 500])
    assert gif.width == 640
    assert np.ptp(np.array(gif.convert("L"))[:26, -9:]) == 0


def test_a_long_game_is_sped_up_to_a_minute():
    assert [pace(steps, turn_based=True) for steps in (9, 600, 5000)] == [2, 10, 50]
