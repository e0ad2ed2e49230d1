"""A `.demo` file's decisions, in the spaces of a game."""

import numpy as np
import pytest

from sparring.demonstrations.sources import read_decisions
from sparring.errors import InputError
from sparring.games.spaces import Box, Dict, Discrete
from sparring.games.spec import GameSpec, Role, Seat

from toys.unity_build import tasks, wire
from toys.unity_build.agents import Behaviour, Sensor
from toys.unity_demos import write_demo

SPEED = Sensor("speed", [1]).floats(wire.floats([0.5]))
DRIVER = Behaviour("Driver?team=1", (3,), 1)
DRIVES = Dict({"pedal": Box((1,), 0, 10), "gear": Discrete(3, start=1)})


def game(**observations):
    seats = [Seat(name, team, name) for team, name in enumerate(observations)]
    return GameSpec("race", seats, [Role(name, seen, DRIVES) for name, seen in observations.items()], False)


def recording(folder, readings=SPEED):
    episode = [(readings, [2], [0.0], [1, 0, 0]), (readings, [0], [3.0]), (readings, [1], [1.0])]
    return write_demo(folder / "Driver.demo", DRIVER, [episode, episode])


def test_decisions_come_in_the_games_units_for_the_role_with_the_behaviours_name(tmp_path):
    found = list(read_decisions(recording(tmp_path), game(Walker=Box((1,)), Driver=Box((1,)))))
    assert [each[:3] for each in found] == [(f"record {n}", n // 4, 1) for n in (1, 2, 5, 6)]
    assert [(each.action["gear"], *each.action["pedal"]) for each in found[:2]] == [(3, 5), (1, 10)]
    assert [each.legal.tolist() for each in found[:2]] == [[False, True, True], [True] * 3]
    assert found[0].observation.tolist() == [0.5]


def test_a_forbidden_action_is_left_out_and_one_that_does_not_exist_is_refused(tmp_path):
    def read(choice):
        episode = [(SPEED, [choice], [0.0], [0, 1, 0]), (SPEED, [1], [0.0]), (SPEED, [0], [0.0])]
        return list(read_decisions(write_demo(tmp_path / "Driver.demo", DRIVER, [episode]), None))

    assert [[each.place for each in read(choice)] for choice in (0, 1)] == [
        ["record 1", "record 2"],
        ["record 2"],
    ]
    with pytest.raises(InputError, match=r"At record 2, its action \[3, 0.0\] does not fit"):
        read(3)


def test_a_recording_must_fit_exactly_one_role(tmp_path):
    path = recording(tmp_path)
    assert next(read_decisions(path, game(wide=Box((2,)), narrow=Box((1,))))).seat == 1
    with pytest.raises(InputError, match=r"fits no role .* Driver seeing Dict\(speed: Box\(1,\)\)"):
        next(read_decisions(path, game(Driver=Box((2,)), narrow=Box((1,)))))
    with pytest.raises(InputError, match="fits several roles"):
        next(read_decisions(path, game(left=Box((1,)), right=Box((1,)))))


@pytest.mark.parametrize(("pixels", "package"), [("png", "2.3.0"), ("floats", "3.0.0")])
def test_an_image_gets_the_games_axes_and_range(tmp_path, pixels, package):
    path = recording(tmp_path, tasks.camera_reading(pixels, package, True, 1, 2))
    image = np.array(tasks.image(3, 1, 2))
    for space, expected in (
        (Box((20, 24, 3), 0, 255, "uint8"), image),
        (Box((3, 20, 24), channels_first=True), image.transpose(2, 0, 1) / 255),
    ):
        np.testing.assert_allclose(
            next(read_decisions(path, game(Driver=space))).observation, expected, atol=1e-6
        )
