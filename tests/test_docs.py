"""The docs' examples, followed to the letter.

A fenced block with a file name is added to that file. Other YAML is checked as an experiment, other
Python is run, and a tutorial's shell commands are run.
"""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import sparring

from toys import library_games
from toys.small import USERS_ENVIRONMENT, run_command

DOCS = Path(__file__).parents[1] / "docs"
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w+) ?(\S*)\n(.*?)^```", (DOCS / page).read_text(), re.MULTILINE | re.DOTALL)


def follow(page, folder):
    for language, name, text in blocks(page):
        if name:
            with (folder / name).open("a") as file:
                file.write(text)
        elif language == "python":
            subprocess.run([sys.executable, "-c", text], cwd=folder, env=USERS_ENVIRONMENT, check=True)
        elif language == "sh":
            for line in text.splitlines():
                finished = run_command(*shlex.split(line)[1:], cwd=folder)
                assert finished.returncode == 0, finished.stderr


@pytest.mark.slow
@pytest.mark.parametrize("page", ["tutorial-pettingzoo.md", "tutorial-compiled.md"])
def test_a_tutorial_ends_with_a_trained_rated_and_exported_agent(page, tmp_path):
    follow(page, tmp_path)
    assert sparring.status(tmp_path / "runs" / "nim").rating > 300
    assert (tmp_path / "nim.onnx").is_file()


@pytest.mark.slow
def test_the_python_example_trains(tmp_path):
    follow("commands.md", tmp_path)
    assert sparring.status(tmp_path / "runs" / "tic_tac_toe").state == "finished"


@pytest.mark.slow
def test_every_extension_point_works_as_shown(tmp_path):
    follow("extending.md", tmp_path)
    run = sparring.train(tmp_path / "mine.yaml", out=tmp_path / "run", progress=False)
    assert run.metrics()[-1]["user/longest_game"] == 9
    assert len(run.members) > 1


@pytest.mark.parametrize("page", ["experiments.md", "games.md", "psro.md", "stratego.md", "teams.md"])
def test_the_example_experiments_are_valid(page, tmp_path):
    examples = [text for language, name, text in blocks(page) if (language, name) == ("yaml", "")]
    assert examples
    for text in examples:
        (tmp_path / "example.yaml").write_text(text)
        assert sparring.check(tmp_path / "example.yaml")["steps"] > 0


def test_the_settings_reference_is_current():
    assert (DOCS / "settings.md").read_text() == runpy.run_path(str(DOCS / "settings.py"))["page"]() + "\n", (
        "make docs"
    )


def test_the_games_page_lists_the_tested_games():
    text = (DOCS / "games.md").read_text()
    for game in (*library_games.HOSTED, *library_games.COMPILED):
        assert f"`{re.split('[:.]', game.partition('(')[0])[-1]}`" in text


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]+)#?([\w-]*)\)", page.read_text()):
        assert (page.parent / file).exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / file).read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
