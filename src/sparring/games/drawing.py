"""Getting a game ready to be drawn."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from sparring.errors import InputError
from sparring.games.abilities import abilities
from sparring.games.catalog import Game, make_game
from sparring.games.hosted.game import Hosted

_MODES = ("rgb_array", "ansi")


def drawable(game: Game, modes: Sequence[str] = _MODES) -> Game:
    """The game if it has `render`, made again if Gymnasium's `render_mode` has to be set for that."""
    if not abilities(game).render:
        raise InputError(f"{game.spec.name} cannot be drawn, since it has no method `render`.")
    if not isinstance(game, Hosted):
        return game
    env: Any = getattr(game.instance, "env", None)
    if not hasattr(env, "metadata") or getattr(env, "render_mode", None) in modes:
        return game
    offered = [mode for mode in modes if mode in env.metadata.get("render_modes", ())]
    if not offered:
        raise InputError(
            f"{game.spec.name} cannot be drawn, since its metadata has neither 'rgb_array' nor 'ansi' "
            "among the render_modes."
        )
    try:
        return make_game(game.settings, render_mode=offered[0])
    except InputError as error:
        raise InputError(f"To be drawn, a game has to take render_mode='{offered[0]}'. {error}") from error


def with_text(game: Game) -> Game:
    """Give the game such that `renders_text` holds, if it has that mode and no `describe`."""
    with suppress(InputError):
        return game if abilities(game).describe else drawable(game, ["ansi"])
    return game


def renders_text(game: Game) -> bool:
    """Say whether a person sees an environment's own text, which may show what a game is known to hide."""
    env = getattr(getattr(game, "instance", None), "env", None)
    return getattr(env, "render_mode", None) == "ansi" and game.spec.perfect_information is not False
