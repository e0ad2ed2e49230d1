"""Logs are read as people's programs write them, and a bad line is refused by its number."""

import json
from contextlib import closing

import numpy as np
import pytest

import sparring
from sparring.demonstrations.logs import Decision, LogWriter
from sparring.demonstrations.store import read_demonstrations
from sparring.games import spaces
from sparring.games.adapters.gym_spaces import action_space, observation_space
from sparring.games.spec import GameSpec

from toys.logs import SPEC, decision, seeing, write
from toys.mixed_actions import random_space


def rows_of(*files, spec=SPEC):
    (own,) = read_demonstrations(map(str, files), spec).values()
    return own.rows[own.row]


def test_a_line_is_encoded_with_choices_counted_from_zero(tmp_path):
    (row,) = rows_of(write(tmp_path / "a.jsonl", [decision()]))
    assert row["observation"].tolist() == [1, 0, 0, 0, 0, 1, 1, 0, 0, 0.5]
    assert (row["legal"].tolist(), row["action"].tolist()) == ([True, True, False], [1, 0, 7.5])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_encodings_line_ends_and_empty_lines_change_nothing(tmp_path, encoding, end):
    lines = [decision(stack=index, player="José") for index in range(3)]
    text = (end * 2).join(json.dumps(line, ensure_ascii=False) for line in lines)
    (tmp_path / "b.jsonl").write_bytes(text.encode(encoding))
    assert rows_of(tmp_path / "b.jsonl").tobytes() == rows_of(write(tmp_path / "a.jsonl", lines)).tobytes()


def test_other_spellings_of_a_decision_mean_the_same(tmp_path):
    lines = [
        decision(seat="player_0", game="first"),
        decision(seat="0"),
        decision(seat=0.0, game=3.0),
        decision(legal=[1, 1, 0], action=[2.0, [-1e-6, 7.5]]),
        decision(legal=[[1, 1, 0], None]),
        seeing(hand=[True, False, False, False, False, True], stack=0.5),
        "\ufeff" + json.dumps(decision()),
    ]
    rows = rows_of(write(tmp_path / "a.jsonl", [decision(), *lines]))
    assert rows.tobytes() == rows[:1].tobytes() * 8


BAD = {
    "not JSON": "{'game': 0}",
    "lacks `game`": "[1, 2]",
    "lacks `legal`": {key: value for key, value in decision().items() if key != "legal"},
    "`game` should be": decision(game=None),
    "no seat 2": decision(seat=2),
    "no seat -1": decision(seat=-1),
    "`seat` should be": decision(seat=True),
    "lacks `observation.hand`": decision(observation=[1, 2]),
    r"shape \(3, 2\)": seeing(hand=[[1, 0], [0, 0], [0, 1]]),
    "unequal lengths": seeing(hand=[[1, 0, 0], [0]]),
    "holds 2, in place of a whole number from 0 to 1": seeing(hand=[[2, 0, 0], [0, 0, 0]]),
    "from -1 to 1": seeing(lead=2),
    "`observation.stack` holds a number that is not finite": decision(stack=float("nan")),
    "not finite": decision(stack=1e39),
    "only numbers": decision(stack="0.5"),
    "should hold only numbers": decision(stack=None),
    "not a list of actions": decision(legal=[1, 2]),
    "mask of 3 values": decision(legal=[0, 1, 2]),
    "is not legal": decision(action=[3, [0, 0]]),
    "holds 0, in place": decision(action=[0, [0, 0]]),
    "holds 1.5": decision(action=[1.5, [0, 0]]),
    "`action.0` should hold only numbers": decision(action=[True, [0, 0]]),
    "within the bounds": decision(action=[1, [0, 10.1]]),
    "`action.1` holds a number that is not finite": decision(action=[1, [0, float("inf")]]),
    r"`action.1` has the shape \(\)": decision(action=[1, 5]),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_line_is_refused_by_its_file_and_number(tmp_path, cause):
    good = write(tmp_path / "good.jsonl", [decision()])
    bad = write(tmp_path / "bad.jsonl", [decision(), "", decision(), BAD[cause], decision()])
    with pytest.raises(sparring.InputError, match=rf"bad\.jsonl, line 4: .*{cause}"):
        rows_of(good, bad)


def test_a_cut_last_line_and_an_empty_file_are_refused(tmp_path):
    (file := tmp_path / "a.jsonl").write_text(f"{json.dumps(decision())}\n" + json.dumps(decision())[:-9])
    with pytest.raises(sparring.InputError, match="line 2: the file ends in the middle"):
        sparring.check(file)
    file.write_text("\n")
    with pytest.raises(sparring.InputError, match="holds no decisions"):
        sparring.check(file)


def test_check_counts_a_log_and_tests_it_against_a_game(tmp_path):
    file = write(tmp_path / "a.jsonl", [decision(), decision(seat=1), decision(game=7)])
    assert sparring.check(file) == {"file": file, "games": 2, "decisions": 3, "seats": {"0": 2, "1": 1}}
    with pytest.raises(sparring.InputError, match="line 1: `observation` should hold only numbers"):
        sparring.check(file, game="tic_tac_toe")


@pytest.mark.parametrize("seed", range(30))
def test_what_is_written_is_read_back_in_any_spaces(tmp_path, seed):
    random = np.random.default_rng(seed)
    seen, done = (random_space(random) for _ in range(2))
    seen.seed(seed)
    spec = GameSpec.symmetric(
        "any", observation_space(seen), action_space(done), turn_based=True, append_seat=True
    )
    layout, decisions = spec.roles[0].layout, []
    for seat in (0, 0, 1):
        legal = np.ones(layout.mask_size, bool)
        action = layout.sample(legal, random.random(layout.width))
        decisions.append(Decision(seat, spec.encode("player", seat, seen.sample()), legal, action))
    with closing(LogWriter(tmp_path / "a.jsonl", spec)) as log:
        log.add(0, decisions)
    for row, written in zip(rows_of(log.path, spec=spec), decisions, strict=True):
        assert row["observation"].dtype == spaces.flat_dtype(spec.roles[0].observation)
        np.testing.assert_array_equal(row["observation"], written.observation)
        np.testing.assert_allclose(row["action"], written.action, rtol=1e-3, atol=1e-3)
