import pickle
import subprocess
import sys
import time

import numpy as np
import pytest

from sparring.exact import enumeration, limits
from sparring.exact.enumeration import histories_of, size_of, tree_of
from sparring.exact.limits import LIMIT, SMALL, NotEnumerableError
from sparring.exact.values import best_response, expected_returns, uniform_profile
from sparring.games.catalog import make_game
from sparring.games.spaces import Box, MultiDiscrete

from toys.enumerable_games import Guess


@pytest.mark.parametrize("name", ["kuhn_poker", "leduc_poker"])
def test_a_built_in_poker_shows_what_openspiels_does(name):
    def views(tree, seat):
        return sorted(np.hstack([tree.observations[seat], tree.legal[seat]]).tolist())

    ours, theirs = tree_of(make_game(name), SMALL), tree_of(make_game(f"openspiel:{name}"), SMALL)
    assert ours.observations[0].dtype == theirs.observations[0].dtype == np.int8
    assert [views(ours, seat) for seat in (0, 1)] == [views(theirs, seat) for seat in (0, 1)]


def test_the_seat_is_appended_where_the_game_does_not_show_it():
    tree = tree_of(make_game("matrix", payoffs=[[1, -1], [-1, 1]]))
    assert [rows.tolist() for rows in tree.observations] == [[[1, 1, 0]], [[1, 0, 1]]]


def test_seats_of_different_roles_keep_their_own_actions():
    tree = tree_of(make_game("matrix", payoffs=[[1, 2, 3], [4, 5, 6]], column_payoffs=[[0, 0, 9], [0, 7, 0]]))
    assert expected_returns(tree, [np.array([[0, 1]]), np.array([[0, 1, 0]])]).tolist() == [5, 7]


def test_unequal_deals_and_actions_that_do_not_start_at_zero():
    tree = tree_of(Guess(bias=0.25))
    assert expected_returns(tree, [np.tile([0, 1], (6, 1))]).tolist() == [0.25]
    assert best_response(tree, [None], 0)[1] == 1


def test_a_responder_in_tic_tac_toe_knows_the_history():
    tree = tree_of(make_game("tic_tac_toe"))
    profile = uniform_profile(tree)
    assert tree.leaves.shape == (2, 255_168)
    # Random play wins 737 and loses 363 games in 1,260; the best reply to it nets 191/192 and 874/945.
    assert expected_returns(tree, profile)[0] == pytest.approx((737 - 363) / 1260, abs=1e-10)
    assert best_response(tree, profile, 0)[1] == pytest.approx(191 / 192, abs=1e-10)
    assert best_response(tree, profile, 1)[1] == pytest.approx(874 / 945, abs=1e-10)


def test_information_states_stay_apart_where_the_tensor_merges_them():
    observations = tree_of(make_game("openspiel:dark_hex(board_size=2)")).observations[0]
    assert len(np.unique(observations, axis=0)) < len(observations)


def test_an_equal_game_shares_the_tree_and_a_changed_one_does_not():
    assert tree_of(make_game("kuhn_poker")) is tree_of(make_game("kuhn_poker"), SMALL)
    assert tree_of(make_game("openspiel:kuhn_poker")) is tree_of(make_game("openspiel:kuhn_poker(players=2)"))
    trees = [tree_of(Guess(bias=np.array(bias))) for bias in (0.25, 0.5)]
    assert [expected_returns(tree, [np.tile([0, 1], (6, 1))])[0] for tree in trees] == [0.25, 0.5]
    with pytest.raises(ValueError, match="read-only"):
        trees[0].legal[0][0] = False


def test_the_step_is_traced_once():
    traces = []

    class Counted(Guess):
        def step(self, *arguments):
            traces.append(None)
            return super().step(*arguments)

    assert len(histories_of(Counted(turns=12))) == 2 * (2**13 - 1)
    assert len(traces) == 1


@pytest.mark.parametrize("name", ["kuhn_poker", "openspiel:kuhn_poker"])
def test_the_limit_is_exact_and_holds_for_a_game_already_enumerated(name):
    assert len(histories_of(make_game(name), 54)) == 54
    with pytest.raises(NotEnumerableError, match="more than 53 nodes"):
        tree_of(make_game(name), 53)


