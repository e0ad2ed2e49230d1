"""Objects are copied for each use. OpenSpiel's bots and policies live partly in C++, and need help."""

import copy
import sys
from typing import Any


def copied(value: Any) -> Any:
    """Copy an object deeply. One that is wholly in C++ has no copies, and is given as it is."""
    if (base := openspiel_base(value)) is None:
        return copy.deepcopy(value)
    if not hasattr(value, "__dict__"):
        return value
    base.__init__(twin := base.__new__(type(value)))
    vars(twin).update(copy.deepcopy(vars(value), {id(value): twin}))
    return twin


def openspiel_base(value: Any) -> Any:
    """Give `pyspiel.Bot` or `pyspiel.Policy` if the value is one, and otherwise None."""
    library = sys.modules.get("pyspiel")
    return next(
        (base for base in ((library.Bot, library.Policy) if library else ()) if isinstance(value, base)), None
    )
