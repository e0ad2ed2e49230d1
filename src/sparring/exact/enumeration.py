"""A game's tree is enumerated once in a process. A large one of OpenSpiel's is also kept on disk."""

import functools
import hashlib
import logging
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparring.exact import cache
from sparring.exact.histories import Histories
from sparring.exact.limits import LIMIT, SMALL, NotEnumerableError, Size, TooLargeError, check_nodes
from sparring.exact.openspiel import openspiel_histories, openspiel_size
from sparring.exact.sequence_form import sequence_form
from sparring.exact.tree import Tree
from sparring.games.abilities import abilities
from sparring.games.adapters.openspiel import OpenSpielGame
from sparring.games.catalog import Game
from sparring.games.hosted.game import Hosted
from sparring.games.settings import GameSettings
from sparring.games.spec import GameSpec

logger = logging.getLogger("sparring")


@dataclass
class _Known:
    size: Size
    histories: Histories | None = None
    least_nodes: int = 0
    """An enumeration that was given up has shown that there are so many."""


_KEPT = 8  # A sweep over random matrices opens games without end.
_SLOW = 1_000_000
_known: dict[Hashable, _Known] = {}
_tree = functools.lru_cache(_KEPT)(sequence_form)


def limit_of(settings: GameSettings | None, usual: int = LIMIT) -> int:
    """Give the most nodes that a game's settings allow its tree."""
    return usual if settings is None or settings.tree_limit == "auto" else settings.tree_limit


def tree_of(game: Game, limit: int = LIMIT) -> Tree:
    """The sequence form of a game of at most `limit` nodes, or a `NotEnumerableError` with the reason."""
    return _tree(histories_of(game, limit))


def histories_of(game: Game, limit: int = LIMIT) -> Histories:
    """Every history of a game, which may have imperfect recall."""
    histories = getattr(game, "histories", None)
    if not isinstance(histories, Histories):
        known = _measured(game, limit)
        check_nodes(game.spec, known.least_nodes, limit)
        try:
            histories = known.histories = known.histories or _enumerate(game, known.size, limit)
        except TooLargeError:
            known.least_nodes = limit + 1
            raise
    check_nodes(game.spec, len(histories), limit)  # The answer must not depend on what was asked before.
    return histories


def size_of(game: Game, limit: int = LIMIT) -> Size:
    """Estimate a tree's size without building it, and refuse one that is clearly past the limit."""
    return _measured(game, limit).size


def _measured(game: Game, limit: int) -> _Known:
    _require_discrete_actions(game.spec)
    key = _fingerprint(game)
    known = _known[key] = _known.pop(key) if key in _known else _Known(_estimate(game, limit))
    if len(_known) > _KEPT:
        del _known[next(iter(_known))]
    known.size.check(game.spec, limit)
    return known


def _estimate(game: Game, limit: int) -> Size:
    if isinstance(game, Hosted):
        return openspiel_size(_openspiel_game(game), game.spec)
    from sparring.exact.compiled import compiled_size

    able = abilities(game)
    if not able.deals:
        raise NotEnumerableError(game.spec.name, "it has no `deals` method to list its chance events")
    check_nodes(game.spec, able.tree_size or 0, limit)
    return compiled_size(game)


def _enumerate(game: Game, size: Size, limit: int) -> Histories:
    if not isinstance(game, Hosted):
        from sparring.exact.compiled import compiled_histories

        return compiled_histories(game, limit)
    rules, spec = _openspiel_game(game), game.spec
    key = cache.key_of(rules, spec) if size.nodes > SMALL else None
    if key and (found := cache.load(key, spec)):
        return found
    if size.nodes > _SLOW:
        logger.warning("Building the tree of %s, which has %s nodes.", spec.name, size)
    found = openspiel_histories(rules, spec, limit)
    if key:
        cache.store(key, found)
    return found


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
        rules = _openspiel_game(game)
        return cache.key_of(rules, game.spec) or (game.spec, id(type(rules)), str(rules.get_parameters()))
    import equinox as eqx
    import jax

    def plain(leaf: Any) -> Hashable:
        if not eqx.is_array(leaf):
            return leaf
        values = jax.random.key_data(leaf) if jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key) else leaf
        return leaf.shape, leaf.dtype, hashlib.sha256(np.asarray(values).tobytes()).digest()

    leaves, structure = jax.tree.flatten(game)
    return structure, *map(plain, leaves)
