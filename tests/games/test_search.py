import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pyspiel
import pytest

from sparring.errors import InputError
from sparring.games import compiled
from sparring.games.catalog import make_game
from sparring.games.search import mcts

from toys.search_games import Tree

KEY = jax.random.key(0)


@eqx.filter_jit
def choices(game, state, simulations):
    return jax.vmap(lambda key: mcts(game, state, key, simulations))(jax.random.split(KEY, 32))


def after(game, moves):
    state = game.reset(KEY)
    for move in moves:
        state, _ = game.step(state, jnp.full(2, move), KEY)
    return state


@pytest.mark.parametrize(
    ("moves", "best"),
    [([0, 6, 0, 6, 0, 6], 0), ([0, 6, 0, 6, 0, 6, 1], 6), ([2, 6, 2, 5, 2], 2), ([6, 0, 6, 1, 5, 2], 3)],
    ids=["first seat wins", "second seat wins", "second seat blocks", "first seat blocks"],
)
def test_search_takes_wins_and_blocks(moves, best):
    game = make_game("connect_four")
    assert (choices(game, after(game, moves), 1500) == best).mean() > 0.95


@pytest.mark.slow
def test_one_simulation_picks_any_legal_move_and_no_other():
    game = make_game("tic_tac_toe")
    assert set(choices(game, after(game, [0, 4, 8, 1]), 1).tolist()) == {2, 3, 5, 6, 7}


DRAW, WIN, LOSS = [0, 0], [1, -1], [-1, 1]


@pytest.mark.parametrize(
    ("game", "best"),
    [
        (Tree([1, 0], [[DRAW, DRAW], [WIN, LOSS]]), 1),
        (Tree([1, 1], [[DRAW, DRAW], [WIN, LOSS]]), 0),
        pytest.param(Tree([1, 0], [[DRAW, DRAW], [WIN, LOSS]], start=5), 1, marks=pytest.mark.slow),
        pytest.param(Tree([2, 2], [[[0, 0, 0]] * 2, [[1, -1, 1], [-1, 1, -1]]]), 1, marks=pytest.mark.slow),
        (Tree([1, 1], [[DRAW, DRAW], [WIN, WIN]], chance=(1.0, 0.3)), 0),
        (Tree([1, 1], [[DRAW, DRAW], [WIN, WIN]], chance=(1.0, 0.7)), 1),
    ],
    ids=["moves twice", "is answered", "offset actions", "a third seat helps", "bad gamble", "good gamble"],
)
def test_search_follows_who_moves_and_averages_over_chance(game, best):
    assert (choices(game, game.reset(KEY), 300) == best).mean() > 0.95


@pytest.mark.parametrize(
    ("name", "reason"), [("kuhn_poker", "true state"), ("rock_paper_scissors", "same time")]
)
def test_unfair_or_impossible_search_is_refused(name, reason):
    game = make_game(name)
    with pytest.raises(InputError, match=reason):
        mcts(game, game.reset(KEY), KEY, 10)


@pytest.mark.slow
def test_search_is_about_even_with_openspiel():
    game, rules, count = make_game("connect_four"), pyspiel.load_game("connect_four"), 400
    bot = pyspiel.MCTSBot(rules, pyspiel.RandomRolloutEvaluator(1, 0), 2.0, 100, 1000, False, 0, False)
    search = jax.jit(jax.vmap(lambda state, key: mcts(game, state, key, 100)))
    step = jax.jit(jax.vmap(lambda state, action: game.step(state, jnp.full(2, action), KEY)[0]))
    states, theirs = compiled.reset(game, KEY, count), [rules.new_initial_state() for _ in range(count)]
    for turn in range(42):
        ours, actions = np.arange(turn % 2, count, 2), np.zeros(count, np.int32)
        keys = jax.random.split(jax.random.key(turn), count)
        actions[ours] = search(*jax.tree.map(lambda x, ours=ours: x[ours], (states, keys)))
        for index, state in enumerate(theirs):
            if not state.is_terminal():
                if turn % 2 != index % 2:
                    actions[index] = bot.step(state)
                state.apply_action(actions[index])
        states = step(states, actions)
    score = np.mean([(state.returns()[index % 2] + 1) / 2 for index, state in enumerate(theirs)])
    assert score == pytest.approx(0.5, abs=0.08)
