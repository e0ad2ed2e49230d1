"""Other people's files, which are kept beside the repository and not in it."""

import os
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[3] / "shared"


def require(folder):
    if not folder.is_dir():
        (pytest.fail if "CI" in os.environ else pytest.skip)(f"There is no {folder}")
    return folder
