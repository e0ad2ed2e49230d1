"""This module turns a source and its overrides into a validated experiment, and knows other kinds of file."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from sparring.errors import InputError, SettingError, blaming
from sparring.experiments.anchoring import anchored, anchored_game
from sparring.experiments.documents import Document
from sparring.experiments.meta_parameters import is_meta_parameters
from sparring.experiments.ml_agents.behaviors import is_ml_agents
from sparring.experiments.ml_agents.notes import summary
from sparring.experiments.ml_agents.translation import translate
from sparring.experiments.sources import Origin, Source, game_section, open_source, with_references
from sparring.experiments.trust import require_allowed
from sparring.experiments.validation import validate
from sparring.runs.folder import EXPERIMENT
from sparring.settings import fold
from sparring.training.config.experiment import Experiment

logger = logging.getLogger("sparring")

SWEEP_SECTION = "sweep"
_OTHER_LENGTH = {"steps": ("budget", None), "budget": ("steps", "auto")}
_CLUSTER_KEYS = {"account", "time", "nodes", "mempercpu", "taskspernode", "partition"}


def load_experiment(
    source: Source, overrides: Mapping[str, Any] | None = None, *, trust: bool = False, **flags: Any
) -> tuple[Experiment, Origin]:
    """Read and validate an experiment. The notes of a translation are logged."""
    origin = read_experiment(source, overrides, **flags)
    experiment = experiment_of(origin, trust)
    for sentence in summary(origin.notes or ()):
        logger.warning("%s: %s", origin.document.source, sentence)
    return experiment, origin


def read_experiment(
    source: Source,
    overrides: Mapping[str, Any] | None = None,
    *,
    game: str | object | None = None,
    behavior: str | None = None,
    seed: Any = None,
    steps: Any = None,
    budget: str | None = None,
) -> Origin:
    """Read an experiment. `game` replaces its section, then `overrides` apply, then the other flags.

    An ML-Agents file is translated first.
    """
    origin = open_source(source)
    _mention_changed_copy(origin)
    name = origin.document.source
    if is_sweep_file(origin.document):
        raise InputError(f"{name} is a sweep or a prediction experiment. Run it with `sparring sweep`.")
    if is_cluster_file(origin.document):
        raise InputError(f"{name} is a cluster file. Give it to `sparring sweep --slurm`.")
    origin = compose(origin, with_references(overrides or {}), with_references(game), behavior)
    document = origin.document
    for key, value in (("seed", seed), ("steps", steps), ("budget", budget)):
        if value is not None:
            document = _with_override(document, key, value, f"--{key} {value}")
    return replace(origin, document=document)


def compose(origin: Origin, overrides: Mapping[str, Any], game: str | None, behavior: str | None) -> Origin:
    """Put the document into Sparring's own keys, with the game and the overrides. Check nothing yet."""
    origin = origin.with_typed(overrides, game)
    if is_ml_agents(origin.document):
        origin = _translated(origin, game, overrides, behavior)
        overrides = {key: value for key, value in overrides.items() if not _is_about_game(key)}
    elif behavior is not None:
        raise InputError(f"--behavior is for ML-Agents files, and {origin.document.source} is not one.")
    elif game is not None:
        origin = _with_game(origin, game)
    return replace(origin, document=overridden(origin.document, overrides))


def experiment_of(origin: Origin, trust: bool) -> Experiment:
    """Validate and anchor the experiment, and refuse it if it names code that may not run."""
    experiment = validate(Experiment, origin.document)
    with located(origin):
        for name, key, _ in experiment.references().values():
            with blaming(key):
                require_allowed([name], origin, trust)
        return anchored(experiment, origin)


@contextmanager
def located(origin: Origin) -> Iterator[None]:
    """Add the file and the line to an error about a setting."""
    try:
        yield
    except SettingError as error:
        where = origin.document.where(error.key.split("."))
        is_only_key = error.key == "game" and list(origin.document.data) == ["game"]
        named_alone = is_only_key and ", line " not in where
        raise InputError(error.problem if named_alone else f"{where}: {error}") from error


def is_prediction(document: Document) -> bool:
    keys = _keys(document)
    return is_meta_parameters(document) or (bool(keys & {"problem", "rule"}) and "game" not in keys)


def is_sweep_file(document: Document) -> bool:
    return SWEEP_SECTION in _keys(document) or is_prediction(document)


def is_cluster_file(document: Document) -> bool:
    keys = _keys(document)
    return bool(keys & _CLUSTER_KEYS) and not keys & {"game", "behaviors"} and not is_sweep_file(document)


def _keys(document: Document) -> set[str]:
    return set(map(fold, document.data))


def _mention_changed_copy(origin: Origin) -> None:
    """A run's copy of its experiment may be edited on purpose, but one that is cut short is valid too."""
    with suppress(InputError):  # The copy can be used without the manifest.
        if (run := origin.run) and run.manifest().files.get(EXPERIMENT) not in (None, run.sha256(EXPERIMENT)):
            logger.warning("%s is not as its run wrote it.", origin.document.source)


def _with_game(origin: Origin, game: str | dict[str, Any]) -> Origin:
    document = origin.document
    if origin.is_preset:  # Its bots may be its own game's.
        document = document.with_override("evaluation.bots", "auto", f"--game {game}")
    section = game if isinstance(game, dict) else game_section(game) or {"name": game}
    return replace(origin, document=document.with_override("game", section, f"--game {game}"))


def with_game_args(overrides: Mapping[str, Any] | None, args: Mapping[str, Any] | None) -> dict[str, Any]:
    """Give the overrides with one more for each argument of the game."""
    return {**(overrides or {}), **{f"game.args.{key}": value for key, value in (args or {}).items()}}


def overridden(document: Document, overrides: Mapping[str, Any]) -> Document:
    for key, value in overrides.items():
        document = _with_override(document, key, value, f"--set {key}={value}")
    return document


def _with_override(document: Document, key: str, value: Any, origin: str) -> Document:
    """`steps` and `budget` say the same thing in two ways, so either replaces the other."""
    other, unset = _OTHER_LENGTH.get(fold(key), ("", None))
    if other in _keys(document) and value is not None:
        document = document.with_override(other, unset, origin)
    return document.with_override(key, value, origin)


def _is_about_game(key: str) -> bool:
    return fold(key.partition(".")[0]) == "game"


def _translated(
    origin: Origin, game: str | None, overrides: Mapping[str, Any], behavior: str | None
) -> Origin:
    """The translation depends on the game, so the game's own overrides come before it."""
    blank = replace(origin, document=Document({}, origin.document.source))
    own = {key: value for key, value in overrides.items() if _is_about_game(key)}
    flags = overridden((blank if game is None else _with_game(blank, game)).document, own)
    if not flags.data:
        raise InputError(
            f"{flags.source} is an ML-Agents file, and those name no game. Add one, as in --game tennis."
        )
    settings = anchored_game(validate(Experiment, flags).game, replace(origin, document=flags))
    document, notes = translate(origin.document, settings, behavior)
    return replace(origin, document=document, notes=notes).with_typed(settings.name)
