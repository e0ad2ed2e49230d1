"""This module says which games can be searched, and refuses the others."""

from sparring.errors import InputError
from sparring.games.abilities import abilities
from sparring.games.catalog import Game
from sparring.games.hosted.game import Hosted

MOST_EDGES = 2**24
"""Of one game's tree. A batch of such trees takes several gigabytes."""


def obstacle(game: Game) -> str | None:
    """Give the reason why search would cheat in a game or could not work, or None if there is none."""
    from sparring.playing.calibration import utilities_miss_results

    spec = game.spec
    if not spec.turn_based:
        return "its seats move at the same time"
    if spec.perfect_information is not None and not spec.perfect_information:
        return "search reads the true state, and the game hides some of it from its seats"
    if len(spec.roles) != 1 or not spec.roles[0].layout.single_choice:
        return "search needs all seats to share one role with Discrete actions"
    lacks = ["does not declare perfect_information"] if spec.perfect_information is None else []
    lacks += ["has no method `copy(seed)`"] if isinstance(game, Hosted) and not abilities(game).copy else []
    if lacks:
        return f"search plays on copies of the true state, and the game {' and '.join(lacks)}"
    if utilities_miss_results(game):
        return "search reads only the utilities, and in random games those do not show how it went"
    return None


def require_searchable(game: Game, simulations: int, who: str, instead: str) -> None:
    """Refuse a search that cannot be made. `who` names the search, and `instead` is what to use."""
    name = game.spec.name
    if reason := obstacle(game):
        raise InputError(f"{who} cannot play {name}: {reason}. Use {instead}.")
    if simulations > (most := MOST_EDGES // (actions := game.spec.roles[0].layout.size)):
        raise InputError(
            f"{name} has {actions:,} actions, so {who} has room for at most {most:,} simulations"
        )
