"""The `stratego_fives` preset against random play and against the scripted bot, which it never trains on.

python benchmarks/stratego.py [--seeds 0 1 2] [--games 2000] [--keep DIR] [KEY=VALUE ...]
"""

import argparse
import time
from pathlib import Path

import numpy as np
from measuring import run_folder

import sparring
from sparring.experiments.documents import parse_assignment

TARGETS = {"random": 0.9, "scripted": 0.6}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--games", type=int, default=2000)
    parser.add_argument("--keep", type=Path, help="A folder for the runs.")
    parser.add_argument("overrides", nargs="*", type=parse_assignment)
    options = parser.parse_args()
    game, rows = sparring.make_game("stratego", variant="fives"), []
    for seed in options.seeds:
        with run_folder(options.keep, f"stratego_fives-{seed}") as folder:
            start = time.process_time()
            run = sparring.train(
                "stratego_fives", out=folder, seed=seed, overrides=dict(options.overrides), progress=False
            )
            cost = f"{run.status().steps:,} steps in {time.process_time() - start:.0f} s of CPU"
            rows.append(
                [sparring.match(game, run, bot, games=options.games, seed=seed).score for bot in TARGETS]
            )
            scores = ", ".join(
                f"against {bot} {score:.3f}" for bot, score in zip(TARGETS, rows[-1], strict=True)
            )
            print(f"seed {seed}: {cost}, {len(run.members) - 1} policies frozen; {scores}", flush=True)
    for (bot, target), score in zip(TARGETS.items(), np.mean(rows, axis=0), strict=True):
        print(f"mean against {bot}: {score:.3f} (target {target})")
    baseline = sparring.match(game, "scripted", "random", games=options.games).score
    print(f"scripted against random: {baseline:.3f}")


if __name__ == "__main__":
    main()
