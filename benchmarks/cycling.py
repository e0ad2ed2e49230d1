"""How often the cycling diagnosis is given to runs that cycle, and to the presets, which converge.

python benchmarks/cycling.py naive [--seeds 20] [--steps 600k] [--keep DIR]
python benchmarks/cycling.py presets [PRESET ...] [--keep DIR]

All the runs share one process, and so their compiled code. A finished run under `--keep` is judged again
without training.
"""

import argparse
import time
from pathlib import Path

from measuring import run_folder

import sparring
from sparring.experiments.sources import Source

NAIVE = {"game": "rock_paper_scissors", "matchmaker": "latest"}
PRESETS = (
    *("tic_tac_toe_ppo", "kuhn_nfsp", "kuhn_poker", "matrix_psro", "leduc_psro", "leduc_mmd", "leduc_nfsp"),
    *("strikers_vs_goalie", "soccer", "tennis", "connect_four_ppo", "tic_tac_toe", "connect_four"),
)
"""The other presets use PSRO or play no rating games, and the rule has no way to fire on those."""


def is_told_of_cycling(
    experiment: Source, name: str, seed: int, steps: str | None, keep: Path | None
) -> bool:
    start = time.process_time()
    with run_folder(keep, f"{name}-{steps or 'whole'}-{seed}") as folder:
        if not folder.exists():
            sparring.train(experiment, out=folder, seed=seed, steps=steps, progress=False)
        elif sparring.status(folder).state != "finished":
            sparring.resume(folder, progress=False)
        status = sparring.status(folder)
    kinds = [found.kind for found in status.diagnoses]
    ending = "" if status.exploitability is None else f", exploitability {status.exploitability:.3f}"
    cost = f"{time.process_time() - start:.0f} CPU s"
    print(
        f"{name}, seed {seed}: {status.steps:,} steps{ending}, {cost}: {', '.join(kinds) or '-'}", flush=True
    )
    return "cycling" in kinds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["naive", "presets"])
    parser.add_argument("presets", nargs="*", default=PRESETS)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--seeds", type=int, help="By default 20 of naive self-play, and 1 of a preset.")
    parser.add_argument("--steps", help="By default 600k of naive self-play, and a preset's own.")
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    sparring.configure(threads=1)
    is_naive = options.what == "naive"
    experiments = {"naive": NAIVE} if is_naive else {name: name for name in options.presets}
    seeds = range(options.first_seed, options.first_seed + (options.seeds or (20 if is_naive else 1)))
    steps = options.steps or ("600k" if is_naive else None)
    told = [
        is_told_of_cycling(experiment, name, seed, steps, options.keep)
        for name, experiment in experiments.items()
        for seed in seeds
    ]
    print(f"The cycling diagnosis was given to {sum(told)} of {len(told)} runs.")


if __name__ == "__main__":
    main()
