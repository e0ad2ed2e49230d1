"""The process around a run: JAX's threads and compilation cache, and the time spent compiling."""

import logging
import os
import time
from importlib import metadata
from typing import Any, Self

import jax
import platformdirs
from jax._src.xla_bridge import backends_are_initialized

from sparring.compiling import keep_scratch_memory, make_room
from sparring.runs.records import Position

logger = logging.getLogger("sparring")
_LIBRARIES = ("sparring", "jax", "jaxlib", "equinox", "optax", "numpy", "scipy")


def prepare_process() -> None:
    """Call it before anything is compiled, at the start of each verb or job."""
    make_room()
    keep_scratch_memory()
    _use_compilation_cache()


def _use_compilation_cache() -> None:
    """Per user, and never in a run, since it holds executable code. The user's own choice wins."""
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str(platformdirs.user_cache_path("sparring") / "jax"))
    if "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS" not in os.environ:
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)


def threads() -> int:
    """The size of XLA's thread pool on a CPU."""
    for variable in ("PJRT_NPROC", "NPROC"):
        if os.environ.get(variable, "").isdecimal():
            return int(os.environ[variable])
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def restore_threads(wanted: int) -> None:
    """Go on with the thread count that a run started with, since it decides the order of sums."""
    if wanted == threads():
        return
    if backends_are_initialized() or "PJRT_NPROC" in os.environ:
        logger.warning(
            "The run started with %d threads and goes on with %d, so it may differ from an unbroken one.",
            wanted,
            threads(),
        )
    else:
        logger.warning(
            "Using %d threads, as the run did at its start. Set PJRT_NPROC for another number.", wanted
        )
        os.environ["PJRT_NPROC"] = str(wanted)


def leave_gpus_to_workers() -> None:
    """JAX takes most of a GPU's memory as it starts, and a coordinator needs none."""
    if not backends_are_initialized():
        jax.config.update("jax_platforms", "cpu")


def versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in _LIBRARIES}


class Compilations:
    """While it is open, it times JAX's tracing and compiling."""

    def __init__(self) -> None:
        self._spans: list[tuple[float, float]] = []

    def __enter__(self) -> Self:
        jax.monitoring.register_event_time_span_listener(self._on_span)
        return self

    def __exit__(self, *_: object) -> None:
        jax.monitoring.unregister_event_time_span_listener(self._on_span)

    def take(self) -> float:
        """The seconds since the last call."""
        seconds, reached = 0.0, 0.0
        for start, end in sorted(self._spans):  # Traces nest, so take their union.
            seconds, reached = seconds + max(0.0, end - max(start, reached)), max(reached, end)
        self._spans = []
        return seconds

    def _on_span(self, event: str, start_time: float, end_time: float, **_: Any) -> None:
        if event.startswith("/jax/core/compile/"):
            self._spans.append((start_time, end_time))


class Stopwatch:
    """Adds the time that passes to a position, and tells apart what was spent compiling."""

    def __init__(self, position: Position) -> None:
        self._position, self._compilations = position, Compilations()
        self._elsewhere, self._last = 0.0, time.perf_counter()

    def __enter__(self) -> None:
        self._compilations.__enter__()
        self._last = time.perf_counter()

    def __exit__(self, *_: object) -> None:
        self._compilations.__exit__()

    def deduct(self, seconds: float) -> None:
        """Compiling that was done on workers."""
        self._elsewhere += seconds

    def lap(self) -> None:
        position, now = self._position, time.perf_counter()
        position.seconds += now - self._last
        compiling = position.compile_seconds + max(self._compilations.take(), self._elsewhere)
        position.compile_seconds = min(compiling, 0.999 * position.seconds)
        self._elsewhere, self._last = 0.0, now
