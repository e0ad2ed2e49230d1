import numpy as np
import pytest

import sparring
from sparring.errors import GameError, InputError
from sparring.playing.batches import open_batch
from sparring.playing.playout import evaluate
from sparring.playing.seating import gather
from sparring.policies.bots import RandomBot

from toys.duels import LONG, SHORT, listen, open_duels

pytestmark = pytest.mark.usefixtures("engines")


def play(game, home):
    players, random = gather([RandomBot()], 2).players, np.random.default_rng(0)
    return evaluate(
        open_batch(game, 1), players, np.ones((len(home), 2), int), np.array(home), random
    ).results


def test_a_few_games_at_a_time_do_not_favour_short_ones(monkeypatch):
    game, _ = open_duels(monkeypatch)
    lengths = np.concatenate([play(game, [0, 0]).length for _ in range(150)])
    assert np.mean(lengths == SHORT) == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("rules", [{}, {"size": 2}, {"size": 2, "groups": True}, {"staggered": True}])
def test_each_game_counts_once_from_the_side_that_was_asked_for(monkeypatch, rules):
    game, link = open_duels(monkeypatch, **rules)
    before, home = len(link.winners), [0, 1] * 50
    results = play(game, home)
    assert 100 <= len(link.winners) - before < 125
    assert results.home.tolist() == home
    assert results.rank.tolist() == [[1, 0] if length == LONG else [0, 1] for length in results.length]


def test_a_match_in_which_both_teams_always_win_has_no_result_and_says_why(monkeypatch, caplog):
    listen(monkeypatch, ending="both")
    with pytest.raises(GameError, match="None of 8 games"):
        sparring.match("unity:editor", "random", "random", games=8)
    assert "both teams seem to win" in caplog.text
    assert [each.code for each in sparring.check("unity:editor", games=8).findings] == ["two_winners"]


def test_a_game_that_does_not_end_in_time_is_named(monkeypatch):
    game, _ = open_duels(monkeypatch)
    game.settings = game.settings.replace(max_steps=3)
    with pytest.raises(GameError, match="had not ended after 3 steps"):
        play(game, [0] * 8)


def test_games_cannot_be_followed_one_by_one(monkeypatch):
    with pytest.raises(InputError, match="restarts its own games"):
        open_batch(open_duels(monkeypatch)[0], 1, stepwise=True)
