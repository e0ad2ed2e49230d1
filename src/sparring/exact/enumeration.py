"""A game's tree is enumerated once in a process, and then kept."""

import functools
import hashlib
from collections.abc import Hashable
from typing import Any

import numpy as np

from sparring.exact.histories import LIMIT, Histories, NotEnumerableError, check_size
from sparring.exact.openspiel import openspiel_histories
from sparring.exact.sequence_form import sequence_form
from sparring.exact.tree import Tree
from sparring.games.abilities import abilities
from sparring.games.adapters.openspiel import OpenSpielGame
from sparring.games.catalog import Game
from sparring.games.hosted.game import Hosted
from sparring.games.spec import GameSpec

_KEPT = 8  # A sweep over random matrices opens games without end.
_histories: dict[Hashable, Histories] = {}
_tree = functools.lru_cache(_KEPT)(sequence_form)


def tree_of(game: Game, limit: int = LIMIT) -> Tree:
    """The sequence form of a game of at most `limit` nodes, or a `NotEnumerableError` with the reason."""
    return _tree(histories_of(game, limit))


def histories_of(game: Game, limit: int = LIMIT) -> Histories:
    """Every history of a game, which may have imperfect recall."""
    histories = getattr(game, "histories", None)
    if not isinstance(histories, Histories):
        histories = _cached(game, limit)
    check_size(game.spec, len(histories), limit)  # The answer must not depend on what was asked before.
    return histories


def _cached(game: Game, limit: int) -> Histories:
    _require_discrete_actions(game.spec)
    key = _fingerprint(game)
    histories = _histories.pop(key, None) or _enumerate(game, limit)
    _histories[key] = histories
    if len(_histories) > _KEPT:
        del _histories[next(iter(_histories))]
    return histories


def _enumerate(game: Game, limit: int) -> Histories:
    if isinstance(game, Hosted):
        return openspiel_histories(_openspiel_game(game), game.spec, limit)
    from sparring.exact.compiled import compiled_histories

    able = abilities(game)
    if not able.deals:
        raise NotEnumerableError(game.spec.name, "it has no `deals` method to list its chance events")
    check_size(game.spec, able.tree_size or 0, limit)
    return compiled_histories(game, limit)


def _require_discrete_actions(spec: GameSpec) -> None:
    for role in spec.roles:
        if not role.layout.single_choice:
            kind = "are continuous" if role.layout.continuous else "have several branches"
            raise NotEnumerableError(spec.name, f"the actions of the role '{role.name}' {kind}")


def _openspiel_game(game: Hosted) -> Any:
    if not isinstance(game.instance, OpenSpielGame):
        raise NotEnumerableError(game.spec.name, "of the hosted games, only OpenSpiel's list their states")
    return game.instance.game


def _fingerprint(game: Any) -> Hashable:
    """Games of one kind with equal parameters have equal fingerprints."""
    if isinstance(game, Hosted):
        return game.spec, str(_openspiel_game(game).get_parameters())
    import equinox as eqx
    import jax

    def plain(leaf: Any) -> Hashable:
        if not eqx.is_array(leaf):
            return leaf
        values = jax.random.key_data(leaf) if jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key) else leaf
        return leaf.shape, leaf.dtype, hashlib.sha256(np.asarray(values).tobytes()).digest()

    leaves, structure = jax.tree.flatten(game)
    return structure, *map(plain, leaves)
