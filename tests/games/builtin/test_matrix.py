import csv
import itertools
from contextlib import suppress

import jax
import numpy as np
import pyspiel
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from sparring.errors import InputError
from sparring.games import conformance
from sparring.games.builtin.payoffs import read_payoffs
from sparring.games.catalog import make_game

KEY = jax.random.key(0)
TABLE = [[0, -1.5, 2], [1.5, 0, -0.25]]
PRISONERS = {"payoffs": [[3, 0], [5, 1]], "column_payoffs": [[3, 5], [0, 1]]}


def test_rock_paper_scissors_matches_openspiel():
    game = make_game("rock_paper_scissors")
    start = game.reset(KEY)
    assert game.status(start).acting.tolist() == [True, True]
    for joint in itertools.product(range(3), repeat=2):
        theirs = pyspiel.load_game("matrix_rps").new_initial_state()
        theirs.apply_actions(joint)
        state, reward = game.step(start, np.array(joint), KEY)
        assert game.status(state).terminated
        assert reward.tolist() == game.status(state).utility.tolist() == theirs.returns()


@pytest.mark.parametrize(
    ("args", "actions", "append_seat", "zero_sum", "paid"),
    [
        ({"payoffs": [[0, 2], [-2, 0]]}, [2], False, True, [2, -2]),
        ({"payoffs": [[1, -1], [-1, 1]]}, [2], True, True, [-1, 1]),
        (PRISONERS, [2], False, False, [0, 5]),
        ({"payoffs": TABLE}, [2, 3], False, True, [-1.5, 1.5]),
    ],
)
def test_roles_and_facts_follow_from_the_payoffs(args, actions, append_seat, zero_sum, paid):
    game = conformance.validate(make_game("matrix", **args), "matrix")
    assert [role.action.n for role in game.spec.roles] == actions
    assert (game.spec.append_seat, game.spec.zero_sum) == (append_seat, zero_sum)
    assert game.step(game.reset(KEY), (0, 1), KEY)[1].tolist() == paid


def test_a_random_game_is_antisymmetric_and_uniform():
    row, column = np.asarray(make_game("matrix", size=200, seed=1).payoffs)
    assert (row == -row.T).all()
    assert (column == -row).all()
    quantiles = np.quantile(row[np.triu_indices(200, 1)], [0, 0.25, 0.5, 0.75, 1])
    np.testing.assert_allclose(quantiles, [-1, -0.5, 0, 0.5, 1], atol=0.03)


