"""A prediction problem as tables, and what follows from them exactly.

Axes: N states, A actions, F features, O outcomes of one step.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from sparring.errors import InputError

_TOLERANCE = 1e-6
_SINGULAR = 1e12
"""A matrix with a larger condition number counts as singular."""


class Outcomes(NamedTuple):
    """An outcome is a (state, action, next state) that the behaviour can bring about."""

    state: Int[np.ndarray, "O"]
    next_state: Int[np.ndarray, "O"]
    """The next state is N where the episode ends."""
    reward: Float[np.ndarray, "O"]
    rho: Float[np.ndarray, "O"]
    chance: Float[np.ndarray, "O"]
    """This is its probability, given the state."""
    share: Float[np.ndarray, "O"]
    """This is its share of all steps in the long run."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Problem:
    """A problem is a finite Markov decision process with two policies. Lists are accepted for arrays."""

    features: Float[np.ndarray, "N F"]
    transitions: Float[np.ndarray, "N A N+1"]
    """This has the probability of each next state. The last column ends the episode."""
    rewards: Float[np.ndarray, "N A N+1"]
    behaviour: Float[np.ndarray, "N A"]
    target: Float[np.ndarray, "N A"]
    start: Float[np.ndarray, "N"]
    gamma: float
    initial_weights: Float[np.ndarray, "F"] | None = None
    """They are 0 by default."""
    state_weights: Float[np.ndarray, "N"] | None = None
    """These weigh the states in the errors. By default they are the behaviour's shares of visits."""

    def __post_init__(self) -> None:
        for field in fields(self):
            if field.name != "gamma" and (value := getattr(self, field.name)) is not None:
                object.__setattr__(self, field.name, np.asarray(value, float))
        self._check_shapes()
        for name in ("transitions", "behaviour", "target", "start"):
            table = getattr(self, name)
            if (table < 0).any() or (np.abs(table.sum(-1) - 1) > _TOLERANCE).any():
                raise InputError(f"{name} should hold probabilities that sum to 1 along the last axis.")
        if ((self.target > 0) & (self.behaviour == 0)).any():
            raise InputError("The target takes an action that the behaviour never does. Give it some chance.")
        if self.state_weights is not None and (self.weights.min() < 0 or not self.weights.any()):
            raise InputError("state_weights should not be negative, nor all 0.")
        if not 0 <= self.gamma <= 1:
            raise InputError(f"gamma should be from 0 to 1, not {self.gamma}.")
        if np.linalg.cond(self._discounted(1.0)) > _SINGULAR:
            raise InputError("The target's episodes do not all end, so gamma has to be below 1.")

    def _check_shapes(self) -> None:
        if any(table.ndim != 2 or not table.size for table in (self.features, self.behaviour)):
            raise InputError("features and behaviour should be tables with one row for each state.")
        (states, features), actions = self.features.shape, self.behaviour.shape[1]
        shapes = {
            "features": (states, features),
            **dict.fromkeys(("transitions", "rewards"), (states, actions, states + 1)),
            **dict.fromkeys(("behaviour", "target"), (states, actions)),
            **dict.fromkeys(("start", "state_weights"), (states,)),
            "initial_weights": (features,),
        }
        for name, shape in shapes.items():
            if (table := getattr(self, name)) is not None and table.shape != shape:
                raise InputError(f"{name} should have the shape {shape}, not {table.shape}.")
            if table is not None and not np.isfinite(table).all():
                raise InputError(f"{name} should hold finite numbers.")

    @cached_property
    def visits(self) -> Float[np.ndarray, "N"]:
        """Return the behaviour's long-run shares of steps, with a new episode after each end."""
        moves = np.einsum("sa,sat->st", self.behaviour, self.transitions)
        chain = moves[:, :-1] + np.outer(moves[:, -1], self.start)
        # Squaring a lazy chain finds the limit from `start`, also if the chain is periodic or reducible.
        chain = (chain + np.eye(len(chain))) / 2
        for _ in range(48):
            chain = chain @ chain
            chain /= chain.sum(1, keepdims=True)
        return self.start @ chain

    @cached_property
    def weights(self) -> Float[np.ndarray, "N"]:
        return self.visits if self.state_weights is None else self.state_weights

    @cached_property
    def values(self) -> Float[np.ndarray, "N"]:
        """Return v* = (I - γP)⁻¹ R, with P and R under the target."""
        return np.linalg.solve(self._discounted(1.0), self._expected_rewards())

    @cached_property
    def outcomes(self) -> Outcomes:
        chances = self.behaviour[:, :, None] * self.transitions
        state, action, next_state = where = np.nonzero(chances)
        rho = self.target[state, action] / self.behaviour[state, action]
        share = self.visits[state] * chances[where]
        return Outcomes(state, next_state, self.rewards[where], rho, chances[where], share)

    def system(self, lambda_: float = 0.0) -> tuple[Float[np.ndarray, "F F"], Float[np.ndarray, "F"]]:
        """Return A = Xᵀ D (I - γλP)⁻¹ (I - γP) X and b = Xᵀ D (I - γλP)⁻¹ R. TD(λ)'s mean step is b - Aw."""
        traced = np.linalg.solve(self._discounted(lambda_).T, self.weights[:, None] * self.features).T
        return traced @ self._discounted(1.0) @ self.features, traced @ self._expected_rewards()

    def fixed_point(self) -> Float[np.ndarray, "F"]:
        """Return LSTD's answer A⁺b."""
        a, b = self.system()
        return np.linalg.pinv(a, 1 / _SINGULAR) @ b

    # Each of the next three is a matrix [M | c], which stands for the function Mw + c of the weights.

    def ideal_h(self, lambda_: float = 0.0) -> Float[np.ndarray, "F F+1"]:
        """Return h* = C⁺(b - Aw), with C = Xᵀ D X."""
        a, b = self.system(lambda_)
        return self._whitening.T @ self._whitening @ np.column_stack([-a, b])

    def projected_error(self) -> Float[np.ndarray, "F F+1"]:
        """Return the error whose norm is the RMSPBE, the root of (b - Aw)ᵀ C⁺ (b - Aw)."""
        a, b = self.system()
        return self._whitening @ np.column_stack([-a, b])

    def value_error(self) -> Float[np.ndarray, "rows F+1"]:
        """Return the error whose norm is the RMSVE, the root of Σ d (x·w - v*)², in at most F + 1 rows."""
        errors = np.sqrt(self.weights)[:, None] * np.column_stack([self.features, -self.values])
        return np.linalg.qr(errors).R

    @cached_property
    def _whitening(self) -> Float[np.ndarray, "F F"]:
        """Return L with LᵀL = C⁺. C is singular if there are more features than states, as in Baird's."""
        spectrum, axes = np.linalg.eigh(self.features.T @ (self.weights[:, None] * self.features))
        return (axes / np.sqrt(np.where(spectrum > spectrum.max() / _SINGULAR, spectrum, np.inf))).T

    def _discounted(self, lambda_: float) -> Float[np.ndarray, "N N"]:
        moves = np.einsum("sa,sat->st", self.target, self.transitions[:, :, :-1])
        return np.eye(len(moves)) - self.gamma * lambda_ * moves

    def _expected_rewards(self) -> Float[np.ndarray, "N"]:
        return np.einsum("sa,sat,sat->s", self.target, self.transitions, self.rewards)
