"""The loggers, with the real libraries, offline."""

import json
import struct
import sys
import threading

import pytest

import sparring
from sparring.errors import InputError
from sparring.reporting.loggers import sending

from toys.small_runs import UPDATE, StopAt, train

GAME = "tic_tac_toe"
PINNED = {"learners": {"crosses": {"seat": 0}, "noughts": {"seat": 1}}}
FILES = {"policy.safetensors", "experiment.yaml", "report.html"}


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    for name in ("DIR", "CACHE_DIR", "CONFIG_DIR", "DATA_DIR"):
        monkeypatch.setenv(f"WANDB_{name}", str(tmp_path))


def stopped_and_resumed(folder, logger):
    train(GAME, folder, 5, {"loggers": [logger]}, callbacks=[StopAt(folder, 2)])
    return sparring.resume(folder, progress=False)


def logged(run, name):
    return [(row["steps"], row[name]) for row in run.metrics()]


def wandb_records(file):
    """Read an offline run, which is a LevelDB log: blocks of 32 KiB that hold pieces of records."""
    from wandb.proto.wandb_internal_pb2 import Record

    content, at, pieces = file.read_bytes(), 7, b""
    while at + 7 <= len(content):
        if (left := -at % 32768) and left < 7:
            at += left
            continue
        _, length, kind = struct.unpack_from("<IHB", content, at)
        pieces, at = pieces + content[at + 7 : at + 7 + length], at + 7 + length
        if kind in (1, 4):
            yield Record.FromString(pieces)
            pieces = b""


@pytest.mark.slow
@pytest.mark.parametrize("store", ["database", "files"])
def test_mlflow_gets_settings_metrics_and_files_in_one_record_over_a_resume(
    tmp_path, monkeypatch, caplog, store
):
    from mlflow import MlflowClient

    if store == "files":
        monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "store").as_uri())
        monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    run = stopped_and_resumed(tmp_path / "run", "mlflow")
    assert "could not send" not in caplog.text
    client = MlflowClient()
    (record,) = client.search_runs([client.get_experiment_by_name("sparring").experiment_id])
    assert (record.info.run_name, record.info.status) == ("run", "FINISHED")
    assert record.data.params["ppo.games"] == "64"
    for name, ours in (("main.games", "games"), ("main.games.self", "games/self")):
        history = client.get_metric_history(record.info.run_id, name)
        assert sorted((each.step, each.value) for each in history) == logged(run, ours)
    assert {each.path for each in client.list_artifacts(record.info.run_id)} == FILES


@pytest.mark.slow
def test_wandb_gets_settings_metrics_and_files_in_one_record_over_a_resume(tmp_path, caplog):
    import wandb

    run = stopped_and_resumed(tmp_path / "run [1]", "wandb")
    wandb.teardown()
    assert "could not send" not in caplog.text
    files = sorted(tmp_path.glob("wandb/offline-run-*/*.wandb"))
    records = [record for file in files for record in wandb_records(file)]
    starts = [each.run for each in records if each.HasField("run")]
    assert {(each.run_id, each.display_name, each.project) for each in starts} == {
        (json.loads((run.path / "wandb.json").read_text())["id"], "run [1]", "sparring")
    }
    assert json.loads({each.key: each.value_json for each in starts[0].config.update}["ppo"])["games"] == 64
    histories = [each.history.item for each in records if each.HasField("history")]
    rows = [
        {item.key or item.nested_key[0]: json.loads(item.value_json) for item in each} for each in histories
    ]
    assert [(row["_step"], row["main/games/self"]) for row in rows] == logged(run, "games/self")
    assert {each.name for each in (files[-1].parent / "files").iterdir()} == FILES
    assert (files[-1].parent / "files/policy.safetensors").read_bytes() == (
        run.path / "policy.safetensors"
    ).read_bytes()


@pytest.mark.slow
def test_a_failing_logger_ends_no_run_and_a_resume_sends_what_it_missed(tmp_path, monkeypatch, caplog):
    from mlflow import MlflowClient

    with monkeypatch.context() as broken:
        broken.setenv("MLFLOW_TRACKING_URI", "nowhere://store")
        run = train(GAME, tmp_path / "run", 3, {"loggers": ["mlflow"]})
    assert run.status().state == "finished"
    assert "`sparring resume` sends the rest" in caplog.text
    sparring.resume(run, progress=False)
    history = MlflowClient().get_metric_history(
        json.loads((run.path / "mlflow.json").read_text())["id"], "main.games"
    )
    assert sorted((each.step, each.value) for each in history) == logged(run, "games")


def test_a_logger_that_hangs_is_left_behind(tmp_path, monkeypatch, caplog):
    run, released = train(GAME, tmp_path / "run", 1), threading.Event()
    monkeypatch.setattr(sending, "_PATIENCE_SECONDS", 0.01)
    monkeypatch.setattr(sending._Sender, "_send", lambda *_: released.wait())
    with sending.sending(run.folder, ["mlflow"]):
        pass
    (sender,) = (thread for thread in threading.enumerate() if thread.name == "mlflow")
    released.set()
    sender.join()  # It would otherwise go on to the real library, after the test's settings are gone.
    assert "it has not answered" in caplog.text


@pytest.mark.parametrize("settings", [{}, pytest.param(PINNED, marks=pytest.mark.slow)])
def test_only_rows_that_a_checkpoint_holds_are_sent(tmp_path, settings):
    run = train(GAME, tmp_path / "run", 2, settings)
    file = run.path / "metrics.jsonl"
    length = file.stat().st_size
    with file.open("a") as log:
        print(json.dumps(run.metrics()[-1] | {"steps": 3 * UPDATE}), file=log)
    points, reached = sending._saved_points(run.folder, 0)
    assert ({point.steps for point in points}, reached) == ({UPDATE, 2 * UPDATE}, length)
    assert len(points) == len(run.metrics()) - 1


def test_a_missing_library_is_named_before_there_is_a_run(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "wandb", None)
    with pytest.raises(InputError, match=r"pip install 'sparring\[wandb\]'"):
        train(GAME, tmp_path / "run", 1, {"loggers": ["wandb"]})
    assert not (tmp_path / "run").exists()
