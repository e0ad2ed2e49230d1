"""Pytrees as named NumPy arrays, which is how files hold them."""

import functools
from collections.abc import Mapping
from typing import Any, TypeVar

import equinox as eqx
import jax
import numpy as np

from sparring.errors import InputError

Tree = TypeVar("Tree")
Tensors = dict[str, np.ndarray]


def to_tensors(tree: Any, prefix: str = "") -> Tensors:
    """Return each array of the tree under its dotted path. On a CPU these are views, not copies."""
    leaves = jax.tree.leaves_with_path(tree)
    return {prefix + _name(path): np.asarray(leaf) for path, leaf in leaves if eqx.is_array(leaf)}


def from_tensors(outline: Tree, tensors: Mapping[str, np.ndarray], source: object, prefix: str = "") -> Tree:
    """Return a tree like `outline`, whose arrays or shapes are replaced by the tensors of their names."""

    def fill(path: Any, leaf: Any) -> Any:
        if not is_array_or_shape(leaf):
            return leaf
        name = prefix + _name(path)
        found = tensors.get(name)
        if found is None or (found.shape, found.dtype) != (leaf.shape, leaf.dtype):
            holds = "nothing" if found is None else f"{found.dtype}{list(found.shape)}"
            wanted = f"{leaf.dtype}{list(leaf.shape)}"
            raise InputError(f"{source} does not fit: {name} should be {wanted}, but is {holds}")
        return found

    return jax.tree.map_with_path(fill, outline)


def is_array_or_shape(leaf: Any) -> bool:
    return eqx.is_array(leaf) or isinstance(leaf, jax.ShapeDtypeStruct)


@functools.lru_cache(4096)  # A coordinator names the same arrays for every job.
def _name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".")
