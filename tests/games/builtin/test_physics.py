"""What holds for all three physics games, and for their presets."""

import jax
import numpy as np
import pytest

import sparring
from sparring.games.builtin.physics import rules

from toys.physics_episodes import SCRIPTED, assert_close, played
from toys.small_runs import run_command

NAMES = ["tennis", "soccer", "strikers_vs_goalie"]
each_game = pytest.mark.parametrize("name", NAMES)


@each_game
def test_every_game_ends_with_one_result_for_each_team(name):
    record, sides = played(name), rules.sides(sparring.make_game(name).spec)
    assert not record.live[-1].any()
    assert {-1, 1} <= set(record.utility[:, 0]) <= {-1, 0, 1}
    np.testing.assert_array_equal(record.utility, record.utility[:, :1] * sides)
    np.testing.assert_array_equal(record.rewards, record.rewards[..., :1] * sides)


@each_game
def test_shaping_never_touches_the_play_or_the_result(name):
    plain, shaped = played(name, shaping=0.0), played(name, shaping=20.0)
    assert np.abs(shaped.rewards - plain.rewards).max() > 1
    assert_close((plain.states, plain.utility), (shaped.states, shaped.utility), tolerance=0)


@each_game
def test_without_shaping_the_only_reward_is_the_result(name):
    record = played(name, shaping=0.0)
    last = record.live & ~np.roll(record.live, -1, axis=0)
    np.testing.assert_array_equal(record.rewards, last[..., None] * record.utility)


@each_game
def test_no_way_of_playing_earns_more_shaping_than_another(name):
    record = played(name)
    at_start = jax.jit(jax.vmap(sparring.make_game(name).potential))(record.at(0))
    assert_close(record.rewards[..., 0].sum(axis=0), record.utility[:, 0] - at_start)


@each_game
@pytest.mark.parametrize("team", [0, 1])
def test_the_scripted_bot_beats_random_players(name, team):
    games = SCRIPTED[:, team] & ~SCRIPTED[:, 1 - team]
    assert (played(name).utility[games, -team].mean() + 1) / 2 >= 0.9


@pytest.mark.parametrize(
    ("name", "ball"), [("tennis", "e3f54a"), ("soccer", "f4f7f2"), ("strikers_vs_goalie", "f4f7f2")]
)
def test_a_picture_shows_the_ball_where_it_is(name, ball):
    game, state = sparring.make_game(name), played(name).at((0, 0))

    def picture(x):
        position = type(state.ball.position)(np.float32(x), np.float32(4.2))
        return game.render(state._replace(ball=state.ball._replace(position=position)))

    left, right = picture(-1), picture(3)
    assert (left.dtype, left.shape[1:], left.shape[0] % 2) == (np.uint8, (640, 3), 0)
    at_left, at_right = ((each == list(bytes.fromhex(ball))).all(axis=2) for each in (left, right))
    pixels_in_a_metre = 640 / 18.8
    for only, x in ((at_left & ~at_right, -1), (at_right & ~at_left, 3)):
        rows, columns = np.nonzero(only)
        assert columns.mean() == pytest.approx(320 + x * pixels_in_a_metre, abs=3)
        assert rows.mean() < len(left) / 2


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("tennis", {"gravity": 0}),
        ("tennis", {"gravity": float("nan")}),
        ("tennis", {"shaping": "much"}),
        ("soccer", {"team_size": 0}),
        ("soccer", {"team_size": 6}),
        ("soccer", {"team_size": 1.5}),
        ("strikers_vs_goalie", {"shaping": -1}),
    ],
)
def test_a_bad_argument_is_refused_by_name(name, args):
    with pytest.raises(sparring.InputError, match=next(iter(args))):
        sparring.make_game(name, **args)


@each_game
def test_a_preset_keeps_the_scripted_bot_out_of_training(name):
    preset = sparring.check(name, overrides={"seed": 0})
    assert set(preset["opponents"]["fixed"]) <= {"random"}
    assert preset["matchmaker"]["kind"] == "ghost"


@pytest.mark.slow
def test_a_short_run_of_the_soccer_preset_beats_both_bots(tmp_path):
    """As a command, so with the compiler's usual settings."""
    flags = "--steps", "400k", "--set", "evaluation.every=1M", "--set", "gate.every=100k"
    finished = run_command("train", "soccer", "--out", tmp_path, *flags)
    assert finished.returncode == 0, finished.stderr
    scores = sparring.status(tmp_path).scores
    assert scores["random"] > 0.85
    assert scores["scripted"] > 0.6
