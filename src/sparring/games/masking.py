"""Which roles of a game can have illegal actions. Its policies record them, and insist on a mask."""

from typing import Any

import jax
import numpy as np

from sparring.games.catalog import Game
from sparring.games.engines.game import Engine
from sparring.games.hosted.game import Hosted
from sparring.games.hosted.moves import random_actions

_STEPS = 100


def masked_roles(game: Game) -> tuple[str, ...]:
    """Return the roles that a hosted game gives masks to, or whose masks a compiled one can change."""
    discrete = [role.name for role in game.spec.roles if role.layout.branches]
    if isinstance(game, Engine):
        return tuple(role for role in discrete if role in game.survey.masked)
    if not isinstance(game, Hosted):
        return tuple(role for role in discrete if not _allows_everything(game, game.spec.seats_of(role)))
    masked = {role.name for role in game.spec.roles if role.mask_key}
    if not masked.issuperset(discrete):
        masked |= _seen_masked(game)
    return tuple(role for role in discrete if role in masked)


def _allows_everything(game: Any, seats: tuple[int, ...]) -> bool:
    """Only the state is traced, so a mask that does not depend on it comes out as plain values."""
    allowed = []

    def trace(key: Any) -> None:
        state = jax.tree.map(jax.numpy.asarray, game.reset(key))
        for seat in seats:
            with jax.ensure_compile_time_eval():
                mask = game.legal_actions(state, jax.numpy.int32(seat) if game.spec.roles_are_alike else seat)
            allowed.append(not isinstance(mask, jax.core.Tracer) and np.asarray(mask).all())

    jax.eval_shape(trace, jax.random.key(0))
    return all(allowed)


def _seen_masked(game: Hosted) -> set[str]:
    """Return the roles that start with a mask, or meet an illegal action in some random play."""
    spec, generator = game.spec, np.random.default_rng(0)
    with game.single() as batch:
        view, masked = batch.reset(0), set()
        for _ in range(_STEPS):
            masked |= {role for role, legal in view.legal.items() if not legal.all()}
            _, view = batch.step(random_actions(spec, view, generator))
    return masked | {spec.seats[seat].role for seat in game.reset(0).legal}
