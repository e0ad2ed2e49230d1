import jax
import jax.numpy as jnp
import numpy as np
import pgx
import pytest

from sparring.errors import InputError
from sparring.games import compiled
from sparring.games.catalog import make_game

KEY = jax.random.key(0)


def random_games(game, count, steps):
    """Each step's state before, action, reward and state after, with no resets: [T, G, ...]."""

    def move(state, key):
        action = jax.random.categorical(key, jnp.log(game.legal_actions(state, 0)))
        after, reward = game.step(state, jnp.full(game.spec.num_seats, action), key)
        return after, (state, action, reward, after)

    def play(key):
        return jax.lax.scan(move, game.reset(key), jax.random.split(key, steps))[1]

    return jax.jit(jax.vmap(play, out_axes=1))(jax.random.split(KEY, count))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "steps", "information_states", "value"),
    [("kuhn_poker", 3, 12, 0.125), ("leduc_holdem", 8, 288, -0.078125)],
)
def test_pokers_have_openspiels_information_states_and_random_value(name, steps, information_states, value):
    game = make_game(f"pgx:{name}")
    before, _, rewards, after = random_games(game, 20_000 * steps // 3, steps)
    view = jax.jit(jax.vmap(lambda states: compiled.view(game, states)))(before)
    inputs = np.asarray(view.observation["player"])[np.asarray(view.acting).any(axis=-1)]
    assert len({row.tobytes() for row in inputs}) == information_states
    assert np.asarray(view.acting)[0, :, 0].all()
    assert np.asarray(before.inner.current_player)[0].mean() == pytest.approx(0.5, abs=0.02)
    np.testing.assert_array_equal(after.returns[-1], rewards.sum(axis=0))
    assert np.asarray(after.returns)[-1, :, 0].mean() == pytest.approx(value, abs=0.04)


def test_a_game_of_tic_tac_toe_reads_as_in_pgx_and_pays_the_first_seat():
    game, env = make_game("pgx:Tic-Tac-Toe"), pgx.make("tic_tac_toe")
    step, their_step, first_ids = jax.jit(game.step), jax.jit(env.step), set()
    start = jax.jit(lambda key: (game.reset(key), env.init(key)))
    for seed in range(6):
        state, theirs = start(jax.random.key(seed))
        first_ids.add(int(theirs.current_player))
        for turn, cell in enumerate([0, 3, 1, 4, 2]):
            assert game.status(state).acting.tolist() == [turn % 2 == 0, turn % 2 == 1]
            np.testing.assert_array_equal(game.legal_actions(state, turn % 2), theirs.legal_action_mask)
            (state, reward), theirs = step(state, np.roll([cell, 8], turn), KEY), their_step(theirs, cell)
            np.testing.assert_array_equal(game.observe(state, 1 - turn % 2), theirs.observation)
        assert game.status(state).terminated
        assert reward.tolist() == game.status(state).utility.tolist() == [1, -1]
    assert first_ids == {0, 1}


def test_a_waiting_seat_does_not_see_the_movers_card():
    game = make_game("pgx:kuhn_poker")
    assert not game.spec.perfect_information
    assert not game.observe(jax.jit(game.reset)(KEY), 1)["observation"].any()


@pytest.mark.slow
def test_three_seats_move_in_their_order():
    game = make_game("pgx:sparrow_mahjong")
    reset, step = jax.jit(game.reset), jax.jit(game.step)
    for seed in range(8):
        state = reset(jax.random.key(seed))
        for seat in range(3):
            assert game.status(state).terminated or game.status(state).acting[seat]
            state, _ = step(state, np.full(3, np.argmax(game.legal_actions(state, seat))), KEY)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "args", "actions"),
    [("go_9x9", {"komi": 6}, 82), ("go_9x9", {"size": 5}, 26), ("othello", {}, 65), ("backgammon", {}, 156)],
)
def test_games_open_with_their_arguments(name, args, actions):
    spec = make_game(f"pgx:{name}", **args).spec
    assert (spec.roles[0].action.n, spec.perfect_information) == (actions, True)


@pytest.mark.parametrize(
    ("name", "args", "message"),
    [
        ("otello", {}, "Did you mean 'othello'"),
        ("2048", {}, "one player"),
        ("bridge_bidding", {}, "tables of deals"),
        ("hex", {"sise": 5}, "Did you mean 'size'"),
        ("hex", {"size": 5.5}, "whole number"),
        ("hex", {"size": 0}, "at least 2"),
    ],
)
def test_what_cannot_work_is_refused(name, args, message):
    with pytest.raises(InputError, match=message):
        make_game(f"pgx:{name}", **args)
