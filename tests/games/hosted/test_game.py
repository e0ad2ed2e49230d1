import os
import threading

import pytest

from sparring.errors import GameError, InputError
from sparring.games.hosted.game import Hosted, best_workers
from sparring.games.settings import GameSettings

from toys.hosted_games import Pile, host, play


def test_a_batch_leaves_the_instance_alone():
    game = host(Pile)
    game.reset(0)
    play(game.batch(2), 5)
    assert game.step({0: 2}).observations[1][0] == 2
    assert game.step({1: 2}).reward == [-1, 1]
    with pytest.raises(InputError, match="Call reset first"):
        game.step({0: 1})


def test_the_instance_is_watched_too():
    game = host(Pile, "sleep", 8, timeout=0.4)
    game.reset(8)
    game.step({0: 2})
    game.step({1: 1})
    with pytest.raises(GameError, match=r"(?s)hung.*seed 8 .*\[\{0: 2\}, \{1: 1\}, \{0: 1\}\]"):
        game.step({0: 1})


@pytest.mark.parametrize(
    ("step_seconds", "count", "cores", "workers"),
    [
        (1e-2, 64, 1, 0),
        (1e-2, 1, 8, 0),
        (1e-5, 512, 8, 0),
        (1e-4, 4, 8, 0),
        (1e-2, 64, 8, 8),
        (1e-2, 3, 8, 3),
    ],
)
def test_workers_are_used_only_where_they_pay(step_seconds, count, cores, workers):
    assert best_workers(step_seconds, count, cores) == workers


def test_auto_makes_no_trial_on_one_core_and_one_trial_on_more(monkeypatch):
    made = []
    game = Hosted(lambda: made.append(1) or Pile(), GameSettings(name="toy"))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0})
    assert (game.batch(64).workers, len(made)) == (0, 1)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    game.batch(64)
    after_trial = len(made)
    game.batch(32)
    assert len(made) == after_trial > 1


def test_a_game_that_cannot_travel_stays_here_unless_workers_were_demanded(monkeypatch):
    lock = threading.Lock()
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    monkeypatch.setattr(Hosted, "_step_seconds", 1.0)
    batch = Hosted(lambda: lock and Pile(), GameSettings(name="toy")).batch(2)
    assert batch.workers == 2
    play(batch, 1)
    assert batch.workers == 0
    with pytest.raises(InputError, match=r"game\.workers to 0"):
        Hosted(lambda: lock and Pile(), GameSettings(name="toy", workers=1)).batch(2).reset(0)
