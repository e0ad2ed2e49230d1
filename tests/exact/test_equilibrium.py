import pytest

from sparring.errors import InputError
from sparring.exact.enumeration import tree_of
from sparring.games.catalog import make_game

from toys.linear_programme import game_value


def test_a_matrix_game_solved_on_paper():
    value, (row, column) = game_value(tree_of(make_game("matrix", payoffs=[[2, -1, 5], [-1, 1, 4]])))
    assert value == pytest.approx(0.2)
    assert row[0] == pytest.approx([0.4, 0.6])
    assert column[0] == pytest.approx([0.4, 0.6, 0])


def test_in_kuhn_poker_the_second_seat_bluffs_a_third_of_its_jacks():
    tree = tree_of(make_game("kuhn_poker"))
    jack_after_a_check = (tree.observations[1] == [0, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0]).all(axis=1)
    assert game_value(tree).profile[1][jack_after_a_check, 1] == pytest.approx([1 / 3])


@pytest.mark.parametrize(
    ("name", "problem"), [("kuhn_poker(players=3)", "has 3 seats"), ("matrix_pd", "is not zero-sum")]
)
def test_other_games_have_no_value(name, problem):
    with pytest.raises(InputError, match=problem):
        game_value(tree_of(make_game(f"openspiel:{name}")))
