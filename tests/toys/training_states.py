"""A run's live state without its loop, for tests that ask a scheme or a learner directly."""

from contextlib import closing

import numpy as np

from sparring.api.train import set_up
from sparring.runs.folder import RunFolder
from sparring.runs.writer import Writer
from sparring.training.jobs.tasks import Inline
from sparring.training.jobs.worker_state import WorkerState
from sparring.training.state import TrainingState


def new_state(folder, experiment, overrides=None):
    setup, _ = set_up(experiment, overrides, trust=False)
    return TrainingState(setup, RunFolder(folder), Inline(WorkerState(setup)))


def freeze(state, learners):
    with closing(Writer(state.population.folder, None, 2)) as writer:
        for learner in learners:
            state.population.freeze(learner, writer)


def with_weights(learner, weights):
    """The learner as `freeze` sees it, with other weights."""
    copy = object.__new__(type(learner))
    vars(copy).update(vars(learner), weights=lambda: weights)
    return copy


def update(state, learner, seed):
    """One update against the scheme's opponents, with nothing frozen after it."""
    found = []

    def task():
        opponents = [state.scheme.opponents(learner, each) for each in learner.candidates()]
        found.append((yield from learner.update(opponents, 0.0, np.random.default_rng(seed))))

    state.dispatcher.start("update", task())
    return found[0]
