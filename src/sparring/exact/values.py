"""These functions give the exact values of strategies.

Utilities are linear in each seat's realisation plan x: uₛ = Σ_z payoffs[s, z] Πⱼ xⱼ[leaves[j, z]].
"""

import math
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from sparring.errors import InputError
from sparring.exact.tree import Plan, Profile, Sequences, Strategy, Tree

_TOLERANCE = 1e-4  # A network's probabilities are float32.


def uniform_profile(tree: Tree) -> tuple[Strategy, ...]:
    """Every seat picks a legal action at random."""
    return tuple(legal / legal.sum(axis=1, keepdims=True) for legal in tree.legal)


def realisation(tree: Tree, seat: int, strategy: Strategy) -> Plan:
    """Give a strategy's realisation plan."""
    return tree.sequences[seat].plan(_probabilities(tree, seat, strategy))


def behaviour(tree: Tree, seat: int, plan: Plan) -> Strategy:
    """The strategy that has this realisation plan. It is uniform where the plan never arrives."""
    legal = tree.legal[seat]
    weights = np.zeros(legal.shape)
    weights[legal] = plan[1:]
    weights = np.where(weights.any(axis=1, keepdims=True), weights, legal)
    return weights / weights.sum(axis=1, keepdims=True)


def mix(tree: Tree, seat: int, strategies: Sequence[Strategy], weights: ArrayLike) -> Strategy:
    """The one strategy that plays like drawing strategy k, with weight wₖ, once a game (Kuhn, 1953).

    π(a | s) ∝ Σₖ wₖ xₖ(s) πₖ(a | s): a member counts in s only as far as its own play leads there.
    """
    shares = np.asarray(weights, float)
    if shares.shape != (len(strategies),) or not ((shares >= 0).all() and 0 < shares.sum() < math.inf):
        raise InputError(
            f"A mixture of {len(strategies)} strategies needs as many weights, none negative and "
            f"not all zero, but has {shares.tolist()}."
        )
    support = np.flatnonzero(shares).tolist()
    return behaviour(tree, seat, shares[support] @ _plans(tree, seat, [strategies[k] for k in support]))


def expected_returns(tree: Tree, profile: Profile) -> Float[np.ndarray, "S"]:
    """Each seat's expected utility."""
    return tree.payoffs @ math.prod(_reaches(tree, profile).values())


def best_response(tree: Tree, profile: Profile, seat: int) -> tuple[Strategy, float]:
    """A pure strategy that gets the seat the most against the others, and what it gets.

    `profile[seat]` is not read. Of equally good actions, the lowest is chosen.
    """
    sequences, legal = tree.sequences[seat], tree.legal[seat]
    values = immediate_values(tree, _reaches(tree, profile, but=seat), seat)
    _back_up(sequences, values)
    action_values = np.full(legal.shape, -np.inf)
    action_values[legal] = values[1:]
    chosen = action_values.argmax(axis=1, keepdims=True) == np.arange(legal.shape[1])
    return chosen.astype(float), float(values[0])


def nash_conv(tree: Tree, profile: Profile) -> float:
    """Σₛ [max_b uₛ(b, π₋ₛ) − uₛ(π)], where each seat deviates alone. For allies, see `teams`."""
    reaches, best = _reaches(tree, profile), 0.0
    for seat, sequences in enumerate(tree.sequences):
        values = immediate_values(tree, reaches, seat)
        _back_up(sequences, values)
        best += values[0]
    return float(best - (tree.payoffs @ math.prod(reaches.values())).sum())


def payoffs_against(tree: Tree, seat: int, plan: Plan, others: Sequence[Plan]) -> Float[np.ndarray, "2 N"]:
    """In a game of two seats, give one's utility against each of the other's plans, and then the other's."""
    other, reach = 1 - seat, plan[tree.leaves[seat]]
    earned = [
        np.bincount(tree.leaves[other], tree.payoffs[whose] * reach, tree.sequences[other].size)
        for whose in (seat, other)
    ]
    # One at a time, so that an entry's rounding does not depend on the others that are asked for with it.
    return np.array([[each @ theirs for theirs in others] for each in earned])


def _probabilities(tree: Tree, seat: int, strategy: Strategy) -> Float[np.ndarray, "Q-1"]:
    """The probability of each sequence's last action, normalised again in float64."""
    table, sequences, shape = np.asarray(strategy, float), tree.sequences[seat], tree.legal[seat].shape
    if table.shape != shape:
        raise InputError(
            f"A strategy for seat {seat} of {tree.spec.name} has a row for each information state and a "
            f"column for each action, so the shape {shape}, but this one has {table.shape}."
        )
    probabilities = table.take(sequences.cells)
    totals = np.bincount(sequences.states, probabilities)
    if not (probabilities.min(initial=0) >= 0 and np.abs(totals - 1).max(initial=0) <= _TOLERANCE):
        raise InputError(
            f"Each row of the strategy for seat {seat} of {tree.spec.name} should be probabilities that "
            "add up to 1 over the legal actions. Was the mask applied?"
        )
    return probabilities / totals[sequences.states]


def _plans(tree: Tree, seat: int, strategies: Sequence[Strategy]) -> Float[np.ndarray, "N Q"]:
    plans = [realisation(tree, seat, strategy) for strategy in strategies]
    return np.reshape(plans, (len(plans), tree.sequences[seat].size))


def _reaches(tree: Tree, profile: Profile, but: int | None = None) -> dict[int, Float[np.ndarray, "Z"]]:
    """Each seat's factor in the probability of each leaf."""
    seats = range(tree.spec.num_seats)
    if len(profile) != len(seats):
        raise InputError(f"{tree.spec.name} needs {len(seats)} strategies, one a seat, not {len(profile)}.")
    return {seat: realisation(tree, seat, profile[seat])[tree.leaves[seat]] for seat in seats if seat != but}


def immediate_values(tree: Tree, reaches: dict[int, np.ndarray], seat: int) -> Float[np.ndarray, "Q"]:
    """What each of the seat's sequences earns from the games in which it decides nothing more."""
    earned = math.prod((reach for other, reach in reaches.items() if other != seat), start=tree.payoffs[seat])
    return np.bincount(tree.leaves[seat], earned, minlength=tree.sequences[seat].size)


def _back_up(sequences: Sequences, values: Float[np.ndarray, "Q"]) -> None:
    """Add to each sequence the best action's value in every information state that it leads to."""
    for level in reversed(sequences.levels):
        best = np.maximum.reduceat(values[: level.sequences.stop], sequences.starts[level.states])
        np.add.at(values, sequences.parents[level.states], best)
