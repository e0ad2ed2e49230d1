"""Counterfactual regret minimisation (Zinkevich et al., 2007), over whole arrays of sequences.

This is discounted CFR+ (Xu et al., 2022). At iteration t the seats take turns, and each does

    R ← [R (t − 1)^α / ((t − 1)^α + 1) + r]⁺        π ∝ R        X ← X ((t − 1) / t)^γ + x(π)

where r is each action's counterfactual regret under the current strategies, and x a realisation plan. The
answer is the strategy of the average plan X. With two seats and a constant sum, it tends to an equilibrium.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Float, Int

from sparring.exact import values
from sparring.exact.tree import Sequences, Strategy, Tree

_ALPHA, _GAMMA = 1.5, 4.0

_ByAction = Float[np.ndarray, "Q-1"]


class CFR:
    """It holds every seat's regrets. A seat's information states that share a row of `rows` play alike.

    In a `symmetric` game all seats have the first one's regrets, and so one strategy.
    """

    def __init__(self, tree: Tree, rows: Sequence[Int[np.ndarray, "I"]], symmetric: bool = False) -> None:
        self._tree, self.iterations = tree, 0
        seats = [_Seat(*each) for each in zip(tree.sequences, tree.legal, rows, strict=True)]
        self._seats, self._learning = (seats[:1] * len(seats), seats[:1]) if symmetric else (seats, seats)

    def iterate(self, count: int) -> None:
        tree, reaches = self._tree, {}
        for index, seat in enumerate(self._seats):
            reaches[index] = seat.sequences.plan(seat.probabilities)[tree.leaves[index]]
        for _ in range(count):
            self.iterations += 1
            for index, seat in enumerate(self._learning):
                plan = seat.update(values.immediate_values(tree, reaches, index), self.iterations)
                reaches |= {n: plan[tree.leaves[n]] for n, each in enumerate(self._seats) if each is seat}

    def average(self) -> list[Strategy]:
        plans = (np.append(1.0, seat.pooled(seat.average)) for seat in self._seats)
        return [values.behaviour(self._tree, index, plan) for index, plan in enumerate(plans)]

    def save(self) -> dict[str, np.ndarray]:
        arrays = {"iterations": np.asarray(self.iterations)}
        for index, seat in enumerate(self._seats):
            arrays |= {f"{index}.regrets": seat.regrets, f"{index}.average": seat.average}
        return arrays

    def restore(self, saved: Mapping[str, np.ndarray]) -> None:
        self.iterations = int(saved["iterations"])
        for index, seat in enumerate(self._seats):
            seat.match(saved[f"{index}.regrets"])
            seat.average = saved[f"{index}.average"]


class _Seat:
    """Its arrays have an entry for each sequence but the empty one."""

    def __init__(self, sequences: Sequences, legal: np.ndarray, rows: Int[np.ndarray, "I"]) -> None:
        self.sequences, actions = sequences, legal.shape[1]
        self.regrets = self.average = np.zeros(len(sequences.cells))
        self.probabilities = self._uniform = 1 / legal.sum(axis=1)[sequences.states]
        is_pooled = len(np.unique(rows)) < len(rows)
        self._pools = rows[sequences.states] * actions + sequences.cells % actions if is_pooled else None

    def update(self, earned: Float[np.ndarray, "Q"], iteration: int) -> Float[np.ndarray, "Q"]:
        """Learn from what each sequence earns with no further decision, and give the new plan."""
        regrets = self.pooled(self._counterfactual_regrets(earned))
        discount = 1 - 1 / ((iteration - 1) ** _ALPHA + 1)
        self.match(np.maximum(discount * self.regrets + regrets, 0))
        plan = self.sequences.plan(self.probabilities)
        self.average = (1 - 1 / iteration) ** _GAMMA * self.average + plan[1:]
        return plan

    def match(self, regrets: _ByAction) -> None:
        """Take these regrets, and play each action in proportion to its own."""
        totals = np.bincount(self.sequences.states, regrets)[self.sequences.states]
        self.regrets = regrets
        self.probabilities = np.divide(regrets, totals, out=self._uniform.copy(), where=totals > 0)

    def pooled(self, amounts: _ByAction) -> _ByAction:
        """Add up each action's amounts over the information states that play alike."""
        return amounts if self._pools is None else np.bincount(self._pools, amounts)[self._pools]

    def _counterfactual_regrets(self, earned: Float[np.ndarray, "Q"]) -> _ByAction:
        """Back the values up from the deepest level, and give each action's lead over its state's value."""
        sequences, expected = self.sequences, np.empty(len(self.sequences.starts))
        for states, own in reversed(sequences.levels):
            weighted = earned[own] * self.probabilities[own.start - 1 : own.stop - 1]
            expected[states] = np.add.reduceat(weighted, sequences.starts[states] - own.start)
            np.add.at(earned, sequences.parents[states], expected[states])
        return earned[1:] - expected[sequences.states]
