"""Resident size, speed and compilations as the pool grows to 1,000 snapshots, one at every update.

python benchmarks/memory.py
"""

import tempfile
import time
from typing import Any

from measuring import HERE, use_cores

import sparring

UPDATE, WINDOW = 512 * 32, 90
# A step size of zero does the same work, and keeps the games alike, so that only the pool differs.
SETTINGS = {"gate.every": UPDATE, "ppo.learning_rate": 0}


def main() -> None:
    use_cores(1)
    import jax
    import psutil

    compilations, samples = [], []

    class Watch:
        def on_update(self, progress: Any) -> None:
            samples.append((time.perf_counter(), psutil.Process().memory_info().rss, len(compilations)))

    def count(event: str, *_: Any, **__: Any) -> None:
        if event.endswith("jaxpr_to_mlir_module_duration"):
            compilations.append(event)

    jax.monitoring.register_event_duration_secs_listener(count)
    with tempfile.TemporaryDirectory() as folder:
        options = {"steps": 1000 * UPDATE, "overrides": SETTINGS, "callbacks": [Watch()]}
        sparring.train(HERE / "connect_four.yaml", out=folder, progress=False, **options)
    figures = []
    for snapshots in (100, 1000):
        now, resident, compiled = samples[snapshots - 1]
        figures.append((resident, WINDOW * UPDATE / (now - samples[snapshots - 1 - WINDOW][0])))
        print(
            f"after {snapshots:,} snapshots: {resident / 2**20:.0f} MiB, {figures[-1][1]:,.0f} steps/s "
            f"over the last {WINDOW}, {compiled - samples[0][2]} compilations since the first update"
        )
    (size, speed), (later_size, later_speed) = figures
    print(f"change: size {later_size / size - 1:+.1%}, speed {later_speed / speed - 1:+.1%}")


if __name__ == "__main__":
    sparring.configure()
    main()
