import functools
from typing import ClassVar

import jax.numpy as jnp
import numpy as np
import pytest

from sparring.games.abilities import abilities
from sparring.games.builtin.connect_four import ConnectFour
from sparring.games.builtin.tic_tac_toe import TicTacToe
from sparring.games.catalog import make_game
from sparring.games.checker import check_game
from sparring.games.checks.compiled import AsHosted
from sparring.games.checks.symmetries import inspect_symmetries
from sparring.games.spaces import Box, Dict, Discrete
from sparring.games.spec import GameSpec
from sparring.games.symmetries import Symmetry, permutations

slow = functools.partial(pytest.param, marks=pytest.mark.slow)


@pytest.fixture(scope="module")
def connect_four():
    return AsHosted(ConnectFour())


@pytest.mark.parametrize(
    ("name", "args", "size"),
    [
        ("connect_four", {}, 2),
        ("tic_tac_toe", {}, 8),
        slow("pgx:connect_four", {}, 2),
        slow("pgx:tic_tac_toe", {}, 8),
        slow("pgx:othello", {}, 4),
        slow("pgx:hex", {}, 2),
        slow("pgx:go_9x9", {"size": 5}, 8),
    ],
)
def test_the_declared_symmetries_hold_and_combine_to_the_boards_group(name, args, size):
    game = make_game(name, **args)
    declared = abilities(game).symmetries
    assert list(inspect_symmetries(AsHosted(game), declared, True, seed=0)) == []
    assert permutations(game.spec, declared).size == size


@pytest.mark.parametrize(
    ("symmetry", "evidence"),
    [
        (Symmetry(np.flipud, np.asarray), "gave other observations"),
        (Symmetry(np.fliplr, np.asarray), "gave other observations"),
        # Every position has an image, but lines that run off the edge do not win.
        (Symmetry(lambda board: np.roll(board, 1, axis=1), lambda moves: np.roll(moves, 1)), "or endings"),
        (Symmetry(np.negative, np.flip), "`observation` should only move elements"),
        (Symmetry(np.fliplr, lambda moves: moves[1:]), "`actions` should only move elements"),
        (Symmetry(np.fliplr, np.fliplr), "ValueError"),
        ((np.fliplr, np.flip), "should be a tuple of Symmetry"),
    ],
)
def test_a_false_symmetry_is_an_error(connect_four, symmetry, evidence):
    (finding,) = inspect_symmetries(connect_four, [symmetry], True, seed=0)
    assert (finding.code, finding.severity) == ("false_symmetry", "error")
    assert evidence in finding.message


def test_where_chance_may_explain_a_difference_it_is_a_warning(connect_four):
    (finding,) = inspect_symmetries(connect_four, [Symmetry(np.flipud, np.asarray)], None, seed=0)
    assert (finding.code, finding.severity) == ("unverified_symmetry", "warning")


def test_check_reports_a_games_false_symmetry():
    class Cylinder(TicTacToe):
        symmetries: ClassVar = (Symmetry.of_cells(lambda board: np.roll(board, 1, axis=1), 3, 3),)

    assert [finding.code for finding in check_game(Cylinder(), 5).errors] == ["false_symmetry"]


@pytest.mark.parametrize("xp", [np, jnp])
def test_an_observation_its_mask_and_its_policy_turn_together(xp):
    group = permutations(TicTacToe.spec, TicTacToe.symmetries)
    board = np.zeros((3, 3, 2), np.int8)
    board[0, 0, 0] = board[0, 1, 1] = 1
    rows = (np.tile(x.ravel(), (8, 1)) for x in (board, ~board.any(axis=-1), board[..., 1] * 0.5))
    boards, legal, policy = map(np.asarray, group.apply(xp.arange(8), *rows, xp=xp))
    expected = {np.rot90(each, turns).tobytes() for each in (board, board[::-1]) for turns in range(4)}
    assert {each.tobytes() for each in boards} == expected
    np.testing.assert_array_equal(boards[0], board.ravel())
    np.testing.assert_array_equal(legal, ~boards.reshape(8, 9, 2).any(axis=-1))
    np.testing.assert_array_equal(policy, boards[:, 1::2] * 0.5)


def test_a_nested_observation_is_rearranged_by_its_parts_and_the_appended_seat_stays():
    space = Dict({"row": Box((3,)), "side": Discrete(2)})
    spec = GameSpec.symmetric("row", space, Discrete(2), turn_based=True, append_seat=True)
    mirror = Symmetry(lambda parts: {name: part[::-1] for name, part in parts.items()}, np.flip)
    assert permutations(spec, [mirror]).observation.tolist() == [[0, 1, 2, 3, 4, 5, 6], [2, 1, 0, 4, 3, 5, 6]]
