"""The training loop, which every scheme and every algorithm runs in.

It is one thread, and a task runs unbroken between two of its yields. So drawing opponents, recording an
update and freezing a policy are atomic, wherever the jobs are done.
"""

from collections.abc import Callable

import numpy as np

from sparring.training.config.setup import Purpose
from sparring.training.curriculum import Curriculum
from sparring.training.evaluation.evaluator import Evaluator
from sparring.training.jobs.tasks import Task
from sparring.training.learner import Learner
from sparring.training.recorder import Recorder
from sparring.training.state import TrainingState
from sparring.training.turns import Turns


def run(state: TrainingState, recorder: Recorder, should_stop: Callable[[], bool]) -> None:
    """Train until the run is finished or is to stop. After an error, the last checkpoint stands."""
    population, scheme = state.population, state.scheme
    evaluator = Evaluator(state, recorder.writer)
    turns, curriculum = Turns(state, evaluator), Curriculum(state)

    def train(learner: Learner, random: np.random.Generator) -> Task[None]:
        opponents = [scheme.opponents(learner, candidates) for candidates in learner.candidates()]
        update = yield from learner.update(opponents, scheme.progress(learner), random)  # As a job.
        population.record(learner, update)
        scheme.after_update(learner)
        turns.count(learner)
        recorder.add_time()
        recorder.announce_games(learner, update)
        if scheme.should_freeze(learner):
            recorder.announce_member(population.freeze(learner, recorder.writer))
            evaluator.rate_new_members()
            random = state.setup.random(Purpose.RESTART, len(population.members))
            learner.restart(scheme.restart(learner, random), random)
        evaluation = yield from turns.evaluate_and_end_stage_if_due(learner)
        recorder.log(learner, update, evaluation)
        if curriculum.advance(learner, update):
            evaluator.start_anew()

    for founder in [] if len(population.members) else scheme.founders():
        recorder.announce_member(population.freeze(founder, recorder.writer))
    scheme.request_payoffs()  # A run that was stopped may have left some unplayed.
    with recorder.saving():
        while not (population.position.finished or should_stop() or recorder.writer.asked_to_stop):
            for learner, random in turns.take():
                state.dispatcher.start(learner.name, train(learner, random))
            recorder.wait_and_save_if_due()
