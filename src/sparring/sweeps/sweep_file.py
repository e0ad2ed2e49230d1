"""Reading an experiment file as a grid of settings, and making its plan with every setting checked."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sparring.errors import InputError
from sparring.experiments import loading
from sparring.experiments.documents import Document, leaves
from sparring.experiments.loading import SWEEP_SECTION
from sparring.experiments.meta_parameters import (
    Translation,
    combination,
    is_meta_parameters,
    require_known,
    translate,
)
from sparring.experiments.ml_agents.notes import summary
from sparring.experiments.parsing import unquoted
from sparring.experiments.preview import without_code
from sparring.experiments.sources import Origin, Source, open_source, with_references
from sparring.settings import Settings, fold
from sparring.sweeps import prediction
from sparring.sweeps.defaults import defaults_of
from sparring.sweeps.history import History
from sparring.sweeps.setting import Plan, Setting, canonical, label
from sparring.sweeps.tasks import Family
from sparring.sweeps.training import TrainingFamily

MAX_SETTINGS = 50_000
MAX_RUNS = 10_000_000

logger = logging.getLogger("sparring")


@dataclass(frozen=True)
class Grid:
    """A grid has every combination of the swept values, numbered with the first key varying fastest."""

    axes: dict[str, list[Any]]
    places: dict[str, str]
    """This says where each key was given, for error messages."""

    @property
    def count(self) -> int:
        return math.prod(map(len, self.axes.values()))

    def parameters(self, index: int) -> dict[str, Any]:
        """Return a setting's values without quotes, so that a table sorts and selects "0.5" as a number."""
        return {key: _without_quotes(value) for key, value in combination(self.axes, index).items()}

    def document(self, base: Document, index: int) -> Document:
        """Put a setting's values into `base`. A section goes before its keys, or it would replace them."""
        chosen = combination(self.axes, index)
        for key in sorted(chosen, key=lambda key: key.count(".")):
            base = base.with_swept(key, chosen[key], self.places[key])
        return base


@dataclass(frozen=True)
class SweepFile:
    """This file has been read, and its settings have been counted but not yet resolved."""

    origin: Origin
    family: Family
    grid: Grid | Translation
    """A file in the `metaParameters` format has a translation, which makes its settings itself."""
    notes: Sequence[str] = ()
    trust: bool = False

    def plan(self, runs: int, first_seed: int | None, history: History | None = None) -> Plan:
        """Make the plan. It has a setting for each index, so two of its settings may be the same."""
        history, settings = history or History(), []
        defaults: dict[str, dict[str, Any]] = defaultdict(dict)
        for index, (setting, model) in enumerate(self.resolve(range(self.grid.count), history)):
            place = {"index": index, "parameters": canonical(self.grid.parameters(index))}
            settings.append(history.identified(setting.model_copy(update=place)))
            defaults[setting.subject] |= defaults_of(model)
        for subject, today in defaults.items():
            _mention_kept(subject, today, history.defaults(subject))
        return Plan(
            name=self.origin.name,
            file=self.origin.file and str(self.origin.file.resolve()),
            family=self.family.name,
            measures=list(self.family.measures),
            first_seed=getattr(model, "seed", 0) if first_seed is None else first_seed,
            runs=runs,
            settings=settings,
            defaults={subject: {**today, **history.defaults(subject)} for subject, today in defaults.items()},
        )

    def resolve(self, indices: Iterable[int], history: History) -> Iterator[tuple[Setting, Settings]]:
        if isinstance(grid := self.grid, Translation):
            return (prediction.resolved(grid.setting(index), grid.problem, history) for index in indices)
        return self.family.resolve((self._origin(grid, index) for index in indices), history, self.trust)

    def preview(self, index: int) -> dict[str, Any] | None:
        """Return what is known of a setting without running the code that it names. None if it names none."""
        return None if isinstance(self.grid, Translation) else without_code(self._origin(self.grid, index))

    def _origin(self, grid: Grid, index: int) -> Origin:
        return replace(self.origin, document=grid.document(self.origin.document, index))


