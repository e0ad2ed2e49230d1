"""`sparring sweep` as a whole process against a plain NumPy loop, on one core: TDC on the 5-state chain.

python benchmarks/prediction.py

Both sides learn in float64 and record both errors every tenth step. The sweep also starts Python, loads JAX,
compiles, and writes every curve to disk. The last sweep is ten times the size, and writes 1 GB.

The plain loop's speed depends much on how it draws an action, so it is timed both ways: by `rng.choice` from
the policy, and by comparing `rng.random()` with a half.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from measuring import use_cores

RATIOS, ALPHAS = [2.0**k for k in range(-6, 7)], [2.0**-k for k in range(8)]
RUNS, STEPS, REPEATS = 200, 3000, 3
DRAWS = ("rng.choice", "rng.random")
ALPHA, RATIO = 2**-4, 1.0  # The plain loop's setting. Its speed is the same for all.


class Cost(NamedTuple):
    steps: int
    wall: float
    cpu: float
    mebibytes: float = 0.0


def plain_runs(runs: int, draw: str) -> tuple[Cost, float]:
    """One step at a time, with all that can be done beforehand done. Also gives the mean RMSPBE."""
    import numpy as np

    features = np.vstack([np.eye(5), np.zeros(5)])
    weights = np.array([1, 2, 3, 2, 1]) / 9
    leaving = np.eye(5) - 0.4 * np.eye(5, k=-1) - 0.6 * np.eye(5, k=1)
    rewards = np.array([-0.4, 0, 0, 0, 0.6])
    a, b, inverse = weights[:, None] * leaving, weights * rewards, np.diag(1 / weights)
    values, errors = np.linalg.solve(leaving, rewards), []
    behaviour, by_choice = np.array([0.5, 0.5]), draw == "rng.choice"
    wall, cpu = time.perf_counter(), time.process_time()
    for seed in range(runs):
        rng, state, w, h = np.random.default_rng(seed), 2, np.zeros(5), np.zeros(5)
        for step in range(STEPS):
            right = rng.choice(2, p=behaviour) if by_choice else rng.random() > 0.5
            move, rho = (1, 1.2) if right else (-1, 0.8)
            ended = state + move in (-1, 5)
            reward, gamma = (move, 0.0) if ended else (0.0, 1.0)
            x, next_x = features[state], features[state + move]
            delta, expected = reward + gamma * (w @ next_x) - w @ x, h @ x
            w = w + ALPHA * rho * (delta * x - gamma * expected * next_x)
            h = h + ALPHA * RATIO * (rho * delta - expected) * x
            state = 2 if ended else state + move
            if step % 10 == 0:
                residual, gap = b - a @ w, features[:5] @ w - values
                errors.append((np.sqrt(residual @ inverse @ residual), np.sqrt(weights @ gap**2)))
    cost = Cost(runs * STEPS, time.perf_counter() - wall, time.process_time() - cpu)
    return cost, statistics.fmean(rmspbe for rmspbe, _ in errors)


def sweep(folder: Path, runs: int) -> Cost:
    """The results are left in `folder/out`, and the compiled code in `folder/cache`."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    meta = {"ratio": RATIOS, "alpha": ALPHAS}
    file = folder / "tdc.json"
    file.write_text(json.dumps({"agent": "TDC", "problem": "SmallChainTabular4060", "metaParameters": meta}))
    command = [sys.executable, "-m", "sparring", "sweep", file, "--runs", str(runs), "--out", folder / "out"]
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(folder / "cache")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    with (folder / "log").open("w") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
    if status:
        raise SystemExit((folder / "log").read_text())
    steps = len(RATIOS) * len(ALPHAS) * runs * STEPS
    return Cost(steps, wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def swept_rmspbe(folder: Path) -> float:
    import sparring

    (result,) = sparring.results(folder / "out", where=[f"alpha={ALPHA}", f"ratio={RATIO}"])
    return result.metrics["rmspbe"]["auc"]


def median(costs: list[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def show(name: str, cost: Cost, plains: dict[str, Cost]) -> None:
    print(
        f"{name}: {cost.wall:.2f} s ({cost.cpu:.2f} s of CPU), {cost.steps / cost.wall:,.0f} steps/s, "
        f"{cost.mebibytes:.0f} MiB"
    )
    for draw, plain in plains.items():
        wall, cpu = (
            cost.steps / plain.steps * ratio for ratio in (plain.wall / cost.wall, plain.cpu / cost.cpu)
        )
        print(f"    {wall:.0f} times the plain loop with {draw} ({cpu:.0f} in CPU time)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="Leave out the sweep of ten times the size.")
    quick = parser.parse_args().quick
    use_cores(1)
    costs: dict[str, list[Cost]] = {name: [] for name in (*DRAWS, "sweep")}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        cold = sweep(folder, RUNS)
        for _ in range(REPEATS):  # In turns, so that a change in the machine's speed reaches both sides.
            for draw in DRAWS:
                cost, rmspbe = plain_runs(20, draw)
                costs[draw].append(cost)
            costs["sweep"].append(sweep(folder, RUNS))
        large = None if quick else sweep(folder, 10 * RUNS)
        print(f"mean RMSPBE: {rmspbe:.4f} in the plain loop, {swept_rmspbe(folder):.4f} in the sweep")
    plains, warm = {draw: median(costs[draw]) for draw in DRAWS}, median(costs["sweep"])
    for draw, (steps, wall, cpu, _) in plains.items():
        print(f"plain loop with {draw}: {steps / wall:,.0f} steps/s ({steps / cpu:,.0f} in CPU time)")
    show(f"{RUNS} runs, cold cache", cold, plains)
    show(f"{RUNS} runs, warm cache", warm, plains)
    if large:
        show(f"{10 * RUNS:,} runs", large, plains)
        _, wall, cpu, memory = (big / small for big, small in zip(large, warm, strict=True))
        print(f"ten times the size: time × {wall:.1f} (CPU time × {cpu:.1f}), memory × {memory:.2f}")


if __name__ == "__main__":
    main()
