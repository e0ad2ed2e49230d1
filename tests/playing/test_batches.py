"""Our tic-tac-toe is compiled and OpenSpiel's is hosted, and both drivers must find them the same game."""

from contextlib import closing

import equinox as eqx
import jax
import numpy as np
import pytest

from sparring.games.catalog import make_game
from sparring.games.hosted.game import Hosted
from sparring.games.settings import GameSettings
from sparring.playing.batches import open_batch
from sparring.playing.players import NetworkActor, Players
from sparring.playing.playout import evaluate, play_out
from sparring.playing.rollout import open_arena, roll
from sparring.playing.seating import gather
from sparring.policies.bots import RandomBot
from sparring.policies.python_bots import PythonBot
from sparring.training.opponents import OpponentDraw

KINDS = {
    "compiled": ("tic_tac_toe", False),
    "stepwise": ("tic_tac_toe", True),
    "hosted": ("openspiel:tic_tac_toe", False),
}


def opened(kind, size):
    name, stepwise = KINDS[kind]
    return closing(open_batch(make_game(GameSettings(name=name, workers=0)), size, stepwise=stepwise))


def first_and_last(spec):
    return tuple(
        PythonBot("bot", spec, lambda _, legal, end=end: np.flatnonzero(legal)[end]) for end in (0, -1)
    )


@pytest.mark.parametrize("kind", KINDS)
def test_each_game_is_played_once_to_its_end_and_reported_in_its_place(kind):
    """Filling the squares in order wins a diagonal in 7 moves. From opposite ends, the starter wins in 5."""
    seating, home = np.array([[1, 1], [1, 2], [2, 2], [2, 1], [1, 1]]), np.array([0, 1, 1, 0, 0])
    with opened(kind, 3) as batch:
        players = gather(first_and_last(batch.game.spec), 2).players
        results, fingerprint, *_ = evaluate(batch, players, seating, home, np.random.default_rng(0))
    assert results.length.tolist() == [7, 5, 7, 5, 7]
    assert (results.seating.tolist(), results.home.tolist()) == (seating.tolist(), home.tolist())
    assert (results.utility.tolist(), results.rank.tolist()) == ([[1, -1]] * 5, [[0, 1]] * 5)
    assert fingerprint[0] == fingerprint[4]
    assert len(set(fingerprint)) == 4


@pytest.mark.parametrize("kind", ["stepwise", "hosted"])
def test_the_host_sees_every_step_and_which_games_it_counts_in(kind):
    with opened(kind, 16) as batch:
        players, seating = gather([RandomBot()], 2).players, np.ones((16, 2), int)
        start, *steps = play_out(batch, players, seating, np.zeros(16, int), np.random.default_rng(0))
    lengths = steps[-1].progress.played.results.length
    assert start.last is None
    assert len(steps) == lengths.max() > lengths.min()
    assert (sum(np.asarray(each.progress.running, int) for each in (start, *steps)) == lengths).all()
    assert all(steps[length - 1].last.outcome.done[game] for game, length in enumerate(lengths))


@pytest.mark.slow
def test_a_rollout_is_the_same_compiled_or_hosted():
    def rollout(kind):
        with opened(kind, 2) as batch:
            key = np.zeros(2, np.uint32)
            draw = OpponentDraw(np.int32([1, 0]), np.eye(3, dtype=np.float32)[1:], np.int32([0, 1]))
            # Greedy and without weights, the learner's slot takes the first legal move.
            players = Players(NetworkActor({}, greedy=True), first_and_last(batch.game.spec))
            arena = open_arena(batch, players, draw, np.int32([0, 1]), key)
            play = roll if isinstance(batch.game, Hosted) else eqx.filter_jit(roll)
            return play(batch, players, draw, arena, 12, key)[1]

    compiled, hosted = jax.device_get((rollout("compiled"), rollout("hosted")))
    done = hosted.trajectory.done
    assert [np.flatnonzero(column).tolist() for column in done.T] == [[6, 11], [4, 11]]
    np.testing.assert_equal(compiled.trajectory, hosted.trajectory)
    np.testing.assert_equal(compiled.results.where(done), hosted.results.where(done))
