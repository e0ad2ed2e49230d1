"""A critic that was trained without search predicts the rewards still to come, and not the whole result.

Where rewards are paid along the way, its values compare with each other, and with endings, only if every
position also counts the rewards since the root.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from sparring.games.contract import State
from sparring.search.loop import Evaluator, Roots
from sparring.search.simulator import Position, Simulator
from sparring.search.tree import Leaf


class _Path(NamedTuple):
    state: State
    gained: Float[Array, "G P"]


@dataclass(frozen=True)
class _Summing:
    """In this simulator, the utility of an ending is the sum of the rewards since the root."""

    inner: Simulator

    def __getattr__(self, name: str) -> Any:
        return getattr(self.inner, name)

    def step(
        self, states: _Path, action: Int[Array, "G"], moving: Bool[Array, "G"], key: PRNGKeyArray
    ) -> tuple[_Path, Position]:
        state, position = self.inner.step(states.state, action, moving, key)
        gained = states.gained + position.reward
        return _Path(state, gained), position._replace(utility=gained)


def by_returns(roots: Roots, evaluate: Evaluator) -> tuple[Roots, Evaluator]:
    """Restate a search so that every value is a return from its root."""

    def with_gains(_: Simulator, path: _Path, position: Position, key: PRNGKeyArray) -> Leaf:
        leaf = evaluate(roots.simulator, path.state, position, key)
        return leaf._replace(value=jnp.where(leaf.exact[:, None], leaf.value, path.gained + leaf.value))

    start = _Path(roots.states, jnp.zeros_like(roots.position.reward))
    return Roots(_Summing(roots.simulator), start, roots.position), with_gains
