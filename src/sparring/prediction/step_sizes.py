"""The step-size rules. Each maps a direction G to a step, component by component.

`sums` starts empty, and what it lacks is 0. `time` counts the behaviour's steps, from 1.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

Sums = dict[str, Array]
Numbers = Mapping[str, Array]
_EPSILON = 1e-8


class Step(NamedTuple):
    """The weights move by alpha × gain × direction."""

    gain: Array | float
    direction: Array
    sums: Sums


StepSize = Callable[[Array, Sums, Array, Numbers], Step]


def constant(direction: Array, sums: Sums, time: Array, numbers: Numbers) -> Step:
    return Step(1.0, direction, sums)


def schedule(direction: Array, sums: Sums, time: Array, numbers: Numbers) -> Step:
    """Use the gain (n0 + 1) / (n0 + t)."""
    return Step((numbers["n0"] + 1) / (numbers["n0"] + time), direction, sums)


def adagrad(direction: Array, sums: Sums, time: Array, numbers: Numbers) -> Step:
    """Use the gain 1 / sqrt(Σ G²) (Duchi, Hazan and Singer 2011)."""
    squares = sums.get("squares", 0.0) + direction**2
    return Step(1 / (jnp.sqrt(squares) + _EPSILON), direction, {"squares": squares})


def p_norm(direction: Array, sums: Sums, time: Array, numbers: Numbers) -> Step:
    """Use the gain 1 / (Σ |G|^p)^(1/p)."""
    powers = sums.get("powers", 0.0) + jnp.abs(direction) ** numbers["p"]
    return Step(1 / (powers ** (1 / numbers["p"]) + _EPSILON), direction, {"powers": powers})


def amsgrad(direction: Array, sums: Sums, time: Array, numbers: Numbers) -> Step:
    """Step by the average G over the root of the largest average G² so far (Reddi, Kale and Kumar 2018)."""
    momentum, curve = numbers["momentum"], numbers["curve"]
    mean = momentum * sums.get("mean", 0.0) + (1 - momentum) * direction
    square = curve * sums.get("square", 0.0) + (1 - curve) * direction**2
    peak = jnp.maximum(sums.get("peak", 0.0), jnp.maximum(square, _EPSILON))
    return Step(1 / jnp.sqrt(peak), mean, {"mean": mean, "square": square, "peak": peak})


STEP_SIZES: dict[str, tuple[StepSize, StepSize]] = {  # For w, and for h.
    "constant": (constant, constant),
    "adagrad": (adagrad, adagrad),
    "amsgrad": (amsgrad, amsgrad),
    "schedule": (schedule, schedule),
    "secondary_adagrad": (constant, adagrad),
    "adagrad_p_norm": (adagrad, p_norm),
}
