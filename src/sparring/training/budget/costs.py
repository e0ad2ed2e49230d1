"""The costs of a run's parts say how long it takes, and so how many steps fit in a time."""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass

from sparring.training.config.experiment import Experiment


@dataclass(frozen=True)
class Costs:
    """Each cost is in seconds, and leaves out the compilation that this process need not repeat."""

    once: float
    """A run spends this on starting its learners and workers, and on rating its first members."""
    update: float
    """This is an update, with its share of the checkpoints."""
    evaluation: float
    """This is an evaluation of every learner, which falls due together with a snapshot."""
    overlapping: bool = False
    """Workers evaluate beside the training, so only the last evaluation holds the run up."""

    def of(self, experiment: Experiment, steps: int) -> float:
        """Give the seconds that so many steps of a resolved experiment take."""
        updates = steps // experiment.training.steps_per_update
        evaluations = 1.0 if self.overlapping else _evaluations(experiment, steps, updates)
        return self.once + updates * self.update + evaluations * self.evaluation

    def steps_within(self, seconds: float, paced: Callable[[int], Experiment]) -> int:
        """Give the most whole updates that fit, and at least one. `paced` resolves a run of so many steps."""
        size = paced(1).training.steps_per_update
        candidates = range(size, size * (2 + int(max(seconds, 0) / self.update)), size)
        fitting = bisect.bisect(candidates, seconds, key=lambda steps: self.of(paced(steps), steps))
        return size * max(1, fitting)


def _evaluations(experiment: Experiment, steps: int, updates: int) -> float:
    """Count the evaluations, and the snapshots between them, each of which is rated as one learner is."""
    every, learners = int(experiment.evaluation.every), len(experiment.learners)
    evaluations, snapshots = min(updates, max(1, round(steps / every))), 0.0
    for name in experiment.learners:
        gate = experiment.gate_of(name)
        # A gate that goes by results alone is taken to open about as often as evaluations fall due.
        interval = int(getattr(gate, "least", None) or getattr(gate, "every", every))
        own = min(updates, steps // interval) / learners
        together = steps // math.lcm(interval, every) if learners == 1 else 0
        snapshots += max(0, min(own - together, updates - evaluations))
    return evaluations + snapshots / learners
