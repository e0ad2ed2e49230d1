"""The `leduc_poker` preset's speed with two workers on two cores, against one worker on one core.

python benchmarks/scaling.py [--steps 12M]

The coordinator shares those cores. Start-up is left out, by timing the last two thirds of each run.
"""

import argparse
import os

from clustered import place
from measuring import run_folder

import sparring


def speed(cores: list[int], steps: str) -> float:
    os.sched_setaffinity(0, cores)
    with place("processes", len(cores), 0) as where, run_folder(None, "scaling") as folder:
        where.train("leduc_poker", "--steps", steps, "--set", "evaluation.games=0", "--out", folder)
        rows = sparring.load_run(folder).metrics()
    first, last = rows[len(rows) // 3], rows[-2]  # The last update waits for the final evaluation.
    return (last["steps"] - first["steps"]) / (last["seconds"] - first["seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", default="12M")
    steps, cores = parser.parse_args().steps, sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        raise SystemExit("This needs 2 cores.")
    one, two = speed(cores[:1], steps), speed(cores[:2], steps)
    print(f"one worker: {one:,.0f} steps/s; two: {two:,.0f} steps/s; {two / one:.2f} times (target 1.7)")


if __name__ == "__main__":
    sparring.configure()
    main()
