"""The job that is an oracle's update."""

from dataclasses import dataclass

import numpy as np

from sparring.exact import values
from sparring.exact.tree import Plan
from sparring.policies.weights import Tensors
from sparring.training.jobs.worker_state import WorkerState


@dataclass(frozen=True)
class Respond:
    """It moves a table towards the exact best response: π ← (1 − r) π + r BR, mixed by reach."""

    weights: Tensors
    against: dict[int, Plan]
    """Each of the table's seats meets an opponent with this realisation plan."""
    rate: float

    def __call__(self, worker: WorkerState) -> tuple[Tensors, float]:
        """Give the new table, and its mean utility over its seats."""
        assert worker.setup.layout is not None
        layout, tree = worker.setup.layout, worker.setup.layout.tree
        own, utilities = layout.strategies(self.weights), []
        for seat, plan in self.against.items():
            profile = [values.behaviour(tree, 1 - seat, plan)] * 2
            response, _ = values.best_response(tree, profile, seat)
            if self.rate < 1:
                response = values.mix(tree, seat, [own[seat], response], [1 - self.rate, self.rate])
            profile[seat] = own[seat] = response
            utilities.append(values.expected_returns(tree, profile)[seat])
        return layout.weights({seat: own[seat] for seat in self.against}), float(np.mean(utilities))
