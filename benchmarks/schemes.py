"""The PSRO schemes side by side, on random symmetric matrix games or on Leduc, drawn in docs/images/.

python benchmarks/schemes.py matrix|leduc [--seeds N]

A round is one update of every worker, so it is the time that a scheme would take with a core for each.
"""

import argparse
import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
from matplotlib import pyplot
from measuring import HERE

import sparring

SCHEMES = ("pipeline", "naive", "dch", "rectified", "sequential", "fictitious_play")
ALONE = ("sequential", "fictitious_play")
WORKERS = {"matrix": (2, 4, 8), "leduc": (3,)}
ROUNDS = {"matrix": 60, "leduc": 150}
POINTS = 10


def curve(game: str, scheme: str, workers: int, seed: int) -> np.ndarray:
    """Exploitability after each tenth of the rounds."""
    update = 1 if game == "matrix" else 1024 * 16
    steps = ROUNDS[game] * workers * update
    overrides = {"scheme.kind": scheme, "scheme.workers": workers, "evaluation.every": steps // POINTS}
    if game == "matrix":
        overrides |= {"game.args.seed": seed, "scheme.refresh": 1}  # Another kind drops the section.
    with tempfile.TemporaryDirectory() as folder:
        run = sparring.train(
            f"{game}_psro", out=folder, seed=seed, steps=steps, overrides=overrides, progress=False
        )
        return np.array([row["exploitability"] for row in run.metrics() if "exploitability" in row])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=list(WORKERS))
    parser.add_argument("--seeds", type=int, help="10 for matrix games and 3 for Leduc")
    parser.add_argument("--processes", type=int, default=2)
    options = parser.parse_args()
    game, seeds = options.game, options.seeds or {"matrix": 10, "leduc": 3}[options.game]
    cases = sorted({(scheme, 1 if scheme in ALONE else n) for scheme, n in product(SCHEMES, WORKERS[game])})
    with ProcessPoolExecutor(options.processes, multiprocessing.get_context("spawn")) as pool:
        jobs = {case: [pool.submit(curve, game, *case, seed) for seed in range(seeds)] for case in cases}
        curves = {case: np.array([job.result() for job in each]) for case, each in jobs.items()}
    for (scheme, workers), runs in sorted(curves.items(), key=lambda item: np.median(item[1][:, -1])):
        low, middle, high = np.percentile(runs[:, -1], [25, 50, 75])
        print(f"{scheme}, {workers} worker(s): median {middle:.3f}, quartiles {low:.3f} to {high:.3f}")
    draw(game, curves)


def draw(game: str, curves: dict[tuple[str, int], np.ndarray]) -> None:
    counts, rounds = WORKERS[game], np.linspace(0, ROUNDS[game], POINTS + 1)[1:]
    figure, axes = pyplot.subplots(
        1, len(counts), sharey=True, squeeze=False, figsize=(2 + 3 * len(counts), 3.4), layout="constrained"
    )
    for axis, workers in zip(axes[0], counts, strict=True):
        for scheme in SCHEMES:
            low, middle, high = np.percentile(
                curves[scheme, 1 if scheme in ALONE else workers], [25, 50, 75], axis=0
            )
            (line,) = axis.plot(rounds, middle, "--" if scheme in ALONE else "-", label=scheme)
            axis.fill_between(rounds, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
        axis.set(title=f"{workers} workers", xlabel="rounds", yscale="log")
    axes[0, 0].set_ylabel("exploitability")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(HERE.parent / "docs" / "images" / f"schemes-{game}.png", dpi=110)


if __name__ == "__main__":
    sparring.configure()
    main()
