"""The search loop: each simulation walks down by the rules, adds one node, and backs its value up.

Without chance, the tree stores each node's state, and a simulation makes one move in the game. With chance,
a stored state would freeze one roll of the dice, and the search would plan on it. So every simulation
plays its moves from the root with fresh keys, and each position that a move is seen to lead to is a node.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int, PRNGKeyArray, UInt32

from sparring.games.compiled import select
from sparring.games.contract import State
from sparring.search import tree as trees
from sparring.search.compiled import scrambled
from sparring.search.simulator import Position, Simulator
from sparring.search.tree import NONE, ROOT, Edges, Leaf, Tree, pick

Rule = Callable[[Edges], Int[Array, "G"]]
"""A rule chooses the move to try from one node of each game."""
Evaluator = Callable[[Simulator, State, Position, PRNGKeyArray], Leaf]


class Roots(NamedTuple):
    """The roots are the positions to search, one for each game."""

    simulator: Simulator
    states: State
    position: Position


class _Walk(NamedTuple):
    """A walk has just taken `action` from `node`, and arrived at `child`, or at `NONE` if that is new."""

    node: Int[Array, "G"]
    action: Int[Array, "G"]
    child: Int[Array, "G"]
    reached: tuple[State, Position] | None


def search(
    roots: Roots,
    evaluate: Evaluator,
    at_root: Rule,
    below: Rule,
    simulations: int,
    key: PRNGKeyArray,
    *,
    proofs: bool,
) -> Tree:
    """Grow a tree from each root. With `proofs`, exact values pass up it, if the game has no chance."""
    simulator, states, position = roots
    tree = Tree.of(evaluate(simulator, states, position, key), simulations + 1)
    stored = jax.tree.map(lambda x: jnp.broadcast_to(x, (simulations + 1, *x.shape)), states)

    def simulate(new: Int[Array, ""], carry: tuple[Tree, State]) -> tuple[Tree, State]:
        (tree, stored), keys = carry, jax.random.split(jax.random.fold_in(key, new))
        node, action, child, reached = _descend(roots, tree, at_root, below, keys[0])
        is_new = child == NONE
        if reached is None:
            reached = simulator.step(jax.tree.map(lambda x: pick(x, node), stored), action, is_new, keys[0])
            stored = jax.tree.map(lambda old, state: old.at[new].set(state), stored, reached[0])
        else:
            tree = tree._replace(outcome=tree.outcome.at[new].set(_outcome(action, reached[1])))
        leaf = evaluate(simulator, *reached, keys[1])
        tree = trees.attach(tree, new, jnp.where(is_new, node, NONE), action, leaf)
        tree = trees.back_up(tree, jnp.where(is_new, new, child))
        if simulator.deterministic:
            exact = jnp.where(is_new & leaf.exact, new, NONE)
            tree = (
                trees.prove(tree, exact, simulator.spec.stake) if proofs else trees.mark_proven(tree, exact)
            )
        return tree, stored

    return jax.lax.fori_loop(1, simulations + 1, simulate, (tree, stored))[0]


def _descend(roots: Roots, tree: Tree, at_root: Rule, below: Rule, key: PRNGKeyArray) -> _Walk:
    """Walk down every tree, until a move leaves it or arrives at a final node."""

    def move(node: Array, action: Array, reached: Any, moving: Array, depth: Any) -> _Walk:
        if roots.simulator.deterministic:
            return _Walk(node, action, pick(tree.child, node, action), None)
        reached = roots.simulator.step(reached[0], action, moving, jax.random.fold_in(key, depth))
        same = (tree.parent == node[None]) & (tree.outcome == _outcome(action, reached[1])[None])
        child = jnp.where(same, jnp.arange(len(same))[:, None], NONE).max(axis=0)
        return _Walk(node, action, child, reached)

    def goes_on(walk: _Walk) -> Bool[Array, "G"]:
        return (walk.child != NONE) & ~pick(tree.final, walk.child)

    def deeper(carry: tuple[Array, _Walk, Array]) -> tuple[Array, _Walk, Array]:
        depth, walk, going = carry
        following = move(walk.child, below(tree.edges(walk.child)), walk.reached, going, depth)
        walk = select(going, following, walk)
        return depth + 1, walk, goes_on(walk)

    action = at_root(tree.root_edges())
    walk = move(jnp.full_like(action, ROOT), action, roots[1:], jnp.ones(len(action), bool), 0)
    return jax.lax.while_loop(lambda carry: carry[2].any(), deeper, (jnp.int32(1), walk, goes_on(walk)))[1]


def _outcome(action: Int[Array, "G"], position: Position) -> UInt32[Array, "G"]:
    """Hash a move with all that can be seen of the position that it led to."""
    parts = [part.reshape(len(action), -1).astype(jnp.float32) for part in (action, *position)]
    bits = jax.lax.bitcast_convert_type(jnp.concatenate(parts, axis=1), jnp.uint32)
    return scrambled(bits ^ scrambled(jnp.arange(1, bits.shape[1] + 1, dtype=jnp.uint32))[None]).sum(axis=1)
