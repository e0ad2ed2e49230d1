"""Damage to a run is never silent, and a command that is refused leaves the run as it was."""

import errno
import json
import os
import shlex
import shutil
from dataclasses import replace

import pytest

import sparring
from sparring.errors import InputError, StorageError
from sparring.runs.folder import RunFolder

from toys.run_failures import contents
from toys.small_runs import UPDATE, outcome, train
from toys.sweeps import command

SETTINGS = {
    "gate.every": UPDATE,
    "checkpoint.seconds": 0,
    "stages": [{"name": "a", "steps": 2 * UPDATE}, {"name": "b"}],
}
NEWEST = f"checkpoints/{4 * UPDATE:012d}.safetensors"
OLDER = f"checkpoints/{3 * UPDATE:012d}.safetensors"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    first = train("tic_tac_toe", tmp_path_factory.mktemp("first"), 1)
    return train("tic_tac_toe", tmp_path_factory.mktemp("run"), 4, SETTINGS | {"start_from": str(first.path)})


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original.path, tmp_path / "run")


def resume(run, updates=5, **options):
    return sparring.resume(run, steps=updates * UPDATE, progress=False, **options)


def replace_by(name):
    return lambda run, file: shutil.copyfile(run / name, file)


def delete(run, file):
    file.unlink()


def cut(run, file):
    os.truncate(file, file.stat().st_size - 40)


def change_a_digit(run, file):
    file.write_text(file.read_text().replace("512", "513", 1))


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("policies/000002.safetensors", replace_by("policies/000001.safetensors")),
        ("policies/000001.safetensors", delete),
        ("imported/*", replace_by("policy.safetensors")),
        ("imported/*", delete),
    ],
)
def test_check_and_resume_refuse_alike_and_change_nothing(run, name, damage):
    damage(run, file := next(run.glob(name)))
    before = contents(run)
    with pytest.raises(InputError, match=rf"{file.name}.*start_from") as refusal:
        resume(run)
    with pytest.raises(InputError) as finding:
        sparring.check(run)
    assert str(finding.value) == str(refusal.value)
    assert (contents(run), sparring.status(run).state) == (before, "finished")


@pytest.mark.parametrize(
    ("name", "damage", "status_sees_it"),
    [
        (NEWEST, delete, True),
        (NEWEST, replace_by(OLDER), True),
        (OLDER, cut, False),
        ("stages/a.safetensors", replace_by("stages/b.safetensors"), False),
        ("experiment.yaml", cut, False),
        ("metrics.jsonl", change_a_digit, True),
        ("metrics.jsonl", delete, True),
        ("evaluations.jsonl", cut, True),
    ],
)
def test_lesser_damage_is_named_and_the_run_goes_on(run, caplog, name, damage, status_sees_it):
    damage(run, run / name)
    assert (name in "".join(sparring.status(run).damage)) == status_sees_it
    with pytest.raises(InputError, match=name):
        sparring.check(run)
    caplog.clear()
    assert resume(run).status().steps == 5 * UPDATE
    assert name in caplog.text


def test_a_policy_is_read_only_from_the_file_that_the_run_wrote(run):
    shutil.copyfile(run / "policies/000001.safetensors", run / "policies/000003.safetensors")
    shutil.copyfile(run / OLDER, run / "stages/a.safetensors")
    for selector, name in (("3", "000003"), ("a", "a")):
        with pytest.raises(InputError, match=f"{name}.safetensors is not the"):
            sparring.load_policy(f"{run}@{selector}")


