"""A frozen role's critic runs only if some loss is credited with its advantages."""

import numpy as np
import pytest

import sparring
from sparring.api.train import set_up
from sparring.runs.selection import stored_policy
from sparring.training.config.stages import Stage

LIAR = {"train": ["self_interested"], "loss": ["self_interested", "cooperative"], "steps": 64}
SMALL = {
    "game.args": {"size": 5, "view": 3, "cooperators": 1, "length": 6},
    "network": {"trunk": "mlp", "hidden": [8], "messages": {"size": 4, "hidden": [8]}, "critic_hidden": []},
    "ppo.games": 4,
    "ppo.length": 8,
    "ppo.minibatch": 32,
}


@pytest.mark.parametrize(
    ("stage", "unread"),
    [
        ({}, ()),
        ({"train": ["cooperative"], "advantages": "team"}, ("self_interested",)),
        ({"train": ["cooperative"], "advantages": {"cooperative": "self_interested"}}, ()),
        (LIAR, ()),
        (LIAR | {"advantages": {"cooperative": "self_interested"}}, ("cooperative",)),
    ],
)
def test_which_critics_are_unread(stage, unread):
    setup, _ = set_up(
        "coverage_split", SMALL | {"stages": [stage | {"name": "only", "steps": 64}]}, trust=False
    )
    (learner,) = setup.placements
    assert setup.plan(0, learner).unread_critics == unread


@pytest.mark.slow
def test_skipping_one_changes_no_weight_and_drops_only_its_logged_loss(tmp_path, monkeypatch):
    stage = LIAR | {"name": "only", "advantages": {"cooperative": "self_interested"}}

    def trained(name):
        overrides = SMALL | {"stages": [stage]}
        run = sparring.train(
            "coverage_split", out=tmp_path / name, seed=0, overrides=overrides, progress=False
        )
        return stored_policy(run, "only").weights, set(run.metrics()[-1])

    weights, logged = trained("skipped")
    monkeypatch.setattr(Stage, "unread_critics", lambda *_: ())
    expected, all_logged = trained("run")
    assert all_logged - logged == {"ppo/value/cooperative"}
    for name, array in expected.items():
        np.testing.assert_allclose(weights[name], array, atol=1e-6)
