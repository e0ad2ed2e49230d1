"""One update of many learners at once.

Arrays have the axes [F, B, R, S]: features, transitions in an update, runs and settings, each of length 1
where nothing varies. Settings come last because they fill the processor's vectors, and share a run's data.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, Int

from sparring import plugins, user_code
from sparring.errors import InputError
from sparring.prediction.memories import Memory, choose_recall
from sparring.prediction.rules import RULES, Directions, Rule, Transition, contract, stored
from sparring.prediction.settings import Prediction
from sparring.prediction.step_sizes import STEP_SIZES, Sums
from sparring.prediction.tables import Numbers, Tables

_SCALARS = ("reward", "gamma", "rho", "lambda_")


class Weights(NamedTuple):
    """These are the weights w or h, with what their step size keeps."""

    values: Float[Array, "F 1 R S"]
    sums: Sums
    step_size: Float[Array, "1 1 R S"] | None = None
    """This is the step size of the last update, averaged over features, if it is measured."""


class State(NamedTuple):
    w: Weights
    h: Weights
    memory: Memory


@dataclass(frozen=True)
class Learner:
    """A learner has the choices that shape the compiled code, which takes all the rest as arguments."""

    kind: str
    rule: Rule
    step_size: str
    traced: bool
    paired: bool
    average: str | None
    span: int | None
    measures: tuple[str, ...]

    @classmethod
    def of(cls, setting: Prediction) -> Self:
        rule = setting.rule
        own = rule.function and UsersRule(rule.function, plugins.load_factory(rule.function))
        return cls(
            kind=rule.kind,
            rule=own or RULES[rule.kind],
            step_size=setting.step_size.kind,
            traced=bool(rule.lambda_),
            paired=rule.paired,
            average=rule.average,
            span=rule.span,
            measures=setting.measures,
        )

    def directions(
        self, state: State, outcomes: Int[Array, "B R"], tables: Tables, numbers: Numbers
    ) -> tuple[Directions, Memory]:
        """Return the directions of each transition or pair. The second half of `outcomes` are partners."""
        if self.paired:
            first, second = jnp.split(outcomes, 2)
            t = _transition(first, tables)._replace(partner=_transition(second, tables))
        else:
            t = _transition(outcomes, tables)
        recall = choose_recall(self.kind, self.traced, self.average, self.span)
        t = t._replace(lambda_=numbers.lambda_) if self.traced else t
        t, memory = recall(t, state.w.values, state.memory)
        return self.rule(t, state.w.values, secondary(state, tables), **numbers.rule), memory

    def update(
        self, state: State, outcomes: Int[Array, "B R"], time: Array, tables: Tables, numbers: Numbers
    ) -> State:
        """Move w and h, both in directions that come from the old weights."""
        directions, memory = self.directions(state, outcomes, tables, numbers)
        moved = []
        for name, weights, direction, step_size, alpha in zip(
            "wh", state[:2], directions, STEP_SIZES[self.step_size], numbers.alphas, strict=True
        ):
            step = step_size(direction.mean(1, keepdims=True), weights.sums, time, numbers.step_size)
            size = alpha * step.gain
            average = jnp.broadcast_to(size, weights.values.shape).mean(0, keepdims=True)
            measured = average if f"step_size_{name}" in self.measures else None
            moved.append(Weights(weights.values + size * step.direction, step.sums, measured))
        return State(moved[0], moved[1], memory)

    def start(self, outcomes: Int[Array, "B R"], tables: Tables, numbers: Numbers) -> State:
        """Return the first weights, and zeros in the shape of whatever an update keeps beside them."""
        h = tables.initial_h * numbers.initial_h
        w: Any = np.broadcast_to(tables.initial_w, h.shape)
        bare = State(Weights(w, {}), Weights(h, {}), {})
        shapes = _update.eval_shape(self, bare, outcomes, 1, tables, numbers)
        zeros = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)
        return State(zeros.w._replace(values=w), zeros.h._replace(values=h), zeros.memory)


_update = jax.jit(Learner.update, static_argnums=0)  # Only for its shapes, which JAX then remembers.


@dataclass(frozen=True)
class UsersRule:
    """This rule maps the user's function, written for one transition, over transitions, runs and settings."""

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
        with user_code.reported_as(f"{self.reference}, called as f(t, w, h, **args),"):
            result = self.function(t, w, h, **{name: value[0] for name, value in numbers.items()})
        parts = result if isinstance(result, tuple | list) else ()
        if [getattr(part, "shape", None) for part in parts] != [w.shape, h.shape]:
            raise InputError(f"{self.reference} should return two directions, each of the shape of w.")
        return parts[0], parts[1]


def secondary(state: State, tables: Tables) -> Float[Array, "F 1 R S"]:
    """Return the h that the rule sees: the learned one, or the model's."""
    return state.h.values if tables.ideal_h is None else stored(affine(tables.ideal_h, state.w.values))


def affine(columns: Float[Array, "F+1 rows 1 R 1"], w: Array) -> Float[Array, "rows 1 R S"]:
    """Compute Mw + c, given the columns of [M | c]."""
    return contract(columns[:-1], w[:, None])[0] + columns[-1]


def _transition(outcomes: Int[Array, "B R"], tables: Tables) -> Transition:
    rows = jnp.take_along_axis(tables.outcomes, outcomes[None], axis=1, mode="promise_in_bounds")[..., None]
    features = len(tables.initial_w)
    x, next_x, reward, gamma, rho = jnp.split(rows, [features, *range(2 * features, 2 * features + 3)])
    return Transition(x, next_x, reward, gamma, rho, trace=rho * x, behaviour_trace=x)
