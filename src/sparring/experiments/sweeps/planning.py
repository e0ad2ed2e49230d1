"""From an experiment file to its plan, with every setting checked before any is run."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from sparring import plugins
from sparring.errors import InputError, blaming
from sparring.experiments import loading
from sparring.experiments.meta_parameters import is_meta_parameters, translate
from sparring.experiments.ml_agents.notes import summary
from sparring.experiments.sources import Origin, Source, open_source
from sparring.experiments.sweeps import contents
from sparring.experiments.sweeps.curves import TRAINING_MEASURES
from sparring.experiments.sweeps.grids import Grid, is_about_sweep, read_grid
from sparring.experiments.sweeps.identity import canonical, digest
from sparring.experiments.sweeps.kinds import is_prediction
from sparring.experiments.sweeps.plans import Family, Plan, Point, deciding
from sparring.experiments.validation import validate
from sparring.prediction.settings import MEASURES, Prediction
from sparring.runs.run import read_policy


class Resolved(NamedTuple):
    subject: str
    setting: dict[str, Any]
    references: Iterable[str]
    """The code and the policies that it names."""
    seed: int = 0


@dataclass(frozen=True)
class SweepFile:
    """A file that has been read, and whose settings have been counted but not yet made."""

    origin: Origin
    family: Family
    axes: Mapping[str, list[Any]]
    count: int
    parameters: Callable[[int], dict[str, Any]]
    resolve: Callable[[int], Resolved]
    notes: Sequence[str] = field(default_factory=list)

    @property
    def path(self) -> Path | None:
        """None for a preset, a game's name or a dict."""
        file = Path(self.origin.document.source)
        return file.resolve() if file.stem == self.origin.name and file.suffix and file.is_file() else None

    def plan(self, runs: int, first_seed: int | None) -> Plan:
        """It has a point for each index, so two of them may be the same setting."""
        fingerprint, points, seed = cache(contents.fingerprint), [], 0
        for index in range(self.count):
            subject, setting, references, seed = self.resolve(index)
            named = {reference: fingerprint(reference) for reference in references}
            parameters = canonical(self.parameters(index))
            identity = digest(deciding(setting, named))
            points.append(
                Point(
                    id=identity,
                    index=index,
                    subject=subject,
                    parameters=parameters,
                    setting=setting,
                    contents=named,
                )
            )
        return Plan(
            name=self.origin.name,
            file=self.path and str(self.path),
            family=self.family,
            measures=list(MEASURES if self.family == "prediction" else TRAINING_MEASURES),
            first_seed=seed if first_seed is None else first_seed,
            runs=runs,
            points=points,
        )


def open_sweep(
    source: Source,
    overrides: Mapping[str, Any],
    *,
    game: str | None = None,
    behavior: str | None = None,
    trust: bool = False,
) -> SweepFile:
    origin = open_source(source)
    if not is_prediction(origin.document):
        return _open_training(origin, overrides, game, behavior, trust)
    if game or behavior:
        raise InputError(f"{origin.document.source} is a prediction experiment, and plays no game.")
    if is_meta_parameters(origin.document):
        return _open_meta_parameters(replace(origin, document=loading.overridden(origin.document, overrides)))
    grid = read_grid(origin.document, overrides)
    base = loading.overridden(grid.base, _fixed(overrides))
    return _of_grid(replace(origin, document=base), grid, "prediction", _prediction)


def named_apart(plan: Plan, earlier: Sequence[Plan], beside: Sequence[Plan]) -> Plan:
    """Put folders' names before the file's, until no other file on this subject has that name.

    What has no file gets a number, if another in the same launch has its name.
    """
    if plan.file is None:
        clash = any(each.name == plan.name for each in beside)
        return plan.model_copy(update={"name": f"{plan.name}-{len(beside) + 1}"}) if clash else plan
    rivals = [each for each in (*earlier, *beside) if each.file and each.subjects & plan.subjects]
    if own := [each.name for each in rivals if each.file == plan.file]:
        return plan.model_copy(update={"name": own[-1]})
    taken = {each.name for each in rivals if each.file and Path(each.file).exists()}  # Or else it has moved.
    name, parents = plan.name, list(Path(plan.file).parent.parts)
    while name in taken and parents:
        name = f"{parents.pop()}-{name}"
    return plan.model_copy(update={"name": name})


def _open_meta_parameters(origin: Origin) -> SweepFile:
    read = translate(origin.document)

    def resolve(index: int) -> Resolved:
        return Resolved(read.problem, read.setting(index).model_dump(mode="json"), ())

    return SweepFile(origin, "prediction", read.axes, read.count, read.parameters, resolve, read.notes)


def _open_training(
    origin: Origin, overrides: Mapping[str, Any], game: str | None, behavior: str | None, trust: bool
) -> SweepFile:
    grid = read_grid(origin.document, {**overrides, **({"game": game} if game else {})})
    origin = loading.compose(replace(origin, document=grid.base), _fixed(overrides), game, behavior)
    return _of_grid(origin, grid, "training", partial(_training, trust=trust))


def _of_grid(origin: Origin, grid: Grid, family: Family, resolve: Callable[[Origin], Resolved]) -> SweepFile:
    grid = replace(grid, base=origin.document)

    def resolve_index(index: int) -> Resolved:
        return resolve(replace(origin, document=grid.document(index)))

    notes = summary(origin.notes or ())
    return SweepFile(origin, family, grid.axes, grid.count, grid.parameters, resolve_index, notes)


def _fixed(overrides: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in overrides.items() if not is_about_sweep(key)}


def _prediction(origin: Origin) -> Resolved:
    setting = validate(Prediction, origin.document)
    for key, reference in (("problem", setting.problem.factory), ("rule", setting.rule.function)):
        with loading.located(origin), blaming(key):
            if reference:
                plugins.load_factory(plugins.anchor(reference, origin.folder))
    setting = setting.anchored(origin.folder)
    problem = setting.problem
    subject = (
        f"{problem.kind}_{problem.features.kind}" if problem.features else problem.factory or problem.kind
    )
    return Resolved(_short(subject), setting.model_dump(mode="json"), setting.code())


def _training(origin: Origin, *, trust: bool) -> Resolved:
    from sparring.training import runtime
    from sparring.training.setup import prepare

    runtime.prepare_process()
    experiment = loading.experiment_of(origin, trust)
    with loading.located(origin):
        experiment = prepare(experiment, read_policy, trust=trust).experiment
    named = [
        each.name
        for each in experiment.references().values()
        if each.stored or each.name.startswith(plugins.PREFIX)
    ]
    return Resolved(
        _short(experiment.game.name),
        experiment.model_dump(mode="json", exclude={"seed"}),
        named,
        experiment.seed,
    )


def _short(reference: str) -> str:
    """Without its folders, which differ between machines."""
    return re.sub(r"^python:.*[/\\]", plugins.PREFIX, reference)
