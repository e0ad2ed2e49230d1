"""A tree holds the searches of a batch of games in flat arrays. These functions read it and grow it.

N counts nodes here. Node 0 is the root, and simulation n writes node n of every game, as one block.
A value is given for every team, so nothing assumes that turns alternate or that there are two sides.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, UInt32

ROOT, NONE = 0, -1
_LEAST_PRIOR = 1e-30


class Leaf(NamedTuple):
    """A leaf is what is known of a position before any move from it has been searched."""

    team: Int[Array, "G"]
    """The team of the seat to move."""
    logits: Float[Array, "G A"]
    """A move that is not to be searched has minus infinity."""
    value: Float[Array, "G P"]
    exact: Bool[Array, "G"]
    """The value is the result of the game under best play, and no estimate."""
    final: Bool[Array, "G"]
    """Nothing is searched below it, since it is exact or the game was truncated there."""


class Edges(NamedTuple):
    """The edges are the moves from one node of each game. Their values are those of the team to move."""

    prior: Float[Array, "G A"]
    """It is zero where a move is illegal, and only there."""
    visits: Float[Array, "G A"]
    total: Float[Array, "G A"]
    proven: Bool[Array, "G A"]
    """The move's mean is exact."""
    value: Float[Array, "G"]
    """The node's own value."""

    @property
    def legal(self) -> Bool[Array, "G A"]:
        return self.prior > 0

    @property
    def mean(self) -> Float[Array, "G A"]:
        """A move that has not been visited has zero."""
        return self.total / jnp.maximum(self.visits, 1)


class Tree(NamedTuple):
    """The first fields describe nodes, as `Leaf` does, and the others their edges, as `Edges` does."""

    team: Int[Array, "N G"]
    value: Float[Array, "N G P"]
    exact: Bool[Array, "N G"]
    final: Bool[Array, "N G"]
    parent: Int[Array, "N G"]
    action: Int[Array, "N G"]
    """The move that led from the parent."""
    outcome: UInt32[Array, "N G"]
    """In a game with chance, this hash tells apart the nodes that one move can lead to."""
    prior: Float[Array, "N G A"]
    visits: Float[Array, "N G A"]
    total: Float[Array, "N G A P"]
    proven: Bool[Array, "N G A"]
    child: Int[Array, "N G A"]

    @classmethod
    def of(cls, root: Leaf, nodes: int) -> "Tree":
        """Make a tree that has only its root, and room for this many nodes."""
        (games, actions), teams = root.logits.shape, root.value.shape[1]
        node, edge = (nodes, games), (nodes, games, actions)
        empty = cls(
            team=jnp.zeros(node, jnp.int32),
            value=jnp.zeros((*node, teams)),
            exact=jnp.zeros(node, bool),
            final=jnp.zeros(node, bool),
            parent=jnp.full(node, NONE, jnp.int32),
            action=jnp.zeros(node, jnp.int32),
            outcome=jnp.zeros(node, jnp.uint32),
            prior=jnp.zeros(edge),
            visits=jnp.zeros(edge),
            total=jnp.zeros((*edge, teams)),
            proven=jnp.zeros(edge, bool),
            child=jnp.full(edge, NONE, jnp.int32),
        )
        return _written(empty, ROOT, root)

    def root_edges(self) -> Edges:
        own = self.team[ROOT][:, None] == jnp.arange(self.value.shape[2])[None]
        total, value = (self.total[ROOT] * own[:, None]).sum(axis=2), (self.value[ROOT] * own).sum(axis=1)
        return Edges(self.prior[ROOT], self.visits[ROOT], total, self.proven[ROOT], value)

    def edges(self, node: Int[Array, "G"]) -> Edges:
        team = pick(self.team, node)
        total = _at(self.total, node, slice(None), team).get(**_IN_BOUNDS)
        prior, visits, proven = (pick(each, node) for each in (self.prior, self.visits, self.proven))
        return Edges(prior, visits, total, proven, pick(self.value, node, team))


_IN_BOUNDS: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}
_OR_DROP: dict[str, Any] = {"mode": "drop", "wrap_negative_indices": False, "unique_indices": True}
"""A write to the node `NONE` is dropped, which is how a game sits out a step of a loop."""


