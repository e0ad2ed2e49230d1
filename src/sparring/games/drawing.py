"""Getting a game ready to be drawn."""

from typing import Any

from sparring.errors import InputError
from sparring.games.abilities import abilities
from sparring.games.catalog import Game, make_game
from sparring.games.hosted.game import Hosted

_MODES = ("rgb_array", "ansi")


def drawable(game: Game) -> Game:
    """The game if it has `render`, made again if Gymnasium's `render_mode` has to be set for that."""
    if not abilities(game).render:
        raise InputError(f"{game.spec.name} cannot be drawn, since it has no method `render`.")
    if not isinstance(game, Hosted):
        return game
    env: Any = getattr(game.instance, "env", None)
    if not hasattr(env, "metadata") or getattr(env, "render_mode", None) in _MODES:
        return game
    offered = [mode for mode in _MODES if mode in env.metadata.get("render_modes", ())]
    if not offered:
        raise InputError(
            f"{game.spec.name} cannot be drawn, since its metadata has neither 'rgb_array' nor 'ansi' "
            "among the render_modes."
        )
    try:
        return make_game(game.settings, render_mode=offered[0])
    except InputError as error:
        raise InputError(f"To be drawn, a game has to take render_mode='{offered[0]}'. {error}") from error
