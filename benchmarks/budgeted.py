"""What the benchmarks of timed runs share: their flags, and runs of the command that are kept."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from measuring import HERE

import sparring


def keeping_parser(description: str, budget: str | None = None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    kept = "A folder for the runs, which are then reused. Empty it after a change to training."
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", default=HERE.parent / "runs/benchmarks", help=kept
    )
    parser.add_argument("--budget", default=budget, metavar="TIME", help="The time to train for.")
    return parser


def timed_command(game: str, budget: str, seed: int, out: Path, flags: Sequence[str] = ()) -> float:
    """Give the seconds that `sparring train` takes as a whole, when it has to compile everything."""
    command = [sys.executable, "-m", "sparring", "train", game, "--budget", budget, "--seed", str(seed)]
    with tempfile.TemporaryDirectory() as cache:
        environment, began = os.environ | {"JAX_COMPILATION_CACHE_DIR": cache}, time.monotonic()
        subprocess.run(
            [*command, *flags, "--out", out], env=environment, stdout=subprocess.DEVNULL, check=True
        )
        return time.monotonic() - began


def trained(keep: Path, game: str, budget: str, seed: int, *flags: str) -> Path:
    """Give the run of a game or preset with only a budget and these flags. One in `keep` is reused."""
    name = " ".join([Path(game).name, *flags])
    run = keep / re.sub(r"\W+", "-", f"{name} {budget} {seed}")
    timing = run.with_suffix(".json")
    if not timing.exists():
        timing.write_text(json.dumps(timed_command(game, budget, seed, run, flags)))
    status, seconds = sparring.status(run), json.loads(timing.read_text())
    print(f"{name}, seed {seed}: {status.steps:,} steps in {seconds:.0f} s, {status.state}", flush=True)
    return run


def searching(run: Path, simulations: int) -> str:
    """Name a run's policy with so many simulations, which may be none."""
    return f"search:{simulations}:{run}" if simulations else str(run)