def pick(array: Array, node: Int[Array, "G"], *rest: Int[Array, "G"]) -> Array:
    """Read `array[node[g], g, ...]` for each game g. What it gives for `NONE` means nothing."""
    return _at(array, node, *rest).get(mode="clip", wrap_negative_indices=False)


def attach(tree: Tree, new: Any, parent: Int[Array, "G"], action: Int[Array, "G"], leaf: Leaf) -> Tree:
    """Write the node `new`, and hang it under each parent that is not `NONE`."""
    tree = _written(tree, new, leaf)
    return tree._replace(
        parent=tree.parent.at[new].set(parent),
        action=tree.action.at[new].set(action),
        child=_at(tree.child, parent, action).set(new, **_OR_DROP),
    )


def back_up(tree: Tree, leaf: Int[Array, "G"]) -> Tree:
    """Add a visit, with the leaf's value, to every edge between the leaf and the root."""
    value = pick(tree.value, leaf)

    def above(node: Array) -> tuple[Array, Array]:
        return jnp.where(node == NONE, NONE, pick(tree.parent, node)), pick(tree.action, node)

    def climb(carry: Any) -> Any:
        (node, action), visits, total = carry
        visits = _at(visits, node, action).add(1, **_OR_DROP)
        return above(node), visits, _at(total, node, action).add(value, **_OR_DROP)

    start = above(leaf), tree.visits, tree.total
    _, visits, total = jax.lax.while_loop(lambda carry: (carry[0][0] != NONE).any(), climb, start)
    return tree._replace(visits=visits, total=total)


def mark_proven(tree: Tree, node: Int[Array, "G"]) -> Tree:
    """Give the move into each exact node, unless that is `NONE`, the node's value as its mean."""
    parent, action = jnp.where(node == NONE, NONE, pick(tree.parent, node)), pick(tree.action, node)
    total = pick(tree.visits, parent, action)[:, None] * pick(tree.value, node)
    return tree._replace(
        total=_at(tree.total, parent, action).set(total, **_OR_DROP),
        proven=_at(tree.proven, parent, action).set(True, **_OR_DROP),
    )


def prove(tree: Tree, node: Int[Array, "G"], stake: float | None) -> Tree:
    """Pass exact nodes' values up for as long as they decide their parents (Winands et al. 2008).

    A node is decided once all its moves are proven, or one of them wins the whole stake.
    """

    def climb(carry: tuple[Tree, Array]) -> tuple[Tree, Array]:
        tree, node = carry
        tree, parent = mark_proven(tree, node), pick(tree.parent, node)
        edges = tree.edges(parent)
        best = jnp.where(edges.proven, edges.mean, -jnp.inf).argmax(axis=1)
        decided = (edges.proven == edges.legal).all(axis=1)
        if stake is not None:
            decided |= pick(tree.value, node, pick(tree.team, parent)) >= stake
        parent = jnp.where((node != NONE) & decided, parent, NONE)
        value = pick(tree.value, pick(tree.child, parent, best))
        tree = tree._replace(
            value=_at(tree.value, parent).set(value, **_OR_DROP),
            exact=_at(tree.exact, parent).set(True, **_OR_DROP),
            final=_at(tree.final, parent).set(True, **_OR_DROP),
        )
        return tree, jnp.where(parent == ROOT, NONE, parent)

    return jax.lax.while_loop(lambda carry: (carry[1] != NONE).any(), climb, (tree, node))[0]


def _at(array: Array, node: Int[Array, "G"], *rest: Any) -> Any:
    return array.at[node, jnp.arange(len(node)), *rest]


def _written(tree: Tree, node: Any, leaf: Leaf) -> Tree:
    legal = leaf.logits > -jnp.inf
    prior = jnp.where(legal, jnp.maximum(jax.nn.softmax(leaf.logits), _LEAST_PRIOR), 0.0)
    fields = {
        "team": leaf.team,
        "value": leaf.value,
        "exact": leaf.exact,
        "final": leaf.final,
        "prior": prior,
    }
    return tree._replace(**{name: getattr(tree, name).at[node].set(each) for name, each in fields.items()})
