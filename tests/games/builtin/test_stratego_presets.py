"""The Stratego presets. `benchmarks/stratego.py` and `benchmarks/barrage.py` run them to the end."""

import json

import pytest

import sparring

from toys.small_runs import run_command


@pytest.mark.parametrize(
    ("preset", "scheme", "trunk"),
    [("stratego_fives", "pipeline", "squares"), ("stratego_barrage", "self_play", "pieces")],
)
def test_they_never_train_against_a_bot_or_on_given_set_ups(preset, scheme, trunk):
    experiment = sparring.check(preset)
    assert (experiment["scheme"]["kind"], experiment["network"]["trunk"]) == (scheme, trunk)
    assert not experiment["opponents"]["fixed"]
    assert not experiment["game"]["args"].get("setups")


@pytest.mark.slow
def test_a_minute_of_barrage_beats_the_scripted_bot(tmp_path):
    run = sparring.train("stratego_barrage", steps=600_000, seed=1, out=tmp_path, progress=False)
    assert sparring.match(run, run, "scripted", games=500, seed=1).score > 0.55


@pytest.mark.slow
def test_the_first_response_on_fives_beats_random_play(tmp_path):
    gate = ("--set", "gate.least=70k", "--set", "gate.most=70k")
    finished = run_command("train", "stratego_fives", "--steps", "150k", *gate, "--out", tmp_path, "--json")
    assert finished.returncode == 0, finished.stderr
    status, untrained = json.loads(finished.stdout), sparring.load_run(tmp_path).evaluations()[0]
    assert status["population_size"] == 2
    assert untrained["learners"]["worker_0"]["scores"]["random"] < 0.65
    assert status["scores"]["random"] >= 0.8
