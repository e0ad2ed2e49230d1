"""The tests and timings that a GPU needs, in under ten minutes.

python benchmarks/gpu.py [tests] [speed] [workers] [--seconds 8]

Without a GPU it says so, and takes the same steps on the CPU. Each step has a process of its own, so that
this one holds no GPU.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from measuring import HERE, run_folder

import sparring

TESTS = [f"tests/algorithms/test_{name}.py" for name in ("devices", "ppo", "replay")]
LARGE = HERE / "connect_four.yaml", {"ppo.games": 4096, "ppo.minibatch": 8192}
CASES = {
    "connect_four.yaml": (HERE / "connect_four.yaml", {}),
    "the same with 8 times the batch": LARGE,
    "alphazero on connect_four": ({"game": "connect_four", "algorithm": "alphazero"}, {}),
    "coverage_split_paper": ("coverage_split_paper", {"ppo.length": 20}),
}
PARTS = ("tests", "speed", "workers")


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), sparring.configure) as process:
        return process.submit(function, *arguments).result()


def platform_and_devices() -> tuple[str, int]:
    import jax

    return jax.default_backend(), jax.local_device_count()


def timed(experiment: str | Path | dict, overrides: dict[str, Any], devices: int, seconds: float) -> str:
    """Train for so long beside compiling, and describe the speed. Evaluation would only compile more."""
    with run_folder(None, "run") as folder:

        def stop_if_due(progress: Any) -> None:
            position = progress.position
            if position.updates > 2 and position.seconds - position.compile_seconds > seconds:
                (folder / "stop").touch()

        overrides = overrides | {"steps": "1e10", "evaluation.games": 0}
        options = {"callbacks": [SimpleNamespace(on_update=stop_if_due)], "progress": False}
        run = sparring.train(experiment, out=folder, overrides=overrides, devices=devices, **options)
        rows, status = run.metrics(), run.status()
    first, last = rows[0], rows[-1]  # The first update compiles.
    rate = (last["steps"] - first["steps"]) / (last["seconds"] - first["seconds"])
    return f"{rate:,.0f} steps/s on {status.hardware}, after {first['seconds']:.0f} s for the first update"


def with_workers(gpus: float) -> tuple[str, int]:
    """Give the workers' platform, and the bytes that their launcher has taken of any GPU."""
    import jax

    with run_folder(None, "run") as folder:
        options = {"workers": 2, "evaluators": 0, "gpus": gpus, "progress": False}
        run = sparring.train(
            "leduc_poker", out=folder, steps="50k", overrides={"evaluation.games": 0}, **options
        )
        platform = run.status().hardware.platform
    return platform, sum((each.memory_stats() or {}).get("peak_bytes_in_use", 0) for each in jax.devices())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"By default all: {', '.join(PARTS)}.")
    parser.add_argument("--seconds", type=float, default=8, help="Time each case for this long.")
    options, failed = parser.parse_args(), []
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    platform, devices = apart(platform_and_devices)
    if platform != "gpu":
        print("JAX finds no GPU. What follows runs on the CPU, and says nothing of a GPU.", flush=True)
    if "tests" in options.parts:
        variables = os.environ | {
            "XLA_FLAGS": "--xla_gpu_deterministic_ops=true",  # One test wants the same bits twice.
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # Two of the tests' processes use the GPU.
            "JAX_DEFAULT_MATMUL_PRECISION": "highest",
        }
        command = [sys.executable, "-m", "pytest", "-q", "-m", "not slow", *TESTS]
        failed += ["tests"] * bool(subprocess.run(command, cwd=HERE.parent, env=variables).returncode)
    if "speed" in options.parts:
        for name, case in CASES.items():
            for count in sorted({1, devices if case is LARGE else 1}):
                print(f"{name}: {apart(timed, *case, count, options.seconds)}", flush=True)
    if "workers" in options.parts:
        found, taken = apart(with_workers, 0.5 if platform == "gpu" else 0)
        print(f"two workers trained on the {found.upper()}, and their launcher took {taken:,} bytes of a GPU")
        failed += ["workers"] * (found != platform or taken > 0)
    sys.exit(f"These failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
