"""Godot's link against our scene in a real headless Godot."""

import numpy as np
import pytest

from sparring.games import spaces
from sparring.games.engines.godot.link import GodotLink
from sparring.games.engines.link import LinkError, Options

from toys import links
from toys.godot_build import build, godot, journal
from toys.unity_build import tug

pytestmark = pytest.mark.slow


def seat(names, _teams):
    return [(place // 2 % 2, place // 2 + 1) for place in range(len(names))]


def session(project, **options):
    return links.session(GodotLink(0, seat), godot(), "--path", project, options=Options(**options))


def ends_of_one_agent(reports):
    return [row for row in links.rows(reports) if row["done"] and row["agent"] == 0]


def test_every_game_ends_once_with_its_result_even_if_it_restarts_without_done(tmp_path):
    project = build(tmp_path, arenas=1)
    with session(project, seed=3) as game:
        reports = [*game.play(400), game.receive()]
    expected = [{0: 1, 1: -1, None: np.nan}[each["winner"]] for each in journal(project, "game")]
    ends = ends_of_one_agent(reports)
    assert np.isnan(expected).any()
    np.testing.assert_equal([row["outcome"] for row in ends], expected)
    np.testing.assert_equal([np.nan if row["cut_short"] else row["reward"] for row in ends], expected)
    for row in links.rows(reports):
        cue = row["observation"][: tug.CUES].argmax()
        assert row["done"] or (~row["legal"]).tolist() == (tug.forbidden(cue) or [False] * 6)
    assert journal(project, "forbidden") == []
    assert journal(project)[-1]["event"] == "quit"


def test_games_that_merge_have_no_result_and_a_reset_brings_none(tmp_path):
    with session(build(tmp_path, arenas=1, marks=0.2), action_repeat=8) as game:
        merged = [row for row in ends_of_one_agent(game.play(20)) if abs(row["reward"]) > 1]
        assert merged
        assert all(row["cut_short"] for row in merged)
        game.receive()
        game.link.act([np.array([[0, 0], [1, 0]]), np.array([[0, 0], [0, 0]])])
        game.receive()
        game.link.reset({})
        assert not any(row["done"] or row["reward"] for row in links.rows([game.receive()]))


def test_an_old_plugins_camera_and_mixed_actions_work(tmp_path):
    project = build(tmp_path, arenas=1, old=True, info=False, camera=True, hybrid=True)
    with session(project) as game:
        left, _ = game.receive().records
        game.link.act([np.array([[3, 1, 0.5, -0.25]] * 2), np.array([[2, 0, 1, 0]] * 2)])
        game.receive()
    image = spaces.unflatten(left.behaviour.observation, left.observation[0])["camera_2d"]
    assert (image.shape, image[1, 4].tolist(), image.sum()) == ((5, 6, 3), [10, 20, 30], 60)
    taken = [(each["move"], each["shout"], each["lean"]) for each in journal(project, "action")]
    assert taken[4::2] == [(3, 1, [0.5, -0.25]), (2, 0, [1, 0])]


def test_nan_and_infinity_are_passed_on_and_a_crash_is_named(tmp_path):
    with session(build(tmp_path, nan=2, crash=3)) as game:
        np.testing.assert_equal(game.play(2)[1].records[0].observation[:2, 0], [np.nan, np.inf])
        with pytest.raises(LinkError, match="it hung up"):
            game.link.receive(lambda: None)
