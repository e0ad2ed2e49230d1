"""This module compiles Sparring's large programs, and passes work to them from the host, or plain Python."""

import functools
import gc
import inspect
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, ParamSpec, Self, TypeVar

import jax
import numpy as np

P = ParamSpec("P")
R = TypeVar("R")
Tree = TypeVar("Tree")

# A rollout is hundreds of small loops around a few matrix products, which come from a library. These
# more than halve the time to compile it, and leave its speed as it is.
_CPU_OPTIONS = {"xla_cpu_use_fusion_emitters": False, "xla_backend_optimization_level": 1}
_WHOLE_LOOPS = {"xla_disable_hlo_passes": "cpu-parallel-task-assigner"}
GPU_BATCHES = 8
"""Batches are so many times as large on a GPU, where a small one costs as much as a large one."""
_MOST_MAPPINGS = 45_000


def jit(function: Callable[P, R], *, split_loops: bool = True) -> Callable[P, R]:
    """Compile a function as `equinox.filter_jit` does. The result must not be called from compiled code.

    With `split_loops`, XLA may divide a large loop among its threads on a CPU.
    """

    @functools.cache
    def compiled() -> Callable[P, R]:  # Not at import, since choosing the options starts JAX's backend.
        import equinox as eqx

        chosen = options() | ({} if split_loops else _WHOLE_LOOPS)
        return eqx.filter_jit(function, compiler_options=chosen)  # type: ignore[call-overload]

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        return compiled()(*args, **kwargs)

    return call


def staged(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function when the host calls it, and inline it when its last argument is traced."""
    compiled = jit(function)
    return lambda *args, **kwargs: (function if is_traced(args[-1]) else compiled)(*args, **kwargs)


def bound(function: Callable[..., R], *first: Any) -> Callable[..., R]:
    """Compile a function with its first arguments given. The others, and its result, must be arrays alone.

    `jit` takes networks apart at every call, which costs more than running them on a few rows.
    """
    import equinox as eqx

    leaves, structure = jax.tree.flatten(first)
    arrays = on_device([leaf if eqx.is_array(leaf) else None for leaf in leaves])
    others = tuple(None if eqx.is_array(leaf) else leaf for leaf in leaves)
    return functools.partial(_taking_leaves(function, structure, others), arrays)


@functools.lru_cache(32)
def _taking_leaves(function: Callable[..., R], structure: Any, others: tuple[Any, ...]) -> Callable[..., R]:
    def call(arrays: list[Any], *rest: Any) -> R:
        leaves = [other if array is None else array for array, other in zip(arrays, others, strict=True)]
        return function(*structure.unflatten(leaves), *rest)

    return jax.jit(call, compiler_options=options())


def is_traced(tree: Any) -> bool:
    """Say whether these arrays belong to a program that is being compiled."""
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))


def new_key(random: np.random.Generator) -> Any:
    """Draw a raw JAX key on the host, where it costs no compilation."""
    return random.integers(2**32, size=2, dtype=np.uint32)


def default_device() -> Any:
    """Give the device that computations go to, without taking any of its memory."""
    chosen = jax.default_device.value
    return jax.local_devices(backend=chosen)[0] if chosen is None or isinstance(chosen, str) else chosen


def off_the_gpus(has_workers: bool) -> AbstractContextManager[Any]:
    """Keep a process that has workers on the CPU, since its first array on a GPU would take most of that."""
    return jax.default_device("cpu") if has_workers else nullcontext()


def on_device(tree: Tree) -> Tree:
    """Move NumPy arrays to the device once, where a loop on the host would move them at every step."""
    return jax.tree.map(lambda leaf: jax.device_put(leaf) if isinstance(leaf, np.ndarray) else leaf, tree)


def shapes_of(function: Callable[..., R]) -> Callable[..., R]:
    """Make a function return shapes without compiling. Unlike `eval_shape`, this remembers its traces."""
    import equinox as eqx

    return functools.partial(eqx.filter_eval_shape, eqx.filter_jit(inspect.unwrap(function)))


def limit_compiled_code() -> None:
    """Drop the compiled code that this process holds, if there is much of it. The cache on disk stays.

    Each kernel takes memory mappings, Linux allows a process 65,530, and XLA crashes when they run out.
    That takes about a hundred runs of different shapes, as in a sweep, so each verb calls this as it begins.
    """
    maps = Path("/proc/self/maps")
    if maps.exists() and maps.read_bytes().count(b"\n") > _MOST_MAPPINGS:
        jax.clear_caches()
        gc.collect()


@functools.cache
def options() -> dict[str, Any]:
    """Return the compiler options that this version of XLA knows, and that `XLA_FLAGS` does not set."""
    if jax.default_backend() != "cpu":
        return {}
    flags = os.environ.get("XLA_FLAGS", "")
    return {name: value for name, value in _CPU_OPTIONS.items() if name not in flags and _known(name, value)}


def _known(name: str, value: Any) -> bool:
    try:
        jax.jit(lambda: None).lower().compile({name: value})
    except jax.errors.JaxRuntimeError:
        return False
    return True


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
        """Give the seconds since the last call."""
        seconds, reached = 0.0, 0.0
        for start, end in sorted(self._spans):  # Traces nest, so take their union.
            seconds, reached = seconds + max(0.0, end - max(start, reached)), max(reached, end)
        self._spans = []
        return seconds

    def _on_span(self, event: str, start_time: float, end_time: float, **_: Any) -> None:
        if event.startswith("/jax/core/compile/"):
            self._spans.append((start_time, end_time))
