"""The histories of a compiled game, expanded from its deals one depth at a time."""

from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Bool, Float, Int, Shaped

from sparring.exact.histories import NONE, Histories, NotEnumerableError, check_length, check_size
from sparring.games import compiled, rules
from sparring.games.contract import CompiledGame, State
from sparring.games.spec import GameSpec, Role

_BATCH = 2048  # Every call is padded to this many states, so the step compiles once.


class _Sight(NamedTuple):
    """What can be seen at some nodes. Tuples have an entry for each seat."""

    over: Bool[np.ndarray, "H"]
    utility: Float[np.ndarray, "H S"]
    acting: Bool[np.ndarray, "H S"]
    observations: tuple[Shaped[np.ndarray, "H D"], ...]
    legal: tuple[Bool[np.ndarray, "H A"], ...]


def compiled_histories(game: Any, limit: int) -> Histories:
    """Each depth is counted before it is built, so a large game never takes more than `limit` nodes."""
    spec = game.spec
    states, probabilities = jax.tree.map(np.asarray, game.deals())
    parents, actions = np.arange(len(probabilities)), np.full((len(probabilities), spec.num_seats), NONE)
    nodes, width = float(len(parents)), _width(spec, states)
    generations: list[tuple[np.ndarray, np.ndarray, _Sight]] = []
    check_size(spec, nodes, limit, width)
    while len(parents):
        check_length(spec, len(generations))
        states, sight = _expand(game, states, parents, actions, deal=not generations)
        generations.append((parents, actions, sight))
        nodes += _count_moves(spec, sight)
        check_size(spec, nodes, limit, width)
        parents, actions = _moves(sight)
    return _assemble(spec, generations, probabilities.astype(float))


def _width(spec: GameSpec, states: State) -> int:
    """How many numbers one node takes."""
    seen = sum(spec.input_size(seat.role) + spec.role(seat.role).action.size for seat in spec.seats)
    return seen + sum(leaf[0].size for leaf in jax.tree.leaves(states))


def _options(sight: _Sight, seat: int) -> Bool[np.ndarray, "H 1+A"]:
    """The seat's legal actions, after a first column for waiting."""
    acting = sight.acting[:, seat, None]
    return np.hstack([~acting, sight.legal[seat] & acting])


def _count_moves(spec: GameSpec, sight: _Sight) -> float:
    counts = np.prod([_options(sight, seat).sum(axis=1) for seat in range(spec.num_seats)], 0, float)
    if not counts.all():
        raise NotEnumerableError(spec.name, "a seat can be asked to act when it has no legal action")
    return counts[~sight.over].sum()


def _moves(sight: _Sight) -> tuple[Int[np.ndarray, "N"], Int[np.ndarray, "N S"]]:
    """Every joint action that can be played, with the node at which it can."""
    parents = np.flatnonzero(~sight.over)
    actions = np.zeros((len(parents), 0), int)
    for seat in range(len(sight.legal)):
        rows, columns = np.nonzero(_options(sight, seat)[parents])
        parents, actions = parents[rows], np.column_stack([actions[rows], columns + NONE])
    return parents, actions


def _expand(
    game: CompiledGame, states: State, parents: np.ndarray, actions: np.ndarray, deal: bool
) -> tuple[State, _Sight]:
    batches, random = [], np.random.default_rng(len(parents))
    for start in range(0, len(parents), _BATCH):
        rows = np.arange(start, start + _BATCH) % len(parents)  # So a small game tries each move many times.
        moves = actions[rows].clip(min=0).astype(np.int32)
        keys = random.integers(2**32, size=(_BATCH, 2, 2), dtype=np.uint32)
        *batch, by_chance = _advance(game, _take(states, parents[rows]), moves, np.array(deal), keys)
        if np.any(by_chance):
            raise NotEnumerableError(
                game.spec.name, "its `step` has chance events that `deals` does not list"
            )
        batches.append(tuple(batch))
    return _take(_join(batches), slice(len(parents)))


@eqx.filter_jit
def _advance(
    game: CompiledGame, states: State, actions: Any, deal: Any, keys: Any
) -> tuple[State, _Sight, Any]:
    """Step each state, look at it, and say whether another key changes it. Deals are only looked at."""

    def one(state: State, actions: Any, keys: Any) -> tuple[State, _Sight, Any]:
        native = _native(game.spec, actions)
        twice = jax.vmap(lambda key: game.step(state, native, key)[0])(jax.random.wrap_key_data(keys))
        same = jax.tree.map(lambda pair: jnp.array_equal(pair[0], pair[1], equal_nan=True), twice)
        state = compiled.select(deal, state, _take(twice, 0))
        return state, _look(game, state), ~deal & ~jnp.array(jax.tree.leaves(same), bool).all()

    return jax.vmap(one)(states, actions, keys)


def _native(spec: GameSpec, actions: Any) -> Any:
    lanes = {
        role.name: actions.max(keepdims=True)
        if spec.turn_based
        else actions[np.array(spec.seats_of(role.name))]
        for role in spec.roles
    }
    return compiled.seat_actions(spec, lanes)


def _look(game: CompiledGame, state: State) -> _Sight:
    spec, status, seen = game.spec, game.status(state), {}
    for role in spec.roles:
        lanes = compiled.over_lanes(spec, role.name, status.acting, partial(_view, game, role, state))
        for lane, seat in enumerate(spec.seats_of(role.name)):
            seen[seat] = _take(lanes, 0 if spec.turn_based else lane)
    observations, legal = zip(*(seen[seat] for seat in range(spec.num_seats)), strict=True)
    over = status.terminated | status.truncated
    return _Sight._make((over, status.utility, status.acting & ~over, observations, legal))


def _view(game: CompiledGame, role: Role, state: State, seat: Any) -> tuple[Any, Any]:
    observation = game.spec.encode(role.name, seat, game.observe(state, seat), jnp)
    return observation, compiled.legal_actions(game, role, state, seat)


def _assemble(spec: GameSpec, generations: list[Any], probabilities: np.ndarray) -> Histories:
    parents, actions, sight = _join(generations)
    if not np.isfinite(sight.utility[sight.over]).all():
        raise rules.FINITE_UTILITY.error(spec.name)
    sizes = [len(generation[0]) for generation in generations]
    depths = np.repeat(np.arange(len(sizes)), sizes)
    parents = np.where(depths == 0, NONE, parents + np.cumsum([0, *sizes])[depths - 1])
    chance = np.ones(len(parents))
    chance[: sizes[0]] = probabilities / probabilities.sum()  # In float32 they only nearly add up to 1.
    views, observations, legal = zip(*(_views(sight, seat) for seat in range(spec.num_seats)), strict=True)
    nodes = depths, parents, actions, chance, sight.over, sight.utility.astype(float), np.stack(views, 1)
    return Histories(spec, *nodes, observations, legal, public=bool(spec.perfect_information))


def _views(sight: _Sight, seat: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each node's view, and the observation and the legal actions of each view."""
    acting = sight.acting[:, seat]
    # Rows are compared as bytes, and adding zero makes -0.0 equal 0.0.
    observations, legal = sight.observations[seat][acting] + 0, sight.legal[seat][acting]
    rows = np.hstack([observations.view(np.uint8), legal.view(np.uint8)])
    keys = rows.view(f"V{rows.shape[1]}").ravel()
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    views = np.full(len(acting), NONE)
    views[acting] = inverse
    return views, observations[first], legal[first]


def _take(tree: Any, rows: Any) -> Any:
    return jax.tree.map(lambda leaf: leaf[rows], tree)


def _join(trees: list[Any]) -> Any:
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *trees)
