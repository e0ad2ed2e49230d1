"""Decisions are kept on disk, split by whole games, and drawn evenly."""

import tracemalloc

import numpy as np
import pytest
from scipy.stats import chisquare

from sparring.demonstrations.store import read_demonstrations
from sparring.games.spaces import Box, Discrete
from sparring.games.spec import GameSpec

from toys.logs import SPEC, decision, write

GAMES, TURNS = 20, 3


@pytest.fixture(scope="module")
def decisions(tmp_path_factory):
    """Two files with equal ids and interleaved games. A line's `stack` spells file, game, seat and turn."""
    folder, files = tmp_path_factory.mktemp("logs"), []
    for file in range(2):
        places = [(game, seat, turn) for turn in range(TURNS) for seat in range(2) for game in range(GAMES)]
        lines = [decision(g, s, stack=10_000 * file + 100 * g + 10 * s + t) for g, s, t in places]
        files.append(write(folder / f"{file}.jsonl", lines))
    return read_demonstrations(files, SPEC)["player"]


def labels(examples):
    return examples.observation[..., -1].astype(int)


def all_labels(part):
    return np.concatenate([labels(examples)[:real, 0] for examples, real in part.in_order(7)])


def test_games_of_one_id_in_two_files_are_two_and_each_is_in_one_part(decisions):
    parts = [all_labels(part) for part in decisions.split((0.1, 0.05), np.random.default_rng(0))]
    assert [len(set(each // 100)) for each in parts] == [4, 2, 34]
    assert sorted(np.concatenate(parts)) == sorted(set(all_labels(decisions)))
    assert len(decisions) == 2 * GAMES * 2 * TURNS
    assert all((each % 10 == np.arange(len(each)) % TURNS).all() for each in parts)


@pytest.mark.parametrize(("games", "sizes"), [(1, [0, 0, 1]), (2, [1, 0, 1]), (3, [1, 1, 1])])
def test_a_game_is_always_left_to_fit(tmp_path, games, sizes):
    few = read_demonstrations([write(tmp_path / "a.jsonl", map(decision, range(games)))], SPEC)["player"]
    assert list(map(len, few.split((0.1, 0.05), np.random.default_rng(0)))) == sizes


def test_every_minibatch_is_a_uniform_sample_of_all_the_files(decisions):
    drawn = labels(decisions.draw(2, 2400, 1, np.random.default_rng(0)))
    for minibatch in drawn:
        found, counts = np.unique(minibatch, return_counts=True)
        assert len(found) == len(decisions)
        assert chisquare(counts).pvalue > 0.01


def test_a_column_holds_each_seats_decisions_in_order_and_marks_the_first(decisions):
    examples = decisions.draw(3, 40, 8, np.random.default_rng(0))
    drawn = labels(examples)
    assert drawn.shape == (3, 8, 5)
    assert examples.first[:, 0].all()
    assert (examples.first == (drawn % 10 == 0)).all()
    assert (examples.first[:, 1:] | (np.diff(drawn, axis=1) == 1)).all()


def test_reading_holds_only_a_small_part_of_a_file_in_memory(tmp_path):
    spec = GameSpec.symmetric("wide", Box((2000,)), Discrete(2), turn_based=True)
    line = f'{{"game": 0, "seat": 0, "observation": {[1] * 2000}, "legal": null, "action": 1}}'
    file = write(tmp_path / "a.jsonl", [line] * 1000)
    tracemalloc.start()
    try:
        rows = read_demonstrations([file], spec)["player"].rows
        assert tracemalloc.get_traced_memory()[1] < rows.nbytes / 2
    finally:
        tracemalloc.stop()
