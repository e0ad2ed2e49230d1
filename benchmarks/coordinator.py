"""A simulation: the coordinator's own time for each job, with stand-in workers that do no work.

python benchmarks/coordinator.py [--policies 10 100 1000] [--workers 4 32 256] [--seconds 6]

It is Pipeline PSRO on Leduc with sampled payoffs and a level for each worker, which is the most that a
scheme asks of the coordinator. The real loop, pools and run folder are used, and every job and result is
pickled. The stand-ins play no games, but they do solve meta-games, and their time is left out. The population
is made up: payoffs grow with age, with noise that makes cycles. Times are this process's CPU time.
"""

import argparse
import pickle
import time
from contextlib import closing
from itertools import product
from pathlib import Path
from typing import Any
from unittest.mock import Mock, patch

from measuring import run_folder, use_cores

use_cores(1)

import numpy as np  # noqa: E402

from sparring import configure  # noqa: E402
from sparring.api.train import set_up  # noqa: E402
from sparring.executors.contract import Done, Ready, Report, WorkerSpec  # noqa: E402
from sparring.playing.results import Results  # noqa: E402
from sparring.runs import writer  # noqa: E402
from sparring.runs.checkpoints import SHARED, Checkpoint  # noqa: E402
from sparring.runs.records import Hardware  # noqa: E402
from sparring.training import loop, recorder  # noqa: E402
from sparring.training.callbacks import Callbacks  # noqa: E402
from sparring.training.config.setup import Setup  # noqa: E402
from sparring.training.jobs.distributed import Distributed, WorkerPlan  # noqa: E402
from sparring.training.jobs.evaluation_games import EvaluationGames  # noqa: E402
from sparring.training.jobs.tasks import Dispatcher  # noqa: E402
from sparring.training.schemes.psro.solving_jobs import Solve  # noqa: E402
from sparring.training.state import TrainingState  # noqa: E402

RANDOM = np.random.default_rng(0)
WARM_UP = 3
"""So many updates of each learner are left out, since they all solve their first meta-game at once."""


class StandIns:
    """An executor whose workers answer at once. It keeps count of the time that is theirs."""

    def __init__(self, setup: Setup) -> None:
        self.spec, self.seconds, self.jobs = setup.spec, 0.0, 0

    def clock(self) -> float:
        """The CPU time that is the coordinator's."""
        return time.process_time() - self.seconds

    def start(self, spec: WorkerSpec, report: Report) -> "StandIn":
        report(Ready())
        return StandIn(self, report)

    def answer(self, message: bytes) -> bytes:
        began, job = time.process_time(), pickle.loads(message)
        if isinstance(job, EvaluationGames):
            count, chips = len(job.home), RANDOM.normal(size=(len(job.home), 1)) * [1, -1]
            nothing = np.zeros(count, int)
            result: Any = Results(job.players, job.home, chips < 0, chips, chips, nothing, nothing > 0)
        elif isinstance(job, Solve):
            result = job(None)
        else:
            result = job.weights, None, None, (Results.none(self.spec), {})
        answer = pickle.dumps((result, 0.0, Hardware()))
        self.seconds, self.jobs = self.seconds + time.process_time() - began, self.jobs + 1
        return answer


class StandIn:
    def __init__(self, executor: StandIns, report: Report) -> None:
        self._executor, self._report = executor, report

    def send(self, ticket: int, job: Any) -> None:
        self._report(Done(ticket, pickle.loads(self._executor.answer(pickle.dumps(job)))))

    def kill(self) -> None:
        """There is no process."""


def made_up(setup: Setup, log: writer.Writer, dispatcher: Dispatcher, policies: int) -> Checkpoint:
    """A checkpoint with this many members and a full table."""
    population = TrainingState(setup, log.folder, dispatcher).population
    names = list(population.learners)
    for number in range(policies):
        name = names[max(0, number - 1) % len(names)]
        population.freeze(population.learners[name], log)
    state, size = population.state, len(population)
    for place, record in enumerate(state.learners.values()):  # So that their refreshes are spread out.
        record.steps = place * setup.experiment.training.steps_per_update
    strength = np.roll(np.minimum(np.arange(size), policies), len(names)) / 100
    noise = RANDOM.normal(scale=0.1, size=(size, size))
    mean = np.tanh(strength[:, None] - strength[None]) + noise - noise.T
    table = {"mean": mean, "games": np.full(mean.shape, 1000), "standard_error": np.zeros(mean.shape)}
    tensors = Checkpoint.named(SHARED, {"payoffs": table})
    for name, learner in population.learners.items():
        tensors |= Checkpoint.named(name, learner.save())
    return Checkpoint(state, tensors)


def measure(folder: Path, policies: int, workers: int, seconds: float) -> tuple[float, float]:
    """The coordinator's seconds for each job of any kind, and for each update with all that it brings."""
    scheme = {"kind": "pipeline", "workers": workers, "populations": "shared", "payoffs": "sampled"}
    settings = {"scheme": scheme, "gate": {"every": "1G"}, "evaluation": {"games": 0, "every": "1G"}}
    setup, _ = set_up("leduc_psro", settings | {"steps": "1G", "ppo.games": 64}, trust=False)
    executor = StandIns(setup)
    with (
        writer.claim(folder) as run,
        closing(writer.Writer(run, None, 1)) as log,
        closing(Distributed(setup, executor, WorkerPlan(workers, workers, silence=3600))) as dispatcher,
    ):
        state = TrainingState(setup, run, dispatcher, made_up(setup, log, dispatcher, policies))
        position, marks = state.population.position, []

        def enough() -> bool:
            if position.updates >= WARM_UP * workers:
                marks.append((executor.clock(), executor.jobs, position.updates))
            return len(marks) > 1 and marks[-1][0] - marks[0][0] > seconds and marks[-1][2] > marks[0][2]

        # Checkpoints fall due as they would for a coordinator that has a core to itself, and is never idle.
        with patch.object(recorder, "time", Mock(monotonic=executor.clock, perf_counter=executor.clock)):
            loop.run(state, recorder.Recorder(state, log, Callbacks([])), enough)
    spent, jobs, updates = np.subtract(marks[-1], marks[0])
    return spent / jobs, spent / updates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--policies", type=int, nargs="+", default=[10, 100, 1000])
    parser.add_argument("--workers", type=int, nargs="+", default=[4, 32, 256])
    parser.add_argument("--seconds", type=float, default=6)
    options = parser.parse_args()
    print("policies  workers  ms a job  ms an update  the limit, if an update takes under")
    for policies, workers in product(options.policies, options.workers):
        with run_folder(None, "simulated") as folder:
            job, update = measure(folder, policies, workers, options.seconds)
        print(
            f"{policies:8} {workers:8} {job * 1e3:9.1f} {update * 1e3:13.1f} {update * workers:10.2f} s",
            flush=True,
        )


if __name__ == "__main__":
    configure()
    main()
