"""`list`, which has a file to itself because it hides Python's own `list`."""

import builtins

from sparring.experiments.sources import presets
from sparring.games.catalog import BUILT_IN
from sparring.policies.names import BOTS


def list() -> dict[str, builtins.list[str]]:
    """Return the names of the built-in `games`, the `presets` and the `bots`, under those keys."""
    return {"games": [*BUILT_IN], "presets": [*presets()], "bots": [*BOTS]}
