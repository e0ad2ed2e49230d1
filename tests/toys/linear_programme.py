"""The sequence-form linear programme gives a zero-sum game's value, against which trees are tested."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from sparring.errors import InputError, SparringError
from sparring.exact.tree import Sequences, Strategy, Tree
from sparring.exact.values import behaviour


class Equilibrium(NamedTuple):
    value: float
    """The first seat's."""
    profile: tuple[Strategy, Strategy]


def game_value(tree: Tree) -> Equilibrium:
    """Maximise v₀ subject to Fᵀv ≤ Aᵀx, Ex = e₀ and x ≥ 0 (Koller, Megiddo and von Stengel, 1994).

    x is the first seat's realisation plan, and the multipliers of the inequalities are the second's.
    """
    _require_duel(tree)
    first, second = map(Sequences.constraints, tree.sequences)
    plan, values = first.shape[1], second.shape[0]
    payoffs = sparse.csr_array((tree.payoffs[0], tuple(tree.leaves)), (plan, second.shape[1]))
    solution = linprog(
        -np.eye(1, plan + values, plan)[0],
        A_ub=sparse.hstack([-payoffs.T, second.T]),
        b_ub=np.zeros(second.shape[1]),
        A_eq=sparse.hstack([first, sparse.csr_array((first.shape[0], values))]),
        b_eq=np.eye(1, first.shape[0])[0],
        bounds=[(0, None)] * plan + [(None, None)] * values,
        method="highs",
    )
    if not solution.success:
        raise SparringError(f"The linear programme for {tree.spec.name} failed: {solution.message}")
    x, y = solution.x[:plan].clip(min=0), (-solution.ineqlin.marginals).clip(min=0)
    return Equilibrium(float(solution.x[plan]) + 0.0, (behaviour(tree, 0, x), behaviour(tree, 1, y)))


def _require_duel(tree: Tree) -> None:
    if tree.spec.num_seats != 2:
        problem = f"has {tree.spec.num_seats} seats"
    elif not np.allclose(tree.payoffs[0], -tree.payoffs[1], rtol=1e-6, atol=0):
        problem = "is not zero-sum"
    else:
        return
    raise InputError(
        f"Only a zero-sum game of two seats has a value, and {tree.spec.name} {problem}. "
        "NashConv measures a profile in any game."
    )
