"""The files in examples/, run as a user would run them."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import sparring

from toys.small_runs import USERS_ENVIRONMENT

FOLDER = Path(__file__).parents[2] / "examples"
BOUNDS = {  # Uniform play has an exploitability of 0.458 in Kuhn poker, and scores 0.5 against itself.
    "regret_matching.py": (0, 0.02),
    "champion.py": (0.85, 1),
    "dual_clip.py": (0.85, 1),
}


@pytest.mark.parametrize("file", sorted(FOLDER.glob("*.py")), ids=lambda file: file.name)
def test_an_example_is_short_and_uses_only_public_names(file):
    text = file.read_text()
    assert file.name in BOUNDS
    assert len(text.splitlines()) < 40
    nodes = list(ast.walk(ast.parse(text)))
    assert not [node for node in nodes if isinstance(node, ast.ImportFrom) and "sparring" in node.module]
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    assert {node.attr for node in attributes if ast.unparse(node.value) == "sparring"} <= set(
        sparring.__all__
    )
    assert not [node.attr for node in attributes if node.attr.startswith("_")]


@pytest.mark.slow
@pytest.mark.parametrize("name", BOUNDS)
def test_an_example_learns(tmp_path, name):
    command = [sys.executable, FOLDER / name]
    done = subprocess.run(
        command, cwd=tmp_path, env=USERS_ENVIRONMENT, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    low, high = BOUNDS[name]
    assert low <= float(done.stdout.split()[-1]) <= high
