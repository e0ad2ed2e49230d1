import os
import signal
from contextlib import closing

import numpy as np
import pytest

import sparring
from sparring.errors import GameError
from sparring.games.catalog import make_game
from sparring.games.settings import GameSettings
from sparring.playing import stopping
from sparring.playing.batches import open_batch
from sparring.playing.playout import evaluate
from sparring.playing.seating import gather
from sparring.policies.bots import RandomBot

from toys import small_runs
from toys.long_games import Walk


def play(game):
    players, seating = gather([RandomBot()], 2).players, np.ones((2, 2), int)
    with closing(open_batch(game, 2)) as batch:
        return evaluate(batch, players, seating, np.zeros(2, int), np.random.default_rng(0)).results


def walk(length, prize=1.0, view=0.0):
    return Walk(*map(np.float32, (length, prize, view)))


def test_a_long_compiled_game_is_played_to_its_end():
    assert play(walk(2500)).length.tolist() == [2500, 2500]


@pytest.mark.parametrize(
    ("game", "message"),
    [
        (walk(3, prize=np.nan), "a utility that is not finite"),
        (walk(3, view=np.inf), "an observation that is not finite"),
        (walk(np.inf), "not ended after 100,000 steps"),
    ],
)
def test_a_broken_compiled_game_gives_no_result(game, message):
    with pytest.raises(GameError, match=message):
        play(game)


def test_an_endless_hosted_game_stops_at_its_limit():
    settings = GameSettings(name="python:toys.self_describing_games:Rounds", teams="by_name", max_steps=30)
    with pytest.raises(GameError, match="not ended after 30 steps"):
        play(make_game(settings, rounds=10**9))


@pytest.mark.slow
def test_a_utility_that_is_not_finite_stops_training(tmp_path):
    game = {"name": "python:toys.long_games:Walk", "args": {"length": 2, "prize": "nan"}}
    with pytest.raises(sparring.SparringError, match="utilities that are not finite"):
        small_runs.train(game, tmp_path, 1, {"evaluation.games": 0, "evaluation.score": "ranks"}, trust=True)


@pytest.mark.slow
def test_a_run_that_is_asked_to_stop_gives_up_an_endless_evaluation_and_saves(tmp_path, monkeypatch):
    class Terminate:
        def on_snapshot(self, member, path):
            if member.steps:
                os.kill(os.getpid(), signal.SIGTERM)

    monkeypatch.setattr(stopping, "_GRACE_SECONDS", -1.0)
    game = {"name": "python:toys.long_games:Walk", "args": {"length": 1e9}}
    with pytest.raises(sparring.Interrupted) as stop:
        small_runs.train(game, tmp_path, 100, callbacks=[Terminate()], trust=True)
    assert stop.value.run.status().steps == 5 * small_runs.UPDATE
