"""How long `sparring train GAME --budget 2min` takes on one core, when it has to compile everything.

python benchmarks/budget.py [GAME ...] [--budget 2min]

The default games are compiled and hosted ones, for each of alphazero and PPO.
"""

import argparse

from budgeted import timed_command
from measuring import run_folder, use_cores

import sparring
from sparring.durations import parse_duration

GAMES = ("connect_four", "soccer", "openspiel:mancala", "pettingzoo:connect_four_v3")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=GAMES)
    parser.add_argument("--budget", default="2min", metavar="TIME")
    options = parser.parse_args()
    use_cores(1)
    for game in options.games:
        with run_folder(None, "run") as run:
            seconds, status = timed_command(game, options.budget, 1, run), sparring.status(run)
        share = seconds / parse_duration(options.budget)
        steps = f"{status.steps:,} of {status.budget:,} steps"
        print(f"{game}: {seconds:.1f} s, which is {share:.1%} of the budget, for {steps}", flush=True)


if __name__ == "__main__":
    main()
