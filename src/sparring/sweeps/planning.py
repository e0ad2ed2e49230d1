"""From an experiment file to its plan, with every setting checked before any is run."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from sparring import plugins, provenance
from sparring.errors import InputError, blaming
from sparring.experiments import loading
from sparring.experiments.kinds import is_prediction
from sparring.experiments.meta_parameters import is_meta_parameters, translate
from sparring.experiments.ml_agents.notes import summary
from sparring.experiments.preview import without_code
from sparring.experiments.sources import Origin, Source, open_source
from sparring.experiments.trust import require_allowed
from sparring.experiments.validation import validate
from sparring.prediction.settings import MEASURES, Prediction
from sparring.runs.policies import read_policy
from sparring.settings import Settings
from sparring.sweeps import contents
from sparring.sweeps.curves import TRAINING_MEASURES
from sparring.sweeps.defaults import defaults_of, with_defaults
from sparring.sweeps.grids import Grid, is_about_sweep, read_grid
from sparring.sweeps.history import History
from sparring.sweeps.identity import ID_LENGTH, canonical, digest, label, outline_of
from sparring.sweeps.plans import Family, Plan, Point
from sparring.training.config.experiment import Experiment

logger = logging.getLogger("sparring")


class Resolved(NamedTuple):
    subject: str
    setting: dict[str, Any]
    asked: Settings
    """The setting as it was given, with its paths made absolute and no default decided."""
    defaults: Mapping[str, Any]
    """Today's, for all its keys."""
    references: Collection[str] = ()
    """The code and the policies that it names."""
    files: Mapping[str, str] = {}
    seed: int = 0


@dataclass(frozen=True)
class SweepFile:
    """A file that has been read, and whose settings have been counted but not yet made."""

    origin: Origin
    family: Family
    axes: Mapping[str, list[Any]]
    count: int
    parameters: Callable[[int], dict[str, Any]]
    resolve: Callable[[int, History], Resolved]
    preview: Callable[[int], dict[str, Any] | None] = lambda index: None
    """A setting as far as it is known without running the code that the file names. None if it names none."""
    notes: Sequence[str] = field(default_factory=list)

    @property
    def path(self) -> Path | None:
        """None for a preset, a game's name or a dict."""
        return self.origin.file and self.origin.file.resolve()

    def plan(self, runs: int, first_seed: int | None, history: History | None = None) -> Plan:
        """It has a point for each index, so two of them may be the same setting."""
        history, named = history or History(), cache(contents.portable_name)
        settings = _with_problems_files([self.resolve(index, history) for index in range(self.count)])
        points = []
        defaults: dict[str, dict[str, Any]] = defaultdict(dict)
        for index, each in enumerate(settings):
            names = {reference: named(reference) for reference in each.references}
            points.append(history.recognised(_point(each, index, self.parameters(index), names)))
            defaults[each.subject] |= each.defaults
        for subject, today in defaults.items():
            _mention_kept(subject, today, history.defaults(subject))
        return Plan(
            name=self.origin.name,
            file=self.path and str(self.path),
            family=self.family,
            measures=list(MEASURES if self.family == "prediction" else TRAINING_MEASURES),
            first_seed=settings[-1].seed if first_seed is None else first_seed,
            runs=runs,
            points=points,
            defaults={subject: {**defaults[subject], **history.defaults(subject)} for subject in defaults},
        )


def open_sweep(
    source: Source,
    overrides: Mapping[str, Any],
    *,
    game: str | None = None,
    behavior: str | None = None,
    trust: bool = False,
) -> SweepFile:
    origin = open_source(source).with_typed(overrides, game)
    if not is_prediction(origin.document):
        return _open_training(origin, overrides, game, behavior, trust)
    if game or behavior:
        raise InputError(f"{origin.document.source} is a prediction experiment, and plays no game.")
    if is_meta_parameters(origin.document):
        return _open_meta_parameters(replace(origin, document=loading.overridden(origin.document, overrides)))
    grid = read_grid(origin.document, overrides)
    base = loading.overridden(grid.base, _fixed(overrides))
    return _of_grid(replace(origin, document=base), grid, "prediction", partial(_prediction, trust=trust))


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

    def resolve(index: int, history: History) -> Resolved:
        asked = read.setting(index)
        setting = with_defaults(asked, history.defaults(read.problem))
        return Resolved(read.problem, setting.model_dump(mode="json"), asked, defaults_of(asked))

    return SweepFile(origin, "prediction", read.axes, read.count, read.parameters, resolve, notes=read.notes)


def _open_training(
    origin: Origin, overrides: Mapping[str, Any], game: str | None, behavior: str | None, trust: bool
) -> SweepFile:
    grid = read_grid(origin.document, {**overrides, **({"game": game} if game else {})})
    origin = loading.compose(replace(origin, document=grid.base), _fixed(overrides), game, behavior)
    return _of_grid(origin, grid, "training", partial(_training, trust=trust))