def test_a_cut_log_loses_one_row_and_is_not_forgotten(run, caplog):
    cut(run, run / "metrics.jsonl")
    assert [row["steps"] // UPDATE for row in resume(run).metrics()] == [1, 2, 3, 5]
    assert "metrics.jsonl has 1 damaged line" in caplog.text
    assert "Damage: " in command("status", run)


@pytest.mark.parametrize("verb", [sparring.status, sparring.check, sparring.load_policy, sparring.report])
def test_every_reader_says_that_the_checkpoints_are_gone(run, verb):
    shutil.rmtree(run / "checkpoints")
    with pytest.raises(InputError, match=r"checkpoints are gone.*start_from=.*policy.safetensors"):
        verb(run)


@pytest.mark.parametrize("key", ["game", "stages", "scheme", "opponents"])
def test_a_manifest_that_lacks_a_key_gets_one_line(run, key):
    content = json.loads((run / "manifest.json").read_text())
    del content["experiment"][key]
    (run / "manifest.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match=rf"\A.*manifest.json is damaged at 'experiment.{key}'.*\Z"):
        sparring.status(run)


def test_a_changed_manifest_does_not_pass_for_the_runs_own(run):
    manifest = run / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"seed": 0', '"seed": 1'))
    for verb in (sparring.check, resume):
        with pytest.raises(InputError, match=r"manifest.json has changed"):
            verb(run)


def test_a_cut_experiment_is_not_taken_for_the_runs_own(run, caplog):
    file = run / "experiment.yaml"
    file.write_text(file.read_text().partition("\nstages:")[0])
    assert len(sparring.check(file)["stages"]) == 1
    assert "experiment.yaml is not as its run wrote it" in caplog.text


def test_a_run_does_not_go_on_with_another_version_of_its_game(run):
    checkpoint = RunFolder(run).checkpoint()
    record = checkpoint.state.learners["main"]
    record.header = record.header.model_copy(update={"game": replace(record.header.game, version=0)})
    checkpoint.write(run / NEWEST)
    with pytest.raises(InputError, match="does not fit this game"):
        resume(run)


def test_a_copy_that_the_disk_cut_short_can_be_made_again(run, tmp_path, monkeypatch):
    real, copy = os.fsync, tmp_path / "copy"

    def fsync(descriptor):
        if (copy / "policies/000002.safetensors").exists():
            shutil.copytree(copy, tmp_path / "killed")  # What a kill at this moment would leave.
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        real(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(StorageError, match="try again"):
            resume(run, out=copy)
    (tmp_path / "killed/notes.txt").touch()
    with pytest.raises(InputError, match="not an empty folder"):
        resume(run, out=tmp_path / "killed")
    (tmp_path / "killed/notes.txt").unlink()
    assert (
        outcome(resume(run, out=copy))
        == outcome(resume(run, out=tmp_path / "killed"))
        == outcome(resume(run))
    )


def test_a_new_total_is_on_disk_before_the_slow_start(run, tmp_path, monkeypatch):
    def prepare(*_, **__):
        shutil.copytree(run, tmp_path / "killed")
        raise InputError("The game cannot be opened.")

    before = contents(run), (run / "report.html").read_bytes()
    monkeypatch.setattr("sparring.training.config.setup.prepare", prepare)
    with pytest.raises(InputError, match="cannot be opened"):
        resume(run, 16)
    killed = sparring.status(tmp_path / "killed")
    assert (killed.state, killed.steps, killed.budget) == ("crashed", 4 * UPDATE, 16 * UPDATE)
    assert not (tmp_path / "killed/report.html").exists()
    assert (contents(run), (run / "report.html").read_bytes()) == before


@pytest.mark.parametrize("change", ["rename", "reshape"])
def test_games_in_progress_that_do_not_fit_start_again(run, caplog, change):
    checkpoint = RunFolder(run).checkpoint()
    for name in [name for name in checkpoint.tensors if "/games.arena." in name and ".table." not in name]:
        array = checkpoint.tensors.pop(name)
        checkpoint.tensors.update({f"{name}_old": array} if change == "rename" else {name: array[..., None]})
    checkpoint.write(run / NEWEST)
    assert resume(run).status().steps == 5 * UPDATE
    assert "start again" in caplog.text


@pytest.mark.parametrize("name", ["-x", "random", "soccer"])
def test_a_suggested_command_reads_the_folder_as_one(run, monkeypatch, name):
    monkeypatch.chdir(run.rename(run.with_name(name)).parent)
    suggested = command("resume", "--", name).partition("Next:\n")[2].splitlines()
    assert shlex.split(suggested[0])[:3] == ["sparring", "resume", f"./{name}"]


def test_a_wrong_policy_file_is_named_and_written_again(run):
    shutil.copyfile(run / "policies/000000.safetensors", run / "policy.safetensors")
    with pytest.raises(InputError, match=r"policy.safetensors is not the policy"):
        sparring.check(run)
    delivered = sparring.check(resume(run, 4).path)["policy_sha256"]
    assert sparring.check(run / "policy.safetensors")["policy_sha256"] == delivered
