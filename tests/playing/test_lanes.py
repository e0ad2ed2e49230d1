import numpy as np
import pytest

from sparring.games.spaces import Discrete
from sparring.games.spec import GameSpec, Role, Seat
from sparring.playing.lanes import to_lanes, to_seats


@pytest.mark.parametrize("roles", ["aabb", "abab", "abba", "abbb"])
def test_a_roles_lanes_are_its_seats_whether_or_not_they_are_neighbours(roles):
    seats = tuple(Seat(f"seat_{index}", 0, role) for index, role in enumerate(roles))
    spec = GameSpec("row", seats, tuple(Role(name, Discrete(1), Discrete(2)) for name in "ab"), False)
    by_seat, is_a = np.arange(1, 25).reshape(2, 4, 3), np.array([role == "a" for role in roles])
    lanes = {role: to_lanes(spec, role, np.ones((2, 4), bool), by_seat) for role in "ab"}
    assert np.array_equal(lanes["a"], by_seat[:, is_a])
    assert np.array_equal(to_seats(spec, lanes, 1), by_seat)
    assert np.array_equal(to_seats(spec, {"a": lanes["a"]}, 1), by_seat * is_a[:, None])
