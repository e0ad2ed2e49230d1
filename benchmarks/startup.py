"""Seconds from the start of `sparring train connect_four_ppo` to its first update, cold and warm.

python benchmarks/startup.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def first_update(out: Path, cache: Path) -> float:
    command = [sys.executable, "-m", "sparring", "train", "connect_four_ppo", "--out", out]
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(cache)}
    start = time.perf_counter()
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        for line in process.stderr:
            if b"steps/s" in line:
                seconds = time.perf_counter() - start
                process.terminate()
                process.communicate()
                return seconds
    raise SystemExit("The run ended without an update.")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for state in ("cold", "warm"):
            print(f"{state} cache: {first_update(Path(folder, state), Path(folder, 'cache')):.1f} s")


if __name__ == "__main__":
    main()
