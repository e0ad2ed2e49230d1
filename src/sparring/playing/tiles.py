"""Each of several players runs on its own rows only, with shapes that never change.

The rows are sorted by player into tiles of a fixed size, and a loop visits the tiles in use. So an
opponent costs in proportion to the decisions that it makes, each tile is a plain matrix product,
and every game can draw its opponent for itself.
"""

from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int

Rows = TypeVar("Rows")


def over_tiles(
    function: Callable[[Int[Array, ""], Int[Array, "tile"]], Rows],
    owner: Int[Array, "N"],
    owners: int,
    results: Rows,
) -> Rows:
    """Overwrite the rows of `results` whose owner is in range(owners).

    `function(owner, rows)` gives the results for the indices `rows`, which all have that owner. A tile that
    is not full repeats its first row.
    """
    count = len(owner)
    tile = min(count, max(16, count // 32))
    owned = (owner[:, None] == jnp.arange(owners)[None]).astype(jnp.int32)
    seen = jnp.cumsum(owned, axis=0)
    tiles = -(-seen[-1] // tile)
    ends = jnp.cumsum(tiles)
    room = (count // tile + owners) * tile
    place = (owned * (((ends - tiles) * tile)[None] + seen - 1)).sum(axis=1)
    order = (
        jnp.full(room, count)
        .at[jnp.where(owned.any(axis=1), place, room)]
        .set(jnp.arange(count), mode="drop")
    )

    def visit(index: Int[Array, ""], results: Rows) -> Rows:
        rows = jax.lax.dynamic_slice_in_dim(order, index * tile, tile)
        found = function((ends <= index).sum(), jnp.where(rows < count, rows, rows[0]))
        return jax.tree.map(
            lambda old, new: old.at[rows].set(new.astype(old.dtype), mode="drop"), results, found
        )

    return jax.lax.fori_loop(0, ends[-1], visit, results)
