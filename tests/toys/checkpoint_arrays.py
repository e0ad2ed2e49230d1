"""The arrays in the checkpoints of tiny runs that cover every algorithm, trunk, scheme and built-in game.

Each release lists its own in promises/arrays-N.json: PYTHONPATH=tests python -m toys.checkpoint_arrays FOLDER
"""

import json
import sys
from pathlib import Path

import sparring
from sparring.runs.folder import RunFolder

SIZES = {"games": 4, "length": 4, "minibatch": 8}
REPLAY = SIZES | {"capacity": 32, "gradient_steps": 1}
COMMON = {
    "network.hidden": [4],
    "ppo": SIZES | {"epochs": 1},
    "dqn": REPLAY,
    "sac": REPLAY,
    "evaluation.games": 0,
    "opponents.in_memory": 2,
    "steps": 32,
}
GRID = {"size": 5, "length": 4, "view": 3, "cooperators": 2}
TALK = {"size": 2, "hidden": [4]}
ORACLE = {"game": {"name": "matrix", "args": {"size": 4}}, "algorithm": "mixing", "steps": 6}
ORACLE["gate"] = {"kind": "plateau", "delta": 0.01}
RUNS = {
    "conv": {"game": "connect_four", "network.trunk": "conv", "network.channels": [2]},
    "residual": {"game": "tic_tac_toe", "network.trunk": "residual", "network.channels": [2]},
    "squares": {
        "game": {"name": "stratego", "args": {"variant": "micro"}},
        "network.trunk": "squares",
        "network.channels": [2],
    },
    "pieces": {
        "game": {"name": "stratego", "args": {"variant": "micro", "view": "pieces"}},
        "network": {"trunk": "pieces", "attention": 4, "channels": [2], "hidden": [4]},
        "ppo.optimiser": "soap",
    },
    "nfsp": {"game": "kuhn_poker", "algorithm": "dqn", "scheme": {"kind": "nfsp", "capacity": 32}},
    "sac": {"game": "leduc_poker", "algorithm": "sac"},
    "magnet": {"game": "kuhn_poker", "algorithm": "magnet", "magnet": {"games": 4, "length": 4}},
    "alphazero": {
        "game": "tic_tac_toe",
        "algorithm": "alphazero",
        "alphazero": SIZES | {"simulations": 2, "capacity": 32},
    },
    "cfr": {"game": "kuhn_poker", "algorithm": "cfr", "cfr.target": 0, "steps": 20},
    "counterfactual": {"game": "soccer", "ppo.baseline": "counterfactual", "network.attention": 4},
    "league": {"game": "rock_paper_scissors", "scheme": "league", "steps": 48},
    "memory": {"game": "tennis", "network.memory": 2, "network.normalise": True},
    "curiosity": {"game": "soccer", "curiosity": {"hidden": [4], "gradient_steps": 1}},
    "sides": {"game": "strikers_vs_goalie"},
    "messages": {"game": {"name": "coverage", "args": GRID}, "network.messages": TALK},
    "split": {"game": {"name": "coverage_split", "args": GRID}, "network.critic": "separate"},
    "paths": {"game": "path_planning", "network.trunk": "mlp"},
    "exact": ORACLE | {"algorithm": "exact", "scheme": "sequential"},
    **{
        kind: ORACLE | {"scheme": kind}
        for kind in ("pipeline", "naive", "dch", "rectified", "fictitious_play", "anytime")
    },
}


def train(name, out):
    settings = COMMON | RUNS[name]
    return sparring.train({"game": settings.pop("game")}, out=out, overrides=settings, progress=False)


def arrays(run):
    """The type and shape of each. Those that grow with a run have only their number of axes."""
    return {
        name: f"{array.dtype}{list(array.shape)}"
        if name.split("/")[1] in ("policy", "learner")
        else f"{array.dtype}, {array.ndim} axes"
        for name, array in RunFolder(run.path).checkpoint().tensors.items()
    }


if __name__ == "__main__":
    print(json.dumps({name: arrays(train(name, Path(sys.argv[1], name))) for name in RUNS}, indent=0))
