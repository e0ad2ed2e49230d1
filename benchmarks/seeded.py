"""What the benchmarks of learning share: their flags, and a run for each seed."""

import argparse
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from measuring import run_folder

import sparring
from sparring.experiments.documents import parse_assignment


def seeded_parser(description: str, games: int | None = None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="A folder for the runs, which are then reused."
    )
    parser.add_argument("--set", type=parse_assignment, action="append", default=[], metavar="KEY=VALUE")
    if games:
        parser.add_argument("--games", type=int, default=games, help="For each figure.")
    return parser


def trained(
    preset: str, options: argparse.Namespace, changes: Mapping[str, Any] | None = None, name: str = ""
) -> Iterator[tuple[int, sparring.Run]]:
    """Each seed and its run, which lasts until the next is asked for."""
    name, overrides = name or Path(preset).stem, {**(changes or {}), **dict(options.set)}
    changed = f"-{zlib.crc32(repr(options.set).encode()):x}" if options.set else ""
    for seed in options.seeds:
        with run_folder(options.keep, f"{name}{changed}-{seed}") as folder:
            if folder.exists():
                run = sparring.resume(folder, progress=False)
            else:
                run = sparring.train(preset, out=folder, seed=seed, overrides=overrides, progress=False)
            status = run.status()
            print(
                f"{name}, seed {seed}: {status.steps:,} steps in {status.seconds:.0f} s, "
                f"with {len(run.members)} members",
                flush=True,
            )
            yield seed, run
