"""Every physics game has a result of +1, 0 or -1, and shaping that is kept apart from it."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from sparring.games.contract import Status
from sparring.games.spec import GameSpec

MOST_SHAPING = 100.0


def sides(spec: GameSpec) -> np.ndarray:
    """A seat's side is +1 if it plays from left to right, as team 0 does, and otherwise -1."""
    return (1 - 2 * spec.teams).astype(np.float32)


def status(spec: GameSpec, over: Bool[Array, ""], result: Float[Array, ""]) -> Status:
    """Everyone acts at every step. `result` is team 0's."""
    return Status(jnp.full(spec.num_seats, ~over), over, result * sides(spec))


def reward(spec: GameSpec, after: Status, potential: Any, next_potential: Any) -> Float[Array, "S"]:
    """The result plus Φ(s') - Φ(s), where Φ is team 0's potential and is 0 at the end (Ng et al. 1999).

    A game's rewards add up to its result less Φ at the start, whatever the players do in between.
    """
    gain = jnp.where(after.terminated, 0.0, next_potential) - potential
    return jnp.where(after.terminated, after.utility, 0.0) + gain * sides(spec)
