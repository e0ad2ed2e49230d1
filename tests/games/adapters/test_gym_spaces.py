import numpy as np
import pytest
from gymnasium import spaces as gym

from sparring.errors import InputError
from sparring.games import spaces
from sparring.games.adapters.gym_spaces import action_space, observation_space


def test_nested_observations_flatten_as_gymnasium_flattens_them():
    inner = gym.Tuple(
        [gym.Discrete(3, start=-1), gym.MultiBinary([2, 2]), gym.MultiDiscrete([[2, 3], [4, 2]])]
    )
    native = gym.Dict([("z", gym.Box(-1, 1, (2, 3))), ("a", inner)], seed=0)
    ours = observation_space(native)
    for _ in range(30):
        value = native.sample()
        shuffled = dict(reversed(value.items()))
        np.testing.assert_array_equal(spaces.flatten(ours, shuffled, np.float32), gym.flatten(native, value))


def test_branches_that_do_not_start_at_zero_lose_nothing():
    ours = observation_space(gym.MultiDiscrete([3, 2], start=[-1, 5]))
    assert spaces.flatten(ours, [-1, 6], spaces.flat_dtype(ours)).tolist() == [-1, 6]


@pytest.mark.parametrize(
    ("shape", "first"),
    [
        *[(shape, True) for shape in ((3, 84, 84), (8, 84, 84), (4, 210, 160))],
        *[(shape, False) for shape in ((84, 84, 3), (6, 7, 2), (8, 8, 111))],
        *[(shape, None) for shape in ((11, 9, 9), (9, 9, 11), (4, 5, 7), (4, 8, 14), (10, 10, 10))],
    ],
)
def test_the_channel_axis_is_taken_from_the_shape_only_where_that_leaves_no_doubt(shape, first):
    assert observation_space(gym.Box(0, 1, shape)).channels_first is first


def test_stated_channels_beat_the_shape():
    native = gym.Tuple([gym.Box(0, 1, (3, 9, 9)), gym.MultiBinary((11, 9, 9))])
    for stated, first in (("last", [False, False]), ({"11x9x9": "first"}, [True, True])):
        assert [part.channels_first for part in observation_space(native, stated).parts] == first


def test_actions():
    assert action_space(gym.Discrete(3, start=2)) == spaces.Discrete(3, 2)
    assert action_space(gym.MultiDiscrete([2, 3])) == spaces.MultiDiscrete((2, 3))
    assert action_space(gym.Box(-1, np.inf, (2,))) == spaces.Box((2,), -1, None)


@pytest.mark.parametrize(
    ("convert", "space", "reason"),
    [
        (observation_space, gym.Text(5), "fixed length"),
        (observation_space, gym.Dict(a=gym.Sequence(gym.Discrete(2))), "fixed length"),
        (observation_space, gym.Dict(), "fixed length"),
        (action_space, gym.Tuple([gym.Discrete(2), gym.Text(5)]), "Text.* Use Box, Discrete"),
        (action_space, gym.Dict(), "Use Box, Discrete"),
        (action_space, gym.Box(-1, 1, (2,), np.int32), "whole numbers"),
    ],
)
def test_other_spaces_are_refused_with_the_reason(convert, space, reason):
    with pytest.raises(InputError, match=reason):
        convert(space)
