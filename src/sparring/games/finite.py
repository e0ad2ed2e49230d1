"""Keeping numbers that are not finite out of results. Compiled code cannot raise, so the host checks."""

from typing import Any

import numpy as np

from sparring.errors import GameError


def require_finite(game: str, **quantities: Any) -> None:
    """Raise a `GameError` that names the first quantity with a NaN or an infinity in it."""
    for name, values in quantities.items():
        if not np.isfinite(values).all():
            raise GameError(f"{game} gave {name} that are not finite. Run: sparring check GAME")
