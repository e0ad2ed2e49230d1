"""`jit` for Sparring's large programs, with the compiler set to start them sooner."""

import ctypes
import functools
import gc
import inspect
import os
import platform
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import jax

P = ParamSpec("P")
R = TypeVar("R")

# A rollout is hundreds of small loops around a few matrix products, which come from a library. These
# more than halve the time to compile it, and leave its speed as it is.
_CPU_OPTIONS = {"xla_cpu_use_fusion_emitters": False, "xla_backend_optimization_level": 1}
_MOST_MAPPINGS = 45_000
_MALLOC_OPTIONS = {"M_TRIM_THRESHOLD": (-1, 2**30), "M_MMAP_MAX": (-4, 0), "M_ARENA_MAX": (-8, 1)}


def jit(function: Callable[P, R]) -> Callable[P, R]:
    """Like `equinox.filter_jit`, but never to be called from inside compiled code."""

    @functools.cache
    def compiled() -> Callable[P, R]:  # Not at import, since choosing the options starts JAX's backend.
        import equinox as eqx

        return eqx.filter_jit(function, compiler_options=options())  # type: ignore[call-overload]

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        return compiled()(*args, **kwargs)

    return call


def shapes_of(function: Callable[..., R]) -> Callable[..., R]:
    """Gives shapes in place of arrays, and compiles nothing. Unlike `eval_shape`, it remembers its traces."""
    import equinox as eqx

    return functools.partial(eqx.filter_eval_shape, eqx.filter_jit(inspect.unwrap(function)))


def make_room() -> None:
    """Drop the compiled code that this process holds, if there is much of it. The cache on disk stays.

    Each kernel takes memory mappings, Linux allows a process 65,530, and XLA crashes when they run out.
    That takes about a hundred runs of different shapes, as in a sweep.
    """
    maps = Path("/proc/self/maps")
    if maps.exists() and maps.read_bytes().count(b"\n") > _MOST_MAPPINGS:
        jax.clear_caches()
        gc.collect()


@functools.cache
def keep_scratch_memory() -> None:
    """Have glibc keep freed memory, unless the user has tuned it.

    XLA allocates a program's scratch space at every call. A large one would be mapped afresh each time, and
    its page faults can cost as much as the arithmetic.
    """
    tuned = any(name.startswith(("MALLOC_", "GLIBC_TUNABLES")) for name in os.environ)
    if platform.libc_ver()[0] == "glibc" and not tuned:
        for option, value in _MALLOC_OPTIONS.values():
            ctypes.CDLL(None).mallopt(option, value)


@functools.cache
def options() -> dict[str, Any]:
    """Those that this version of XLA knows, and that the user has not set in `XLA_FLAGS`."""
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
