import numpy as np
from gymnasium import spaces as gym
from hypothesis import given
from hypothesis import strategies as st

from sparring.games.adapters.gym_spaces import observation_space
from sparring.games.contract import Frame
from sparring.games.hosted.arrays import FrameBuffer
from sparring.games.spaces import Discrete
from sparring.games.spec import GameSpec

sizes = st.integers(1, 3)
shapes = st.lists(sizes, max_size=3).map(tuple)
leaves = st.one_of(
    st.builds(lambda shape, dtype: gym.Box(0, 9, shape, dtype), shapes, st.sampled_from(["i1", "u1", "f8"])),
    st.builds(gym.Discrete, sizes, start=st.integers(-2, 2)),
    st.builds(gym.MultiDiscrete, st.lists(sizes, min_size=1, max_size=3)),
    st.builds(gym.MultiBinary, sizes),
)
nested = st.recursive(
    leaves,
    lambda parts: st.one_of(
        st.tuples(parts, parts).map(gym.Tuple),
        st.tuples(parts, parts).map(lambda p: gym.Dict(b=p[0], a=p[1])),
    ),
    max_leaves=5,
)


@given(nested, st.booleans())
def test_a_sheet_encodes_as_the_spec_does(native, append_seat):
    native.seed(0)
    space, value = observation_space(native), native.sample()
    spec = GameSpec.symmetric(
        "g", space, Discrete(2), turn_based=False, append_seat=append_seat, global_state=space
    )
    frames, expected = FrameBuffer(spec, 3), spec.encode("player", 1, value)
    frames.write(2, Frame({1: value}, {}, [0, 0], [True, True], global_state=value))
    view = frames.view()
    np.testing.assert_array_equal(view.observation["player"][2, 1], expected, strict=True)
    np.testing.assert_array_equal(view.global_state[2], expected[: space.size], strict=True)
    assert np.count_nonzero(view.observation["player"]) == np.count_nonzero(expected)
