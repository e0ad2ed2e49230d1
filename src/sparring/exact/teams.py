"""Exploitability where a team deviates as one, and its seats agree on their strategies before the game.

A team's best response is a pure strategy for each seat. With several seats, finding it is NP-hard (Celli and
Gatti, 2018), so it is solved as an integer programme, and only where that is small.
"""

import math

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from sparring.exact import values
from sparring.exact.limits import NotEnumerableError
from sparring.exact.tree import Profile, Sequences, Tree

_MOST_JOINT_SEQUENCES = 2000
_MOST_BRANCHES = 1000


def nash_conv(tree: Tree, profile: Profile) -> float:
    """The sum over teams of what a best response adds to the mean utility of the team's seats."""
    spec = tree.spec
    if spec.num_teams == spec.num_seats:
        return values.nash_conv(tree, profile)
    returns = values.expected_returns(tree, profile)
    return sum(
        best_response_value(tree, profile, team) - float(returns[spec.teams == team].mean())
        for team in range(spec.num_teams)
    )


def exploitability(tree: Tree, profile: Profile) -> float:
    return nash_conv(tree, profile) / tree.spec.num_teams


def best_response_value(tree: Tree, profile: Profile, team: int) -> float:
    """The most that the team's seats can earn on average. Their own strategies are not read."""
    seats = np.flatnonzero(tree.spec.teams == team).tolist()
    if len(seats) == 1:
        return values.best_response(tree, profile, seats[0])[1]
    reaches = (
        values.realisation(tree, seat, profile[seat])[tree.leaves[seat]]
        for seat in range(tree.spec.num_seats)
        if seat not in seats
    )
    earned = math.prod(reaches, start=tree.payoffs[seats].mean(axis=0))
    joint, leaves = np.unique(tree.leaves[seats], axis=1, return_inverse=True)
    if joint.shape[1] <= _MOST_JOINT_SEQUENCES:
        sequences = [tree.sequences[seat] for seat in seats]
        if (value := _maximum(sequences, joint, np.bincount(leaves.ravel(), earned))) is not None:
            return value
    raise NotEnumerableError(tree.spec.name, "the best response of a whole team is too large to solve")


def _maximum(
    seats: list[Sequences], joint: Int[np.ndarray, "seats J"], earned: Float[np.ndarray, "J"]
) -> float | None:
    """Maximise Σⱼ earnedⱼ yⱼ over pure realisation plans x, where yⱼ = Πₛ xₛ[jointₛⱼ]. None if it gives up.

    Among zeros and ones, a product is yⱼ ≤ each factor, with yⱼ ≥ their sum − (seats − 1).
    """
    from scipy.optimize import Bounds, LinearConstraint, milp

    count, offsets = len(earned), np.cumsum([0, *(each.size for each in seats)])
    plans = sparse.block_diag([*map(Sequences.constraints, seats), sparse.csr_array((0, count))])
    roots = np.concatenate([np.eye(1, 1 + len(each.starts))[0] for each in seats])
    variables = sparse.eye_array(offsets[-1] + count, format="csr")
    products = variables[offsets[-1] :]
    factors = [variables[offset + sequences] for offset, sequences in zip(offsets, joint, strict=False)]
    scale = float(np.abs(earned).max()) or 1.0  # The solver's tolerances are absolute.
    solution = milp(
        np.append(np.zeros(offsets[-1]), -earned / scale),
        constraints=[
            LinearConstraint(plans, roots, roots),
            *(LinearConstraint(products - factor, ub=0) for factor in factors),
            LinearConstraint(products - sum(factors), lb=1 - len(seats)),
        ],
        integrality=np.arange(offsets[-1] + count) < offsets[-1],
        bounds=Bounds(0, 1),
        options={"mip_rel_gap": 0, "node_limit": _MOST_BRANCHES},
    )
    return float(earned @ solution.x[offsets[-1] :].round()) if solution.success else None
