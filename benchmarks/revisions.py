"""The command's speed and seeded weights in this tree, against those at another commit.

python benchmarks/revisions.py REVISION [CASE ...] [--rounds 3]

A shared machine's speed drifts by more than the differences sought. So the two commands run at the same time
on one core, and their CPU times are compared. A first round fills the compilation cache, and is not counted.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from commits import then_and_now
from measuring import HERE, run_folder, use_cores

PRESETS = HERE.resolve().parent / "src/sparring/experiments/presets"
"""The other commit reads these files too, since it may have the same presets under other names."""
CASES = {
    "self_play": f"{PRESETS}/connect_four_ppo.yaml --steps 500k --set evaluation.bots=[random]",
    "small_updates": f"{PRESETS}/tic_tac_toe_ppo.yaml",
    "pipeline": "leduc_psro --steps 1500k",
    "league": f"{PRESETS}/tic_tac_toe_ppo.yaml --steps 500k --set scheme=league",
    "nfsp": "kuhn_nfsp --steps 1M",
    "communication": "coverage_split --steps 150k --set stages.0.steps=50k --set stages.1.steps=50k",
    "oracle": "matrix_psro",
    "hosted": "pettingzoo:tictactoe_v3 --steps 40k",
}


def train(source: Path, arguments: str) -> tuple[float, str]:
    """Give the CPU seconds that the whole command takes, and the hash of its weights."""
    with run_folder(None, "run") as folder:
        command = [sys.executable, "-m", "sparring", "train", *arguments.split(), "--out", folder, "--json"]
        environment = os.environ | {"PYTHONPATH": str(source)}
        process = subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        printed, (_, status, used) = process.stdout and process.stdout.read(), os.wait4(process.pid, 0)
        if status or not printed:
            raise SystemExit(f"This failed with the code in {source}: sparring train {arguments}")
        return used.ru_utime + used.ru_stime, json.loads(printed)["weights_sha256"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("revision")
    parser.add_argument("cases", nargs="*", default=list(CASES), help=f"By default all: {', '.join(CASES)}.")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    use_cores(1)
    with then_and_now(options.revision) as trees, ThreadPoolExecutor(2) as both:
        print("case            then, s   now, s  speed now / then, and its range  same weights")
        for case in options.cases:
            rounds = [list(both.map(train, trees, [CASES[case]] * 2)) for _ in range(1 + options.rounds)]
            then, now = ([each[side][0] for each in rounds[1:]] for side in (0, 1))
            ratios = sorted(old / new for old, new in zip(then, now, strict=True))
            same = len({weights for each in rounds for _, weights in each}) == 1
            print(
                f"{case:14} {statistics.median(then):8.2f} {statistics.median(now):8.2f} "
                f"{statistics.median(ratios):13.3f} ({ratios[0]:.3f} to {ratios[-1]:.3f})  {same}",
                flush=True,
            )


if __name__ == "__main__":
    main()
