"""The kernels are compiled once for each instruction set, and a process loads the widest that it can run."""

import ctypes
import functools
import os
from pathlib import Path
from typing import NamedTuple

import jax

from sparring.errors import InputError, suggest

VARIABLE = "SPARRING_KERNELS"
"""This environment variable overrides the choice, with an instruction set or `PLAIN`."""
PLAIN = "jax"
_VECTOR_BITS = {"baseline": 128, "avx2": 256, "avx512": 512}


class Kernels(NamedTuple):
    """These are the kernels that a process computes with."""

    name: str
    """It is an instruction set, or `PLAIN`."""
    trouble: str | None = None
    """This says why a CPU is left with plain JAX, unless that was asked for."""


@functools.cache
def chosen() -> Kernels:
    """Choose this process's kernels. It starts JAX's backend."""
    asked, known = os.environ.get(VARIABLE, "").strip().lower(), (PLAIN, *_VECTOR_BITS)
    if asked and asked not in known:
        raise InputError(f"{VARIABLE} names no kernels: '{asked}'. {suggest(asked, known)}")
    if asked == PLAIN or jax.default_backend() != "cpu":
        return Kernels(PLAIN)
    try:
        usable = instruction_sets()
        if asked and asked not in usable:
            raise InputError(f"{VARIABLE} is {asked}, but here it can be {', '.join((PLAIN, *usable))}.")
        if not usable:
            return Kernels(PLAIN, "they were not built, which takes a C++ compiler as Sparring is installed")
        register(asked or usable[-1])
    except (OSError, jax.errors.JaxRuntimeError) as error:  # They were built for another system or jaxlib.
        return Kernels(PLAIN, f"they cannot be loaded ({error})")
    return Kernels(asked or usable[-1])


def instruction_sets() -> list[str]:
    """Return those that were built and that this processor has, with the widest last."""
    if not _path("baseline").exists():
        return []
    widest = ctypes.CDLL(str(_path("baseline"))).sparring_widest_vector_bits()
    return [name for name, bits in _VECTOR_BITS.items() if bits <= widest and _path(name).exists()]


@functools.cache
def register(instructions: str) -> None:
    """Make an instruction set's kernels known to XLA, by the names that `target` gives."""
    library = ctypes.CDLL(str(_path(instructions)))
    for kernel, handler in (("forward", library.sparring_forward), ("backward", library.sparring_backward)):
        jax.ffi.register_ffi_target(target(kernel, instructions), jax.ffi.pycapsule(handler), platform="cpu")


def target(kernel: str, instructions: str) -> str:
    return f"sparring_{kernel}_{instructions}"


def _path(instructions: str) -> Path:
    return Path(__file__).with_name(f"lib{instructions}.so")
