"""A learner's update in an engine game, whose processes belong to the run's own."""

from functools import partial

import jax
import numpy as np
from numpy.random import Generator

from sparring.algorithms.algorithm import Weights
from sparring.algorithms.updating import nothing_open
from sparring.compiling import new_key
from sparring.games.engines.game import Engine
from sparring.playing.engines.training import EngineRollouts, Rolled
from sparring.playing.rollout import Running, Trajectory
from sparring.training.jobs.tasks import Request, Task
from sparring.training.jobs.updates import Improved, Learn, TrainingGames, UpdateInputs
from sparring.training.jobs.worker_state import Portable, WorkerState


class EngineGames(TrainingGames):
    """An engine decides how many games run side by side, so a rollout is as long as `steps` then needs."""

    def __init__(self, game: Engine, teams: tuple[int, ...], steps: int) -> None:
        self._game, self._length = game, max(2, -(-steps // game.arenas))
        self._homes = np.resize(np.roll(np.array(teams, np.int32), 1), game.launch.settings.processes)
        self._rollouts = EngineRollouts(game, self._homes)
        self.reset()

    def reset(self) -> None:
        self._rollouts.close()
        self._rollouts = EngineRollouts(self._game, self._homes)
        self._unclosed: Trajectory | None = None
        self.running: Running = None

    def play_and_learn(self, weights: Weights, inputs: UpdateInputs, random: Generator) -> Task[Improved]:
        name = inputs.learner
        ((rollout, results, metrics),) = yield [
            Request(partial(self._play, weights, inputs, random), f"play for {name}", "learner")
        ]
        unclosed = nothing_open(self._game.spec, rollout.trajectory)
        if self._unclosed is not None:  # There may be more columns than there were.
            unclosed = jax.tree.map(_widened, self._unclosed, unclosed)
        job = Learn(name, inputs.stage, inputs.numbers, Portable(weights), unclosed, rollout, new_key(random))
        ((improved, self._unclosed, (_, losses)),) = yield [Request(job, f"train {name}", "learner")]
        self.running = self._rollouts.running()
        return improved.tree(lambda: weights), results, losses | metrics

    def _play(self, weights: Weights, inputs: UpdateInputs, random: Generator, worker: WorkerState) -> Rolled:
        return self._rollouts.roll(
            inputs.players(worker, weights.networks), inputs.draw, self._length, random
        )


def _widened(steps: np.ndarray, blank: np.ndarray) -> np.ndarray:
    return np.concatenate([steps, blank[:, steps.shape[1] :]], axis=1)
