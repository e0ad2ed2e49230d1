"""Writes a sample of everything that this release stores, and what is read from it, into promises/format-N.

Run it once for each new format: PYTHONPATH=tests python -m toys.stored_samples /samples
Stored files name the folder that they were written in, which is why one is asked for. It is then moved.
The samples of a released format are never written again.
"""

import contextlib
import dataclasses
import json
import shutil
import sys
from pathlib import Path

import numpy as np

import sparring
from sparring.comms import rewards
from sparring.storage.formats import FORMAT_VERSION

from toys import checkpoint_arrays, small_runs

SINCE_FORMAT_2 = ("alphazero", "magnet", "cfr", "pieces")
SWEEPS = {
    "training": {
        "game": {"name": "matrix", "args": {"size": 4, "seed": 0}},
        "steps": 4,
        "algorithm": "mixing",
        "sweep": {"scheme.kind": ["sequential"]},
    },
    "prediction": {"problem": "random_walk", "rule": "tdc", "steps": 20, "sweep": {"alpha": [0.1, 0.2]}},
}


def write():
    small_runs.train("tic_tac_toe", "source", 1)
    sparring.export("source", "policy.safetensors")
    shutil.rmtree("source")
    stages = [{"name": "first", "steps": small_runs.UPDATE}, {"name": "second"}]
    settings = {
        "stages": stages,
        "gate.every": small_runs.UPDATE,
        "opponents.fixed": {"policy.safetensors": 0.1},
    }
    small_runs.train("tic_tac_toe", "self_play", 3, settings | {"opponents.in_memory": 2})
    pipeline = {
        "scheme": {"kind": "pipeline", "workers": 2},
        "gate": {"kind": "steps", "every": small_runs.UPDATE},
    }
    small_runs.train("kuhn_poker", "psro", 4, pipeline)
    game = {"name": "coverage_split", "args": {"size": 5, "length": 4, "view": 3, "cooperators": 2}}
    network = {"hidden": [4], "messages": {"size": 2, "hidden": [4]}, "memory": 2, "normalise": True}
    talk = {"game": game, "network": network, "ppo": {"games": 4, "length": 4}, "evaluation": {"games": 0}}
    sparring.train(talk, out="talk", steps=16, progress=False)
    sparring.comms_evaluate("talk", trials=2, progress=False)
    for name in SINCE_FORMAT_2:
        checkpoint_arrays.train(name, name)
    for name, experiment in SWEEPS.items():
        Path(f"{name}.json").write_text(json.dumps(experiment))
        sparring.sweep(f"{name}.json", out="sweep", runs=1, progress=False)
    for report in Path().rglob("report.html"):  # Large, and written anew by `report`.
        report.unlink()


def read():
    """From the samples in the current folder, as plain data."""
    board, legal = np.eye(18)[0].reshape(3, 3, 2), np.arange(9) > 0
    results = sparring.load_results("sweep", curves=True)
    found = {
        **{path.parent.name: _run(sparring.load_run(path.parent)) for path in Path().glob("*/manifest.json")},
        "payoffs": sparring.load_run("psro").payoffs().mean,
        "exploitability": sparring.exploitability("kuhn_poker", "psro").exploitability,
        "probabilities": {
            name: sparring.load_policy(name).probabilities(board, legal)
            for name in ("policy.safetensors", "self_play", "self_play@1", "self_play@first")
        },
        "rewards": rewards.read(Path("talk")).to_dict("list"),
        "results": [_without(dataclasses.asdict(each), "folder") for each in sparring.results("sweep")],
        "curves": results.select_dtypes("number").fillna(-1).to_dict("list"),
    }
    return json.loads(json.dumps(found, default=lambda array: np.nan_to_num(array).tolist()))


def _run(run):
    return {
        "status": dataclasses.asdict(run.status()),
        "members": [each.model_dump() for each in run.members],
        "stages": run.stages,
        "mixture": run.mixture,
        "metrics": run.metrics(),
        "evaluations": run.evaluations(),
    }


def _without(record, key):
    return {name: value for name, value in record.items() if name != key}


if __name__ == "__main__":
    home, scratch = Path(__file__).parents[1] / "promises" / f"format-{FORMAT_VERSION}", Path(sys.argv[1])
    if home.exists():
        sys.exit(f"{home} exists.")
    scratch.mkdir()
    with contextlib.chdir(scratch):
        write()
        Path("expected.json").write_text(json.dumps(read(), indent=1) + "\n")
    shutil.move(scratch, home)
