import re
import signal
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest

from sparring.errors import GameError, InputError
from sparring.games import compiled
from sparring.games.catalog import make_game
from sparring.games.hosted.record import derive_seed
from sparring.games.settings import GameSettings

from toys.hosted_games import Hunt, Pile, host, play

UNLUCKY = derive_seed(0, 2, 0)
TAKE_ONE = {"player": np.zeros((3, 1), np.int32)}
THREE_MOVES = rf"seed {UNLUCKY} .*\[\{{0: 1\}}, \{{1: 1\}}, \{{0: 1\}}\]"


def take_ones(batch, steps=3):
    batch.reset(0)
    for _ in range(steps):
        batch.step(TAKE_ONE)


def test_arrays_are_laid_out_as_a_compiled_batchs():
    game, key = make_game("kuhn_poker"), jax.random.key(0)

    def first_step():
        states, outcome = compiled.step(game, compiled.reset(game, key, 3), TAKE_ONE, key)
        return outcome, compiled.view(game, states)

    def layout(tree):
        return jax.tree.map(lambda array: (array.shape, str(array.dtype)), tree)

    with make_game(GameSettings(name="openspiel:kuhn_poker", workers=0)).batch(3) as batch:
        batch.reset(0)
        assert layout(batch.step(TAKE_ONE)) == layout(jax.eval_shape(first_step))


def test_roles_lanes_and_the_cutoff():
    batch = host(Hunt).batch(1)
    first = batch.reset(0)
    actions = {"hunter": np.array([[[0, 2], [1, 0]]]), "prey": np.array([[[0.25, 0]]])}
    (opening, second), _, (ending, fresh) = (batch.step(actions) for _ in range(3))

    assert first.observation["hunter"].dtype == np.int8
    encoded = Hunt.spec.encode("hunter", 2, {"clock": 0, "scent": [1, 0]})
    assert first.observation["hunter"][0, 1].tolist() == encoded.tolist() == [1, 0, 0, 0, 1, 0, 0, 0, 1]
    assert first.legal["prey"].shape == (1, 1, 0)
    assert second.acting.tolist() == [[True, True, False]]
    assert second.legal["hunter"].tolist() == [[[1, 1, 0, 1, 1], [1] * 5]]
    assert not second.observation["hunter"][0, 1].any()

    assert opening.reward.tolist() == [[2, 0.25 + 0.5, 0]]  # The reset paid the prey 0.5.
    assert (ending.done[0], ending.truncated[0]) == (True, True)
    assert (ending.utility.tolist(), ending.rank.tolist()) == ([[6, 1.25, 0]], [[0, 1]])
    assert ending.cutoff.alive.tolist() == [[True, True, False]]
    assert ending.cutoff.observation["hunter"][0, 0].tolist() == [0, 0, 0, 1, 1, 0, 1, 0, 0]
    assert (ending.cutoff.global_state.tolist(), fresh.global_state.tolist()) == ([[3]], [[0]])
    assert not batch.step(actions)[0].cutoff.alive.any()


def test_seeds_differ_by_batch_seed_game_and_episode_and_not_by_batch_size():
    def scents(count, seed):
        return np.array(
            [view.observation["prey"][:, 0, 0] for view in play(host(Hunt).batch(count), 6, seed)[::6]]
        )

    assert len({*scents(4, 0).ravel(), *scents(4, 1).ravel()}) == 2 * 4 * 3
    np.testing.assert_array_equal(scents(4, 0)[:, :2], scents(2, 0))


def test_a_reset_forgets_the_past():
    batch = host(Hunt).batch(2)
    np.testing.assert_equal(play(batch, 4), play(batch, 4))


def test_inactive_games_keep_their_view_even_if_the_caller_spoils_its_copy():
    batch = host(Pile).batch(3)
    view = batch.reset(0)
    before = view.observation["player"].copy()
    for array in jax.tree.leaves(view):
        array[:] = 0
    outcome, view = batch.step({"player": np.array([[0], [99], [1]])}, active=np.array([True, False, True]))
    assert (before - view.observation["player"])[:, 0].tolist() == [[1, 0], [0, 0], [2, 0]]
    assert view.acting.argmax(axis=1).tolist() == [1, 0, 1]
    assert not outcome.done.any()


@pytest.mark.parametrize(
    ("mishap", "message"),
    [
        ("raise", "raised ZeroDivisionError.*hosted_games.py"),
        ("exit", "raised SystemExit"),
        ("spin", "hung"),
        ("sleep", "hung"),
        ("nan_reward", "a reward that is not finite"),
        ("one_reward", "2 seats"),
        ("nan_observation", "an observation that is not finite"),
        ("short_observation", "not of the space Box"),
        ("no_action", "no legal action"),
        ("short_mask", "a mask of 1"),
        ("two_movers", "turn-based"),
        ("truncated", "does not set `truncates`"),
    ],
)
def test_a_failure_names_the_seed_and_the_moves(mishap, message):
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM)]
    batch = host(Pile, mishap, UNLUCKY, timeout=0.4 if message == "hung" else 60).batch(3)
    with pytest.raises(GameError, match=f"(?s)^pile .*{message}.*{THREE_MOVES}"):
        take_ones(batch)
    assert handlers == [
        signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM)
    ]
    assert signal.getitimer(signal.ITIMER_REAL) == (0, 0)
    take_ones(batch, 2)


def test_a_hang_is_noticed_outside_the_main_thread():
    with ThreadPoolExecutor(1) as pool, pytest.raises(GameError, match=f"(?s)hung.*{THREE_MOVES}"):
        pool.submit(take_ones, host(Pile, "spin", UNLUCKY, timeout=0.4).batch(3)).result()


def test_a_failed_restart_names_the_new_seed():
    seed = derive_seed(0, 1, 1)
    with pytest.raises(GameError, match=f"(?s)no pile.*seed {seed}, before any moves"):
        take_ones(host(Pile, "reset", seed).batch(3), 9)


def test_the_moves_in_a_message_repeat_the_failure():
    game = host(Pile, "raise", derive_seed(0, 1, 2))
    batch = game.batch(3)
    batch.reset(0)
    with pytest.raises(GameError) as first:
        [batch.step(TAKE_ONE) for _ in range(30)]
    message = str(first.value)
    game.reset(int(re.search(r"seed (\d+)", message)[1]))
    *earlier, last = ({int(seat): int(action)} for seat, action in re.findall(r"\{(\d): (\d)\}", message))
    for move in earlier:
        game.step(move)
    with pytest.raises(GameError, match="ZeroDivisionError"):
        game.step(last)


@pytest.mark.parametrize(
    ("hunter", "prey"), [([0, 0], 0), ([2, 1], 0), ([-1, 1], 0), ([0, 1], np.nan)], ids=str
)
def test_an_illegal_action_is_an_error(hunter, prey):
    batch = host(Hunt).batch(1)
    batch.reset(0)
    with pytest.raises(GameError, match=r"(?s)illegal action.*seed \d+"):
        batch.step({"hunter": np.array([[hunter, [0, 0]]]), "prey": np.array([[[prey, 0]]])})


def test_misuse_is_explained():
    batch = host(Pile).batch(3)
    with pytest.raises(InputError, match="Call reset first"):
        batch.step(TAKE_ONE)
    batch.reset(0)
    with pytest.raises(InputError, match=r"shape \(3, 1\), not \(3,\)"):
        batch.step({"player": np.zeros(3, int)})
    with pytest.raises(InputError, match="at least one game"):
        host(Pile).batch(0)
