"""The conversion between policies and the strategy tables of a game's tree."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from sparring.compiling import jit
from sparring.errors import InputError
from sparring.exact import values
from sparring.exact.limits import NotEnumerableError
from sparring.exact.tree import Strategy, Tree
from sparring.policies.distributions import Branch
from sparring.policies.network import Network, Networks
from sparring.policies.neural import Policy
from sparring.policies.settings import NetworkSettings
from sparring.policies.weights import Tensors

_LEAST_PROBABILITY = 1e-30
_ROWS_AT_ONCE = 4096


def is_tabulable(settings: NetworkSettings) -> bool:
    """Return whether a decision depends on the seat's observation alone."""
    return not (settings.memory or settings.messages)


def strategies(tree: Tree, networks: Networks, *, greedy: bool = False) -> dict[int, Strategy]:
    """Return the strategy in each seat that the networks have the role for."""
    found = {}
    for index, seat in enumerate(tree.spec.seats):
        if seat.role in networks and len(tree.legal[index]):
            network, legal = networks[seat.role], tree.legal[index]
            table = _table(network, tree.observations[index], legal)
            found[index] = np.eye(table.shape[1])[table.argmax(axis=1)] if greedy else table
        elif seat.role in networks:
            found[index] = np.zeros(tree.legal[index].shape)
    return found


def profile(tree: Tree, policy: Policy, *, greedy: bool = False) -> list[Strategy]:
    """Return the policy's strategy in every seat. A mixture's members are weighted by their reach."""
    tables = [strategies(tree, networks, greedy=greedy) for networks in policy.members]
    weights = policy.header.odds(tree.spec.num_teams)

    def mixed(seat: int, team: int) -> Strategy:
        drawn = np.flatnonzero(weights[team])
        if len(drawn) > 1 and np.sum(tree.spec.teams == team) > 1:
            reason = "team-mates draw one member of the mixture together, so they are not independent"
            raise NotEnumerableError(tree.spec.name, reason)
        return values.mix(tree, seat, [tables[member][seat] for member in drawn], weights[team, drawn])

    return [mixed(index, seat.team) for index, seat in enumerate(tree.spec.seats)]


class TableLayout:
    """A `table` network holds strategies as its weights, with a row for each distinct observation."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._keys: dict[str, np.ndarray] = {}
        self._rows: dict[int, np.ndarray] = {}
        for role in tree.spec.roles:
            seats = tree.spec.seats_of(role.name)
            seen = [tree.observations[seat] for seat in seats]
            self._keys[role.name], rows = np.unique(np.concatenate(seen), axis=0, return_inverse=True)
            ends = np.cumsum(list(map(len, seen)))
            self._rows.update(zip(seats, np.split(rows.ravel(), ends[:-1]), strict=True))
        if any(len(np.unique(rows)) < len(rows) for rows in self._rows.values()):
            raise InputError(
                f"the observations of {tree.spec.name} merge information states, which a table keeps apart"
            )
        self.size = max(map(len, self._keys.values()))

    def weights(self, by_seat: Mapping[int, Strategy]) -> Tensors:
        """Return the weights for the roles of these seats. A role's other seats play uniformly."""
        spec = self._tree.spec
        tensors: Tensors = {}
        for role in {spec.seats[seat].role for seat in by_seat}:
            keys, actions = self._keys[role], spec.role(role).layout.size
            logits = np.zeros((actions, self.size))
            for seat in by_seat.keys() & spec.seats_of(role):
                logits[:, self._rows[seat]] = np.log(by_seat[seat].clip(_LEAST_PROBABILITY)).T
            parts: dict[str, Any] = {
                "trunk.keys": np.resize(keys, (self.size, keys.shape[1])),
                "actor.weight": logits,
                "actor.bias": np.zeros(actions),
                "value_head.weight": np.zeros((1, self.size)),
                "value_head.bias": np.zeros(1),
            }
            tensors |= {f"{role}.{name}": array.astype(np.float32) for name, array in parts.items()}
        return tensors

    def strategies(self, weights: Tensors) -> dict[int, Strategy]:
        """Undo `weights`, without compiling anything."""
        found = {}
        for index, seat in enumerate(self._tree.spec.seats):
            if (logits := weights.get(f"{seat.role}.actor.weight")) is not None:
                table = np.exp(logits.T[self._rows[index]], dtype=float) * self._tree.legal[index]
                found[index] = table / table.sum(axis=1, keepdims=True)
        return found


def _table(network: Network, observations: np.ndarray, legal: np.ndarray) -> Strategy:
    """Run the network in batches of one size, so that a large tree needs little memory and compiles once."""
    table, size = np.empty(legal.shape), min(len(legal), _ROWS_AT_ONCE)
    for start in range(0, len(legal), size):
        rows = slice(first := min(start, len(legal) - size), first + size)
        table[rows] = _probabilities(network, observations[rows], legal[rows])
    return table


@jit
def _probabilities(network: Network, observation: Any, legal: Any) -> Array:
    nothing = jnp.zeros((len(observation), 0))
    with jax.default_matmul_precision("highest"):  # Exact values must not depend on the device.
        return Branch.masked(network(observation, nothing, nothing)[0], legal).probability
