"""`.demo` files of both layouts, whole and damaged."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparring.errors import InputError
from sparring.games.engines.unity.demos import Demo

from toys.shared_files import SHARED, require
from toys.unity_build import wire
from toys.unity_build.agents import Behaviour, Sensor
from toys.unity_demos import write_demo


def counting(path, **options):
    """Two episodes, in which the action is the number that was seen."""
    steps = [(Sensor("number", [1]).floats(wire.floats([seen])), [seen], []) for seen in range(1, 6)]
    return write_demo(path, Behaviour("Counter?team=0", (6,)), [steps[:3], steps[3:]], **options)


def pairs(path):
    return [(each.episode, *each.record.observation[0], *each.action) for each in Demo.open(path).decisions()]


def test_an_observation_gets_the_next_records_action_and_an_episodes_last_is_lost(tmp_path):
    assert pairs(counting(tmp_path / "new.demo")) == [(0, 1, 1), (0, 2, 2), (1, 4, 4)]


def test_in_a_converted_file_each_has_its_own_and_done_begins_an_episode(tmp_path):
    found = pairs(counting(tmp_path / "old.demo", converted=True, version=0))
    assert found == [(0, 1, 1), (0, 2, 2), (0, 3, 3), (1, 4, 4), (1, 5, 5)]


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        (lambda data: b"", "At its header"),
        (lambda data: b"behaviors:\n  Tennis: {}\n", "At its header"),
        (lambda data: data[:33], "At its behaviour, the file ends before it"),
        (lambda data: data[:-20], "At record 7 of 7, it is cut off"),
        (lambda data: data[:33] + b"\xff" * 8 + b"\x3f", "At its behaviour, it is cut off"),
        (lambda data: bytes(33) + data[33:], "header counts no record"),
        (lambda data: data[:2] + b"\2" + data[3:], "of version 2"),
    ],
)
def test_a_damaged_file_is_refused_by_its_name_and_the_place(tmp_path, damage, problem):
    path = counting(tmp_path / "damaged.demo")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=f"damaged.demo.*{problem}"):
        pairs(path)


@given(st.lists(st.tuples(st.integers(0, 300), st.integers(0, 255)), min_size=1, max_size=3))
def test_no_changed_bytes_raise_anything_but_a_refusal(tmp_path_factory, changes):
    path = counting(tmp_path_factory.getbasetemp() / "changed.demo")
    data = bytearray(path.read_bytes())
    for place, value in changes:
        data[place] = value
    path.write_bytes(data)
    with suppress(InputError):
        assert len(pairs(path)) <= 6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "behaviour", "records", "done", "size", "actions", "rewards", "observations", "action_sums"),
    [
        ("ExpertBasic", "BasicLearning", 73, 10, 20, ((3,), 0), 9.28, 73.0, [144]),
        ("ExpertTennis", "TennisLearning", 1206, 2, 24, ((), 2), 2.99, -22125.742, [-8.0064, -315.9558]),
        ("Tug", "Tug?team=0", 13, 2, 5, ((3, 2), 1), -0.1, None, None),
    ],
)
def test_unitys_recordings_have_the_counts_that_ml_agents_reads(
    name, behaviour, records, done, size, actions, rewards, observations, action_sums
):
    demo = Demo.open(require(SHARED / "samples" / "unity") / f"{name}.demo")
    entries, codec = list(demo.entries()), demo.codec
    totals = {
        field: np.sum([getattr(entry.record, field) for entry in entries], dtype=float)
        for field in ("done", "reward", "observation")
    }
    assert (codec.name, len(entries), totals["done"]) == (behaviour, records, done)
    assert (codec.behaviour.observation.size, (codec.layout.branches, codec.layout.continuous)) == (
        size,
        actions,
    )
    assert totals["reward"] == pytest.approx(rewards, abs=1e-4)
    taken = np.array([decision.action for decision in demo.decisions()], float)
    if name == "Tug":  # Its agent always chose 1 on the first branch.
        assert taken[:, 0].tolist() == [1] * 8
    else:
        assert not any(entry.record.cut_short for entry in entries)
        assert totals["observation"] == pytest.approx(observations, abs=0.01)
        assert taken.sum(axis=0) == pytest.approx(action_sums, abs=1e-3)
