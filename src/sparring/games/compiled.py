"""These pure functions step many compiled games together, and replace each finished game at once."""

from collections.abc import Iterator
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from sparring.games import spaces
from sparring.games.abilities import abilities
from sparring.games.contract import CompiledGame, Cutoff, Outcome, State, View
from sparring.games.spec import GameSpec, Role, ranks_from_utilities


class NestedActions(eqx.Module):
    """Every seat's dict or tuple of actions. Like an array, it takes a traced seat or a slice as an index."""

    parts: Any

    def __getitem__(self, seat: Any) -> Any:
        return jax.tree.map(lambda part: part[seat], self.parts)

    def __iter__(self) -> Iterator[Any]:
        return (self[seat] for seat in range(len(jax.tree.leaves(self.parts)[0])))


Deals = Int[Any, "G"] | None
"""Games with the same number here, from 0 to G − 1, meet the same chance. By default each has its own."""


def reset(game: CompiledGame, key: PRNGKeyArray, count: int, deals: Deals = None) -> State:
    """Start `count` new games."""
    # A Python scalar in the state would be weakly typed here and not after a step, and so recompile.
    return jax.tree.map(lambda x: x.astype(x.dtype), jax.vmap(game.reset)(_keys(key, count, deals)))


def view(game: CompiledGame, states: State) -> View:
    """Give what the players see in each game."""
    return jax.vmap(lambda state: _view(game, state))(states)


def step(
    game: CompiledGame, states: State, actions: dict[str, Array], key: PRNGKeyArray, deals: Deals = None
) -> tuple[State, Outcome]:
    """Step every game with the actions [G, L, ...] of each role."""
    step_key, reset_key = jax.random.split(key)
    stepped, outcome = step_in_place(game, states, actions, step_key, deals)

    def replaced() -> State:
        return select(outcome.done, reset(game, reset_key, len(outcome.done)), stepped)

    if game.spec.turn_based:
        return replaced(), outcome
    # Where games last equally long, as timed ones do, few steps need a reset.
    return jax.lax.cond(outcome.done.any(), replaced, lambda: stepped), outcome


def step_in_place(
    game: CompiledGame, states: State, actions: dict[str, Array], key: PRNGKeyArray, deals: Deals = None
) -> tuple[State, Outcome]:
    """Step every game as `step` does, but a game that ends keeps its last state."""
    keys = _keys(key, len(next(iter(actions.values()))), deals)
    return jax.vmap(lambda *each: _step(game, *each))(states, actions, keys)


def select(condition: Bool[Array, "..."], chosen: Any, otherwise: Any) -> Any:
    """Apply `where` to two pytrees whose leading axes are the condition's."""

    def pick(new: Array, old: Array) -> Array:
        return jnp.where(jnp.expand_dims(condition, tuple(range(condition.ndim, old.ndim))), new, old)

    return jax.tree.map(pick, chosen, otherwise)


def seat_actions(spec: GameSpec, actions: dict[str, Array]) -> Any:
    """Convert one game's actions [L, ...] by role to the form that `CompiledGame.step` takes."""
    by_role = {}
    for role in spec.roles:
        lanes = actions[role.name]
        seats = jnp.broadcast_to(lanes, (len(spec.seats_of(role.name)), *lanes.shape[1:]))
        native = role.layout.to_native(seats, jnp)
        by_role[role.name] = NestedActions(native) if role.layout.nested else native
    if len(spec.roles) == 1:
        return by_role[spec.roles[0].name]
    return tuple(by_role[seat.role][spec.seats_of(seat.role).index(i)] for i, seat in enumerate(spec.seats))


def over_seats(spec: GameSpec, role: str, function: Any) -> Any:
    """Stack `function(seat)` over a role's seats, passing the seat as the contract promises."""
    if spec.roles_are_alike:
        return jax.vmap(function)(jnp.array(spec.seats_of(role)))
    return jax.tree.map(lambda *each: jnp.stack(each), *map(function, spec.seats_of(role)))


def over_lanes(spec: GameSpec, role: str, acting: Bool[Array, "S"], function: Any) -> Any:
    """Stack `function(seat)` over the seats in a role's lanes."""
    if not spec.turn_based:
        return over_seats(spec, role, function)
    if len(spec.roles) == 1:
        return jax.tree.map(lambda x: x[None], function(jnp.argmax(acting)))
    mover = jnp.argmax(acting[jnp.array(spec.seats_of(role))])
    return jax.tree.map(lambda x: x[mover][None], over_seats(spec, role, function))


def legal_actions(game: CompiledGame, role: Role, state: State, seat: Any) -> Bool[Array, "A"]:
    """Give a seat's mask, which is empty if its action has no discrete part."""
    if not role.layout.branches:
        return jnp.zeros(0, bool)
    return jnp.asarray(game.legal_actions(state, seat)).astype(bool)


def encode(game: CompiledGame, role: Role, state: State, seat: Any) -> Array:
    return game.spec.encode(role.name, seat, game.observe(state, seat), jnp)


def _keys(key: PRNGKeyArray, count: int, deals: Deals) -> PRNGKeyArray:
    keys = jax.random.split(key, count)
    return keys if deals is None else keys[deals]


def _global_state(game: Any, state: State) -> Array | None:
    space = game.spec.global_state
    if space is None:
        return None
    return spaces.flatten(space, game.global_state(state), spaces.flat_dtype(space), jnp)


def _view(game: Any, state: State) -> View:
    acting = game.status(state).acting

    def lanes(function: Any, role: Role) -> Array:
        return over_lanes(game.spec, role.name, acting, lambda seat: function(game, role, state, seat))

    observation = {role.name: lanes(encode, role) for role in game.spec.roles}
    legal = {role.name: lanes(legal_actions, role) for role in game.spec.roles}
    shared = _global_state(game, state)
    return View(acting, observation, legal, shared, game.graph(state) if abilities(game).graph else None)


def _step(
    game: CompiledGame, state: State, actions: dict[str, Array], key: PRNGKeyArray
) -> tuple[State, Outcome]:
    spec = game.spec
    state, reward = game.step(state, seat_actions(spec, actions), key)
    status = game.status(state)
    utility = status.utility.astype(jnp.float32)
    rank = ranks_from_utilities(spec, utility, jnp) if status.rank is None else status.rank.astype(jnp.int32)
    truncated = status.truncated & ~status.terminated
    cutoff = None
    if spec.truncates:

        def seats(role: Role) -> Array:
            return over_seats(spec, role.name, lambda seat: encode(game, role, state, seat))

        alive = jnp.ones(spec.num_seats, bool) if status.alive is None else status.alive
        observations = {role.name: seats(role) for role in spec.roles}
        cutoff = Cutoff(alive & truncated, observations, _global_state(game, state))
    done = status.terminated | truncated
    return state, Outcome(reward.astype(jnp.float32), done, truncated, utility, rank, cutoff)
