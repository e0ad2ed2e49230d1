"""The conversion between policies and the strategy tables of a game's tree."""

import functools
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from scipy.special import softmax

from sparring.compiling import jit
from sparring.exact import values
from sparring.exact.limits import NotEnumerableError
from sparring.exact.tree import Strategy, Tree
from sparring.policies.distributions import Branch
from sparring.policies.network import Intake, Network, Networks
from sparring.policies.neural import Policy
from sparring.policies.settings import NetworkSettings
from sparring.policies.trunks import Lookup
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
        self.tree, self._keys, rows = tree, dict[str, np.ndarray](), dict[int, np.ndarray]()
        for role in tree.spec.roles:
            seats = tree.spec.seats_of(role.name)
            seen = [tree.observations[seat] for seat in seats]
            keys, places = np.unique(np.concatenate(seen), axis=0, return_inverse=True)
            self._keys[role.name] = np.asarray(Intake(None, role.observation)(keys))  # type: ignore[arg-type]
            rows.update(
                zip(seats, np.split(places.ravel(), np.cumsum(list(map(len, seen)))[:-1]), strict=True)
            )
        self.rows = [rows[seat] for seat in range(tree.spec.num_seats)]
        """Each seat's information states have these rows."""
        self.merges = any(len(np.unique(each)) < len(each) for each in self.rows)
        """Some seat has the same observation in several information states."""
        self.size = max(map(len, self._keys.values()))

    def weights(self, by_seat: Mapping[int, Strategy]) -> Tensors:
        """Return the weights for the roles of these seats. A role's other seats play uniformly."""
        spec = self.tree.spec
        tensors: Tensors = {}
        for role in {spec.seats[seat].role for seat in by_seat}:
            keys, actions = self._keys[role], spec.role(role).layout.size
            logits = np.zeros((actions, self.size))
            for seat in by_seat.keys() & spec.seats_of(role):
                logits[:, self.rows[seat]] = np.log(by_seat[seat].clip(_LEAST_PROBABILITY)).T
            parts: dict[str, Any] = {
                "trunk.keys": keys if len(keys) == self.size else np.resize(keys, (self.size, keys.shape[1])),
                "actor.weight": logits,
                "actor.bias": np.zeros(actions),
                "value_head.weight": np.zeros((1, self.size)),
                "value_head.bias": np.zeros(1),
            }
            tensors |= {f"{role}.{name}": np.asarray(array, np.float32) for name, array in parts.items()}
        return tensors

    def strategies(self, weights: Tensors) -> dict[int, Strategy]:
        """Undo `weights`, without compiling anything."""
        found = {}
        for index, seat in enumerate(self.tree.spec.seats):
            if (logits := weights.get(f"{seat.role}.actor.weight")) is not None:
                table = np.exp(logits.T[self.rows[index]], dtype=float) * self.tree.legal[index]
                found[index] = table / table.sum(axis=1, keepdims=True)
        return found


layout_of = functools.lru_cache(1)(TableLayout)


def _table(network: Network, observations: np.ndarray, legal: np.ndarray) -> Strategy:
    """Run the network in batches of one size, so that a large tree needs little memory and compiles once."""
    if isinstance(network.trunk, Lookup) and (found := _looked_up(network, observations, legal)) is not None:
        return found
    table, size = np.empty(legal.shape), min(len(legal), _ROWS_AT_ONCE)
    for start in range(0, len(legal), size):
        rows = slice(first := min(start, len(legal) - size), first + size)
        table[rows] = _probabilities(network, observations[rows], legal[rows])
    return table


def _looked_up(network: Any, observations: np.ndarray, legal: np.ndarray) -> Strategy | None:
    """Read a table that has all these observations. Its network would compare each of them with every row."""
    keys = np.asarray(network.trunk.keys)
    both = np.concatenate([keys, network.intake(observations)]) + 0  # Adding zero makes -0.0 equal 0.0.
    _, first, inverse = np.unique(
        both.view(f"V{both[0].nbytes}").ravel(), return_index=True, return_inverse=True
    )
    if (rows := first[inverse[len(keys) :]]).max() >= len(keys):
        return None
    logits = np.asarray(network.actor.weight, float).T[rows] + np.asarray(network.actor.bias)
    return softmax(np.where(legal, logits, -np.inf), axis=1)


@jit
def _probabilities(network: Network, observation: Any, legal: Any) -> Array:
    nothing = jnp.zeros((len(observation), 0))
    with jax.default_matmul_precision("highest"):  # Exact values must not depend on the device.
        return Branch.masked(network(observation, nothing, nothing)[0], legal).probability
