"""The best RMSPBE area of GTD2, TDC and TD with constant step sizes, beside the published figures.

python benchmarks/prediction_table.py [--runs 200] [--keep DIR]

The figures are those of experiments/stepsizes/rmspbe_auc.txt in github.com/andnp/acceleration-v2, the code of
Ghiassian et al. (2020). They are from 200 runs. It exits with status 1 if ours disagree.
"""

import argparse
import math
import tempfile
from pathlib import Path

import sparring

WALKS = [(kind, digits) for kind in ("Tabular", "Inverted", "Dependent") for digits in ("5050", "4060")]
PROBLEMS = [*(f"SmallChain{kind}{digits}" for kind, digits in WALKS), "Boyan", "Baird"]
PUBLISHED = {
    "GTD2": [0.077, 0.090, 0.087, 0.082, 0.039, 0.044, 0.294, 0.361],
    "TDC": [0.067, 0.075, 0.075, 0.070, 0.036, 0.041, 0.309, 0.205],
    "TD": [0.057, 0.060, 0.073, 0.070, 0.033, 0.034, 0.226, 11401.550],
}
PUBLISHED_RUNS, ROUNDING = 200, 0.0005
ALPHAS = [2.0**-k for k in range(8)]
RATIOS = {"GTD2": [2.0**k for k in range(-6, 7)], "TDC": [2.0**k for k in range(7)], "TD": 0}


def best(agent: str, problem: str, runs: int, keep: Path | None) -> tuple[float, float]:
    """The area and its standard error."""
    file = {"agent": agent, "problem": problem, "metaParameters": {"ratio": RATIOS[agent], "alpha": ALPHAS}}
    with tempfile.TemporaryDirectory() as scratch:
        out = (keep or Path(scratch)) / f"{agent}-{problem}"
        sparring.sweep(file, out=out, runs=runs, progress=False)
        # The published figures are the winner's own means, and are not cross-validated.
        (result,) = (each for each in sparring.results(out) if each.best)
    return result.metrics["rmspbe"]["auc"], result.metrics["rmspbe"]["auc_stderr"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=PUBLISHED_RUNS)
    parser.add_argument("--keep", type=Path, help="Leave the sweeps in this folder: 2 GB for 200 runs.")
    options = parser.parse_args()
    print("| Problem |", " | ".join(f"{agent} | published" for agent in PUBLISHED), "|")
    print("|---" * (1 + 2 * len(PUBLISHED)) + "|")
    agreed = []
    for column, problem in enumerate(PROBLEMS):
        cells = []
        for agent, published in PUBLISHED.items():
            area, error = best(agent, problem, options.runs, options.keep)
            # The published ± averages each point's error, and is too wide. Ours, scaled, stands in for it.
            combined = error * math.sqrt(1 + options.runs / PUBLISHED_RUNS)
            agreed.append(abs(area - published[column]) < 4 * combined + ROUNDING)
            ours, theirs = (",.0f", ",.0f") if area > 100 else (".4f", ".3f")
            cells += [f"{area:{ours}} ± {error:{ours}}", f"{published[column]:{theirs}}"]
        print(f"| {problem} |", " | ".join(cells), "|", flush=True)
    print(f"\n{sum(agreed)} of {len(agreed)} agree within 4 combined standard errors and the rounding.")
    raise SystemExit(not all(agreed))


if __name__ == "__main__":
    sparring.configure()
    main()
