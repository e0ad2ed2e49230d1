"""Sweeps of prediction, in which one compiled loop runs many settings and seeds at once."""

import json
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from sparring import plugins, provenance
from sparring.errors import InputError, blaming
from sparring.experiments.loading import located
from sparring.experiments.sources import Origin
from sparring.experiments.trust import require_allowed
from sparring.experiments.validation import validate
from sparring.prediction.choices import ProblemChoice
from sparring.prediction.settings import MEASURES, Prediction, even_parts
from sparring.sweeps.curves import Chunk, Series
from sparring.sweeps.defaults import with_defaults
from sparring.sweeps.history import History
from sparring.sweeps.setting import Setting, arguments_in, subject_of
from sparring.sweeps.tasks import MissingRuns, ShouldStop, Task, Trainer

_TASK_UPDATES = 2**26  # These take a few seconds, which is the most that a kill loses or a signal waits for.
_CORE_UPDATES = 64 * _TASK_UPDATES  # These take some minutes, beside which starting a SLURM job is cheap.
_LEAST_SEEDS = 50  # Each task writes a file for each of its settings, so it should not have too few seeds.
_FINAL_SHARE = 0.1


class PredictionFamily:
    """This `Family` runs together the settings that differ only in numbers, such as their step sizes."""

    name: Literal["prediction", "training"] = "prediction"
    measures: Sequence[str] = MEASURES

    def resolve(
        self, origins: Iterable[Origin], history: History, trust: bool
    ) -> Iterator[tuple[Setting, Prediction]]:
        loaded = [_load(origin, trust) for origin in origins]
        data = _files_of_problems({_as_text(asked.problem) for asked, _ in loaded if asked.problem.factory})
        for asked, code in loaded:
            problem = asked.problem
            named = f"{problem.kind}_{problem.features.kind}" if problem.features else problem.factory
            read = data[_as_text(problem)] if problem.factory else ()
            yield resolved(asked, subject_of(named or problem.kind), history, [*code, *read])

    def units(self, runs: MissingRuns) -> list[MissingRuns]:
        return [runs]

    def tasks(self, units: Sequence[MissingRuns], workers: int) -> Iterable[Task]:
        batches = defaultdict(list)
        for unit in units:
            batches[_prediction(unit).batch_key(), unit.seeds].append(unit)
        return (task for batch in batches.values() for task in _cut(batch, math.ceil(workers / len(batches))))

    def cost(self, unit: MissingRuns) -> float:
        return _updates(unit) * len(unit.seeds) / _CORE_UPDATES

    def run(self, task: Task, trainer: Trainer, should_stop: ShouldStop) -> None:
        from sparring.prediction.running import run

        for curves in run([_prediction(runs) for runs in task], task[0].seeds):
            series = {name: Series(curves.steps, values) for name, values in curves.metrics.items()}
            task[curves.setting].folder.add_chunk(Chunk(curves.seeds, curves.diverged, series, _FINAL_SHARE))

    def halves(self, runs: MissingRuns) -> list[MissingRuns]:
        """Only a problem of the user's can fail with some seeds and not with others."""
        if (half := len(runs.seeds) // 2) and _prediction(runs).problem.factory:
            return [runs.with_seeds(runs.seeds[:half]), runs.with_seeds(runs.seeds[half:])]
        return []


def resolved(
    asked: Prediction, subject: str, history: History, files: Iterable[Path] = ()
) -> tuple[Setting, Prediction]:
    """Return the setting with the defaults that the folder keeps, and the resolved model."""
    prediction = with_defaults(asked, history.defaults(subject))
    return Setting.of(subject, asked, prediction.model_dump(mode="json"), asked.code(), files), prediction


def _load(origin: Origin, trust: bool) -> tuple[Prediction, tuple[Path, ...]]:
    """Check an experiment and import its code. Return it with the files that the import used."""
    written = validate(Prediction, origin.document)
    asked = written.anchored(origin.folder)
    for key, reference in (("problem", written.problem.factory), ("rule", written.rule.function)):
        with located(origin), blaming(key):
            require_allowed([reference or ""], origin, trust)
    with provenance.watching(asked.code(), list(arguments_in(asked.model_dump(mode="json")))) as used:
        for key, reference in (("problem", asked.problem.factory), ("rule", asked.rule.function)):
            with located(origin), blaming(key):
                if reference:
                    plugins.load_factory(reference)
    return asked, used.files


def _as_text(problem: ProblemChoice) -> str:
    return json.dumps(problem.model_dump(mode="json"))


def _files_of_problems(problems: Collection[str]) -> dict[str, tuple[Path, ...]]:
    """Find what each of the user's problems reads. A worker makes them, so that none can end the launcher."""
    from sparring.executors.backends import open_executor
    from sparring.executors.pool import Pool, wait

    found: dict[str, tuple[Path, ...]] = {}
    if problems:
        with (
            open_executor(None) as executor,
            Pool(executor, "problems", 1, lambda: _files_of, attempts=1) as pool,
        ):
            for text in sorted(problems):
                pool.submit(text, text)
            while pool.pending():
                found |= {finished.id: finished.result or () for finished in wait([pool])}
    return found


def _files_of(text: str) -> tuple[Path, ...]:
    from sparring.prediction.problems import make_problems

    problem = ProblemChoice.model_validate_json(text)
    with provenance.watching([problem.factory or ""], problem.args) as used, suppress(InputError):
        make_problems(problem, [0])  # If it fails, so will its runs, and they will say why.
    return used.files


def _prediction(runs: MissingRuns) -> Prediction:
    return Prediction.model_validate(runs.setting.experiment)


def _updates(runs: MissingRuns) -> int:
    """Return the cost of one run, in updates. Holding a point of a curve counts as four."""
    prediction = _prediction(runs)
    recorded = len(prediction.measures) * prediction.steps // prediction.record_every
    return max(prediction.steps * (1 + prediction.replay) * (prediction.batch or 1), 4 * recorded)


def _cut(batch: list[MissingRuns], workers: int) -> Iterator[Task]:
    """Cut a batch into tasks, by seeds first, since settings that run together share their transitions."""
    seeds = batch[0].seeds
    most = min(_TASK_UPDATES // _updates(batch[0]), math.ceil(len(batch) * len(seeds) / workers))
    parts = even_parts(seeds, max(_LEAST_SEEDS, most // len(batch)))
    for some_seeds in parts:
        for some in even_parts(batch, most // len(parts[0])):
            yield [runs.with_seeds(some_seeds) for runs in some]
