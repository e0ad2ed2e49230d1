"""Pipeline PSRO on Barrage Stratego, on a two-node Ray cluster for half an hour.

python benchmarks/barrage.py [--minutes 30] [--keep DIR]
"""

import argparse
from pathlib import Path

from clustered import place
from measuring import run_folder

import sparring


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--games", type=int, default=1000)
    parser.add_argument("--keep", type=Path, help="A folder for the run.")
    options = parser.parse_args()
    with run_folder(options.keep, "barrage") as folder:
        with place("ray", 2, 1) as where:
            where.train("stratego_barrage", "--seconds", 60 * options.minutes, "--out", folder)
        run = sparring.load_run(folder)
        status, frozen = run.status(), [member for member in run.members if member.steps]
        match = sparring.match(folder, run, "random", games=options.games)
    print(
        f"{status.steps:,} steps in {status.seconds / 60:.1f} minutes, "
        f"at {status.steps_per_second:,.0f} steps/s; {len(frozen)} trained policies frozen; "
        f"score against random {match.score:.3f} "
        f"({match.wins} wins, {match.draws} draws, {match.losses} losses)"
    )


if __name__ == "__main__":
    sparring.configure()
    main()
