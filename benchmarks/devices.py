"""One learner on two cores, against two separate runs that have one core each: their speed and strength.

python benchmarks/devices.py [CASE ...] [--seeds 1 2 3] [--turns N]

The two sides take turns on the same two cores, so a change in the machine's speed meets both. The first
turn compiles and is not timed. All else is, with ratings and saving.
"""

import argparse
import multiprocessing
import os
import statistics
import tempfile
import time
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from measuring import HERE

import sparring

GAMES = 2000


class Case(NamedTuple):
    experiment: str | Path
    overrides: dict[str, Any]
    updates: int
    """A turn has this many."""
    turns: int
    opponent: str | None = None
    """The strength is the score against this player, on each seed. Without one, only the first is run."""


CASES = {
    # A turn holds one snapshot and one evaluation.
    "connect_four": Case(HERE / "connect_four.yaml", {}, updates=31, turns=9, opponent="scripted"),
    # The rollouts are short, but a step is the same work in the same shapes. This is the first stage.
    "coverage_split_paper": Case("coverage_split_paper", {"ppo.length": 20}, updates=3, turns=9),
}


class Turns:
    """This callback waits to be told to go on, and sends the steps a second of each turn."""

    def __init__(self, parent: Connection, updates: int, folder: Path) -> None:
        self.parent, self.updates, self.folder, self.began = parent, updates, folder, time.perf_counter()

    def on_update(self, progress: Any) -> None:
        turns, rest = divmod(progress.position.updates, self.updates)
        if not rest:
            self.parent.send(progress.position.steps / turns / (time.perf_counter() - self.began))
            if not self.parent.recv():
                (self.folder / "stop").touch()
            self.began = time.perf_counter()


def train(parent: Connection, case: Case, cores: list[int], seed: int) -> None:
    """Train in turns, and then send the score."""
    os.sched_setaffinity(0, cores)
    sparring.configure(threads=len(cores), platform="cpu")
    with tempfile.TemporaryDirectory() as folder:
        options = {"overrides": case.overrides, "seed": seed, "devices": len(cores), "progress": False}
        turns = Turns(parent, case.updates, Path(folder))
        run = sparring.train(case.experiment, out=folder, callbacks=[turns], **options)
        parent.send(case.opponent and sparring.match(run, run, case.opponent, games=GAMES, seed=seed).score)


def start(case: Case, cores: list[int], seed: int) -> Connection:
    ours, theirs = multiprocessing.Pipe()
    with theirs:
        multiprocessing.get_context("spawn").Process(target=train, args=(theirs, case, cores, seed)).start()
    return ours


def tell(runs: list[Connection], go_on: bool) -> list[float]:
    for run in runs:
        run.send(go_on)
    return [run.recv() for run in runs]


def compare(case: Case, cores: list[int], seed: int) -> tuple[list[tuple[float, float]], list[float]]:
    """Give each turn's steps a second apart and together, and the scores: apart, apart and together."""
    apart = [start(case, [core], seed + 10 * index) for index, core in enumerate(cores)]
    together = [start(case, cores, seed)]
    for run in apart + together:
        run.recv()
    rates = [(sum(tell(apart, True)), sum(tell(together, True))) for _ in range(case.turns)]
    return rates, tell(apart + together, False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=f"By default all: {', '.join(CASES)}.")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--turns", type=int, help="Time this many turns of each run.")
    options, cores = parser.parse_args(), sorted(os.sched_getaffinity(0))[:2]
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"there is no case {unknown.pop()}")
    if len(cores) < 2:
        raise SystemExit("This needs 2 cores.")
    for name in options.cases:
        case = CASES[name]._replace(turns=options.turns or CASES[name].turns)
        found = [compare(case, cores, seed) for seed in options.seeds[: None if case.opponent else 1]]
        rates = [each for turns, _ in found for each in turns]
        apart, together = map(statistics.harmonic_mean, zip(*rates, strict=True))
        shares = [ours / theirs for theirs, ours in rates]
        print(f"{name}: two runs {apart:,.0f} steps/s, one learner {together:,.0f}: {together / apart:.0%}")
        print(f"  by turn, {min(shares):.0%} to {max(shares):.0%}", flush=True)
        if case.opponent:
            one = [score for _, scores in found for score in scores[:2]]
            for label, scores in (("one device", one), ("two", [scores[2] for _, scores in found])):
                listed = ", ".join(f"{each:.3f}" for each in scores)
                print(f"  against {case.opponent}, on {label}: {statistics.mean(scores):.3f} ({listed})")


if __name__ == "__main__":
    main()
