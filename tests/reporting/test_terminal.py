import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparring.reporting.terminal import matching

NAMES = ["check", "call", "a1-a2", "a1-a10", "10", "-2", "0.5", "Bxc3", "bxc3", "x(0,1)"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("CALL", ["call"]),
        ("ch", ["check"]),
        ("c", ["check", "call"]),
        ("A1 a2", ["a1-a2"]),
        ("a1a10", ["a1-a10"]),
        ("x 0 1", ["x(0,1)"]),
        ("bxc3", ["bxc3"]),
        *((typed, []) for typed in ("a1-a1", "1", "2", "-10", "0 5", "", "?")),
    ],
)
def test_a_move_may_be_typed_loosely_but_is_never_guessed(typed, meant):
    assert [NAMES[action] for action in matching(typed, dict(enumerate(NAMES)))] == meant


@given(st.lists(st.text(), unique=True, min_size=1))
def test_every_move_can_be_named(names):
    assert [matching(name, dict(enumerate(names))) for name in names] == [[n] for n in range(len(names))]
