"""A resume can begin the next stage, or go on under other settings."""

import json
import logging
from types import SimpleNamespace

import pytest

import sparring
from sparring.errors import InputError

from toys.objective_games import Bribe
from toys.small_runs import UPDATE, GameLog, StopAt, outcome, train

GAME = "tic_tac_toe"
UNSCHEDULED = {
    "ppo.learning_rate": 1e-2,
    "ppo.entropy": 0.01,
    "gate": {"kind": "steps", "every": 2 * UPDATE},
    "evaluation.every": 4 * UPDATE,
}


def resume(run, updates=None, **options):
    return sparring.resume(run, steps=updates and updates * UPDATE, progress=False, **options)


def stages(*lengths):
    middle = {"matchmaker": "latest", "fresh": ["player"]}
    settings = zip("abc", lengths, ({}, middle, {}), strict=True)
    return {"stages": [{"name": name, "steps": length * UPDATE} | more for name, length, more in settings]}


class Events:
    def __init__(self):
        self.seen = []

    def on_start(self, run):
        self.seen.append(("start", run.experiment["game"]["name"]))

    def on_stage_end(self, stage, steps):
        self.seen.append((stage, steps // UPDATE))

    def on_end(self, run):
        self.seen.append((run.status().state, (run.path / "report.html").exists()))


@pytest.fixture(scope="module")
def begun(tmp_path_factory):
    return train(GAME, tmp_path_factory.mktemp("begun") / "run", 5, UNSCHEDULED)


def test_a_study_run_stage_by_stage_ends_as_one_that_had_those_lengths_from_the_start(tmp_path, caplog):
    planned = train(GAME, tmp_path / "planned", None, UNSCHEDULED | stages(3, 4, 2))
    events = Events()
    run = train(GAME, tmp_path / "run", 3, UNSCHEDULED | stages(50, 1, 50), callbacks=[events])
    assert "sparring resume RUN --stage b" in caplog.text
    caplog.clear()
    with pytest.raises(InputError, match="has not reached stage b, which comes before c"):
        resume(run, 9, stage="c")
    resume(run, 7, stage="b", callbacks=[events, StopAt(run.path, 5)])
    resume(run, callbacks=[events])
    run = resume(run, 9, stage="c", callbacks=[events])
    assert run.status().weights_sha256 == planned.status().weights_sha256
    assert run.stages == planned.stages == {"a": 3 * UPDATE, "b": 7 * UPDATE, "c": 9 * UPDATE}
    assert run.damage() == []
    assert not caplog.text
    start, finished = ("start", GAME), ("finished", True)
    assert events.seen == [
        *(start, finished),
        *(start, ("a", 3), ("stopped", True)),
        *(start, ("b", 7), finished),
        *(start, ("c", 9), finished),
    ]


def test_a_stopped_stage_ends_early_in_a_copy_and_the_next_keeps_its_own_length(tmp_path):
    folder = tmp_path / "run"
    run = train(GAME, folder, 6, UNSCHEDULED | stages(4, 1, 1), callbacks=[StopAt(folder, 2)])
    copy = resume(run, stage="b", out=tmp_path / "copy")
    assert copy.stages == {"a": 2 * UPDATE, "b": 3 * UPDATE, "c": 6 * UPDATE}
    assert sparring.Run(folder).status().stage == "a"


def test_a_setting_that_decides_nothing_leaves_the_run_as_an_unchanged_copy(begun, tmp_path):
    plain = resume(begun, 8, out=tmp_path / "plain")
    changed = resume(begun, 8, out=tmp_path / "changed", overrides={"checkpoint.keep": 5})
    assert outcome(changed) == outcome(plain)


def test_new_settings_hold_from_then_on_and_are_recorded(begun, tmp_path):
    first = resume(begun, 7, out=tmp_path / "first", overrides={"ppo.learning_rate": 1e-4})
    assert [row["learning_rate"] for row in first.metrics()] == pytest.approx([1e-2] * 5 + [1e-4] * 2)
    assert [each.sha256 for each in first.members[:3]] == [each.sha256 for each in begun.members]
    assert first.rating(1) is not None
    assert first.metrics()[:5] == begun.metrics()
    second = resume(first, 8, out=tmp_path / "second", overrides={"seed": 4})
    changes = json.loads((second.path / "manifest.json").read_text())["changes"]
    assert [(each["run"], each["steps"]) for each in changes] == [
        (str(begun.path), 5 * UPDATE),
        (str(first.path), 7 * UPDATE),
    ]
    assert second.status().changes[1].settings == {"seed": (0, 4)}
    assert resume(second, 9).damage() == []
    assert sparring.Run(begun.path).status().steps == 5 * UPDATE


def test_a_fixed_opponent_can_join_and_leave(begun, tmp_path):
    log = GameLog()
    overrides = {"opponents.fixed": {"random": 1}}
    joined = resume(begun, 7, out=tmp_path / "joined", overrides=overrides, callbacks=[log])
    assert set(log.column("opponent")) == {"random"}
    before, after = (run.checkpoint().part("main", "matchmaking")["games"] for run in (begun, joined))
    assert after[2 : 1 + len(before)].tolist() == before[1:].tolist() != [0] * (len(before) - 1)
    log = GameLog()
    resume(joined, 9, out=tmp_path / "left", overrides={"opponents.fixed": {}}, callbacks=[log])
    assert all(name.startswith("@") for name in log.column("opponent"))


def test_another_way_of_scoring_starts_new_ratings(begun, tmp_path, caplog):
    with caplog.at_level(logging.WARNING):
        copy = resume(begun, 6, out=tmp_path / "copy", overrides={"evaluation.score": "ranks"})
    assert "evaluation.score changes how games are played or scored" in caplog.text
    assert [row["steps"] for row in copy.metrics()] == [6 * UPDATE]


@pytest.mark.slow
def test_other_arguments_of_the_present_stage_start_new_ratings(tmp_path, caplog):
    run = train(Bribe, tmp_path / "run", 1, UNSCHEDULED)
    copy = resume(run, 2, out=tmp_path / "copy", overrides={"stages.0.args.bribe": 0.5})
    assert "changes how games are played or scored" in caplog.text
    assert [row["steps"] for row in copy.metrics()] == [2 * UPDATE]


def test_a_misnamed_callback_is_refused_before_a_copy_is_made(begun, tmp_path):
    with pytest.raises(InputError, match="on_game"):
        resume(begun, 9, out=tmp_path / "copy", callbacks=[SimpleNamespace(on_game=print)])
    assert not (tmp_path / "copy").exists()


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"network.activation": "tanh"}, "network.activation: a resume cannot change it"),
        ({"steps": 99}, "with --steps"),
        ({"dqn.learning_rate": 0.5}, "trains by ppo, which does not read it"),
        ({"stages.0.name": "other"}, "must begin with those that the run has had: main"),
        ({"learners.rival": {}}, "learners: a resume cannot change them"),
        ({"curiosity": {}}, "A resume cannot change curiosity"),
        ({"ppo.entropyy": 1}, "Did you mean 'entropy'"),
    ],
)
def test_a_change_that_cannot_take_effect_is_refused_before_anything_is_written(
    begun, tmp_path, overrides, cause
):
    with pytest.raises(InputError, match=cause):
        resume(begun, 9, out=tmp_path / "copy", overrides=overrides)
    assert not (tmp_path / "copy").exists()


def test_new_settings_need_a_copy_and_steps_to_apply_to(begun, tmp_path):
    with pytest.raises(InputError, match="--set needs --out"):
        resume(begun, 9, overrides={"seed": 1})
    with pytest.raises(InputError, match="no steps are left"):
        resume(begun, out=tmp_path / "copy", overrides={"seed": 1})
