"""Pipeline PSRO on Leduc at the preset's budget, with 3 levels, 3 learners' workers and 3 evaluators.

python benchmarks/executors.py [inline] [processes] [ray] [--steps N] [--keep DIR]
"""

import argparse
from pathlib import Path

from clustered import EXECUTORS, place
from measuring import run_folder

import sparring

from toys.worker_failures import audit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("executors", nargs="*", help=f"By default all: {', '.join(EXECUTORS)}.")
    parser.add_argument("--steps", help="In place of the preset's.")
    parser.add_argument("--keep", type=Path, help="A folder for the runs.")
    options = parser.parse_args()
    if unknown := set(options.executors) - set(EXECUTORS):
        parser.error(f"there is no executor {unknown.pop()}")
    budget = ("--steps", options.steps) if options.steps else ()
    for executor in options.executors or EXECUTORS:
        with place(executor, 3, 3) as where, run_folder(options.keep, f"leduc-{executor}") as folder:
            where.train("leduc_poker", "--set", "scheme.workers=3", *budget, "--out", folder)
            audit(run := sparring.load_run(folder))
            status = run.status()
        print(
            f"{executor}: exploitability {status.exploitability:.3f} (target 0.2) at {status.steps:,} steps, "
            f"with {status.population_size} members, in {status.seconds:.0f} s",
            flush=True,
        )


if __name__ == "__main__":
    sparring.configure()
    main()
