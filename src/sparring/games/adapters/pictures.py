"""Pictures of the compiled libraries' games, drawn on the host."""

import io
from typing import Any

import jax
import matplotlib
import numpy as np
from PIL import Image

from sparring.errors import InputError
from sparring.games.builtin.canvas import CHALK, INK, TEAM_COLOURS, Canvas
from sparring.plugins import import_extra

_FONT = "DejaVu Sans"


@jax.numpy_rank_promotion("allow")
def of_pgx(state: Any) -> np.ndarray:
    """pgx's own drawing, which is SVG. Matplotlib's fonts stand in where the machine has none."""
    png = import_extra("resvg_py", "resvg-py").svg_to_bytes(
        jax.device_put(state).to_svg(scale=2.0),
        background="white",
        font_dirs=[f"{matplotlib.get_data_path()}/fonts/ttf"],
        font_family=_FONT,
        serif_family=_FONT,
    )
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB"))


def of_jaxmarl(name: str, env: Any, state: Any) -> np.ndarray:
    """JaxMARL's own viewers want a window and a whole game, so its two families of discs are drawn here."""
    if hasattr(state, "p_pos"):
        return _particles(env, state)
    if hasattr(battle := getattr(state, "state", state), "unit_positions"):
        return _battle(env, battle)
    raise InputError(f"{name} cannot be drawn. Of JaxMARL's games, those of MPE and SMAX can.")


def _particles(env: Any, state: Any) -> np.ndarray:
    canvas = Canvas((-2, -2), (2, 2), CHALK)
    entities = zip(state.p_pos.tolist(), np.asarray(env.rad).tolist(), env.colour, strict=False)
    for place, radius, colour in reversed(list(entities)):  # Agents come first, and belong on top.
        canvas.disc(place, radius, "#" + bytes(map(int, colour)).hex(), outline=INK, width=0.008)
    return canvas.pixels()


def _battle(env: Any, state: Any) -> np.ndarray:
    canvas = Canvas((0, 0), (env.map_width, env.map_height), INK)
    radii, fullest = np.asarray(env.unit_type_radiuses), np.asarray(env.unit_type_health)
    for unit in np.flatnonzero(state.unit_alive):
        (x, y), kind = state.unit_positions[unit].tolist(), state.unit_types[unit]
        canvas.disc((x, y), radii[kind], TEAM_COLOURS[int(unit >= env.num_allies)])
        health, above = state.unit_health[unit] / fullest[kind], y + radii[kind] + 0.2
        canvas.line([(x - 0.5, above), (x - 0.5 + health, above)], CHALK, 0.12)
    return canvas.pixels()
