"""The compiled loop, and what it measures. The axes are those of `learner`."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float, Int

from sparring import compiling
from sparring.prediction.learner import Learner, State, affine, secondary
from sparring.prediction.rules import contract
from sparring.prediction.tables import Numbers, Tables

Measured = dict[str, Float[Array, "points R S"]]


@functools.cache
def compiled_advance() -> Callable[..., tuple[State, Measured]]:
    """Compile `advance` without `compiling.jit`, so that a short sweep does not wait for Equinox to load."""
    return jax.jit(advance, static_argnums=0, compiler_options=compiling.options())


def advance(
    learner: Learner,
    state: State,
    outcomes: Int[Array, "T U B R"],
    stops: Int[Array, "points+1"],
    before: Int[Array, ""],
    tables: Tables,
    numbers: Numbers,
) -> tuple[State, Measured]:
    """Learn from each stop to the next, and measure there. `before` steps came before this segment."""

    def step(index: Array, state: State) -> State:
        def update(state: State, drawn: Array) -> tuple[State, None]:
            return learner.update(state, drawn, before + index + 1, tables, numbers), None

        if outcomes.shape[1] == 1:
            return update(state, outcomes[index, 0])[0]
        return lax.scan(update, state, outcomes[index])[0]

    def stretch(state: State, bounds: tuple[Array, Array]) -> tuple[State, dict[str, Array]]:
        state = lax.fori_loop(*bounds, step, state)
        return state, measure(learner, state, tables, numbers)

    return lax.scan(stretch, state, (stops[:-1], stops[1:]))


def measure(
    learner: Learner, state: State, tables: Tables, numbers: Numbers
) -> dict[str, Float[Array, "R S"]]:
    found = {
        "rmspbe": _norm(affine(tables.projected_error, state.w.values)),
        "rmsve": _norm(affine(tables.value_error, state.w.values)),
        "step_size_w": state.w.step_size,
        "step_size_h": state.h.step_size,
    }
    if "h_norm" in learner.measures:
        found["h_norm"] = _norm(secondary(state, tables))
    if any(name.startswith("update_") for name in learner.measures):
        found |= _update_statistics(learner, state, tables, numbers)
    return {
        name: value[0, 0] for name, value in found.items() if name in learner.measures and value is not None
    }


def _update_statistics(learner: Learner, state: State, tables: Tables, numbers: Numbers) -> dict[str, Array]:
    """Measure each component's deviation and absolute mean over all transitions, averaged over features."""
    count, runs = tables.shares.shape
    outcomes, shares = jnp.arange(count), tables.shares
    if learner.paired:
        first, second = jnp.divmod(jnp.arange(count**2), count)
        outcomes, shares = jnp.concatenate([first, second]), shares[first] * shares[second]
    directions, _ = learner.directions(state, jnp.tile(outcomes[:, None], (1, runs)), tables, numbers)
    weights, found = shares[None, :, :, None], {}
    for name, direction in zip("wh", directions, strict=True):
        mean = jnp.sum(weights * direction, axis=1, keepdims=True)
        spread = jnp.sqrt(jnp.sum(weights * (direction - mean) ** 2, axis=1, keepdims=True))
        found[f"update_spread_{name}"] = spread.mean(0, keepdims=True)
        found[f"update_mean_{name}"] = jnp.abs(mean).mean(0, keepdims=True)
    return found


def _norm(vector: Array) -> Array:
    return jnp.sqrt(contract(vector, vector))
