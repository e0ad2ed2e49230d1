"""Tasks that need one feature of the learner, each with a control that lacks it.

python benchmarks/controls.py sensors|sac|poca [--seeds 1 2 3] [--size 1]

`sensors` trains on the stand-in for a Unity build, with default settings. The others train the tests' toy
games, with the tests' settings. `--size` multiplies the steps. The figure is the mean return at the end, or
for `poca` the chance that a worker names its sign.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measuring import HERE, run_folder

import sparring

sys.path.insert(0, str(HERE.parent / "tests"))
from toys import credit_games, small_runs
from toys.unity_build import build

Figures = Iterator[tuple[str, float]]


def last_returns(run: sparring.Run) -> float:
    return float(np.mean([row["return"] for row in run.metrics()[-3:]]))


def sensors(folder: Path, seed: int, size: float) -> Figures:
    for name, game, switches in (
        ("camera, channels last", "camera", {"package": "2.3.0"}),
        ("camera, channels first", "camera", {"package": "3.0.0"}),
        ("camera, without it", "camera", {"blind": True}),
        ("variable length", "buffer", {}),
        ("variable length, without it", "buffer", {"blind": True}),
    ):
        path, steps = build(folder / name, game, arenas=32, **switches), round(15_000 * size)
        run = sparring.train(
            f"unity:{path}", out=folder / name / "run", seed=seed, steps=steps, progress=False
        )
        yield name, last_returns(run)


def sac(folder: Path, seed: int, size: float) -> Figures:
    for kind in ("continuous", "branched", "mixed"):
        for discount in (1, 0):
            name, settings = f"{kind}, discount {discount}", credit_games.SAC | {"sac.discount": discount}
            game = {"name": credit_games.named("Putt"), "args": {"kind": kind}}
            yield (
                name,
                last_returns(small_runs.train(game, folder / name, round(60 * size), settings, seed=seed)),
            )


def poca(folder: Path, seed: int, size: float) -> Figures:
    for game, baseline in (
        ("Casino", "counterfactual"),
        ("HostedCasino", "counterfactual"),
        ("Casino", "value"),
    ):
        name, settings = f"{game}, {baseline}", credit_games.POCA | {"ppo.baseline": baseline}
        run = small_runs.train(credit_games.named(game), folder / name, round(30 * size), settings, seed=seed)
        yield name, credit_games.workers_accuracy(sparring.load_policy(run))


def main() -> None:
    topics = {each.__name__: each for each in (sensors, sac, poca)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topic", choices=topics)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--size", type=float, default=1.0)
    arguments = parser.parse_args()
    sparring.configure(devices=1)
    for seed in arguments.seeds:
        with run_folder(None, "runs") as folder:
            for name, figure in topics[arguments.topic](folder, seed, arguments.size):
                print(f"seed {seed}  {name:32} {figure:.2f}", flush=True)


if __name__ == "__main__":
    main()
