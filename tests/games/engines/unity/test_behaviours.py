"""Records that the stand-in encodes by hand, and what they decode to."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparring.games import spaces
from sparring.games.engines.link import LinkError
from sparring.games.engines.unity.behaviours import Codec
from sparring.games.engines.unity.messages import Announcement, DemoRecord
from sparring.games.spaces import Box

from toys.unity_build import tasks, wire
from toys.unity_build.agents import PLAIN, SPATIAL, VARIABLE, Behaviour, Sensor

CHOOSER = Behaviour("Chooser?team=-1", (3, 2))
PAIR = Sensor("pair", [2]).floats(wire.floats([1, 2]))
DOT = wire.png([[(1, 2, 3)]])


def decoded(*records, behaviour=CHOOSER):
    messages = [DemoRecord.FromString(wire.nested(1, record)).record for record in records]
    codec = Codec.of(Announcement.FromString(behaviour.announcement(old=False)), messages[0], False)
    return codec.decode(messages)


@pytest.mark.parametrize("package", ["2.3.0", "3.0.0"])
@pytest.mark.parametrize("pixels", tasks.PIXELS)
def test_an_image_is_the_same_however_it_is_sent(pixels, package):
    records = decoded(tasks.camera_reading(pixels, package, True, 1, 2) + PAIR)
    camera = records.behaviour.observation.parts["CameraSensor"]
    seen = spaces.unflatten(records.behaviour.observation, records.observation[0])
    image = np.moveaxis(seen["CameraSensor"], 0, 2) if package == "3.0.0" else seen["CameraSensor"]
    assert camera.channels_first == (package == "3.0.0")
    np.testing.assert_allclose(
        image * 255.0 / (camera.high or 1), tasks.image(image.shape[2], 1, 2), atol=1e-4
    )
    assert image.shape[2] == tasks.PIXELS[pixels][0]
    assert seen["pair"].tolist() == [1, 2]


def test_only_a_sensor_that_says_so_has_a_variable_length():
    things, table = Sensor("things", [2, 1], [VARIABLE, PLAIN]), Sensor("table", [2, 1], [PLAIN, PLAIN])
    behaviour = decoded(things.floats(bytes(8)) + table.floats(bytes(8))).behaviour
    assert list(behaviour.observation.parts.items()) == [
        ("things", Box((2, 1), variable_length=True)),
        ("table", Box((2, 1))),
    ]
    assert (behaviour.name, behaviour.team) == ("Chooser", -1)


@pytest.mark.parametrize("name", ["", "pair"])
def test_sensors_without_names_of_their_own_are_numbered(name):
    records = decoded(PAIR + Sensor(name, [1]).floats(wire.floats([3])))
    assert list(records.behaviour.observation.parts) == ["obs_0", "obs_1"]
    assert records.observation.tolist() == [[1, 2, 3]]


@given(
    st.lists(
        st.tuples(st.integers(-(2**31), 2**31 - 1), st.floats(width=32), st.floats(width=32)), min_size=1
    )
)
def test_numbers_arrive_exactly(sent):
    sensor = Sensor("one", [1])
    records = decoded(
        *(
            wire.real(7, reward) + wire.integer(10, agent) + sensor.floats(wire.floats([x]))
            for agent, reward, x in sent
        )
    )
    np.testing.assert_array_equal(np.column_stack([records.agent, records.reward, records.observation]), sent)


def camera(shape, *files, mapping=()):
    return Sensor("eye", shape, [SPATIAL, SPATIAL, PLAIN], mapping).pngs(*files)


@pytest.mark.parametrize(
    ("records", "problem"),
    [
        ([b""], "Chooser has no sensor"),
        ([PAIR, PAIR * 2], "has 1 sensors, and another has 2"),
        ([PAIR, Sensor("pair", [3]).floats(bytes(12))], r"pair sent 3 numbers for the shape \(2,\)"),
        ([Sensor("none", []).floats(b"")], r"none has the shape \(\)"),
        ([PAIR + wire.integers(11, [1, 0])], "has 5 choices, but a mask of 2"),
        ([camera([1, 1, 3], DOT[:-13])], "not a whole PNG file"),
        ([camera([1, 1, 3])], "not a whole PNG file"),
        ([camera([1, 2, 3], DOT)], "1 wide and 1 high"),
        ([camera([1, 1, 4], DOT)], "3 planes for 4 channels"),
        ([camera([1, 1, 2], DOT, DOT, mapping=[0, 1, -1])], "6 planes for 2 channels"),
    ],
)
def test_a_record_that_does_not_fit_is_named(records, problem):
    with pytest.raises(LinkError, match=problem):
        decoded(*records)


@pytest.mark.parametrize(
    ("behaviour", "problem"),
    [(Behaviour("Idle"), "Idle has no action"), (Behaviour("Odd?team=red", (2,)), "no number for its team")],
)
def test_a_behaviour_that_cannot_be_trained_is_named(behaviour, problem):
    with pytest.raises(LinkError, match=problem):
        decoded(PAIR, behaviour=behaviour)
