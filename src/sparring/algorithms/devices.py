"""One update on several devices, which are cores or GPUs.

Every device holds the whole of the weights, the games and the experience, and runs the whole update. Only
its two costly parts are shared out: playing the games, by `joined`, and a minibatch's gradient, by `mean`.
So counts, advantage statistics, normalisers, replay buffers and the number of minibatches are those of one
device, an algorithm that calls neither function is still right, and no checkpoint depends on the devices.

With one device, nothing here changes a program.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jax.flatten_util import ravel_pytree
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, PRNGKeyArray

from sparring.compiling import jit

Tree = TypeVar("Tree")
Result = TypeVar("Result")

_AXIS = "device"
_WHOLE = PartitionSpec()


@cache
def compiled(devices: int, function: Callable[..., Result]) -> Callable[..., Result]:
    """Compile a function that is to run on so many devices. Several leave no core idle to split a loop."""
    return jit(function, split_loops=devices == 1)


def placed(devices: int, tree: Tree) -> Tree:
    """On the host, put arrays where an update leaves them, or the second update would be compiled anew."""
    if devices == 1:
        return tree
    everywhere = NamedSharding(_mesh(devices), _WHOLE)
    if all(
        getattr(leaf, "sharding", None) == everywhere for leaf in jax.tree.leaves(tree) if eqx.is_array(leaf)
    ):
        return tree
    return jax.tree.map(lambda leaf: jax.device_put(leaf, everywhere) if eqx.is_array(leaf) else leaf, tree)


def on_each(devices: int, function: Callable[..., Result], *arguments: Any) -> Result:
    """Run a function on each device, where it may call those below. All must end with the same result."""
    if devices == 1:
        return function(*arguments)
    arrays, rest = eqx.partition(arguments, eqx.is_array)
    others = []

    # JAX's own check of what varies between devices would refuse the loops in users' games.
    @partial(jax.shard_map, mesh=_mesh(devices), in_specs=_WHOLE, out_specs=_WHOLE, check_vma=False)
    def run(arrays: Any) -> Any:
        found, other = eqx.partition(function(*eqx.combine(arrays, rest)), eqx.is_array)
        others.append(other)
        return found

    return eqx.combine(run(arrays), others[-1])


def count() -> int:
    """Give the number of devices that run the calling code."""
    return jax.sharding.get_abstract_mesh().shape.get(_AXIS, 1)


def rounded(rows: int) -> int:
    """Round a number of rows up, so that the devices have equal shares."""
    return -(-rows // count()) * count()


def mean(function: Callable[[Tree], Result], rows: Tree) -> Result:
    """Average over the devices what a function gives for each one's share of the rows.

    That is `function(rows)` if the function is a mean over its rows, or the gradient of one, and their
    number is `rounded`.
    """
    return function(rows) if count() == 1 else averaged(function(_share(rows)))


def averaged(tree: Tree) -> Tree:
    """Average a tree's floats over the devices. Differentiated, this averages their gradients."""
    if count() == 1:
        return tree
    floats, rest = eqx.partition(tree, eqx.is_inexact_array)
    flat, restore = ravel_pytree(floats)  # So that the devices wait for each other only once.
    return eqx.combine(restore(jax.lax.pmean(flat, _AXIS)), rest)


def joined(function: Callable[[Tree], Result], rows: Tree, axes: Any = 0) -> Result:
    """Give each device a share of the rows, and join the results along `axes`, which is a prefix of them.

    That is `function(rows)` if the function treats each row apart. Where the axis is None the result has no
    rows, and the devices' largest is taken.
    """
    if count() == 1:
        return function(rows)

    def join(axis: int | None, part: Array) -> Array:
        parts = jax.lax.all_gather(part, _AXIS)  # Packing the arrays for one exchange costs far more.
        if axis is None:
            return parts.max(axis=0)
        whole = jax.lax.collapse(jnp.moveaxis(parts, 0, axis), axis, axis + 2)
        return jax.lax.slice_in_dim(whole, 0, _length(rows), axis=axis)

    def join_all(axis: int | None, tree: Any) -> Any:
        return jax.tree.map(partial(join, axis), tree)

    return jax.tree.map(join_all, axes, function(_share(rows)), is_leaf=lambda axis: axis is None)


def own_key(key: PRNGKeyArray) -> PRNGKeyArray:
    """Give each device other random numbers for its share."""
    return key if count() == 1 else jax.random.fold_in(key, jax.lax.axis_index(_AXIS))


@cache
def _mesh(devices: int) -> Mesh:
    return Mesh(jax.local_devices()[:devices], (_AXIS,))


def _length(rows: Any) -> int:
    return len(jax.tree.leaves(rows)[0])


def _share(rows: Tree) -> Tree:
    """Give this device's rows. A share that would run past the last row goes on with the first."""
    size = rounded(_length(rows)) // count()
    own = (jax.lax.axis_index(_AXIS) * size + jnp.arange(size)) % _length(rows)
    return jax.tree.map(lambda column: column[own], rows)
