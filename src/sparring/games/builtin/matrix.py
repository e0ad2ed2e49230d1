"""Matrix games: two seats choose at once, and the cell that they pick pays each of them."""

import hashlib
from dataclasses import replace
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, Int8, PRNGKeyArray

from sparring.errors import InputError
from sparring.games.builtin import matrix_display
from sparring.games.builtin.payoffs import constant_sum, read_payoffs
from sparring.games.contract import Status
from sparring.games.spaces import Box, Discrete
from sparring.games.spec import SOLE_ROLE, GameSpec, Role, Seat

MAX_SIZE = 4096
_CONSTANT = Box((1,), 0, 1, "int8")


class MatrixState(NamedTuple):
    over: Bool[Array, ""]
    utility: Float[Array, "2"]
    chosen: Int[Array, "2"]


class MatrixGame(eqx.Module):
    payoffs: Float[Array, "2 rows columns"]
    """The row seat's matrix, then the column seat's."""
    spec: GameSpec = eqx.field(static=True)
    names: tuple[str, ...] = eqx.field(static=True, default=())
    """Without names, actions go by their numbers."""

    @property
    def tree_size(self) -> int:
        return self.payoffs.size // 2

    def reset(self, key: PRNGKeyArray) -> MatrixState:
        return MatrixState(jnp.bool_(False), jnp.zeros(2, jnp.float32), jnp.zeros(2, jnp.int32))

    def deals(self) -> tuple[MatrixState, Float[Array, "1"]]:
        return jax.tree.map(lambda x: x[None], self.reset(jax.random.key(0))), jnp.ones(1)

    def step(
        self, state: MatrixState, actions: Any, key: PRNGKeyArray
    ) -> tuple[MatrixState, Float[Array, "2"]]:
        utility = self.payoffs[:, actions[0], actions[1]]
        return MatrixState(jnp.bool_(True), utility, jnp.array([actions[0], actions[1]], jnp.int32)), utility

    def status(self, state: MatrixState) -> Status:
        return Status(jnp.full(2, ~state.over), state.over, state.utility)

    def observe(self, state: MatrixState, seat: Any) -> Int8[Array, "1"]:
        return jnp.ones(1, jnp.int8)

    def legal_actions(self, state: MatrixState, seat: Any) -> Bool[Array, "A"]:
        _, rows, columns = self.payoffs.shape
        return jnp.ones(rows if rows == columns or seat == 0 else columns, bool)

    def render(self, state: MatrixState) -> np.ndarray:
        return matrix_display.render(np.asarray(self.payoffs), _chosen(state), self._name)

    def describe(self, state: MatrixState, seat: int) -> str:
        return matrix_display.describe(np.asarray(self.payoffs), seat, _chosen(state), self._name)

    def action_name(self, state: MatrixState, seat: int, action: int) -> str:
        return self._name(action)

    def _name(self, action: int) -> str:
        return self.names[action] if self.names else str(action)


def rock_paper_scissors() -> MatrixGame:
    payoffs = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])
    return replace(_game(payoffs, -payoffs, "rock_paper_scissors"), names=("rock", "paper", "scissors"))


def matrix(
    payoffs: Any = None,
    column_payoffs: Any = None,
    size: int | None = None,
    seed: int | None = None,
    centre: bool = True,
) -> MatrixGame:
    """The game of the row seat's `payoffs`, or a random one of `size` actions.

    `column_payoffs[i][j]` is what the column seat gets for j against i; by default the game is zero-sum.
    With `centre`, a lone table in which A + Aᵀ is constant is shifted so that an even game pays 0.
    """
    if size is not None and payoffs is None and column_payoffs is None:
        row = _random_antisymmetric(size, 0 if seed is None else seed)
    elif payoffs is not None and size is None and seed is None:
        row = read_payoffs(payoffs, "payoffs")
    else:
        raise InputError(
            "matrix needs either 'payoffs' (rows of numbers or a CSV file, and 'column_payoffs' unless it "
            "is zero-sum) or 'size' and perhaps 'seed', for a random game. Give them under game.args."
        )
    stake = None
    if centre and column_payoffs is None and (total := constant_sum(row)):
        stake = total / 2 if row.min() >= 0 else None  # The entries are then chances, out of the total.
        row = (row - row.T) / 2  # This is A − c / 2, and rounding cannot spoil its antisymmetry.
    column = -row if column_payoffs is None else read_payoffs(column_payoffs, "column_payoffs")
    if column.shape != row.shape:
        raise InputError(
            f"matrix: 'payoffs' has shape {row.shape} and 'column_payoffs' {column.shape}. "
            "Both need a row for each of the row seat's actions."
        )
    return _game(row, column, stake=stake)


def _chosen(state: MatrixState) -> list[int] | None:
    return state.chosen.tolist() if state.over else None


def _random_antisymmetric(size: Any, seed: Any) -> np.ndarray:
    for key, value, low, high in (("size", size, 2, MAX_SIZE), ("seed", seed, 0, 2**63)):
        if isinstance(value, bool) or not isinstance(value, int | np.integer) or not low <= value <= high:
            raise InputError(
                f"matrix: '{key}' should be a whole number from {low} to {high}, but is {value!r}."
            )
    upper = np.triu(np.random.default_rng(seed).uniform(-1, 1, (size, size)), 1)
    return upper - upper.T


def _game(
    row: np.ndarray, column: np.ndarray, name: str | None = None, stake: float | None = None
) -> MatrixGame:
    payoffs = np.stack([row, column]).astype(np.float32) + 0  # Adding zero makes -0.0 hash as 0.0.
    rows, columns = row.shape
    names = (SOLE_ROLE, SOLE_ROLE) if rows == columns else ("row", "column")
    zero_sum, largest = not payoffs.sum(axis=0).any(), float(np.abs(payoffs).max())
    spec = GameSpec(
        name or f"matrix_{rows}x{columns}_{hashlib.sha256(payoffs.tobytes()).hexdigest()[:8]}",
        seats=(Seat("row", 0, names[0]), Seat("column", 1, names[1])),
        roles=tuple(
            Role(role, _CONSTANT, Discrete(n)) for role, n in dict(zip(names, row.shape, strict=True)).items()
        ),
        turn_based=False,
        perfect_information=False,
        zero_sum=zero_sum,
        stake=(stake or largest) if zero_sum and largest else None,
        append_seat=rows == columns and not np.array_equal(payoffs[0], payoffs[1].T),
    )
    return MatrixGame(jnp.asarray(payoffs), spec)
