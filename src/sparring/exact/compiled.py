"""The histories of a compiled game, expanded from its deals one depth at a time."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Bool, Float, Int, Shaped

from sparring.exact.histories import NONE, Histories
from sparring.exact.limits import VAST, NotEnumerableError, Size, check_length, check_nodes
from sparring.games import compiled, rules
from sparring.games.contract import CompiledGame, State
from sparring.games.spec import GameSpec

_BATCH = 2048  # Every call is padded to this many states, so the step compiles once.


class _Nodes(NamedTuple):
    """These are the nodes of one depth. Tuples have an entry for each seat."""

    over: Bool[np.ndarray, "H"]
    utility: Float[np.ndarray, "H S"]
    acting: Bool[np.ndarray, "H S"]
    observations: tuple[Shaped[np.ndarray, "H D"], ...]
    legal: tuple[Bool[np.ndarray, "H A"], ...]


def compiled_size(game: Any) -> Size:
    """Estimate the size of a game's tree, with one batch of nodes for each depth."""
    spec, random = game.spec, np.random.default_rng(0)
    states, probabilities = jax.tree.map(np.asarray, game.deals())
    parents, width = random.permutation(len(probabilities))[:_BATCH], _width(spec, states)
    actions, level, total, depth = _idle(spec, len(parents)), float(len(probabilities)), 0.0, 0
    while len(parents) and total < VAST:
        check_length(spec, depth)
        states, nodes = _expand(game, states, parents, actions, deal=not depth)
        counts = _count_moves(spec, nodes)
        total, level, depth = total + level, level * counts.mean(), depth + 1
        parents, actions = _moves(nodes) if counts.sum() <= _BATCH else _some_moves(nodes, counts, random)
    return Size(total, total * width)


def compiled_histories(game: Any, limit: int) -> Histories:
    """Each depth is counted before it is built, so a large game never takes more than `limit` nodes."""
    spec = game.spec
    states, probabilities = jax.tree.map(np.asarray, game.deals())
    parents, actions = np.arange(len(probabilities)), _idle(spec, len(probabilities))
    count = float(len(parents))
    generations: list[tuple[np.ndarray, np.ndarray, _Nodes]] = []
    while len(parents):
        check_length(spec, len(generations))
        states, nodes = _expand(game, states, parents, actions, deal=not generations)
        generations.append((parents, actions, nodes))
        count += _count_moves(spec, nodes).sum()
        check_nodes(spec, count, limit)
        parents, actions = _moves(nodes)
    return _assemble(spec, generations, probabilities.astype(float))


def _idle(spec: GameSpec, deals: int) -> Int[np.ndarray, "N S"]:
    return np.full((deals, spec.num_seats), NONE)


def _width(spec: GameSpec, states: State) -> int:
    """How many numbers one node takes."""
    seen = sum(spec.input_size(seat.role) + spec.role(seat.role).action.size for seat in spec.seats)
    return seen + sum(leaf[0].size for leaf in jax.tree.leaves(states))


def _options(nodes: _Nodes, seat: int) -> Bool[np.ndarray, "H 1+A"]:
    """The seat's legal actions, after a first column for waiting."""
    acting = nodes.acting[:, seat, None]
    return np.hstack([~acting, nodes.legal[seat] & acting])


def _count_moves(spec: GameSpec, nodes: _Nodes) -> Float[np.ndarray, "H"]:
    counts = np.prod([_options(nodes, seat).sum(axis=1) for seat in range(spec.num_seats)], 0, float)
    if not counts.all():
        raise NotEnumerableError(spec.name, "a seat can be asked to act when it has no legal action")
    return counts * ~nodes.over


