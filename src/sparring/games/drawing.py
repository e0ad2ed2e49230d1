"""Getting a game ready to be drawn."""

from typing import Any

from sparring.errors import InputError
from sparring.games.catalog import Game, make_game
from sparring.games.hosted.game import Hosted

_MODES = ("rgb_array", "ansi")


def drawable(game: Game) -> Game:
    """The game if it has `render`, made again if Gymnasium's `render_mode` has to be set for that."""
    shown: Any = game.instance if isinstance(game, Hosted) else game
    if not hasattr(shown, "render"):
        raise InputError(f"{game.spec.name} cannot be drawn, since it has no method `render`.")
    if not (isinstance(game, Hosted) and hasattr(getattr(shown, "env", None), "metadata")):
        return game
    if getattr(shown.env, "render_mode", None) in _MODES:
        return game
    offered = [mode for mode in _MODES if mode in shown.env.metadata.get("render_modes", ())]
    if not offered:
        raise InputError(
            f"{game.spec.name} cannot be drawn, since its metadata has neither 'rgb_array' nor 'ansi' "
            "among the render_modes."
        )
    try:
        return make_game(game.settings, render_mode=offered[0])
    except InputError as error:
        raise InputError(f"To be drawn, a game has to take render_mode='{offered[0]}'. {error}") from error
