"""Whatever interrupts a run, it ends as an unbroken one does."""

import errno
import json
import os
import shutil

import pytest
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

import sparring
from sparring.errors import DivergenceError, StorageError
from sparring.runs.selection import stored_policy

from toys.small_runs import UPDATE, StopAt, lesson, outcome, train

GAME = "tic_tac_toe"
BUSY = {
    "matchmaker": {"kind": "quality", "latest": 0.3},
    "gate": {"kind": "either", "every": 2 * UPDATE, "games": 40, "rate": 0.55},
    "evaluation.every": 3 * UPDATE,
    "checkpoint.seconds": 0,
}


def resume(run, **options):
    return sparring.resume(run, progress=False, trust=True, **options)


def checkpoints(folder):
    return sorted((folder / "checkpoints").iterdir())


def event_steps(folder):
    files = sorted(folder.rglob("*tfevents*"))
    events = [event for file in files for event in LegacyEventFileLoader(str(file)).Load()]
    return [event.step for event in events for value in event.summary.value if value.tag == "main/elo"]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return outcome(train(GAME, tmp_path_factory.mktemp("unbroken"), 24, BUSY))


def test_a_run_stopped_after_every_update_equals_an_unbroken_one(tmp_path, unbroken):
    run = train(GAME, tmp_path, 24, BUSY, callbacks=[StopAt(tmp_path, 1)])
    for updates in range(2, 25):
        assert (run.status().state, run.status().steps) == ("stopped", (updates - 1) * UPDATE)
        run = resume(run, callbacks=[StopAt(tmp_path, updates)])
    assert outcome(run) == unbroken
    assert len(run.members) > 8  # More than fit in memory.
    assert event_steps(tmp_path) == list(range(UPDATE, 25 * UPDATE, UPDATE))


def test_another_seed_gives_another_run(tmp_path, unbroken):
    assert train(GAME, tmp_path, 24, BUSY, seed=1).status().weights_sha256 != unbroken[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "settings"),
    [
        (
            "Hunt",
            {
                "stages": [{"name": "a", "steps": 3 * UPDATE}, {"name": "b", "train": ["prey"]}],
                "matchmaker": "pfsp",
            },
        ),
        ("Recall", {"network.memory": 16}),
    ],
)
def test_stages_several_learners_and_memory_resume_exactly(tmp_path, game, settings):
    expected = outcome(train(lesson(game), tmp_path / "unbroken", 7, settings))
    run = train(lesson(game), tmp_path / "run", 7, settings, callbacks=[StopAt(tmp_path / "run", 1)])
    for updates in (3, 4, 7):
        run = resume(run, callbacks=[StopAt(run.path, updates)])
    assert outcome(run) == expected


@pytest.mark.slow
def test_a_crash_at_any_write_loses_nothing_that_a_resume_does_not_redo(tmp_path, monkeypatch):
    """The disk fills up at the n-th sync, for every n until a run gets through."""
    expected, real = outcome(train(GAME, tmp_path / "unbroken", 3, BUSY | {"gate.every": UPDATE})), os.fsync
    for failing in range(1, 200, 2):
        calls, folder = iter(range(1, 1000)), tmp_path / str(failing)

        def fsync(descriptor, calls=calls, failing=failing):
            if next(calls) >= failing:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            real(descriptor)

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fsync)
            try:
                train(GAME, folder, 3, BUSY | {"gate.every": UPDATE})
                break
            except StorageError as error:
                message = str(error)
        assert "full" in message
        started = (folder / "manifest.json").exists()
        assert (
            outcome(resume(folder) if started else train(GAME, folder, 3, BUSY | {"gate.every": UPDATE}))
            == expected
        )
        assert event_steps(folder) == [UPDATE, 2 * UPDATE, 3 * UPDATE]
    assert 20 < failing < 199


@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda data: data[:-1] + bytes([data[-1] ^ 1])]
)
def test_a_damaged_checkpoint_falls_back_to_the_one_before_and_says_so(tmp_path, unbroken, caplog, damage):
    train(GAME, tmp_path, 24, BUSY, callbacks=[StopAt(tmp_path, 10)])
    newest = checkpoints(tmp_path)[-1]
    newest.write_bytes(damage(newest.read_bytes()))
    with (tmp_path / "metrics.jsonl").open("a") as metrics:
        metrics.write('{"steps": 99')
    assert sparring.status(tmp_path).steps == 9 * UPDATE
    assert len(sparring.load_run(tmp_path).metrics()) == 10
    assert outcome(resume(tmp_path)) == unbroken
    assert newest.name in caplog.text
    assert f"Falling back to the checkpoint at step {9 * UPDATE:,}" in caplog.text
    assert {newest.name, "metrics.jsonl"} <= {file.name for file in (tmp_path / "set-aside").rglob("*")}
    assert event_steps(tmp_path) == list(range(UPDATE, 25 * UPDATE, UPDATE))