def test_a_tree_that_proved_too_large_is_not_walked_again(monkeypatch):
    game = make_game("openspiel:kuhn_poker(players=4)")
    with pytest.raises(NotEnumerableError, match="more than 1,000 nodes"):
        histories_of(game, 1000)
    monkeypatch.delattr(enumeration, "openspiel_histories")
    with pytest.raises(NotEnumerableError, match="more than 1,000 nodes"):
        histories_of(game, 1000)
    monkeypatch.undo()
    assert len(histories_of(game)) > 1000


@pytest.mark.parametrize(
    ("name", "limit", "reason"),
    [
        ("connect_four", SMALL, "more than 20,000 nodes"),
        ("connect_four", LIMIT, "its tree .* more than"),
        ("openspiel:hearts", LIMIT, "more than 4,000,000 nodes"),
        ("openspiel:chess", LIMIT, "more than 4,000,000 nodes"),
        ("openspiel:tic_tac_toe", SMALL, "more than 20,000 nodes"),
        ("openspiel:colored_trails", LIMIT, "would hold more than"),
        ("openspiel:negotiation", LIMIT, "samples its chance events"),
        ("openspiel:deep_sea", LIMIT, "imperfect recall"),
        ("pgx:kuhn_poker", LIMIT, "no `deals`"),
        ("pettingzoo:pettingzoo.classic.tictactoe_v3", LIMIT, "only OpenSpiel's"),
    ],
)
def test_named_games_are_refused_quickly_with_the_reason(name, limit, reason):
    game, start = make_game(name), time.process_time()
    with pytest.raises(NotEnumerableError, match=reason):
        tree_of(game, limit)
    assert time.process_time() - start < 30  # A few seconds at most, with room for a slow machine.


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"remembers": False}, "imperfect recall, since player_0"),
        ({"action": Box((1,))}, "are continuous"),
        ({"action": MultiDiscrete((2, 2))}, "several branches"),
        ({"mask": (False, False)}, "no legal action"),
        ({"mask": (True, False), "turns": -1}, "more than 1,000 moves"),
    ],
)
def test_compiled_games_are_refused_with_the_reason(fields, reason):
    with pytest.raises(NotEnumerableError, match=reason):
        tree_of(Guess(**fields))


def test_a_long_openspiel_game_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MOST_MOVES", 3)
    with pytest.raises(NotEnumerableError, match="more than 3 moves"):
        tree_of(make_game("openspiel:catch(rows=6)"))


def test_a_game_that_gives_its_size_is_refused_without_being_run():
    class Vast(Guess):
        tree_size = 10**12
        deals = None

    with pytest.raises(NotEnumerableError, match="more than 4,000,000 nodes"):
        tree_of(Vast())


@pytest.mark.parametrize(
    ("name", "nodes"),
    [
        ("kuhn_poker", 54),
        ("openspiel:kuhn_poker", 54),
        ("leduc_poker", 9300),
        ("tic_tac_toe", 549_946),
        ("openspiel:tic_tac_toe", 549_946),
        ("openspiel:liars_dice", 294_876),
        (
            "openspiel:goofspiel(num_cards=5,imp_info=True,points_order=descending)",
            1 + 25 + 400 + 3600 + 14_400,
        ),
    ],
)
def test_the_estimate_of_a_trees_size_is_close(name, nodes):
    assert size_of(make_game(name)).nodes == pytest.approx(nodes, rel=0.2 if nodes > 500 else 1e-9)


def test_a_refusal_can_cross_between_processes():
    error = pickle.loads(pickle.dumps(NotEnumerableError("go", "it is large")))
    assert (error.reason, str(error)) == ("it is large", "go cannot be evaluated exactly: it is large.")


def test_an_openspiel_game_needs_no_jax():
    script = (
        "import sys; from sparring.exact import enumeration, teams; from sparring.games import catalog;"
        "enumeration.tree_of(catalog.make_game('openspiel:kuhn_poker')); sys.exit('jax' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
