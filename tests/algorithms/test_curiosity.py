import pytest

import sparring
from sparring.runs.selection import stored_policy

from toys.small_runs import StopAt, last, lesson, outcome, train

SETTINGS = {
    "ppo.discount": 0.99,
    "ppo.learning_rate": 3e-3,
    "ppo.entropy": 0.1,
    "evaluation.games": 0,
    "gate.every": "20k",
}
CURIOSITY = {
    "curiosity": {"strength": 1, "discount": 0.9, "hidden": [32], "learning_rate": 5e-3, "gradient_steps": 2}
}

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize("curious", [True, False])
def test_a_lock_with_a_million_combinations_is_opened_only_with_curiosity(tmp_path, curious, seed):
    run = train(lesson("Lock"), tmp_path, 120, SETTINGS | (CURIOSITY if curious else {}), seed=seed)
    opened = sparring.match(lesson("Lock"), run, "random", games=200).wins / 200
    assert opened > 0.9 if curious else opened < 0.05


def test_it_resumes_exactly_and_stays_out_of_the_snapshots(tmp_path):
    settings = SETTINGS | CURIOSITY | {"gate.every": 2048}
    unbroken = train(lesson("Lock"), tmp_path / "unbroken", 10, settings)
    run = train(lesson("Lock"), tmp_path / "run", 10, settings, callbacks=[StopAt(tmp_path / "run", 5)])
    assert outcome(sparring.resume(run, trust=True, progress=False)) == outcome(unbroken)
    assert unbroken.metrics()[0]["curiosity/reward"] == 0 < last(unbroken, "curiosity/reward") <= 1
    assert not [name for name in stored_policy(unbroken, "1").weights if "encoder" in name]


@pytest.mark.parametrize("game", ["Aim", "Twice"])
def test_it_takes_boxes_and_turns(tmp_path, game):
    run = train(lesson(game), tmp_path, 3, SETTINGS | CURIOSITY | {"network.normalise": True})
    assert any(name.startswith("curiosity/inverse") for name in run.metrics()[-1])


def test_it_is_refused_where_it_would_have_no_effect(tmp_path):
    with pytest.raises(sparring.InputError, match="curiosity: it is for ppo"):
        train(lesson("Lock"), tmp_path, 1, CURIOSITY | {"algorithm": "dqn"})
