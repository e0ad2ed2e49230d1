"""A policy's value is the return that its critic expects for a seat."""

from typing import Any

import numpy as np

from sparring.errors import InputError
from sparring.policies.files import Header


def require_value(name: str, header: Header) -> None:
    """Refuse a policy whose value head was never trained, since its outputs mean nothing."""
    if header.is_table:
        raise InputError(f"{name} is a table, which has no value.")
    if not header.valued:
        raise InputError(
            f"{name} has no value, since its training fitted none. A run of ppo that starts from it has one."
        )


def value_of(header: Header, output: Any, xp: Any = np) -> Any:
    """Convert the value head's output to the game's units."""
    if header.value_unit is None:
        return output
    return header.value_unit * (output if header.game.stake is None else xp.tanh(output))