def test_the_name_tells_matrices_apart():
    def name(**args):
        return make_game("matrix", **args).spec.name

    assert name(size=3) == name(size=3, seed=0) != name(size=3, seed=1)
    assert name(payoffs=[[0, 1]]) == name(payoffs=[[0.0, 1.0]], column_payoffs=[[0, -1]])
    assert name(payoffs=[[0, 1]]) != name(payoffs=[[0], [1]])


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({}, "needs either"),
        ({"size": 3, "payoffs": TABLE}, "needs either"),
        ({"size": "three"}, "'size' should be a whole number"),
        ({"size": 10**6}, "from 2 to 4096"),
        ({"size": 3, "seed": -1}, "'seed' should be"),
        ({"payoffs": [[1, 2], [3]]}, "same number"),
        ({"payoffs": [1, 2]}, "rows of numbers"),
        ({"payoffs": [[1, "x"]]}, "rows of numbers"),
        ({"payoffs": [[1, float("nan")]]}, "not finite"),
        ({"payoffs": TABLE, "column_payoffs": [[1]]}, r"shape \(2, 3\)"),
        ({"payoffs": "absent.csv"}, "There is no file absent.csv"),
    ],
)
def test_bad_arguments_are_refused(args, message):
    with pytest.raises(InputError, match=message):
        make_game("matrix", **args)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "0,-1.5,2\n1.5,0,-0.25",
        "0;-1,5;2\r\n1,5;0;-0,25\r\n\r\n",
        "0\t-1,5\t2\n1,5\t0\t-2,5E-1\n",
        "0 -1.5  2\n1.5 0 -.25\n",
        '"0","-1,5","2"\n"1,5","0","-0,25"\n',
        "sep=;\nAuszahlungen, März 2024;;;\n;a;b;c\nx;0;-1,5;2\ny;1,5;0;-0,25\n;;;\n",
        "a, b, c\n0, -1.5, 2,\n1.5, 0, -0.25,\n",
        "versus,a,b,c\nx,0,-1.5,2\ny,1.5,0,-0.25\n",
        ",0,1,2\n0,0,-1.5,2\n1,1.5,0,-0.25\n",
        ",a,b,c\n0,0,-1.5,2\n1,1.5,0,-0.25\n",
        "bid,10,20,30\n10,0,-1.5,2\n20,1.5,0,-0.25\n",
        "# mine\n0,-1.5,2  # first\n// second\n1.5,0,-0.25\n# 2024; checked\n",
        ",#1,#2,#3\n#1,0,-1.5,2\n#2,1.5,0,-0.25\n",
        "Season;2024\n;a;b;c\nx;0;-1,5;2\ny;1,5;0;-0,25\n",
        "Table 1\n0 -1.5 2\n1.5 0 -0.25\n",
        ",,,\n,0,-1.5,2\n,1.5,0,-0.25\n",
    ],
)
def test_every_dialect_reads_the_same(tmp_path, text, encoding):
    (tmp_path / "table.csv").write_bytes(text.encode(encoding))
    assert read_payoffs("table.csv", "payoffs", tmp_path).tolist() == TABLE


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no numbers"),
        ("PK\x03\x04", "Export the table as CSV"),
        ("0,1\n1\n2,3", "line 2 has 1 payoffs"),
        ("0,,1\n1,2,3", "line 1 has an empty cell"),
        ("O,1,2\n-1,0,3\n-2,-3,0", "line 1 has 'O'"),
        ("0,1\nnan,0", "line 2 has 'nan'"),
        ("0;1,5\n-1.5;0", "one decimal mark"),
        ("0;1,000\n-1,000;0", "decimals or thousands"),
        ("0;1.000\n-1.000;0", "decimals or thousands"),
        ("0,1\n5,6\n7,8", "first row counts 0, 1"),
        ("id,a,b\n1,5,6\n2,7,8", "first column counts 1, 2"),
        ("```\n0,1\n2,3\n```", "line 1 has ```. Remove the code fence"),
        (",a,b,Total\nx,5,6,11\ny,7,8,15\nTotal,12,14,26", "last row, 'Total'"),
        (";a;b;Summe\nx;5;6;11\ny;7;8;15", "last column, 'Summe'"),
        ("0,1\n#N/A,2\n3,4", "line 2 has '#N/A'"),
        ("x,0\ny,1,2\nz,3,4", "line 1 has 1 payoffs"),
        (",a,b,c\nx,5,6,\ny,7,8,", "column 'c' has no payoffs"),
        pytest.param("a,b\n" * 100_000, "line 5001 passes the limit of 5,000", id="long"),
        pytest.param("1," * 5001, "line 1 passes the limit of 5,000", id="wide"),
        (",a,b\nb,5,6\na,7,8", "different orders"),
    ],
)
def test_what_is_ambiguous_or_broken_gets_a_message(tmp_path, text, message):
    (tmp_path / "table.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_payoffs(tmp_path / "table.csv", "payoffs")


def test_an_oversized_table_is_refused_unread(tmp_path):
    with (tmp_path / "table.csv").open("wb") as file:
        file.truncate(2**30)
    with pytest.raises(InputError, match="limit of 32 MiB"):
        read_payoffs(tmp_path / "table.csv", "payoffs")


@given(
    arrays(float, array_shapes(min_dims=2, max_dims=2, min_side=2), elements=st.floats(-1e9, 1e9)),
    st.sampled_from(",;\t "),
)
def test_what_numpy_writes_reads_back(tmp_path_factory, matrix, delimiter):
    path = tmp_path_factory.getbasetemp() / "numpy.csv"
    np.savetxt(path, matrix, delimiter=delimiter, header="a title")
    np.testing.assert_array_equal(read_payoffs(path, "payoffs"), matrix)


@settings(max_examples=100)
@given(
    arrays(int, array_shapes(min_dims=2, max_dims=2, min_side=2, max_side=4), elements=st.integers(-99, 99)),
    st.sampled_from([",.", ",,", ";,", ";.", "\t.", "\t,"]),
    st.sampled_from(["utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sets(st.sampled_from(["title", "rows", "columns", "comment", "trailing"])),
)
def test_what_a_spreadsheet_writes_reads_back(tmp_path_factory, quarters, marks, encoding, quoting, extras):
    rows = [[f"{cell / 4}".replace(".", marks[1]) for cell in row] for row in quarters]
    if "columns" in extras:
        rows.insert(0, [f"défense {n}" for n in range(len(rows[0]))])
    if "rows" in extras:
        rows = [["" if "columns" in extras and not n else f"Zug {n}", *row] for n, row in enumerate(rows)]
    if "title" in extras:
        rows = [["Gains; été, 2024"], [], *rows]
    path = tmp_path_factory.getbasetemp() / "gains d'été.csv"
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=marks[0], quoting=quoting).writerows(
            row + [""] * ("trailing" in extras) for row in rows
        )
        file.write("# version 2\r\n" * ("comment" in extras))
    np.testing.assert_array_equal(read_payoffs(path, "payoffs"), quarters / 4)


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*'01,,;;\n\n\t "#.-', "a", "2,5", "1e999", "²", "Total"])).map("".join))
def test_any_table_is_read_or_refused_but_never_crashes(tmp_path_factory, text):
    (path := tmp_path_factory.getbasetemp() / "any.csv").write_bytes(text.encode())
    with suppress(InputError):
        assert np.isfinite(read_payoffs(path, "payoffs")).all()


def test_a_table_of_win_rates_is_centred_unless_told_otherwise():
    percent = [[50, 65], [35, 50]]
    game = make_game("matrix", payoffs=percent)
    assert game.payoffs.tolist() == [[[0, 15], [-15, 0]], [[0, -15], [15, 0]]]
    assert not game.spec.append_seat
    for args in ({"centre": False}, {"column_payoffs": [[50, 35], [65, 50]]}):
        assert make_game("matrix", payoffs=percent, **args).payoffs[0].tolist() == percent


def test_a_line_without_any_delimiter_is_refused_with_the_limit(tmp_path):
    (tmp_path / "blob.csv").write_text("7" * 150_000)
    with pytest.raises(InputError, match="limit of 131,072 characters"):
        make_game("matrix", payoffs=str(tmp_path / "blob.csv"))
