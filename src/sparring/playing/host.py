"""These functions pass work between the host, which is plain Python, and compiled code."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import jax
import numpy as np

from sparring.compiling import jit

Function = TypeVar("Function", bound=Callable[..., Any])
Tree = TypeVar("Tree")


def new_key(random: np.random.Generator) -> Any:
    """Draw a raw JAX key on the host, where it costs no compilation."""
    return random.integers(2**32, size=2, dtype=np.uint32)


def on_device(tree: Tree) -> Tree:
    """Move NumPy arrays to the device once, where a loop on the host would move them at every step."""
    return jax.tree.map(lambda leaf: jax.device_put(leaf) if isinstance(leaf, np.ndarray) else leaf, tree)


def is_traced(tree: Any) -> bool:
    """Say whether these arrays belong to a program that is being compiled."""
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))


def staged(function: Function) -> Function:
    """Compile a function when the host calls it, and inline it when its last argument is traced."""
    compiled = jit(function)
    return cast(Function, lambda *args: (function if is_traced(args[-1]) else compiled)(*args))
