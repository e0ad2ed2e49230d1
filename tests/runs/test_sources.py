"""What a run was made from: the user's code and data, and payoff tables. And what it delivers."""

import numpy as np
import pytest

import sparring
from sparring.errors import InputError

from toys.run_failures import contents
from toys.small_runs import UPDATE, train
from toys.sweeps import command

GAME = """
import dataclasses, json, pathlib
from sparring.games.builtin.matrix import matrix, rock_paper_scissors

def make():
    sign = json.loads(pathlib.Path(__file__).with_name("sign.json").read_text())
    game = matrix([[0, sign, sign], [-sign, 0, 0], [-sign, 0, 0]])
    return dataclasses.replace(game, spec=rock_paper_scissors().spec)  # One name for every sign.
"""
EXACT = {"algorithm": "exact", "scheme": "sequential"}


def resume(run, **options):
    return sparring.resume(run, progress=False, trust=True, **options)


@pytest.fixture
def game(tmp_path):
    (tmp_path / "duel.py").write_text(GAME)
    (tmp_path / "sign.json").write_text("1")
    return f"python:{tmp_path / 'duel.py'}:make"


@pytest.mark.parametrize(
    ("name", "text"), [("sign.json", "-1"), ("duel.py", GAME.replace("= json", "= -json"))]
)
def test_after_an_edit_a_run_goes_on_only_in_a_copy_with_new_payoffs(tmp_path, game, name, text):
    run = sparring.train({"game": game} | EXACT, steps=2, out=tmp_path / "run", progress=False)
    before = contents(run.path)
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name} has changed.*--out"):
        resume(run, steps=3)
    with pytest.raises(InputError, match=f"{name} has changed"):
        sparring.check(run.path)
    copy = resume(run, steps=3, out=tmp_path / "copy")
    assert contents(run.path) == before
    assert copy.payoffs().mean[1, 0] == -run.payoffs().mean[1, 0] != 0
    assert [row["steps"] for row in copy.metrics()] == [3]
    assert sparring.check(resume(copy, steps=4).path)["steps"] == 4


@pytest.mark.slow
def test_the_copy_rates_its_old_members_under_the_new_rules(tmp_path, game):
    settings = {"stages": [{"name": "a", "steps": 2 * UPDATE}, {"name": "b"}], "evaluation.games": 256}
    run = train(game, tmp_path / "run", 10, settings | {"gate.every": 5 * UPDATE, "ppo.learning_rate": 0.03})
    (tmp_path / "sign.json").write_text("-1")
    copy = resume(run, steps=11 * UPDATE, out=tmp_path / "copy")
    assert copy.rating(2).high < 0 < run.rating(2).low
    assert sparring.check(copy.path)["population_size"] == 3
    assert resume(copy, stage="a", out=tmp_path / "back").rating(0) is not None


def test_a_callback_may_be_mended(tmp_path):
    (hook := tmp_path / "hook.py").write_text("class Hook:\n    def on_update(self, progress): 1 / 0\n")
    with pytest.raises(Exception, match="division by zero"):
        train("tic_tac_toe", tmp_path / "run", 1, {"callbacks": [f"python:{hook}:Hook"]})
    hook.write_text("class Hook:\n    def on_update(self, progress): pass\n")
    assert resume(tmp_path / "run").status().state == "finished"


def test_a_large_table_is_stored_once_and_the_run_needs_no_other(tmp_path):
    upper = np.triu(np.random.default_rng(0).integers(-9, 10, (150, 150)), 1) / 8
    np.savetxt(csv := tmp_path / "table.csv", upper - upper.T, "%g", ",")
    (tmp_path / "e.yaml").write_text("game: table.csv\nalgorithm: exact\nscheme: sequential\n")
    assert "150 by 150 numbers" in command("check", tmp_path / "e.yaml")
    sparring.train(tmp_path / "e.yaml", steps=2, out=tmp_path / "first", progress=False)
    csv.unlink()
    run = (tmp_path / "first").rename(tmp_path / "moved")
    assert [name.parent.name for name, content in contents(run).items() if len(content) > 150**2] == [
        "tables"
    ]
    again = sparring.train(run / "experiment.yaml", steps=3, out=tmp_path / "again", progress=False)
    assert resume(run, steps=3).status().policy_sha256 == again.status().policy_sha256
    np.testing.assert_array_equal(sparring.make_game(again.game()).payoffs[0], upper - upper.T)
    next(run.glob("tables/*")).unlink()
    with pytest.raises(InputError, match=r"tables/\w+.safetensors is missing"):
        sparring.check(run)


def test_policy_sha256_identifies_what_a_run_delivers(tmp_path):
    experiment = {"game": {"name": "matrix", "args": {"size": 6}}} | EXACT
    short, long = (sparring.train(experiment, steps=n, out=tmp_path / str(n), progress=False) for n in (1, 4))
    assert short.status().weights_sha256 == long.status().weights_sha256
    assert short.status().policy_sha256 != long.status().policy_sha256
    assert sparring.check(long.path / "policy.safetensors")["policy_sha256"] == long.status().policy_sha256
    assert long.status().policy_sha256 in command("status", long.path)
