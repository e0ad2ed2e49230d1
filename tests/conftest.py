"""Settings for every test."""

import os
import signal
import sys
import threading
from pathlib import Path

# Before JAX is imported, and for the commands that tests start: keep out of the user's own cache.
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(Path(__file__).parents[1] / ".pytest_cache" / "jax"))
os.environ.setdefault("SPARRING_TREE_CACHE", str(Path(__file__).parents[1] / ".pytest_cache" / "trees"))
# Tests compile far longer than they run. Those that start the command do so without this.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0")
os.environ.setdefault("PJRT_NPROC", "1")  # So that results do not depend on the machine's cores.

import jax
import pytest
from hypothesis import settings

import sparring
from sparring.compiling import limit_compiled_code

sparring.configure()

# With time, game and seat axes about, a silent broadcast is the likeliest bug.
jax.config.update("jax_numpy_rank_promotion", "raise")

# A shell's background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
if threading.current_thread() is threading.main_thread():
    signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")


@pytest.fixture(autouse=True, scope="module")
def room_for_compiled_code():
    limit_compiled_code()


@pytest.fixture
def new_shell(tmp_path, monkeypatch):
    """Give a function that goes to a folder, and forgets whatever was imported from the test's own."""
    from toys.projects import forget

    def start(folder=tmp_path):
        forget(tmp_path, path)
        monkeypatch.chdir(folder)

    path = list(sys.path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    start()
    yield start
    start()


@pytest.fixture
def engines():
    """Close the engine games that a test opens without a verb."""
    from sparring.games.engines.game import closing_engines

    with closing_engines():
        yield
