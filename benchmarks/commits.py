"""The package as it was at another commit, for the benchmarks that compare this tree with it."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from measuring import HERE

RELEASED = "51cd0d80f57bd0bffba48d66e2661930b2ca6c1b"


@contextmanager
def then_and_now(revision: str) -> Iterator[tuple[Path, Path]]:
    """Give the folders to import `sparring` from. The commit is installed, so that its C++ is built too."""
    with tempfile.TemporaryDirectory() as tree, tempfile.TemporaryDirectory() as installed:
        archive = subprocess.check_output(["git", "archive", revision], cwd=HERE.parent)
        subprocess.run(["tar", "-x", "-C", tree], input=archive, check=True)
        install = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", sys.executable]
        subprocess.run([*install, "--no-deps", "--target", installed, tree], check=True)
        yield Path(installed), HERE.parent / "src"
