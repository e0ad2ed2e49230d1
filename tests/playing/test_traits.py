import pytest

from sparring.games.catalog import make_game
from sparring.playing.traits import traits_of

slow = pytest.mark.slow


@pytest.mark.parametrize(
    "name",
    [
        "kuhn_poker",
        "tic_tac_toe",
        *(pytest.param(name, marks=slow) for name in ("leduc_poker", "phantom_ttt", "liars_dice", "mancala")),
        # These have chance, and in the second a seat may throw many times between its rival's turns.
        *(pytest.param(name, marks=slow) for name in ("backgammon", "pig(winscore=10)")),
    ],
)
def test_random_games_show_something_hidden_just_where_openspiel_declares_it(name):
    game = make_game(f"openspiel:{name}")
    assert traits_of(game).hides == (not game.spec.perfect_information)


@pytest.mark.parametrize(
    ("name", "zero_sum"), [("matrix_mp", True), ("matrix_pd", False), ("matrix_coordination", False)]
)
def test_random_games_show_whether_the_payoffs_cancel(name, zero_sum):
    assert traits_of(make_game(f"openspiel:{name}")) == (True, zero_sum, False)
