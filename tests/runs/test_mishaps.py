"""Whatever is done to a run, it ends with the bits of an unbroken one or names the damage.

`SPARRING_KILLS=200 pytest -s tests/runs/test_mishaps.py -k oracle` goes on for longer, and prints a tally.
"""

import os
from collections import Counter
from itertools import count
from random import Random

import pytest

from toys.run_failures import MISHAPS, ORACLE, PPO, Trial, go_on


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "most", "required"),
    [(ORACLE, len(MISHAPS), Counter(MISHAPS)), (PPO, 2, {"kill": 1})],
    ids=["oracle", "ppo"],
)
def test_a_run_survives_random_mishaps(tmp_path, settings, most, required):
    unbroken = go_on(settings, tmp_path / "unbroken")
    other = go_on(settings | {"seed": 7}, tmp_path / "other")
    tally, required = Counter(), Counter(required) | Counter(kill=int(os.environ.get("SPARRING_KILLS", "0")))
    for seed in count():
        random = Random(seed)
        trial = Trial(settings, tmp_path / f"seed-{seed}", other.path, random)
        for mishap in random.sample(MISHAPS, k=random.randint(1, most)):
            trial.suffer(mishap)
        tally += trial.tally + Counter([trial.require_good_end(unbroken)])
        if tally >= required:
            break
    print(dict(tally))
