"""Timing a run, and the part of that time which JAX spends compiling."""

import time
from typing import Any, Self

import jax

from sparring.runs.records import Position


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
