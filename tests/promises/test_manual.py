"""A program that follows a release's manual keeps working.

`manual-N` holds the examples of that release's pages, and the keys that it listed for `--json`. They are
never edited: a change that breaks one needs an upgrade step in the changelog.
"""

import json
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import sparring
from sparring.cli.main import app

from toys.manual import blocks, follow

MANUAL = Path(__file__).parent / "manual-1"
KEYS = json.loads((MANUAL / "json-keys.json").read_text())
KEYS["train"] = KEYS["status"]
LEAST = {
    "train": ("--steps", "1"),
    "match": ("--games", "4"),
    "watch": ("--steps", "4"),
    "comms evaluate": ("--trials", "2"),
    "comms interpret": ("--trials", "20", "--epochs", "1"),
}
ALL_STAGES = ("--set", "stages.0.steps=1", "--set", "stages.1.steps=1", "--set", "stages.2.steps=1")

PROGRAMS = [
    (["README.md", "export.md", "watching.md"], LEAST, "connect_four.gif"),
    (["psro.md", "dashboard.md"], LEAST, "runs/kuhn_poker/report.html"),
    (["clusters.md"], LEAST, "runs/leduc_poker-2/policy.safetensors"),
    (["ml-agents.md"], LEAST, "runs/trainer_config/policy.safetensors"),
    (["physics.md"], LEAST, "soccer.gif"),
    (["stratego.md"], LEAST, "runs/stratego_fives/policy.safetensors"),
    (["communication.md"], LEAST | {"train": (*ALL_STAGES, "--steps", "12288")}, "lie.gif"),
    (["commands.md"], {}, "runs/tic_tac_toe/policy.safetensors"),
    (["sweeps.md"], {}, "confirmed/sweep.json"),
    (["prediction.md"], {}, "mine/sweep.json"),
    (["tutorial-pettingzoo.md"], {}, "nim.onnx"),
    (["tutorial-compiled.md"], {}, "nim.onnx"),
]
EXPERIMENTS = ["experiments.md", "games.md", "psro.md", "stratego.md", "teams.md"]


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def within(budgets):
    def run(verb, *arguments):
        if verb == "dashboard" or "--ray" in arguments:  # These never return, or need a cluster.
            return typer.main.get_command(app).commands[verb].make_context(verb, list(arguments))
        budget = budgets.get(verb) or budgets.get(f"{verb} {arguments[0]}", ())
        words = [verb, *arguments, *budget, *["--json"] * (verb in KEYS)]
        result = CliRunner().invoke(app, words, input="quit\n", catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return verb not in KEYS or set(KEYS[verb]) <= json.loads(result.stdout).keys()

    return run


@pytest.mark.slow
@pytest.mark.parametrize(("pages", "budgets", "product"), PROGRAMS, ids=[each[0][0] for each in PROGRAMS])
def test_the_examples_run_and_give_the_listed_keys(pages, budgets, product):
    for page in pages:
        assert all(follow(MANUAL / page, within(budgets)))
    assert Path(product).is_file()


@pytest.mark.slow
def test_the_extension_points_take_the_code_that_was_shown():
    follow(MANUAL / "extending.md")
    run = sparring.train("mine.yaml", progress=False)
    assert run.metrics()[-1]["user/longest_game"] == 9
    assert len(run.members) > 1


@pytest.mark.slow
@pytest.mark.parametrize("page", EXPERIMENTS)
def test_the_example_experiments_are_valid(page):
    examples = [text for language, name, text in blocks(MANUAL / page) if (language, name) == ("yaml", "")]
    assert examples
    for text in examples:
        Path("example.yaml").write_text(text)
        assert sparring.check("example.yaml")["steps"] > 0


def test_every_page_is_followed():
    followed = {page for pages, _, _ in PROGRAMS for page in pages} | {*EXPERIMENTS, "extending.md"}
    assert followed == {page.name for page in MANUAL.glob("*.md")}
