"""The named games against OpenSpiel, move by move."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pyspiel
import pytest

from sparring.games.catalog import make_game

KEY = jax.random.key(0)
step = eqx.filter_jit(lambda game, state, actions: game.step(state, actions, KEY))


@eqx.filter_jit
def look(game, state):
    seats = jnp.arange(2)
    observations = jax.vmap(lambda seat: game.observe(state, seat))(seats)
    return game.status(state), observations, jax.vmap(lambda seat: game.legal_actions(state, seat))(seats)


def compare(game, state, theirs, tensor):
    status, observations, legal = jax.device_get(look(game, state))
    assert status.terminated == theirs.is_terminal()
    assert status.acting.tolist() == [seat == theirs.current_player() for seat in range(2)]
    assert status.utility.tolist() == theirs.returns()
    assert observations.dtype == np.int8
    assert observations.tolist() == [tensor(theirs, seat) for seat in range(2)]
    if not theirs.is_terminal():
        assert np.flatnonzero(legal[theirs.current_player()]).tolist() == theirs.legal_actions()


def move(game, state, theirs, action):
    # The waiting seat's entry means nothing, so it is made to differ.
    actions = np.where(np.arange(2) == theirs.current_player(), action, action == 0).astype(np.int32)
    state, reward = step(game, state, actions)
    theirs = theirs.child(action)
    assert reward.tolist() == theirs.returns()
    return state, theirs


def connect_four_planes(theirs, seat):
    first, second, _ = np.reshape(theirs.observation_tensor(0), (3, 6, 7))[:, ::-1]
    return np.stack([(first, second), (second, first)][seat], axis=-1).tolist()


def tic_tac_toe_planes(theirs, seat):
    _, second, first = np.reshape(theirs.observation_tensor(0), (3, 3, 3))
    return np.stack([(first, second), (second, first)][seat], axis=-1).tolist()


def information_state(theirs, seat):
    return theirs.information_state_tensor(seat)


@pytest.mark.parametrize(
    ("name", "planes"), [("connect_four", connect_four_planes), ("tic_tac_toe", tic_tac_toe_planes)]
)
def test_boards_match_openspiel(name, planes):
    game, random, results = make_game(name), np.random.default_rng(0), set()
    for index in range(80):
        state, theirs = game.reset(KEY), pyspiel.load_game(name).new_initial_state()
        while not theirs.is_terminal():
            options = theirs.legal_actions()
            if index % 2:  # Putting off the end fills the board, which random play seldom does.
                options = [a for a in options if not any(theirs.child(a).returns())] or options
            state, theirs = move(game, state, theirs, int(random.choice(options)))
            compare(game, state, theirs, planes)
        results.add(theirs.returns()[0])
    assert results == {-1, 0, 1}


def count_endings(game, state, theirs):
    if theirs.is_chance_node():
        theirs = theirs.child(int(state.cards[2]))
    compare(game, state, theirs, information_state)
    if theirs.is_terminal():
        return 1
    return sum(count_endings(game, *move(game, state, theirs, action)) for action in theirs.legal_actions())


@pytest.mark.parametrize(
    ("name", "deals", "stride", "endings"),
    [
        ("kuhn_poker", 6, 1, 5),
        ("leduc_poker", 120, 7, 49),
        pytest.param("leduc_poker", 120, 1, 49, marks=pytest.mark.slow),
    ],
)
def test_every_line_of_betting_matches_openspiel(name, deals, stride, endings):
    game = make_game(name)
    states, probabilities = jax.device_get(game.deals())
    assert len(np.unique(states.cards, axis=0)) == deals
    np.testing.assert_allclose(probabilities, np.full(deals, 1 / deals))
    for index in range(0, deals, stride):
        state = type(states)(*(leaf[index] for leaf in states))
        theirs = pyspiel.load_game(name).new_initial_state().child(state.cards[0]).child(state.cards[1])
        assert count_endings(game, state, theirs) == endings


@pytest.mark.parametrize("name", ["connect_four", "tic_tac_toe", "kuhn_poker", "leduc_poker"])
def test_reset_draws_the_listed_deals_evenly(name):
    game = make_game(name)

    def rows(states):
        return np.column_stack([np.reshape(leaf, (len(leaf), -1)) for leaf in jax.tree.leaves(states)])

    listed, probabilities = game.deals()
    drawn, counts = np.unique(
        rows(jax.vmap(game.reset)(jax.random.split(KEY, 60_000))), axis=0, return_counts=True
    )
    np.testing.assert_array_equal(drawn, np.unique(rows(listed), axis=0))
    np.testing.assert_allclose(counts / 60_000, probabilities, rtol=0.2)


@pytest.mark.parametrize("name", ["connect_four", "tic_tac_toe"])
def test_the_scripted_bot_wins_or_else_blocks_or_else_plays_anything(name):
    game, random, seen = make_game(name), np.random.default_rng(1), set()
    keys = jax.random.split(KEY, 256)
    sample = jax.jit(jax.vmap(game.scripted, (None, None, 0)))
    for _ in range(15):
        state, theirs = game.reset(KEY), pyspiel.load_game(name).new_initial_state()
        while not theirs.is_terminal():
            seat, legal = theirs.current_player(), theirs.legal_actions()
            wins = {a for a in legal if theirs.child(a).returns()[seat] > 0}
            passed = state._replace(mover=state.waiting, waiting=state.mover)
            blocks = {a for a in legal if step(game, passed, np.full(2, a, np.int32))[0].won}
            assert set(sample(state, seat, keys).tolist()) == (wins or blocks or set(legal))
            seen.add((bool(wins), bool(blocks)))
            state, theirs = move(game, state, theirs, int(random.choice(legal)))
    assert len(seen) == 4
