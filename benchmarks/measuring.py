"""What the benchmarks share: run folders, a fixed set of cores, the machine's limit, and RLlib's figure."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).parent
OPERATIONS_PER_STEP = 394_000  # Of connect_four.yaml: seven forward passes of 84-128-128-8.
_SIDE = 1024


@contextmanager
def run_folder(keep: Path | None, name: str) -> Iterator[Path]:
    """A place for a run: under `keep`, or else one that is removed afterwards."""
    with tempfile.TemporaryDirectory() as scratch:
        yield (keep or Path(scratch)) / name


def use_cores(count: int) -> None:
    """Call it before NumPy or JAX is imported, since they size their thread pools at the start."""
    import sparring  # Not above, since a contender first chooses the commit that it comes from.

    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < count:
        raise SystemExit(f"This needs {count} cores, and has {len(cores)}.")
    os.sched_setaffinity(0, cores[:count])
    sparring.configure()  # JAX is to have a device for each of these cores only.


def matrix_product_rate(clock: Callable[[], float] = time.perf_counter) -> float:
    """Operations a second in a float32 product of side 1,024: the median, in the faster of JAX and NumPy."""
    import jax
    import numpy as np

    matrix = np.random.default_rng(0).normal(size=(_SIDE, _SIDE)).astype(np.float32)
    on_device, multiply = jax.device_put(matrix), jax.jit(jax.numpy.matmul)
    medians = []
    for product in (lambda: multiply(on_device, on_device).block_until_ready(), lambda: matrix @ matrix):
        times = []
        for _ in range(40):
            start = clock()
            product()
            times.append(clock() - start)
        medians.append(statistics.median(times))
    return 2 * _SIDE**3 / min(medians)


def rllib_rate(environments: list[int]) -> float:
    """RLlib's steps a second on this process's cores, at the best of these numbers of environments."""
    subprocess.run(["sh", HERE / "rllib-env.sh"], check=True)
    python = HERE.parent / ".venv-rllib" / "bin" / "python"
    command = [python, HERE / "rllib_side.py", "--seconds", "15", "--envs", *map(str, environments)]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    rates = json.loads(printed.splitlines()[-1])["steps_per_second"]
    print(
        "RLlib, by environments:", ", ".join(f"{count}: {rate:,.0f} steps/s" for count, rate in rates.items())
    )
    return max(rates.values())
