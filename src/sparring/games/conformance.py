"""A compiled game's shapes and types are checked against the contract, without compiling or running it."""

import contextlib
from collections.abc import Iterator
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp

from sparring.errors import InputError, SparringError
from sparring.games import compiled, spaces
from sparring.games.abilities import abilities
from sparring.games.contract import CompiledGame, State, Status
from sparring.games.spec import GameSpec, Role
from sparring.user_code import reported_as


class _ContractError(SparringError):
    """A method's result does not fit the contract."""


def prepare(game: CompiledGame, name: str) -> CompiledGame:
    """The game with its float fields as arrays, so that changing them does not recompile.

    A game that needs them as Python numbers, in an `if` or in the bounds of a space, keeps them so.
    """
    leaves = jax.tree.leaves(game)
    if any(isinstance(leaf, float) for leaf in leaves):
        traced = jax.tree.map(lambda x: jnp.float32(x) if isinstance(x, float) else x, game)
        with contextlib.suppress(InputError):
            return validate(traced, name)
    return validate(game, name)


def validate(game: CompiledGame, name: str) -> CompiledGame:
    """Trace every method once, and name the first one that breaks the contract."""
    static, structure = jax.tree.flatten(eqx.filter(game, eqx.is_array, inverse=True))
    try:
        hash((structure, *static))
    except TypeError as error:
        raise InputError(
            f"{name} cannot be compiled ({error}). Make it an equinox.Module of arrays and plain values."
        ) from error
    eqx.filter_eval_shape(_trace, game, name, jax.random.key(0))
    return game


def _trace(game: Any, name: str, key: Any) -> None:
    with _checking(name, "spec"):
        spec = game.spec
        _require(isinstance(spec, GameSpec), f"should be a GameSpec, but is {_describe(spec)}")
    with _checking(name, "reset"):
        state = jax.tree.map(jnp.asarray, game.reset(key))
    with _checking(name, "status"):
        _check_status(spec, game.status(state))
    for role in spec.roles:
        first = spec.seats_of(role.name)[0]
        seat = jnp.int32(first) if spec.roles_are_alike else first
        _check_seat(game, name, role, state, seat, key)
    with _checking(name, "step"):
        _check_step(game, state, key)
    if spec.global_state is not None:
        with _checking(name, "global_state"):
            _check_value(spec.global_state, game.global_state(state))
    if abilities(game).graph:
        with _checking(name, "graph"):
            _check_array("its result", game.graph(state), (spec.num_seats,) * 2, jnp.bool_)


def _check_status(spec: GameSpec, status: Any) -> None:
    _require(isinstance(status, Status), f"should return a Status, but returned {_describe(status)}")
    seats = (spec.num_seats,)
    _check_array("acting", status.acting, seats, jnp.bool_)
    _check_array("terminated", status.terminated, (), jnp.bool_)
    _check_array("utility", status.utility, seats, jnp.number)
    if not isinstance(status.truncated, bool):
        _check_array("truncated", status.truncated, (), jnp.bool_)
    if status.alive is not None:
        _check_array("alive", status.alive, seats, jnp.bool_)
    if status.rank is not None:
        _check_array("rank, one for each team,", status.rank, (spec.num_teams,), jnp.integer)


def _check_seat(game: Any, name: str, role: Role, state: State, seat: Any, key: Any) -> None:
    with _checking(name, "observe"):
        _check_value(role.observation, game.observe(state, seat))
    if role.layout.branches:
        with _checking(name, "legal_actions"):
            _check_array("the mask", jnp.asarray(game.legal_actions(state, seat)), (role.layout.mask_size,))
    if abilities(game).scripted:
        with _checking(name, "scripted"):
            chosen = spaces.leaf_values(role.action, game.scripted(state, seat, key))
            for (_, leaf, _), (_, part) in zip(role.layout.parts, chosen, strict=True):
                kind = jnp.floating if isinstance(leaf, spaces.Box) else jnp.integer
                _check_array("the action", jnp.asarray(part), leaf.shape, kind)


def _check_step(game: CompiledGame, state: State, key: Any) -> None:
    spec, actions = game.spec, {}
    for role in spec.roles:
        actions[role.name] = jnp.zeros((spec.lanes(role.name), *role.layout.shape), role.layout.dtype)
    result = game.step(state, compiled.seat_actions(spec, actions), key)
    _require(type(result) is tuple and len(result) == 2, "should return the pair (state, reward)")
    _check_array("the reward", result[1], (spec.num_seats,), jnp.number)
    before: object = jax.tree.structure(state)
    after: object = jax.tree.structure(result[0])
    _require(before == after, f"changed the state's structure from {before} to {after}")
    for (path, old), new in zip(jax.tree.leaves_with_path(state), jax.tree.leaves(result[0]), strict=True):
        was, now = _describe(old), _describe(jnp.asarray(new))
        _require(was == now, f"turned state{jax.tree_util.keystr(path)} from {was} into {now}")


def _check_value(space: spaces.Space, value: Any) -> None:
    for leaf, part in spaces.leaf_values(space, value):
        array = jnp.asarray(part)
        _require(spaces.fits(leaf, array.shape), f"returned {_describe(array)}, which does not fit {leaf}")


def _check_array(what: str, value: Any, shape: tuple[int, ...], kind: Any = jnp.generic) -> None:
    fits = eqx.is_array(value) and value.shape == shape and jnp.issubdtype(value.dtype, kind)
    elements = {jnp.bool_: "booleans", jnp.integer: "integers", jnp.floating: "floats"}.get(kind, "numbers")
    _require(
        fits, f"is wrong: {what} should be an array of {elements} of shape {shape}, but is {_describe(value)}"
    )


def _describe(value: Any) -> str:
    return f"{value.dtype}{list(value.shape)}" if eqx.is_array(value) else f"a {type(value).__name__}"


def _require(holds: bool, complaint: str) -> None:
    if not holds:
        raise _ContractError(complaint)


@contextlib.contextmanager
def _checking(name: str, method: str) -> Iterator[None]:
    try:
        with reported_as(f"{name}: `{method}`"):
            yield
    except _ContractError as error:
        raise InputError(f"{name}: `{method}` {error}.") from None
