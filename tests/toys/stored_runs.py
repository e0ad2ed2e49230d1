"""Writes a tiny run of every scheme, algorithm, trunk and built-in game into promises/format-N-runs.

Run it once for each new format: PYTHONPATH=tests python -m toys.stored_runs FOLDER
The runs of a released format are never written again.
"""

import contextlib
import json
import sys
from pathlib import Path

import sparring

from toys.checkpoint_arrays import COMMON, RUNS

NEURAL = {"steps": 96, "gate": {"kind": "steps", "every": 16}}
ORACLE = {"steps": 14, "gate": {"kind": "steps", "every": 2}}
SETTINGS = {
    **{name: run | (ORACLE if "gate" in run else NEURAL) for name, run in RUNS.items()},
    "plateau": RUNS["pipeline"] | {"steps": 40},
    **{
        f"{kind}_ppo": {"game": "kuhn_poker", "scheme": kind} | NEURAL | {"steps": 112}
        for kind in ("pipeline", "dch", "rectified", "anytime")
    },
    "rated": {"game": "kuhn_poker", "evaluation.games": 8} | NEURAL,
    "hosted": {"game": {"name": "openspiel:kuhn_poker", "tabulate": False, "workers": 0}} | NEURAL,
}


def summary(run):
    """What a later release must read from the run."""
    status = run.status()
    return {
        "steps": status.steps,
        "weights_sha256": status.weights_sha256,
        "members": [member.sha256 for member in run.members],
        "mixture": run.mixture,
    }


def write(name):
    settings = COMMON | SETTINGS[name]
    run = sparring.train({"game": settings.pop("game")}, out=name, overrides=settings, progress=False)
    Path(name, "report.html").unlink(missing_ok=True)  # It is large, and `report` writes it anew.
    return summary(run)


if __name__ == "__main__":
    with contextlib.chdir(sys.argv[1]):
        Path("expected.json").write_text(
            json.dumps({name: write(name) for name in SETTINGS}, indent=1) + "\n"
        )