def _moves(nodes: _Nodes) -> tuple[Int[np.ndarray, "N"], Int[np.ndarray, "N S"]]:
    """Every joint action that can be played, with the node at which it can."""
    parents = np.flatnonzero(~nodes.over)
    actions = np.zeros((len(parents), 0), int)
    for seat in range(len(nodes.legal)):
        rows, columns = np.nonzero(_options(nodes, seat)[parents])
        parents, actions = parents[rows], np.column_stack([actions[rows], columns + NONE])
    return parents, actions


def _some_moves(
    nodes: _Nodes, counts: Float[np.ndarray, "H"], random: np.random.Generator
) -> tuple[Int[np.ndarray, "N"], Int[np.ndarray, "N S"]]:
    """Draw a batch of the moves that `_moves` would list."""
    parents = random.choice(len(counts), _BATCH, p=counts / counts.sum())
    options = [_options(nodes, seat)[parents] for seat in range(len(nodes.legal))]
    return parents, np.stack(
        [(each + random.random(each.shape)).argmax(axis=1) + NONE for each in options], 1
    )


def _expand(
    game: CompiledGame, states: State, parents: np.ndarray, actions: np.ndarray, deal: bool
) -> tuple[State, _Nodes]:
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
) -> tuple[State, _Nodes, Any]:
    """Step and read each state, and say whether another key changes it. Deals are only read."""
    spec = game.spec

    def step(state: State, actions: Any, keys: Any) -> tuple[State, Any]:
        lanes = {role.name: _lanes(spec, role.name, actions) for role in spec.roles}
        native = compiled.seat_actions(spec, lanes)
        twice = jax.vmap(lambda key: game.step(state, native, key)[0])(jax.random.wrap_key_data(keys))
        same = jax.tree.map(lambda pair: jnp.array_equal(pair[0], pair[1], equal_nan=True), twice)
        by_chance = ~deal & ~jnp.array(jax.tree.leaves(same), bool).all()
        return compiled.select(deal, state, _take(twice, 0)), by_chance

    states, by_chance = jax.vmap(step)(states, actions, keys)
    return states, _read(game, states), by_chance


def _lanes(spec: GameSpec, role: str, actions: Any) -> Any:
    return actions.max(keepdims=True) if spec.turn_based else actions[np.array(spec.seats_of(role))]


def _read(game: CompiledGame, states: State) -> _Nodes:
    view, status = compiled.view(game, states), jax.vmap(game.status)(states)
    places = [game.spec.place(seat) for seat in range(game.spec.num_seats)]
    observations = tuple(view.observation[role][:, lane] for role, lane in places)
    legal = tuple(view.legal[role][:, lane] for role, lane in places)
    over = status.terminated | status.truncated
    return _Nodes._make((over, status.utility, view.acting & ~over[:, None], observations, legal))


def _assemble(spec: GameSpec, generations: list[Any], probabilities: np.ndarray) -> Histories:
    parents, actions, nodes = _join(generations)
    if not np.isfinite(nodes.utility[nodes.over]).all():
        raise rules.FINITE_UTILITY.error(spec.name)
    sizes = [len(generation[0]) for generation in generations]
    depths = np.repeat(np.arange(len(sizes)), sizes)
    parents = np.where(depths == 0, NONE, parents + np.cumsum([0, *sizes])[depths - 1])
    chance = np.ones(len(parents))
    chance[: sizes[0]] = probabilities / probabilities.sum()  # In float32 they only nearly add up to 1.
    views, observations, legal = zip(*(_views(nodes, seat) for seat in range(spec.num_seats)), strict=True)
    columns = depths, parents, actions, chance, nodes.over, nodes.utility.astype(float), np.stack(views, 1)
    return Histories(spec, *columns, observations, legal, public=bool(spec.perfect_information))


def _views(nodes: _Nodes, seat: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each node's view, and the observation and the legal actions of each view."""
    acting = nodes.acting[:, seat]
    # Rows are compared as bytes, and adding zero makes -0.0 equal 0.0.
    observations, legal = nodes.observations[seat][acting] + 0, nodes.legal[seat][acting]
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
