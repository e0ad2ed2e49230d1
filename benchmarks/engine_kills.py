"""Self-play on the stand-in for a Unity build, which is killed ten times, and its trainer three times.

python benchmarks/engine_kills.py [--builds 10] [--trainers 3] [--seed 1]

Before each kill it notes the snapshots and rating games of the run's checkpoint. The finished run must have
them all, unchanged.
"""

import argparse
import random
import subprocess
import sys
import time
from pathlib import Path

from measuring import HERE, run_folder

import sparring
from sparring.errors import SparringError

sys.path.append(str(HERE.parent / "tests"))

from toys.engine_runs import started, survivors
from toys.unity_build import build, journal

SETTINGS = [
    "game.engine.processes=2",
    "game.engine.rating_share=1",
    "gate.every=4096",
    "checkpoint.seconds=0",
]


def stored(folder: Path) -> tuple[int, set[object]]:
    """Give the run's steps, and its snapshots and rating games."""
    try:
        state = sparring.load_run(folder).checkpoint().state
    except SparringError:  # The run has not begun.
        return 0, set()
    members = {(member.number, member.sha256) for member in state.members}
    rated = {member.number for member in state.members if member.rated}
    return state.position.steps, {*members, *rated, *state.pairings}


def start(*arguments: object) -> subprocess.Popen:
    command = [sys.executable, "-m", "sparring", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def wait_for_an_update(trainer: subprocess.Popen, folder: Path) -> None:
    steps = stored(folder)[0]
    while stored(folder)[0] == steps:
        assert trainer.poll() is None, f"The trainer has ended with status {trainer.returncode}."
        time.sleep(0.3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--builds", type=int, default=10)
    parser.add_argument("--trainers", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    draw, seen, left = random.Random(options.seed), set[object](), 0
    victims = draw.sample(
        ["build", "trainer"], options.builds + options.trainers, counts=[options.builds, options.trainers]
    )
    with run_folder(None, "run") as folder:
        path, flags = build(folder.parent), [part for each in SETTINGS for part in ("--set", each)]
        trainer = start(
            "train", f"unity:{path}", "--out", folder, "--steps", "1M", "--seed", options.seed, *flags
        )
        try:
            for victim in victims:
                wait_for_an_update(trainer, folder)
                time.sleep(draw.random())
                seen |= stored(folder)[1]
                if victim == "build":
                    draw.choice(started(path)).kill()
                else:
                    trainer.kill()
                    trainer.wait()
                    left += len(survivors(path))
                    trainer = start("resume", folder, "--trust")
            wait_for_an_update(trainer, folder)
            sparring.stop(folder)
            assert trainer.wait() == 0
        finally:
            trainer.kill()
        steps, kept = stored(folder)
        members = sparring.check(folder)["population_size"]
        print(
            f"{options.builds} kills of the build and {options.trainers} of the trainer, {steps:,} steps, "
            f"{len(journal(path, 'start'))} processes, {members} snapshots, all files whole; "
            f"{len(seen - kept)} of {len(seen)} snapshots and rating records lost; "
            f"{left + len(survivors(path))} processes left"
        )


if __name__ == "__main__":
    main()
