"""A checkpoint names its arrays by field paths, so renaming a field would make stored runs unreadable."""

import json
from pathlib import Path

import numpy as np
import pytest

from sparring.games.catalog import BUILT_IN
from sparring.runs.migration import upgraded_tensors

from toys import checkpoint_arrays

RELEASES = [json.loads(path.read_text()) for path in sorted(Path(__file__).parent.glob("arrays-*.json"))]
OPTIONAL_PARTS = ("objective",)  # A resume does without them, as `test_stored.py` shows.


@pytest.mark.slow
@pytest.mark.parametrize("name", RELEASES[-1])
def test_a_checkpoint_holds_the_arrays_that_the_releases_stored_or_their_migrations(name, tmp_path):
    now = checkpoint_arrays.arrays(checkpoint_arrays.train(name, tmp_path))
    needed = {key for key in now if key.split("/")[1] not in OPTIONAL_PARTS}
    for release in (each for each in RELEASES if name in each):
        stored, wanted = release[name], needed if release is RELEASES[0] else now.keys()
        assert wanted == upgraded_tensors(dict.fromkeys(stored, np.zeros(0))).keys()
        kept = stored.keys() & now.keys()
        assert {key: now[key] for key in kept} == {key: stored[key] for key in kept}


def test_every_built_in_game_is_covered():
    games = [run["game"] for run in checkpoint_arrays.RUNS.values()]
    assert {game if isinstance(game, str) else game["name"] for game in games} == set(BUILT_IN)
