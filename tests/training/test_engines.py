"""Whole runs of engine games: the stand-in for Unity, a real Godot, and a game in this process."""

import json

import numpy as np
import pytest

import sparring
from sparring.errors import GameError, InputError
from sparring.games.engines.instance import Instance
from sparring.games.engines.link import LinkError
from sparring.games.engines.rows import Rows
from sparring.runs.folder import STOP
from sparring.runs.ratings import Ratings

from toys import godot_build
from toys.duels import listen
from toys.engine_runs import rank_correlation, started, survivors
from toys.unity_build import build, journal

LESSONS = [*({"value": length, "reward": 0.6} for length in range(2, 8)), {"value": 8}]
TINY = {"ppo.length": 16, "network.hidden": [8], "ppo.epochs": 1}


def train(game, out, steps, overrides=None, **options):
    return sparring.train(
        {"game": game}, out=out, steps=steps, seed=1, overrides=overrides, progress=False, **options
    )


def rows(run):
    return [json.loads(line) for line in (run.path / "metrics.jsonl").read_text().splitlines()]


def last_reward(path):
    return np.mean([game["reward"] for game in journal(path, "game")[-200:]])


def require_learned_tug(run, path):
    assert sparring.match(run.path, run.path, "random", games=200, seed=1, trust=True).score >= 0.9
    assert rank_correlation(run) >= 0.8
    assert journal(path, "game")
    assert not journal(path, "forbidden")


@pytest.mark.slow
def test_self_play_on_the_stand_in(tmp_path):
    path = build(tmp_path, "tug")
    run = train(f"unity:{path}", tmp_path / "run", 10_000)
    assert not survivors(path, seconds=0)
    assert [each["seed"] for each in journal(path, "welcome")] == [
        1
    ]  # The survey's process went on to train.
    assert 2 < rows(run)[-1]["game/Tug/Rounds"] <= 8
    require_learned_tug(run, path)
    with pytest.raises(InputError, match=r"would start unity:.*--trust"):
        sparring.resume(run.path, steps=20_000)


@pytest.mark.slow
def test_self_play_in_godot(tmp_path, monkeypatch):
    monkeypatch.setenv("GODOT", str(godot_build.godot()))
    project = godot_build.build(tmp_path / "stated", info=False, arenas=2)
    with pytest.raises(InputError, match=r"seem to play each other.*game\.teams"):
        sparring.check(f"godot:{project}")
    project = godot_build.build(tmp_path)
    run = train({"name": f"godot:{project}", "teams": [[0, 1], [2, 3]]}, tmp_path / "run", 10_000)
    require_learned_tug(run, project)


class Killer:
    """It kills one of the build's processes after each of ten updates, and then stops the run."""

    def __init__(self, path):
        self._path, self.kills = path, 0

    def on_start(self, run):
        self._stop = run.path / STOP

    def on_update(self, progress):
        if self.kills < 10:
            started(self._path)[0].kill()
            self.kills += 1
        else:
            self._stop.touch()


@pytest.mark.slow
def test_a_curriculum_opens_the_lock_through_kills_and_a_resume(tmp_path):
    path = build(tmp_path, "lock", arenas=16)
    game = {"name": f"unity:{path}", "args": {"length": LESSONS}, "engine": {"processes": 2}}
    killer = Killer(path)
    run = train(game, tmp_path / "run", 32_000, callbacks=[killer])
    before, seen = rows(run)[-1]["lesson/length"], len(journal(path, "parameter"))
    assert (killer.kills, len(journal(path, "start"))) == (10, 12)
    run = sparring.resume(run.path, trust=True, progress=False)
    lessons = [row["lesson/length"] for row in rows(run)]
    assert lessons == sorted(lessons)
    assert 0 < before < lessons[-1] == len(LESSONS) - 1
    assert len(journal(path, "parameter")) > seen
    assert last_reward(path) > 0.7
    assert not survivors(path, seconds=0)
    control = build(tmp_path / "control", "lock", arenas=32)
    train({"name": f"unity:{control}", "args": {"length": 8}}, tmp_path / "without", 32_000)
    assert last_reward(control) < 0.05


@pytest.mark.slow
def test_aiming_takes_the_continuous_action(tmp_path, monkeypatch):
    def hits(name):
        policy = sparring.load_policy(
            train(f"unity:{path}", tmp_path / name, 16_000, {"ppo.learning_rate": 0.01}).path
        )
        cases = [(target, colour) for target in np.linspace(-0.8, 0.8, 9) for colour in (0, 1)]
        layout, player = policy.game.roles[0].layout, policy.start(greedy=True)
        actions = [layout.from_native(player.act({"VectorSensor": np.array(case)})) for case in cases]
        return np.mean((abs(np.flip(actions, axis=1) - cases) < 0.3).all(axis=1))

    path, act = build(tmp_path, "aim", hybrid=True, arenas=32), Instance.act
    assert hits("run") > 0.9
    monkeypatch.setattr(Instance, "act", lambda self, actions: act(self, [each * [1, 0] for each in actions]))
    assert hits("without") < 0.5


