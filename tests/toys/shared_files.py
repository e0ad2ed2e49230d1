"""Other people's files and programs, which are kept beside the repository and not in it."""

import os
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[3] / "shared"
ENGINES = Path(__file__).parents[2] / "build" / "engines"


def require(folder, remedy=""):
    if not folder.is_dir():
        (pytest.fail if "CI" in os.environ else pytest.skip)(f"There is no {folder}{remedy}")
    return folder


def installed(name):
    """The folder of `godot`, or of the Python that has the official `ml-agents`."""
    return require(ENGINES / name, f": run .ci/engines {name}")
