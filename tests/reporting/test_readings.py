import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparring.reporting.readings import sample_rows


def log(count, start=0, width=100):
    return b"".join(json.dumps({"steps": i, "x": "a" * width}).encode() + b"\n" for i in range(start, count))


def steps_in(file):
    return [row["steps"] for row in sample_rows(file)]


@given(st.lists(st.integers(0, 9000), max_size=12), st.floats(0, 1))
def test_a_short_file_cut_anywhere_gives_exactly_its_whole_lines(widths, cut):
    content = b"".join(log(i + 1, i, width) for i, width in enumerate(widths))
    content = content[: int(cut * len(content))]
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "log")).write_bytes(content)
        assert steps_in(file) == list(range(content.count(b"\n")))


@pytest.mark.parametrize("count", [20_000, 100_000])
def test_a_long_file_gives_a_bounded_even_sample_with_both_ends(count, tmp_path):
    (file := tmp_path / "log").write_bytes(log(count) + b'{"steps": 7')
    steps = steps_in(file)
    assert (steps[0], steps[-1]) == (0, count - 1)
    assert 1000 < len(steps) < 2200
    assert 0 < np.diff(steps).min() <= np.diff(steps).max() < 1.2 * count / len(steps)


def test_a_file_that_grows_keeps_its_sample(tmp_path):
    (file := tmp_path / "log").write_bytes(log(20_000))
    before = steps_in(file)
    file.write_bytes(log(20_500))
    assert steps_in(file)[: len(before) - 1] == before[:-1]


def test_damaged_lines_are_left_out_and_an_absent_file_is_empty(tmp_path):
    damaged = [b'{"steps": 1, "x', b"\0" * 40, b"\xff\xfe", b"[1]", b'{"steps": "a"}', b"", b"[" * 9999]
    (file := tmp_path / "log").write_bytes(log(1) + b"\n".join(damaged) + b"\n" + log(3, 2))
    assert steps_in(file) == [0, 2]
    assert sample_rows(tmp_path / "absent") == []