def open_sweep(
    source: Source,
    overrides: Mapping[str, Any],
    *,
    game: Any = None,
    behavior: str | None = None,
    trust: bool = False,
) -> SweepFile:
    overrides, game = with_references(overrides), with_references(game)
    origin = open_source(source).with_typed(overrides, game)
    fixed = {key: value for key, value in overrides.items() if not is_about_sweep(key)}
    if not loading.is_prediction(origin.document):
        base, grid = read_grid(origin.document, {**overrides, **({"game": game} if game else {})})
        origin = loading.compose(replace(origin, document=base), fixed, game, behavior)
        return SweepFile(origin, TrainingFamily(), grid, summary(origin.notes or ()), trust)
    if game or behavior:
        raise InputError(f"{origin.document.source} is a prediction experiment, and plays no game.")
    if is_meta_parameters(origin.document):
        origin = replace(origin, document=loading.overridden(origin.document, overrides))
        translation = translate(origin.document)
        require_known(overrides)
        return SweepFile(origin, prediction.PredictionFamily(), translation, translation.notes)
    base, grid = read_grid(origin.document, overrides)
    origin = replace(origin, document=loading.overridden(base, fixed))
    return SweepFile(origin, prediction.PredictionFamily(), grid, trust=trust)


def read_grid(document: Document, overrides: Mapping[str, Any]) -> tuple[Document, Grid]:
    """Split a file into its experiment and its `sweep` section. Without that section there is one setting.

    The override `sweep.KEY` adds or replaces a list, and the override `KEY` takes that key out of the sweep.
    """
    for key, value in overrides.items():
        if fold(key) == SWEEP_SECTION:
            document = document.with_override(key, value, f"--set {key}={value}")
    name = next((key for key in document.data if fold(key) == SWEEP_SECTION), SWEEP_SECTION)
    section = document.data.get(name)
    if not isinstance(section, dict | None):
        place = document.where([name])
        raise InputError(f"{place}: sweep should map keys to lists, as in ppo.epochs: [2, 4].")
    lists: dict[str, tuple[str, Any, str]] = {}
    for path, values in leaves(section or {}):
        key, place = ".".join(map(str, path)), document.where([name, *path])
        if fold(key) in lists:
            raise InputError(f"{place}: sweep: {key} is swept twice. Keep one list.")
        lists[fold(key)] = key, values, place
    for key, value in overrides.items():
        if not is_about_sweep(key):
            lists.pop(fold(key), None)
        elif swept := key.partition(".")[2]:
            lists[fold(swept)] = swept, value, f"--set {key}={value}"
    for key, values, place in lists.values():
        if fault := _fault(key, values):
            raise InputError(f"{place}: sweep: {fault}.")
    rest = {key: value for key, value in document.data.items() if key != name}
    axes = {key: values for key, values, _ in lists.values()}
    return replace(document, data=rest), Grid(axes, {key: place for key, _, place in lists.values()})


def is_about_sweep(dotted_key: str) -> bool:
    return fold(dotted_key.partition(".")[0]) == SWEEP_SECTION


def require_size(settings: int, runs: int, source: str) -> None:
    if settings > MAX_SETTINGS:
        raise InputError(
            f"{source}: {settings:,} settings are more than the limit of {MAX_SETTINGS:,}. "
            "Sweep fewer values."
        )
    if settings * runs > MAX_RUNS:
        raise InputError(
            f"{source}: {settings:,} settings with {runs:,} runs each are {settings * runs:,} runs, "
            f"more than the limit of {MAX_RUNS:,}. Sweep fewer values, or lower --runs."
        )


def _mention_kept(subject: str, today: Mapping[str, Any], kept: Mapping[str, Any]) -> None:
    if changed := {key: kept[key] for key, value in today.items() if kept.get(key, value) != value}:
        message = "On %s, this folder keeps the defaults of its first launch: %s. A new --out takes today's."
        logger.warning(message, subject, label(changed, ", "))


def _without_quotes(value: Any) -> Any:
    return [_without_quotes(item) for item in value] if isinstance(value, list) else unquoted(value)


def _fault(key: str, values: Any) -> str | None:
    if fold(key) == "seed":
        return "seeds are not swept. Give their number with --runs, and the first with --seed"
    if not isinstance(values, list) or not values:
        return f"{key} should be a list of at least one value, as in [1, 2]"
    return None