def _of_grid(
    origin: Origin, grid: Grid, family: Family, resolve: Callable[[Origin, History], Resolved]
) -> SweepFile:
    grid = replace(grid, base=origin.document)

    def origin_of(index: int) -> Origin:
        return replace(origin, document=grid.document(index))

    return SweepFile(
        origin,
        family,
        grid.axes,
        grid.count,
        grid.parameters,
        resolve=lambda index, history: resolve(origin_of(index), history),
        preview=lambda index: without_code(origin_of(index)),
        notes=summary(origin.notes or ()),
    )


def _fixed(overrides: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in overrides.items() if not is_about_sweep(key)}


def _mention_kept(subject: str, today: Mapping[str, Any], kept: Mapping[str, Any]) -> None:
    if changed := {key: kept[key] for key, value in today.items() if kept.get(key, value) != value}:
        logger.warning(
            "On %s, this folder keeps the defaults of its first launch: %s. A new --out takes today's.",
            subject,
            label(changed, ", "),
        )


def _point(resolved: Resolved, index: int, parameters: dict[str, Any], names: dict[str, str]) -> Point:
    given = resolved.asked.model_dump(mode="json", exclude_unset=True, exclude={"seed", "checkpoint"})
    point = Point(
        id="0" * ID_LENGTH,
        index=index,
        subject=resolved.subject,
        parameters=canonical(parameters),
        setting=resolved.setting,
        contents=names,
        given=outline_of(canonical(given, names)),
        files=dict(resolved.files),
    )
    return point.model_copy(update={"id": digest(point.deciding())})


def _prediction(origin: Origin, history: History, *, trust: bool) -> Resolved:
    written = validate(Prediction, origin.document)
    asked, problem = written.anchored(origin.folder), written.problem
    arguments = list(contents.arguments_in(asked.model_dump(mode="json")))
    for key, reference in (("problem", problem.factory), ("rule", written.rule.function)):
        with loading.located(origin), blaming(key):
            require_allowed([reference or ""], origin, trust)
    with provenance.watching(asked.code(), arguments) as used:
        for key, reference in (("problem", asked.problem.factory), ("rule", asked.rule.function)):
            with loading.located(origin), blaming(key):
                if reference:
                    plugins.load_factory(reference)
    subject = _short(
        f"{problem.kind}_{problem.features.kind}"
        if problem.features
        else asked.problem.factory or problem.kind
    )
    setting = with_defaults(asked, history.defaults(subject)).model_dump(mode="json")
    return Resolved(subject, setting, asked, defaults_of(asked), asked.code(), contents.hashed(used.files))


def _with_problems_files(settings: list[Resolved]) -> list[Resolved]:
    """A user's problem reads its data only when it is made, which resolving does not do."""
    own = {
        index: each.setting["problem"]
        for index, each in enumerate(settings)
        if "factory" in each.setting.get("problem", ())
    }
    read = dict(zip(own, contents.files_of_problems(own.values()), strict=True)) if own else {}
    return [each._replace(files={**each.files, **read.get(index, {})}) for index, each in enumerate(settings)]


def _training(origin: Origin, history: History, *, trust: bool) -> Resolved:
    from sparring.compiling import limit_compiled_code

    limit_compiled_code()
    asked = loading.experiment_of(origin, trust)
    subject, arguments = _short(asked.game.name), list(contents.arguments_in(asked.model_dump()))
    deciding = [name for name, key, _ in asked.references().values() if key != "callbacks"]
    with (
        loading.located(origin),
        provenance.watching(asked.callbacks) as called,
        provenance.watching(deciding, arguments) as used,
    ):
        experiment = _resolved(asked, history.defaults(subject), trust)
    files = [*used.files, *(file for file in called.files if file.suffix == ".py")]  # Not a callback's log.
    named = [
        name for name, _, stored in experiment.references().values() if stored or plugins.names_code(name)
    ]
    setting = experiment.model_dump(mode="json", exclude={"seed"})
    return Resolved(
        subject, setting, asked, defaults_of(experiment), named, contents.hashed(files), experiment.seed
    )


def _resolved(asked: Experiment, kept: Mapping[str, Any], trust: bool) -> Experiment:
    """Resolving adds sections, such as a stage or a gate, and the folder may keep their defaults too."""
    from sparring.training.config.setup import prepare

    experiment = prepare(with_defaults(asked, kept), read_policy, trust=trust).experiment
    completed = with_defaults(experiment, kept, asked)
    return experiment if completed == experiment else prepare(completed, read_policy, trust=trust).experiment


def _short(reference: str) -> str:
    """Without its folders, which differ between machines."""
    return re.sub(r"^python:.*[/\\]", plugins.PREFIX, reference)
