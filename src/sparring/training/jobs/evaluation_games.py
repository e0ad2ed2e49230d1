"""The job that plays games between frozen policies, for ratings or for the payoff table."""

from dataclasses import dataclass

import numpy as np

from sparring.playing.batches import open_batch
from sparring.playing.playout import evaluate
from sparring.playing.results import Results
from sparring.policies.weights import Tensors
from sparring.training.jobs.worker_state import WorkerState
from sparring.training.opponents import OpponentCache


@dataclass(frozen=True)
class Shape:
    """The sizes that stay the same from job to job, so that each use of the job compiles once."""

    slots: int
    baselines: tuple[str, ...]
    batch_size: int


@dataclass(frozen=True)
class EvaluationGames:
    shape: Shape
    stage: int
    weights: list[Tensors]
    players: np.ndarray
    """[N, P] For each team, a baseline's index, or −1 − i for the i-th weights."""
    home: np.ndarray
    random: np.random.Generator
    deals: np.ndarray | None = None
    """[N] Games with the same number are given the same seed."""

    def __call__(self, worker: WorkerState) -> Results:
        setup, shape, roles = worker.setup, self.shape, [role.name for role in worker.setup.spec.roles]
        cache = worker.keep(shape, lambda: OpponentCache(setup, roles, shape.slots, shape.baselines))
        game, versions = setup.stages[self.stage].game, (self.stage, self.stage)
        batch = worker.keep_open(shape, versions, lambda: open_batch(game, shape.batch_size))
        for index, weights in enumerate(self.weights):
            cache.put(index, weights)
        seating = cache.seating.draw(self.players, self.random)
        return evaluate(batch, cache.seating.players, seating, self.home, self.random, self.deals).results