@pytest.mark.slow
def test_a_sacrifice_is_learned_only_if_the_dead_are_credited(tmp_path, monkeypatch):
    def pay_the_living(self, reading, events):
        for episode, reward in reading.group_rewards:
            seats = [place for _, place in living.get(episode, ())]
            events.reward[self.row_of(episode), seats] += reward
        living.update(
            {each.episode: [*each.episode.members] for agents in reading.deciding for each in agents}
        )

    path, living = build(tmp_path, "sacrifice", arenas=32), {}
    train(f"unity:{path}", tmp_path / "run", 8000)
    assert last_reward(path) > 0.9
    monkeypatch.setattr(Rows, "_pay", pay_the_living)
    train(f"unity:{path}", tmp_path / "without", 8000)
    assert last_reward(path) < 0.5


@pytest.mark.slow
def test_the_editor_is_rated_within_its_share_and_ends_resumable_when_it_is_stopped(tmp_path, monkeypatch):
    links, calls = listen(monkeypatch), []
    often = TINY | {"gate.every": 64, "game.engine.survey": 10}
    counter = type("Counter", (), {"on_update": lambda *_: calls.append(links[0].calls)})()
    run = train("unity:editor", tmp_path / "run", 64 * 100, often, callbacks=[counter])
    state = run.checkpoint().state
    assert len(links) == 1
    assert calls[-2] < 1.35 * 16 * 100
    assert 3 < sum(member.rated for member in state.members) < 20
    assert Ratings(state.pairings).of(state.members[-1].number, 0) is not None
    assert len(sparring.tournament(run.path, [f"{run.path}@0", run.path], games=8).ratings) == 2
    assert sparring.rate(run.path, games=16, progress=False).games >= 16
    monkeypatch.setattr(type(links[0]), "act", _stop_after(100))
    with pytest.raises(GameError, match=r"unity:editor failed .*it was stopped"):
        sparring.resume(run.path, steps=64 * 200, progress=False)
    assert sparring.check(run.path)["population_size"] >= len(state.members)


def _stop_after(calls):
    def act(link, actions):
        if link.calls > calls:
            raise LinkError("it was stopped")

    return act


@pytest.mark.slow
def test_a_game_that_both_teams_win_trains_unrated(tmp_path, monkeypatch, caplog):
    listen(monkeypatch, ending="both")
    run = train("unity:editor", tmp_path / "run", 640, TINY)
    assert (run.status().state, run.status().rating, run.checkpoint().state.pairings) == (
        "finished",
        None,
        [],
    )
    assert rows(run)[-1]["unrated/both_won"] > 0
    assert rows(run)[-1]["elo"] == 1200
    assert caplog.text.count("both teams seem to win") == 1


@pytest.mark.slow
def test_lessons_end_by_progress_and_by_rating_and_ratings_start_afresh(tmp_path, monkeypatch):
    links = listen(monkeypatch)
    args = {
        "a": [{"value": 1, "progress": 0.5}, {"value": 2}],
        "b": [{"value": 1, "rating": -2000}, {"value": 2, "rating": 2000}, {"value": 3}],
    }
    run = train(
        {"name": "unity:editor", "args": args, "engine": {"rating_share": 1}}, tmp_path / "run", 640, TINY
    )
    assert [(row["lesson/a"], row["lesson/b"]) for row in rows(run)] == [(0, 0)] + [(0, 1)] * 4 + [(1, 1)] * 5
    assert [each for each in links[0].resets if each][-3:] == [{"a": 1, "b": 1}, {"b": 2}, {"a": 2}]
    first_games = [each for each in run.checkpoint().state.pairings if each[:2] == ("@0/0", "random/0")]
    assert len(first_games) == 1


@pytest.mark.slow
def test_psro_fills_its_table_from_an_engine(tmp_path, monkeypatch):
    listen(monkeypatch)
    settings = TINY | {"scheme": {"kind": "sequential", "games": 16}, "gate": {"kind": "steps", "every": 128}}
    status = train("unity:editor", tmp_path / "run", 384, settings).status()
    assert (status.state, status.population_size) == ("finished", 4)
    assert status.rating is not None


@pytest.mark.parametrize(
    ("settings", "options", "problem"),
    [
        ({}, {"workers": 2}, "without --workers or --ray"),
        ({"stages": [{"name": "a", "args": {"x": 1}}]}, {}, "a list of lessons"),
        ({"game.args.x": [{"value": 1, "reward": 1, "role": "Dual"}, {"value": 2}]}, {}, "no role 'Dual'"),
        (
            {"game.args.x": [{"value": 1, "reward": 1}, {"value": 2}], "scheme": "sequential"},
            {},
            "never changes",
        ),
        ({"algorithm": "alphazero"}, {}, "move at the same time"),
    ],
)
def test_what_an_engine_cannot_do_is_refused(tmp_path, monkeypatch, settings, options, problem):
    listen(monkeypatch)
    with pytest.raises(InputError, match=problem):
        train("unity:editor", tmp_path / "run", 64, settings | {"game.engine.survey": 10}, **options)
    assert not (tmp_path / "run").exists()
