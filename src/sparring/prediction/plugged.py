"""The user's rule, which is written for one transition and plain vectors."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from sparring.errors import InputError
from sparring.plugins import user_code
from sparring.prediction.rules import Directions, Rule, Transition

_SCALARS = ("reward", "gamma", "rho", "lambda_")


@dataclass(frozen=True)
class Plugged:
    """This rule maps the user's function over transitions, runs and settings."""

    reference: str
    function: Rule

    def __call__(self, t: Transition, w: Array, h: Array, **numbers: Array) -> Directions:
        batch = jnp.broadcast_shapes(t.x.shape, w.shape)[1:]

        def flatten(array: Any) -> Array:
            return jnp.broadcast_to(array, (len(array), *batch)).reshape(len(array), -1)

        t = t._replace(lambda_=t.lambda_ * jnp.ones_like(t.rho))
        primary, secondary = jax.vmap(self._one, 1, 1)(*jax.tree.map(flatten, (t, w, h, numbers)))
        return primary.reshape(-1, *batch), secondary.reshape(-1, *batch)

    def _one(self, t: Transition, w: Array, h: Array, numbers: dict[str, Array]) -> Directions:
        t = t._replace(**{name: getattr(t, name)[0] for name in _SCALARS})
        with user_code(f"{self.reference}, called as f(t, w, h, **args),"):
            result = self.function(t, w, h, **{name: value[0] for name, value in numbers.items()})
        parts = result if isinstance(result, tuple | list) else ()
        if [getattr(part, "shape", None) for part in parts] != [w.shape, h.shape]:
            raise InputError(f"{self.reference} should return two directions, each of the shape of w.")
        return parts[0], parts[1]
