"""The scripted bot. It knows what its seat has seen, and which ranks are therefore still hidden."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from sparring.games.builtin.stratego import rules
from sparring.games.builtin.stratego.rules import Army
from sparring.games.builtin.stratego.variants import Variant


def choose(variant: Variant, own: Army, enemy: Army, key: PRNGKeyArray) -> Int[Array, ""]:
    """A uniform choice among the legal moves of the highest merit."""
    each = np.arange(variant.moves, dtype=np.int32)[None]
    _, direction, distance = rules.decode(variant, each)
    actions = own.square[:, None] * each.size + each
    legal = rules.legal_by_piece(variant, own, enemy)
    merit = _merit(variant, own, enemy, own.square[:, None] + distance * variant.strides[direction])
    best = jnp.argmax(jnp.where(legal, merit + 0.5 * jax.random.uniform(key, legal.shape), -1.0))
    return actions.reshape(-1)[best]


def _merit(variant: Variant, own: Army, enemy: Army, targets: Int[Array, "M N"]) -> Int[Array, "M N"]:
    """Moves have these merits, from the best down:

    5. an attack on what must be the flag;
    4. another attack that is known to win;
    3. an advance on the nearest enemy that is not known to win if attacked, or an attack on it;
    2. any other move;
    1. a step next to an enemy that is known to win by attacking;
    0. an attack that is known to lose.
    """
    could_be = rules.possible(variant, enemy)
    beaten, unbeaten, feared = (
        _certain(could_be, holds)[:, None] & enemy.alive[None, None]
        for holds in (variant.combat > 0, variant.combat < 0, (variant.combat.T > 0) & (variant.speeds > 0))
    )
    before, after = _gaps(variant, own.square[:, None], enemy), _gaps(variant, targets, enemy)
    quarry = enemy.alive[None, None] & ~unbeaten
    was, will_be = (jnp.where(quarry, gaps, variant.squares).min(axis=2) for gaps in (before, after))
    wins, losses = (((after == 0) & outcome).any(axis=2) for outcome in (beaten, unbeaten))
    exposed = ((after == 1) & feared).any(axis=2)
    decisive = ((after == 0) & ~could_be[None, None, :, 1:].any(axis=3)).any(axis=2)
    return jnp.where(wins, 4 + decisive, jnp.where(losses, 0, jnp.where(exposed, 1, 2 + (will_be < was))))


def _certain(could_be: Bool[Array, "M M"], holds: np.ndarray) -> Bool[Array, "M M"]:
    """For each own and enemy piece, whether `holds` is true of every piece that the enemy could be."""
    return (holds[:, None] | ~could_be[None]).all(axis=2)


def _gaps(variant: Variant, squares: Int[Array, "M N"], enemy: Army) -> Int[Array, "M N M"]:
    """Count the rows plus the columns from each square to each enemy."""
    enemies = rules.turned(variant, enemy.square)
    rows, columns = rules.offsets(variant, squares[..., None], enemies[None, None])
    return jnp.abs(rows) + jnp.abs(columns)
