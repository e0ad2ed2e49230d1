"""What a game can do beyond the contract's required methods. No other module probes a game for them."""

from dataclasses import dataclass, field
from typing import Any

from sparring.games.symmetries import Symmetry


@dataclass(frozen=True)
class Abilities:
    """Each truth value says whether the game has the optional method of that name in `contract`."""

    graph: bool = False
    private_map: bool = False
    render: bool = False
    describe: bool = False
    action_name: bool = False
    scripted: bool = False
    deals: bool = False
    copy: bool = False
    deterministic: bool | None = None
    """`step` has no chance events, as the spec or a `deals` method promises. None means unknown."""
    tree_size: int | None = None
    """The game has at least this many histories. None means unknown."""
    symmetries: tuple[Symmetry, ...] = field(default=(), compare=False)


_OF_EITHER_KIND = ("graph", "private_map", "render", "describe", "action_name")


def abilities(game: Any) -> Abilities:
    """The abilities of an opened game.

    A hosted game keeps those that were found when it was opened. A compiled game is the user's own
    immutable pytree, which has no room for them, so they are read from it.
    """
    if isinstance(kept := getattr(game, "abilities", None), Abilities):
        return kept
    methods = _methods(game, *_OF_EITHER_KIND, "scripted", "deals")
    deterministic = True if methods["deals"] else game.spec.deterministic
    tree_size = getattr(game, "tree_size", None)
    return Abilities(**methods, deterministic=deterministic, tree_size=tree_size, symmetries=_declared(game))


def hosted_abilities(instance: Any, follows_graph: bool = True) -> Abilities:
    """The abilities of one copy of a hosted game. The setting `game.graph` can turn its graph off."""
    methods = _methods(instance, *_OF_EITHER_KIND, "copy")
    methods["graph"] &= follows_graph
    return Abilities(**methods, deterministic=instance.spec.deterministic, symmetries=_declared(instance))


def _declared(game: Any) -> tuple[Symmetry, ...]:
    declared: Any = getattr(game, "symmetries", ())
    return tuple(declared) if type(declared) in (tuple, list) else (declared,)


def _methods(game: Any, *names: str) -> dict[str, Any]:
    return {name: hasattr(game, name) for name in names}
