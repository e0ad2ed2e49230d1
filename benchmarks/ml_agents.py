"""`sparring learn` beside the official `mlagents-learn`: one build, one configuration file and one core.

python benchmarks/ml_agents.py [--seeds 1 2 3] [--steps 80000] [--trainers official sparring]

The build is the tests' stand-in, with 32 agents of 336 floats. Time is the CPU time of the command and all
its descendants, the game among them, and Sparring compiles with an empty cache. Strength is read from the
game, which counts each team's right moves, and so does not depend on what a trainer reports. The official
trainer listens on every interface, so both run in a network namespace, which takes root.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
from measuring import HERE

sys.path.append(str(HERE.parent / "tests"))

from toys.clusters import Namespace, loopback_only
from toys.unity_build import build, tug

OFFICIAL = """
from multiprocessing.queues import Queue
from mlagents.trainers.learn import main
Queue.get_nowait = lambda queue: queue.get(timeout=0.002)
main()
"""
"""This is `mlagents-learn`, except that it sleeps while it waits for its game. As released it spins, which
on one core would add to its time, by an amount that depends on the scheduler."""
TRAINERS = {
    "official": [
        HERE.parent / "build" / "engines" / "mlagents" / "python" / "bin" / "python",
        "-c",
        OFFICIAL,
    ],
    "sparring": [sys.executable, "-m", "sparring", "learn"],
}
COLUMNS = "Trainer", "Seed", "CPU s", "Decisions", "Steps/s", "Decisions/s", "CPU s to 0.9", "Last score"
GOAL = 0.9
WINDOW = 8
"""A team's skill is its share of right moves in this many of the game's tallies, of 1,024 decisions each."""
WARM_UP = 0.25
"""The rates leave out this share of the decisions, and so all that a trainer does as it starts."""


class Tally(NamedTuple):
    seconds: float
    decisions: list[int]
    right: list[int]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--steps", type=int, default=80_000, help="The file's max_steps.")
    parser.add_argument("--trainers", nargs="+", choices=TRAINERS, default=list(TRAINERS))
    parser.add_argument("--config", type=Path, default=HERE / "ml_agents.yaml")
    options = parser.parse_args()
    subprocess.run([HERE.parent / ".ci" / "engines", "mlagents"], check=True)
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    config = options.config.read_text().replace("max_steps: 80000", f"max_steps: {options.steps}")
    print(f"| {' | '.join(COLUMNS)} |", "|---" * len(COLUMNS) + "|", sep="\n")
    for seed in options.seeds:
        for trainer in options.trainers:
            with tempfile.TemporaryDirectory() as folder, loopback_only() as keeper:
                seconds, tallies = train(Namespace(Path(folder), keeper), trainer, config, seed)
            print(f"| {trainer} | {seed} | {summary(options.steps, seconds, tallies)} |", flush=True)


def train(place: Namespace, trainer: str, config: str, seed: int) -> tuple[float, list[Tally]]:
    """Give the CPU seconds in all, and the game's tallies with the seconds by which each was made."""
    game = build(place.folder, "tug", steady=True, groups=False, arenas=8, floats=336)
    (place.folder / "config.yaml").write_text(config)
    flags = [f"--env={game}", "--run-id=run", f"--seed={seed}", "--no-graphics"]
    variables = {"JAX_COMPILATION_CACHE_DIR": str(place.folder / "cache"), "OMP_NUM_THREADS": "1"}
    log, spent, tallies = place.folder / "log", {}, []
    with log.open("w") as output, Path(f"{game}.jsonl").open("a+b") as journal:
        command = [*TRAINERS[trainer], "config.yaml", *flags]
        process = place.start(*command, env=variables, cwd=place.folder, stdout=output, stderr=output)
        while process.poll() is None:
            time.sleep(0.5)
            spent.update(cpu_seconds(process.pid))
            noted = (json.loads(line) for line in journal.readlines() if b'"tally"' in line)
            tallies += [Tally(sum(spent.values()), each["decisions"], each["right"]) for each in noted]
    if process.returncode:
        raise SystemExit(f"{trainer} failed:\n{log.read_text()}")
    return sum(spent.values()), tallies


def cpu_seconds(root: int) -> Iterator[tuple[int, float]]:
    with suppress(psutil.NoSuchProcess):
        for process in [top := psutil.Process(root), *top.children(recursive=True)]:
            times = process.cpu_times()
            yield process.pid, times.user + times.system


def summary(steps: int, seconds: float, tallies: list[Tally]) -> str:
    """Steps are the trainer's own count, up to `max_steps`. Decisions are all that the game was sent."""
    windows = [tallies[start : start + WINDOW] for start in range(max(1, len(tallies) - WINDOW + 1))]
    scores = [(window[-1].seconds, tug.score(better_skill(window), tug.RANDOM_SKILL)) for window in windows]
    reached = next((f"{at:.1f}" for at, score in scores if score >= GOAL), "never")
    running = (tallies[-1].seconds - tallies[int(WARM_UP * len(tallies))].seconds) / (1 - WARM_UP)
    decisions = sum(sum(each.decisions) for each in tallies)
    rates = f"{steps / running:,.0f} | {decisions / running:,.0f}"
    return f"{seconds:.1f} | {decisions:,} | {rates} | {reached} | {scores[-1][1]:.3f}"


def better_skill(window: list[Tally]) -> float:
    return max(
        sum(each.right[team] for each in window) / max(1, sum(each.decisions[team] for each in window))
        for team in (0, 1)
    )


if __name__ == "__main__":
    main()