def test_a_run_without_a_whole_checkpoint_is_left_as_it_is(tmp_path):
    train(GAME, tmp_path, 2)
    for file in checkpoints(tmp_path):
        file.write_bytes(b"")
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(sparring.InputError, match="Every checkpoint"):
        resume(tmp_path)
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "settings", "cause"),
    [
        ({"name": lesson("Poisoned"), "args": {"after": 20.0}}, {}, "because the rewards of stall are not"),
        (GAME, {"ppo.learning_rate": {"start": 1e-3, "end": 1e60, "shape": "exponential"}}, "learning_rate"),
    ],
)
def test_a_nan_stops_the_run_with_its_cause_and_spares_the_checkpoint(tmp_path, game, settings, cause):
    with pytest.raises(DivergenceError, match=cause):
        train(game, tmp_path, 40, settings | {"checkpoint.seconds": 0})
    assert sparring.status(tmp_path).steps > 0
    weights = stored_policy(sparring.load_run(tmp_path)).weights
    assert all((array == array).all() and abs(array).max() < float("inf") for array in weights.values())


def test_train_never_overwrites(tmp_path):
    before = outcome(train(GAME, tmp_path / "run", 1))
    (tmp_path / "notes.txt").write_text("mine")
    for out, message in (
        ("run", "already holds a run"),
        (".", "not an empty folder"),
        ("notes.txt", "not an empty"),
    ):
        with pytest.raises(sparring.InputError, match=message):
            train(GAME, tmp_path / out, 1)
    assert outcome(sparring.load_run(tmp_path / "run")) == before


def test_a_larger_total_stretches_the_schedules_and_is_remembered(tmp_path, caplog):
    run = train(GAME, tmp_path, 4)
    assert outcome(resume(run)) == outcome(resume(run, steps=UPDATE)) == outcome(run)
    assert "already reached" in caplog.text
    resume(run, steps=8 * UPDATE, callbacks=[StopAt(tmp_path, 5)])
    rates = [row["learning_rate"] for row in resume(run).metrics()]
    assert rates == pytest.approx([1e-2, 7.75e-3, 5.5e-3, 3.25e-3, 5.5e-3, 4.375e-3, 3.25e-3, 2.125e-3])


def test_a_total_at_which_the_rate_has_still_run_out_is_refused(tmp_path):
    run = train(GAME, tmp_path, 4, {"ppo.learning_rate": {"start": 1e-2, "end": 1e-10, "over": 0.5}})
    with pytest.raises(sparring.InputError, match=f"learn nothing more.*above {8 * UPDATE:,}"):
        resume(run, steps=6 * UPDATE)
    assert sparring.status(run).state == "finished"
    assert resume(run, steps=16 * UPDATE).metrics()[4]["learning_rate"] == pytest.approx(5e-3)


def test_a_branch_from_a_stage_leaves_the_run_alone(tmp_path):
    run = train(GAME, tmp_path / "run", 6, {"stages": [{"name": "a", "steps": 2 * UPDATE}, {"name": "b"}]})
    with pytest.raises(sparring.InputError, match="--out"):
        resume(run, stage="a", steps=4 * UPDATE)
    longer = resume(run, stage="a", steps=4 * UPDATE, out=tmp_path / "longer")
    assert [row["stage"] for row in longer.metrics()] == ["a"] * 4
    assert [row["stage"] for row in resume(longer, steps=5 * UPDATE).metrics()] == ["a"] * 4 + ["b"]
    assert (
        outcome(resume(run, stage="a", out=tmp_path / "again"))
        == outcome(run)
        == outcome(sparring.load_run(run))
    )


def test_a_run_that_names_code_is_read_freely_and_resumed_only_on_trust(tmp_path):
    code = tmp_path / "callback.py"
    code.write_text("from sparring import Callback\n")
    run = train(GAME, tmp_path / "run", 1, {"callbacks": [f"python:{code}:Callback"]})
    code.write_text("raise SystemExit('imported')\n")
    assert sparring.status(run).steps == UPDATE
    with pytest.raises(sparring.InputError, match=r"callback.py:Callback.*--trust"):
        sparring.resume(run, steps="1M")
    with pytest.raises(sparring.InputError, match="--trust"):
        sparring.check(run.path / "experiment.yaml")
    manifest = json.loads((run.path / "manifest.json").read_text())
    manifest["experiment"]["game"]["name"] = f" Python:{code}:make"
    (run.path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(sparring.InputError, match="--trust"):
        sparring.match(run, "random", "random")


def test_a_run_that_has_lost_its_checkpoints_is_not_started_again(tmp_path):
    train(GAME, tmp_path, 2)
    policy = (tmp_path / "policy.safetensors").read_bytes()
    (tmp_path / "policy.safetensors").write_bytes(b"stale")
    resume(tmp_path)
    shutil.rmtree(tmp_path / "checkpoints")
    with pytest.raises(sparring.InputError, match="are gone"):
        resume(tmp_path)
    assert (tmp_path / "policy.safetensors").read_bytes() == policy


def test_a_run_of_a_newer_format_is_refused(tmp_path):
    manifest = train(GAME, tmp_path, 1).path / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 99}))
    with pytest.raises(sparring.InputError, match="99"):
        sparring.status(tmp_path)


@pytest.mark.slow
def test_the_stored_experiment_repeats_the_run(tmp_path):
    run = train(lesson("Hunt"), tmp_path / "run", 3)
    again = sparring.train(run.path / "experiment.yaml", out=tmp_path / "again", progress=False, trust=True)
    assert again.experiment == run.experiment
    assert outcome(again) == outcome(run)
