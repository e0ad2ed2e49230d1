"""A checkpoint names its arrays by field paths, so renaming a field would make stored runs unreadable."""

import json
from pathlib import Path

import numpy as np
import pytest

from sparring.games.catalog import BUILT_IN
from sparring.runs.migration import upgraded_tensors

from toys import checkpoint_arrays

RELEASED = json.loads(Path(__file__).with_name("arrays-1.json").read_text())
OPTIONAL_PARTS = ("objective",)  # A resume does without them, as `test_stored.py` shows.


@pytest.mark.slow
@pytest.mark.parametrize("name", RELEASED)
def test_a_checkpoint_holds_the_arrays_that_the_release_stored_or_their_migrations(name, tmp_path):
    stored, now = RELEASED[name], checkpoint_arrays.arrays(checkpoint_arrays.train(name, tmp_path))
    needed = {key for key in now if key.split("/")[1] not in OPTIONAL_PARTS}
    assert needed == upgraded_tensors(dict.fromkeys(stored, np.zeros(0))).keys()
    kept = stored.keys() & now.keys()
    assert {key: now[key] for key in kept} == {key: stored[key] for key in kept}


def test_every_built_in_game_is_covered():
    games = [run["game"] for run in checkpoint_arrays.RUNS.values()]
    assert {game if isinstance(game, str) else game["name"] for game in games} == set(BUILT_IN)
