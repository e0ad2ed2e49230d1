"""An enumerated OpenSpiel game as a compiled game that plays by looking its histories up."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, Shaped

from sparring.exact.enumeration import histories_of
from sparring.exact.histories import NONE, Histories
from sparring.exact.limits import LIMIT
from sparring.games.contract import Status
from sparring.games.hosted.game import Hosted
from sparring.games.spaces import Box
from sparring.games.spec import GameSpec

_WAITING = 0


class TabularGame(eqx.Module):
    """The state is a node's number. A *move* is a node and a joint action; move 0 is the deal.

    All seats' views share one table. A seat that does not act has view 0, which shows only zeros.
    """

    views: Int[Array, "H S"]
    over: Bool[Array, "H"]
    returns: Float[Array, "H S"]
    first_moves: Int[Array, "H"]
    cumulative: Float[Array, "H"]
    """The probability that a node's move leads to it or to an earlier node."""
    outcomes: Int[Array, "moves+1"]
    """Move m leads to one of the nodes from `outcomes[m]` up to `outcomes[m + 1]`."""
    observations: Shaped[Array, "V ..."]
    legal: Bool[Array, "V A"]
    ranks: Int[Array, "V A"]
    """How many lower actions are legal."""
    choices: Int[Array, "V"]
    halvings: tuple[int, int] = eqx.field(static=True)
    """How many bisections find the outcome of the deal, and of any other move."""
    histories: Histories = eqx.field(static=True)

    @property
    def spec(self) -> GameSpec:
        return self.histories.spec

    def reset(self, key: PRNGKeyArray) -> Int[Array, ""]:
        return self._draw(0, key, self.halvings[0])

    def step(
        self, state: Int[Array, ""], actions: Any, key: PRNGKeyArray
    ) -> tuple[Int[Array, ""], Float[Array, "S"]]:
        joint: Any = 0
        for seat in range(self.spec.num_seats):
            view = self.views[state, seat]
            joint = joint * self.choices[view] + self.ranks[view, actions[seat]]
        drawn = self._draw(self.first_moves[state] + joint, key, self.halvings[1])
        node = jnp.where(self.over[state], state, drawn)
        return node, self.returns[node] - self.returns[state]

    def status(self, state: Int[Array, ""]) -> Status:
        return Status(self.views[state] != _WAITING, self.over[state], self.returns[state])

    def observe(self, state: Int[Array, ""], seat: Any) -> Shaped[Array, "..."]:
        return self.observations[self.views[state, seat]]

    def legal_actions(self, state: Int[Array, ""], seat: Any) -> Bool[Array, "A"]:
        return self.legal[self.views[state, seat]]

    def _draw(self, move: Any, key: PRNGKeyArray, halvings: int) -> Int[Array, ""]:
        low, high, point = self.outcomes[move], self.outcomes[move + 1] - 1, jax.random.uniform(key)
        for _ in range(halvings):
            middle = (low + high) // 2
            beyond = (point >= self.cumulative[middle]) & (middle < high)
            low, high = jnp.where(beyond, middle + 1, low), jnp.where(beyond, high, middle)
        return low


def compiled_form(game: Hosted, limit: int = LIMIT) -> TabularGame:
    """An OpenSpiel game of at most `limit` nodes, compiled. Policies for either play the other."""
    histories = histories_of(game, limit)
    tables = _view_tables(histories) | _move_tables(histories)
    deals, *others = np.diff(tables["outcomes"]).tolist()
    return TabularGame(
        over=jnp.asarray(histories.over),
        returns=jnp.asarray(histories.returns.astype(np.float32)),
        halvings=((deals - 1).bit_length(), (max(others) - 1).bit_length()),
        histories=histories,
        **{name: jnp.asarray(table) for name, table in tables.items()},
    )


def _view_tables(histories: Histories) -> dict[str, np.ndarray]:
    space = histories.spec.roles[0].observation
    assert isinstance(space, Box)
    firsts = 1 + np.cumsum([0, *map(len, histories.legal[:-1])])
    shown = np.concatenate(histories.observations)[:, : space.size]  # `GameSpec.encode` adds the seat again.
    legal = np.concatenate(histories.legal)
    return {
        "views": np.where(histories.views == NONE, _WAITING, histories.views + firsts).astype(np.int32),
        "observations": np.insert(shown, _WAITING, 0, axis=0).reshape(-1, *space.shape),
        "legal": np.insert(legal, _WAITING, True, axis=0),
        "ranks": np.insert(legal.cumsum(axis=1, dtype=np.int32) - legal, _WAITING, 0, axis=0),
        "choices": np.insert(legal.sum(axis=1, dtype=np.int32), _WAITING, 1),
    }


def _move_tables(histories: Histories) -> dict[str, np.ndarray]:
    moves = np.column_stack([histories.parents, histories.actions])
    starts = np.flatnonzero(np.append(True, np.diff(moves, axis=0).any(axis=1)))
    outcomes, running = np.append(starts, len(histories)), histories.chance.cumsum()
    before = np.repeat((running - histories.chance)[starts], np.diff(outcomes))
    first_moves = np.searchsorted(histories.parents[starts], np.arange(len(histories)))
    return {
        "first_moves": np.where(histories.over, 0, first_moves).astype(np.int32),
        "cumulative": (running - before).astype(np.float32),
        "outcomes": outcomes.astype(np.int32),
    }
