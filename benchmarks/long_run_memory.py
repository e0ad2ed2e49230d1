"""Resident size in a long run of the soccer preset. It should be flat after the first sixth of the time.

python benchmarks/long_run_memory.py [--minutes 30] [--snapshot-every 100k] [--cores 1]
"""

import argparse
import statistics
import tempfile
import time
from typing import Any, NamedTuple

import psutil
from measuring import use_cores

import sparring

PARTS = 6
FLAT = 0.05
ENDLESS = 10**10


class Sample(NamedTuple):
    seconds: float
    mebibytes: float
    steps: int
    snapshots: int


class Watch:
    def __init__(self) -> None:
        self.samples: list[Sample] = []
        self._process, self._start = psutil.Process(), time.perf_counter()

    def on_update(self, progress: Any) -> None:
        seconds, size = time.perf_counter() - self._start, self._process.memory_info().rss / 2**20
        self.samples.append(Sample(seconds, size, progress.position.steps, progress.population_size))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--snapshot-every", default="100k", help="Steps.")
    parser.add_argument("--cores", type=int, default=1)
    options = parser.parse_args()
    use_cores(options.cores)
    watch, part = Watch(), options.minutes * 60 / PARTS
    with tempfile.TemporaryDirectory() as folder:
        # The first call fixes the preset's own schedules, and its interval for evaluations.
        overrides = {"gate.every": options.snapshot_every}
        sparring.train("soccer", out=folder, seconds=0.01, overrides=overrides, progress=False)
        sparring.resume(folder, steps=ENDLESS, seconds=PARTS * part, callbacks=[watch], progress=False)
    sizes = []
    for end in range(1, PARTS + 1):
        # One sample may fall on a save or an evaluation, so take the middle of a part's last fifth.
        last = [each for each in watch.samples if (end - 0.2) * part < each.seconds <= end * part]
        if not last:
            raise SystemExit(f"No update ended just before {end * part:.0f} s. Give it more --minutes.")
        sizes.append(statistics.median(each.mebibytes for each in last))
        print(
            f"after {end * part / 60:.1f} min: {sizes[-1]:.0f} MiB, "
            f"{last[-1].steps:,} steps, {last[-1].snapshots} snapshots"
        )
    growth = max(sizes[1:]) / sizes[0] - 1
    print(f"most growth after the first {part / 60:.1f} min: {growth:+.1%} (flat is under {FLAT:.0%})")


if __name__ == "__main__":
    sparring.configure()
    main()
