"""The docs' examples, followed to the letter. Sweeps, prediction and comms follow their own pages."""

import json
import os
import re
import runpy
import subprocess
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import sparring
from sparring.cli.main import app
from sparring.durations import parse_duration

from toys import library_games, shared_files
from toys.manual import DOCS, blocks, commands, follow, in_a_new_process

PAGES = [DOCS.parent / "README.md", *sorted(DOCS.rglob("*.md"))]
BUDGETS = {"train": ("--steps", "1"), "match": ("--games", "4"), "watch": ("--steps", "12")}
BUDGETS |= {"record": ("--games", "20"), "imitate": ("--steps", "1")}


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def as_written(verb, *arguments):
    """Whatever serves or needs a cluster is only parsed here, and is run by its own tests."""
    if verb == "dashboard" or "--ray" in arguments:
        typer.main.get_command(app).commands[verb].make_context(verb, list(arguments))
        return ""
    if "--devices" in arguments:  # JAX makes its devices once, as it starts.
        return in_a_new_process(verb, *arguments)
    result = CliRunner().invoke(app, [verb, *arguments], input="quit\n", catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def briefly(verb, *arguments):
    if "--budget" in arguments:  # A few steps take its place.
        place = arguments.index("--budget")
        assert parse_duration(arguments[place + 1])
        arguments = arguments[:place] + arguments[place + 2 :]
    return as_written(verb, *arguments, *BUDGETS.get(verb, ()))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pages", "product"),
    [
        (["../README.md", "guides/export.md", "guides/watching.md"], "connect_four.gif"),
        (
            ["concepts/exploitability.md", "guides/psro.md", "guides/dashboard.md"],
            "runs/kuhn_poker/report.html",
        ),
        (["guides/imitation.md"], "runs/near/policy.safetensors"),
        (["guides/resuming.md"], "runs/tic_tac_toe/report.html"),
        (["guides/solving.md"], "runs/solved/policy.safetensors"),
        (["guides/search.md"], "runs/searched/policy.safetensors"),
        (["guides/magnet.md"], "runs/kuhn/policy.safetensors"),
        (["guides/methods.md"], "runs/tic_tac_toe/policy.safetensors"),
        (["guides/clusters.md"], "runs/leduc_poker-3/policy.safetensors"),
        (["reference/physics.md"], "soccer.gif"),
        (["reference/stratego.md"], "runs/stratego_fives/policy.safetensors"),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_the_commands_work_at_small_budgets(pages, product):
    for page in pages:
        assert any(follow(page, briefly))
    assert Path(product).is_file()


def test_no_page_has_commands_that_no_test_follows():
    tests = "".join(file.read_text() for file in Path(__file__).parent.rglob("test_*.py"))
    for page in PAGES:
        if any(language == "sh" and commands(text) for language, _, text in blocks(page)):
            assert f'"{os.path.relpath(page, DOCS)}"' in tests


@pytest.mark.slow
def test_the_first_tutorial_prints_what_it_shows():
    page = "tutorials/first-agent.md"
    printed = "".join(follow(page, as_written))
    for language, _, text in blocks(page):
        if language == "text":  # The figures vary by machine, so only each line's first word is compared.
            for word in re.findall(r"^[\d ]*(\S+)", text, re.MULTILINE):
                assert word in printed
    status = sparring.status("runs/first")
    assert (status.population_size, status.state) == (21, "finished")
    assert status.rating > 500
    assert sparring.status("runs/second").state == "finished"


@pytest.mark.slow
@pytest.mark.parametrize("page", ["tutorials/pettingzoo.md", "tutorials/compiled-game.md"])
def test_a_tutorial_ends_with_a_trained_rated_and_exported_agent(page, tmp_path):
    follow(page)
    assert sparring.status(tmp_path / "runs" / "nim").rating > 300
    assert (tmp_path / "nim.onnx").is_file()


@pytest.mark.slow
def test_the_card_games_bots_play_in_javascript_and_the_strongest_beats_random():
    """`.ci/run` installs the package. Self-play gets one update, so the strength is that of the imitation."""
    page, modules = "tutorials/card-game.md", shared_files.require(DOCS.parent / "build/node/node_modules")
    version = json.loads((modules / "onnxruntime-web/package.json").read_text())["version"]
    assert f"npm install onnxruntime-web@{version}\n" in (DOCS / page).read_text()
    Path("node_modules").symlink_to(modules)

    def run(verb, *rest):
        way = as_written if verb in ("record", "imitate") else briefly
        return way(verb, *rest, *("--games", "64") * (verb == "rate"))

    follow(page, run)
    printed = subprocess.run(["node", "ducks.mjs"], capture_output=True, text=True, check=True).stdout
    points = {name: float(each) for name, each in re.findall(r"(\w+): (\S+) points", printed)}
    assert sum(points[name] for name in ("random", "easy", "medium", "hard")) == pytest.approx(-10)
    assert points["hard"] > points["random"] + 0.25  # It leads by about 1, with a standard error of 0.15.


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "run"), [("guides/python.md", "tic_tac_toe"), ("guides/objects.md", "objects")]
)
def test_the_python_examples_train(page, run, tmp_path):
    follow(page)
    assert sparring.status(tmp_path / "runs" / run).state == "finished"


@pytest.mark.slow
def test_every_extension_point_works_as_shown(tmp_path):
    follow("guides/extending.md")
    run = sparring.train(tmp_path / "mine.yaml", out=tmp_path / "run", progress=False)
    assert run.metrics()[-1]["user/longest_game"] == 9
    assert len(run.members) > 1


@pytest.mark.parametrize(
    "page",
    [
        "guides/experiments.md",
        "guides/libraries.md",
        "reference/games.md",
        "guides/psro.md",
        "reference/stratego.md",
        "guides/teams.md",
    ],
)
def test_the_example_experiments_are_valid(page, tmp_path):
    examples = [text for language, name, text in blocks(page) if (language, name) == ("yaml", "")]
    assert examples
    for text in examples:
        (tmp_path / "example.yaml").write_text(text)
        assert sparring.check(tmp_path / "example.yaml")["steps"] > 0


def test_the_settings_reference_is_current():
    generated = runpy.run_path(str(DOCS / "settings.py"))["page"]()
    assert (DOCS / "reference/settings.md").read_text() == generated, "Run `make docs`."


def test_the_api_reference_has_every_public_name():
    listed = re.findall(
        r":: sparring\.(\w+)(?:\(\))?$", (DOCS / "reference/api.md").read_text(), re.MULTILINE
    )
    assert sorted(listed) == sorted(sparring.__all__)


def test_the_games_page_lists_the_tested_games():
    text = (DOCS / "reference/games.md").read_text()
    for game in (*library_games.HOSTED, *library_games.COMPILED):
        assert f"`{re.split('[:.]', game.partition('(')[0])[-1]}`" in text


@pytest.mark.parametrize("page", PAGES, ids=lambda page: os.path.relpath(page, DOCS))
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]+)#?([\w-]*)\)", page.read_text()):
        assert (page.parent / file).exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / file).read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
