"""Sweeps of training, in which each run is an ordinary run with a folder of its own."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

from sparring import plugins, provenance
from sparring.errors import DivergenceError, SettingError, SparringError
from sparring.experiments import loading
from sparring.experiments.sources import Origin
from sparring.runs.folder import METRICS
from sparring.runs.policies import read_policy
from sparring.runs.run import Run
from sparring.sweeps.curves import TRAINING_MEASURES, chunk_of
from sparring.sweeps.defaults import with_defaults
from sparring.sweeps.history import History
from sparring.sweeps.setting import Setting, arguments_in, subject_of
from sparring.sweeps.tasks import MissingRuns, ShouldStop, Task, Trainer
from sparring.training.config.experiment import Experiment


class TrainingFamily:
    """This `Family` runs one seed of one setting at a time."""

    name: Literal["prediction", "training"] = "training"
    measures: Sequence[str] = TRAINING_MEASURES

    def resolve(
        self, origins: Iterable[Origin], history: History, trust: bool
    ) -> Iterator[tuple[Setting, Experiment]]:
        from sparring.compiling import limit_compiled_code

        for origin in origins:
            limit_compiled_code()
            asked = loading.experiment_of(origin, trust)
            subject, references = subject_of(asked.game.name), asked.references().values()
            deciding = [name for name, key, _ in references if key != "callbacks"]
            with (
                loading.located(origin),
                provenance.watching(asked.callbacks) as called,
                provenance.watching(deciding, list(arguments_in(asked.model_dump()))) as used,
            ):
                resolved = _resolved(asked, history.defaults(subject), trust)
            files = [*used.files, *(file for file in called.files if file.suffix == ".py")]  # Not their logs.
            after = resolved.references().values()
            named = [name for name, _, stored in after if stored or plugins.names_code(name)]
            experiment = resolved.model_dump(mode="json", exclude={"seed"})
            yield Setting.of(subject, asked, experiment, named, files), resolved

    def units(self, runs: MissingRuns) -> list[MissingRuns]:
        return [runs.with_seeds([seed]) for seed in runs.seeds]

    def tasks(self, units: Sequence[MissingRuns], workers: int) -> Iterable[Task]:
        """Order the runs by seed, so that a sweep that is cut short has tried every setting."""
        return ([unit] for unit in sorted(units, key=lambda unit: unit.seeds))

    def cost(self, unit: MissingRuns) -> float:
        return 1.0

    def run(self, task: Task, trainer: Trainer, should_stop: ShouldStop) -> None:
        (runs,), diverged = task, False
        folder = runs.folder.run_folder(runs.seeds[0])
        try:
            trainer(runs.setting.experiment | {"seed": runs.seeds[0]}, folder, should_stop)
        except DivergenceError:
            diverged = True
        run = Run(folder)
        if diverged or run.status().state == "finished":
            for damage in (each for each in run.damage() if each.file.name == METRICS):
                raise SparringError(f"{damage.message} Delete {folder} to train it again.")
            runs.folder.add_chunk(chunk_of(run, diverged=diverged))

    def halves(self, runs: MissingRuns) -> list[MissingRuns]:
        return []


def _resolved(asked: Experiment, kept: Mapping[str, Any], trust: bool) -> Experiment:
    """Decide the defaults. That adds sections, such as a gate, whose defaults the folder may keep too."""
    from sparring.training.config.setup import prepare

    if asked.budget is not None:
        raise SettingError(
            "budget",
            "a setting's runs need the same steps on any machine. Train one run with the budget, "
            "and give the sweep its steps.",
        )
    experiment = prepare(with_defaults(asked, kept), read_policy, trust=trust).experiment
    completed = with_defaults(experiment, kept, asked)
    return experiment if completed == experiment else prepare(completed, read_policy, trust=trust).experiment
