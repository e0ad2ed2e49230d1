import itertools

import jax
import numpy as np
import pyspiel
import pytest
from PIL import ImageColor

from sparring.games.builtin.canvas import CHALK, TEAM_COLOURS
from sparring.games.catalog import make_game

KEY = jax.random.key(0)


def after(game, state, actions):
    step = jax.jit(game.step)
    for action in actions:
        state, _ = step(state, np.full(2, action), KEY)
    return jax.device_get(state)


def hands(name):
    """Every history, as our state and OpenSpiel's. A public card that is not yet turned takes every value."""
    game, rules = make_game(name), pyspiel.load_game(name)
    step, (deals, _) = jax.jit(game.step), jax.device_get(game.deals())
    for index in range(len(deals.cards)):
        ours, theirs = jax.tree.map(lambda column, i=index: column[i], deals), rules.new_initial_state()
        pending = [(ours, theirs.child(ours.cards[0]).child(ours.cards[1]))]
        while pending:
            ours, theirs = pending.pop()
            theirs = theirs.child(ours.cards[2]) if theirs.is_chance_node() else theirs
            yield game, ours, theirs
            for action in theirs.legal_actions():
                moved = jax.tree.map(np.asarray, step(ours, np.full(2, action), KEY)[0])
                pending.append((moved, theirs.child(action)))


@pytest.mark.parametrize("name", ["kuhn_poker", pytest.param("leduc_poker", marks=pytest.mark.slow)])
def test_a_hand_is_told_as_openspiel_knows_it_and_no_card_leaks(name):
    texts = {}
    for game, ours, theirs in hands(name):
        returns = theirs.returns()
        for seat in range(2):
            text = game.describe(ours, seat)
            if theirs.is_terminal():
                assert (
                    min(map(int, text.rpartition("pot: ")[2].split()[::3])) == abs(returns[0])
                    or not returns[0]
                )
                assert ("Their card" in text) != ("fold" in text)
            if "fold" in text or not theirs.is_terminal():
                known = seat, theirs.information_state_string(seat), theirs.is_terminal()
                assert texts.setdefault(known, text) == text
    assert len(texts) > 12


def test_leduc_in_words():
    game = make_game("leduc_poker")
    dealt = game.reset(KEY)._replace(cards=np.array([0, 5, 2]))
    state = after(game, dealt, [1, 2, 1, 2])
    assert game.describe(state, 1).splitlines() == [
        "Your card: K",
        "Public card: Q",
        "Round 1: they check, you raise, they call",
        "Round 2: they raise",
        "In the pot: 3 of yours, 7 of theirs",
    ]
    assert [game.action_name(state, 1, action) for action in range(3)] == ["fold", "call", "raise"]


def test_connect_four_in_words_and_in_colours():
    game = make_game("connect_four")
    before, won = (after(game, game.reset(KEY), [0, 6, 0, 6, 0, 6, 0][:moves]) for moves in (6, 7))
    assert game.describe(won, 1).splitlines()[1:] == [
        ". . . . . . .",
        "X . . . . . .",
        *["X . . . . . O"] * 3,
        "1 2 3 4 5 6 7",
        "You are O.",
    ]

    def where(state, colour):
        return np.argwhere((game.render(state)[:, 110:530] == ImageColor.getrgb(colour)).all(axis=2))

    for colour, left in zip(TEAM_COLOURS, (True, False), strict=True):
        down, across = where(before, colour).mean(axis=0)
        assert (down > 250, across < 60, across > 360) == (True, left, not left)
    assert len(where(before, CHALK)) == 0 < len(where(won, CHALK))


def test_the_column_seat_sees_its_own_payoffs_in_the_rows():
    game = make_game("matrix", payoffs=np.zeros((2, 3)), column_payoffs=[[1, 2, 3], [4, 5, 6]])
    table = [line.split() for line in game.describe(game.reset(KEY), 1).splitlines()[2:]]
    assert table == [["0", "1", "4"], ["1", "2", "5"], ["2", "3", "6"]]


def test_each_cell_of_a_matrix_has_its_own_picture_however_large():
    game = make_game("matrix", size=500)
    states = (game.step(game.reset(KEY), pair, KEY)[0] for pair in itertools.product((0, 499), repeat=2))
    assert len({game.render(state).tobytes() for state in states}) == 4
    assert "too many to print" in game.describe(game.reset(KEY), 0)
