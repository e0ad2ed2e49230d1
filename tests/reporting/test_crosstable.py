import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sparring.reporting import crosstable
from sparring.runs.records import Member

from toys import synthetic_runs


def members(sides):
    return [
        Member(number=n, learner="main", side=side, steps=n, sha256="", elo=0, rated=True)
        for n, side in enumerate(sides)
    ]


def test_a_pairing_fills_both_of_its_cells_and_bots_come_last():
    pairings = [("random/0", "scripted/0", 1, 10), ("@0/0", "random/0", 6, 10), ("@1/0", "@0/0", 15, 20)]
    table = crosstable.from_pairings(members([0, 0]), pairings)
    assert table.bots == ["random"]
    np.testing.assert_equal(table.mean, [[np.nan, 0.25, 0.6], [0.75, np.nan, np.nan]])
    assert table.games.tolist() == [[0, 20, 10], [20, 0, 0]]


def test_unequal_sides_are_the_rows_and_the_columns():
    pairings = [("@0/0", "random/1", 9, 10), ("@1/1", "random/0", 2, 10), ("@1/1", "@0/0", 1, 10)]
    table = crosstable.from_pairings(members([0, 1]), pairings)
    assert [[group.label for group in axis] for axis in (table.rows, table.columns)] == [["@0"], ["@1"]]
    assert table.mean.tolist() == [[0.9, 0.9]]


@given(st.integers(2, 300), st.integers(0, 99))
def test_pooling_is_bounded_and_loses_no_game(size, seed):
    random = np.random.default_rng(seed)
    pairings = [(f"@{n}/0", f"@{random.integers(n)}/0", random.integers(11), 10) for n in range(1, size)]
    table = crosstable.from_pairings(members([0] * size), pairings)
    assert len(table.rows) <= 32
    assert [member.number for group in table.rows for member in group.members] == list(range(size))
    assert table.games.sum() == 2 * 10 * (size - 1)
    np.testing.assert_allclose((table.mean + table.mean.T)[table.games > 0], 1)


@given(st.integers(1, 200), st.integers(1, 40))
def test_no_group_mixes_two_learners(size, learners):
    groups = crosstable.grouped(synthetic_runs.population(size, [f"learner_{n}" for n in range(learners)]), 0)
    assert len(groups) <= max(32, learners)
    assert all({member.learner for member in group.members} == {group.lineage} for group in groups)
    assert sorted(member.number for group in groups for member in group.members) == list(range(size))


def test_a_large_payoff_table_is_pooled_by_its_known_entries(tmp_path):
    payoffs = np.subtract.outer(np.arange(64.0), np.arange(64.0))
    payoffs[0, 2] = np.nan
    table = crosstable.from_payoffs(
        synthetic_runs.write_run(tmp_path, members=64, payoffs=payoffs, **synthetic_runs.PSRO)
    )
    assert (table.rows[3].label, table.mean[3, 0], table.games[3, 0]) == ("@6-7", 6, 200)
    assert (table.mean[0, 1], table.games[0, 1]) == ((-3 - 1 - 2) / 3, 150)
