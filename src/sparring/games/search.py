"""Monte Carlo tree search in a compiled game is UCT (Kocsis and Szepesvári, 2006) with random rollouts.

The search is open-loop. A node stands for a sequence of moves and not for a state, and each simulation
replays the moves from the root with fresh chance, so no plan can count on one lucky roll.

Where the game promises that there is no chance, a move that ends the game has a known value: it gets no
exploration bonus, and is played if it wins. OpenSpiel's bot does the same, and the two are about even.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt32

from sparring.errors import InputError
from sparring.games import compiled
from sparring.games.abilities import abilities
from sparring.games.contract import CompiledGame, State
from sparring.games.spec import GameSpec

EXPLORATION = 2.0
MAX_DEPTH = 32
"""Below this depth the tree stops growing, and moves are random."""
MAX_ROLLOUT = 2000
"""A simulation that lasts longer is worth zero to every seat."""

# Every missing edge leads to one node that is never visited. All of its own edges are missing too, so
# the selection rule plays uniformly from there: one loop does both the descent and the rollout.
_OUTSIDE, _ROOT = 0, 1


class _Tree(NamedTuple):
    children: Int[Array, "N S A"]
    """Edges go by mover as well as by action, since chance may decide who moves."""
    visits: Float[Array, "N"]
    total: Float[Array, "N S"]
    """Each seat's summed utility."""
    known: Bool[Array, "N"]
    """The move into the node is certain to end the game."""


class _Walk(NamedTuple):
    state: State
    node: Int[Array, ""]
    depth: Int[Array, ""]
    path: Int[Array, "MAX_DEPTH"]
    exit: Int[Array, "3"]
    """The node, mover and action by which the walk left the tree, or zeros."""


def require_searchable(spec: GameSpec) -> None:
    """Refuse a game in which `mcts` would cheat or cannot work."""
    if not spec.turn_based:
        reason = "its seats move at the same time"
    elif not spec.perfect_information:
        reason = "search reads the true state, and the game does not declare perfect_information"
    elif len(spec.roles) != 1 or not spec.roles[0].layout.single_choice:
        reason = "search needs all seats to share one role with Discrete actions"
    else:
        return
    raise InputError(f"mcts cannot play {spec.name}: {reason}. Use another opponent, such as random.")


def mcts(game: CompiledGame, state: State, key: PRNGKeyArray, simulations: int) -> Int[Array, ""]:
    """Give the most visited move of the seat to act, counted from zero. Ties go to the higher value."""
    spec = game.spec
    require_searchable(spec)
    nodes, seats = simulations + 2, spec.num_seats
    children = jnp.full((nodes, seats, spec.roles[0].action.size), _OUTSIDE, jnp.int32)
    tree = _Tree(children, jnp.zeros(nodes), jnp.zeros((nodes, seats)), jnp.zeros(nodes, bool))

    def simulate(new: Int[Array, ""], tree: _Tree) -> _Tree:
        return _back_up(game, tree, _play_out(game, tree, state, key, new), new)

    tree = jax.lax.fori_loop(_ROOT + 1, nodes, simulate, tree)
    mover, legal = _turn(game, state)
    moves = tree.children[_ROOT, mover]
    visits, total = tree.visits[moves], tree.total[moves, mover]
    certain = jnp.sign(total) * tree.known[moves]
    return jnp.argmax(_best(total, _best(visits, _best(certain, legal))))


def _turn(game: CompiledGame, state: State) -> tuple[Int[Array, ""], Bool[Array, "A"]]:
    mover = jnp.argmax(game.status(state).acting)
    return mover, compiled.legal_actions(game, game.spec.roles[0], state, mover)


def _over(game: CompiledGame, state: State) -> Bool[Array, ""]:
    status = game.status(state)
    return status.terminated | status.truncated


def _best(values: Float[Array, "A"], among: Bool[Array, "A"]) -> Bool[Array, "A"]:
    return among & (values == jnp.where(among, values, -jnp.inf).max())


def _select(
    tree: _Tree, node: Int[Array, ""], mover: Int[Array, ""], legal: Bool[Array, "A"], draw: UInt32[Array, ""]
) -> Int[Array, ""]:
    """Pick an untried move, or else the best by mean + c sqrt(ln(1 + all legal moves' visits) / visits)."""
    moves = tree.children[node, mover]
    visits = tree.visits[moves]
    bonus = EXPLORATION * jnp.sqrt(jnp.log(jnp.sum(visits * legal) + 1) / jnp.maximum(visits, 1))
    bound = tree.total[moves, mover] / jnp.maximum(visits, 1) + bonus * ~tree.known[moves]
    untried = legal & (visits == 0)
    drawn = jnp.argmax(jnp.cumsum(untried) > draw % untried.sum(dtype=jnp.uint32))
    return jnp.where(untried.any(), drawn, jnp.argmax(jnp.where(legal, bound, -jnp.inf)))


def _play_out(
    game: CompiledGame, tree: _Tree, root: State, key: PRNGKeyArray, number: Int[Array, ""]
) -> _Walk:
    role = game.spec.roles[0].name

    def move(walk: _Walk) -> _Walk:
        # Hashing is the dearest part of a move, so the bits of one derived key serve as the draw.
        move_key = jax.random.fold_in(key, number * MAX_ROLLOUT + walk.depth)
        draw, chance_key = jax.random.key_data(move_key)[0], jax.random.fold_in(move_key, 0)
        mover, legal = _turn(game, walk.state)
        action = _select(tree, walk.node, mover, legal, draw)
        state, _ = game.step(walk.state, compiled.seat_actions(game.spec, {role: action[None]}), chance_key)
        child = tree.children[walk.node, mover, action]
        leaves = (walk.node != _OUTSIDE) & (child == _OUTSIDE) & (walk.depth < MAX_DEPTH)
        path = jnp.where(jnp.arange(MAX_DEPTH) == walk.depth, child, walk.path)
        edge = jnp.where(leaves, jnp.stack([walk.node, mover, action]), walk.exit)
        return _Walk(state, child, walk.depth + 1, path, edge)

    path = jnp.full(MAX_DEPTH, _OUTSIDE, jnp.int32)
    start = _Walk(root, jnp.int32(_ROOT), jnp.int32(0), path, jnp.zeros(3, jnp.int32))
    return jax.lax.while_loop(lambda walk: ~_over(game, walk.state) & (walk.depth < MAX_ROLLOUT), move, start)


def _back_up(game: CompiledGame, tree: _Tree, walk: _Walk, new: Int[Array, ""]) -> _Tree:
    """Add the node `new` where the walk left the tree, and credit the result to the whole path."""
    utility = jnp.where(_over(game, walk.state), game.status(walk.state).utility, 0).astype(jnp.float32)
    node, mover, action = walk.exit
    added = jnp.where(node == _OUTSIDE, _OUTSIDE, new)
    path = jnp.append(walk.path, added)
    weight = (path != _OUTSIDE).astype(jnp.float32)
    ended = (added != _OUTSIDE) & (weight.sum() == walk.depth)
    return _Tree(
        tree.children.at[node, mover, action].set(added),
        tree.visits.at[path].add(weight),
        tree.total.at[path].add(jnp.outer(weight, utility)),
        tree.known.at[new].set(ended & bool(abilities(game).deterministic)),
    )
