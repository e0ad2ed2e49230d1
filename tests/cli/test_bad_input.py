"""Bad input exits with status 2 and a message that names the place and the fix. Nothing is written."""

import json
import re

import pytest
from typer.testing import CliRunner

import sparring
from sparring.cli.main import app

from toys.small_runs import lesson, train

FILES = [
    ("ppo:\n  epocs: 3", r"line 3: ppo.epocs.*'epochs'"),
    ("ppo:\n  epochs: many", r"line 3: ppo.epochs.*whole number"),
    ("ppo:\n  epochs: 0", r"line 3: ppo.epochs.*at least 1"),
    ("ppo:\n  learning_rate: -1", r"line 3: ppo.learning_rate.*at least 0"),
    ("ppo:\n  entropy: {start: 1, end: 0, shape: exponential}", r"line 3.*cannot start or end at 0"),
    ("matchmaker: windw", r"line 2: matchmaker.*'window'"),
    ("matchmaker:\n  latest: 80", r"line 3: matchmaker.latest.*at most 1"),
    ("matchmaker: latest\ngate: win_rate", r"line 3: gate.*nobody else"),
    ("opponents:\n  fixed: {random: 0.7, scripted: 0.7}", r"line 3.*add up to 1.4"),
    ("opponents:\n  fixed: {nowhere: 0.1}", r"line 3.*no run or policy file 'nowhere'"),
    ("evaluation:\n  bots: ['mcts:many']", r"line 3.*mcts:100"),
    ("network:\n  critic: central", r"line 3.*no global state"),
    ("network:\n  messages: {size: null, private: 4}", r"line 3.*needs a `size`"),
    ("network:\n  trunk: resnet", r"line 3.*unknown trunk"),
    ("network:\n  hidden: [1e6, 1e6]", r"line 2.*about [\d,.]+ GiB of memory"),
    ("ppo:\n  games: 1e9", r"line 3.*about [\d,.]+ GiB of memory"),
    ("ppo:\n  learning_rate:", r"line 3: ppo.learning_rate: is empty. Give a number"),
    ("learners:\n  main: {seat: 2}", r"line 3.*0 to 1"),
    ("learners:\n  red: {opponents: [blu]}\n  blue: {}", r"line 3.*'blue'"),
    ("stages:\n- name: a\n- name: b", r"line 3.*never end"),
    ("stages:\n- name: a\n  train: [playr]", r"line 4.*'player'"),
    ("stages:\n- name: ../up", r"line 3: stages.0.name"),
    ("callbacks: ['python:gone.py:make']", r"line 2.*no file .*gone.py"),
]


def refusal(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert (result.exit_code, result.stdout) == (2, "")
    return result.stderr


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(("text", "message"), FILES)
def test_a_mistake_in_a_file(tmp_path, text, message):
    (tmp_path / "my.yaml").write_text(f"game: connect_four\n{text}\n")
    assert re.search(rf"my.yaml, {message}", refusal("train", "my.yaml"))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train conect_four", "Did you mean 'connect_four'"),
        ("train gone.yaml", "no file gone.yaml"),
        ("train connect_four --steps lots", "--steps lots.*2M"),
        ("train connect_four --seed -1", "--seed -1.*at least 0"),
        ("train connect_four --seconds 0", "--seconds 0"),
        ("train connect_four --set ppo.epoch=1", "--set ppo.epoch=1.*'epochs'"),
        ("train connect_four --set ppo", "KEY=VALUE"),
        ("train kuhn_poker --set evaluation.bots=[scripted]", "no scripted bot"),
        ("train kuhn_nfsp --set gate=win_rate", "nobody else"),
        ("resume nowhere", "not a run"),
        ("status .", "no manifest.json"),
        ("stop nowhere", "not a run"),
        ("match kuhn_poker random mcts:10", "true state"),
        ("match tic_tac_toe random randm", "no run or policy file 'randm'"),
        ("match tic_tac_toe random random --games 0", "at least 1"),
        ("tournament tic_tac_toe random", "at least two"),
        ("check matrix --arg sise=3", "'size'"),
        ("export random", "is a bot"),
        ("train connect_four --set start_from=" + "x" * 300, "xxx.*too long"),
        ("match tic_tac_toe random " + "x" * 300, "xxx.*too long"),
        ("results " + "x" * 300, "xxx.*too long"),
    ],
)
def test_a_mistake_in_a_command(command, message):
    assert re.search(message, refusal(*command.split()))


def test_a_policy_for_another_game_is_refused_with_both_descriptions(tmp_path):
    run = train("tic_tac_toe", tmp_path / "run", 1)
    message = refusal("match", "connect_four", run.path, "random")
    assert re.search(r"tic_tac_toe .*Box\(3, 3, 2\).*\n.*connect_four .*Box\(6, 7, 2\)", message)
    assert "members are 0 to 1" in refusal("match", "tic_tac_toe", f"{run.path}@7", "random")
    (tmp_path / "cut.safetensors").write_bytes((run.path / "policy.safetensors").read_bytes()[:-9])
    assert refusal("match", "tic_tac_toe", "cut.safetensors", "random").count("\n") == 1


def test_a_preset_takes_another_game():
    assert sparring.check("connect_four", game="pettingzoo:connect_four_v3")["evaluation"]["bots"] == [
        "random"
    ]


def test_check_reports_a_broken_game_and_fails():
    result = CliRunner().invoke(app, ["check", lesson("Poisoned"), "--games", "10", "--json"])
    assert result.exit_code == 2
    assert json.loads(result.stdout)["findings"][0]["severity"] == "error"


def test_a_misspelt_callback_is_refused():
    class Typo:
        def on_snapshots(self, member, path):
            raise AssertionError

    with pytest.raises(sparring.InputError, match="'on_snapshot'"):
        sparring.train("tic_tac_toe", callbacks=[Typo()])
