"""The behaviours of a file, in one layout whichever of the four formats each is written in."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from sparring.errors import InputError
from sparring.experiments.documents import Document, leaves
from sparring.experiments.ml_agents.settings import BehaviorSettings, FileSettings
from sparring.experiments.parsing import KeyPath
from sparring.experiments.validation import validate
from sparring.settings import fold
from sparring.training.config.experiment import Experiment

_WRAPPERS = ("hyperparameters", "network_settings", "memory")
_RENAMED = {"trainer_type": "trainer"}
_OWN_SECTIONS = ("behaviors", "default_settings")
_DEFAULT = "default"


@dataclass(frozen=True)
class Behavior:
    """A behaviour has its own keys, and the defaults that it inherits."""

    name: str
    path: KeyPath
    data: dict[str, Any]
    places: Mapping[KeyPath, KeyPath]
    """This says where each key of `data` is in the file."""
    document: Document

    @cached_property
    def settings(self) -> BehaviorSettings:
        """Check its keys on first use, so that a fault in a behaviour that does not play stops nothing."""
        return validate(BehaviorSettings, relocated(self.data, self.document, self.places))

    @property
    def trainer(self) -> str:
        return fold(self.data.get("trainer") or "ppo")

    def at(self, *keys: str) -> list[KeyPath]:
        """Return where these dotted keys are in the file, or would be if they were given."""
        paths = [tuple(key.split(".")) for key in keys]
        return [self.places.get(path, (*self.path, *path)) for path in paths]

    def refusal(self, key: str, problem: str) -> InputError:
        return InputError(f"{self.document.where(self.at(key)[0])}: {self.name}: {problem}")


def is_ml_agents(document: Document) -> bool:
    """Tell whether it has ML-Agents' sections or, with no game named, a section with a trainer's keys."""
    sections = {fold(key): value for key, value in document.data.items()}
    known = {*BehaviorSettings.model_fields, *_WRAPPERS, *_RENAMED}
    others = (value for key, value in sections.items() if key not in Experiment.model_fields)
    has_trainer = any(isinstance(value, dict) and known & set(map(fold, value)) for value in others)
    return any(key in sections for key in _OWN_SECTIONS) or (has_trainer and "game" not in sections)


def read_file(document: Document, live: Collection[str] = ()) -> tuple[FileSettings, dict[str, Behavior]]:
    """Read the top level, and the behaviours by name. A file with only defaults is one behaviour.

    `live` names an engine's behaviours. Those without a section have the file's defaults, if it states any.
    """
    spelt = {fold(key): key for key in document.data}
    flat = not any(key in spelt for key in _OWN_SECTIONS)
    unknown = {key: each for key, each in document.data.items() if fold(key) not in FileSettings.model_fields}
    loose = unknown if flat else {}
    top = {key: each for key, each in document.data.items() if key not in loose}
    file = validate(FileSettings, replace(document, data=top))
    holder = () if flat else (spelt.get("behaviors", "behaviors"),)
    own = {
        name: _flattened(document, name, (*holder, name), section)
        for name, section in (loose or file.behaviors or {}).items()
    }
    older = [own.pop(name) for name in list(own) if fold(name) == _DEFAULT]
    if len(older) > 1:
        raise document.repetition(older[1].path, older[0].path)
    newer = [
        _flattened(document, _DEFAULT, (key,), file.default_settings)
        for key in document.data
        if fold(key) == "default_settings" and file.default_settings is not None
    ]
    if older or newer or not own:
        known = set(map(fold, own))
        own |= {
            name: Behavior(name, (*holder, name), {}, {}, document)
            for name in live
            if fold(name) not in known
        }
    for defaults, deep in [*((each, False) for each in older), *((each, True) for each in newer)]:
        own = {name: _inheriting(each, defaults, deep) for name, each in own.items()} or {_DEFAULT: defaults}
    return file, own


def line_of(document: Document, path: KeyPath) -> int | None:
    """Return the line of a key, or else of its nearest ancestor. Data that was never a file has none."""
    line = document.where(path).removeprefix(document.source).removeprefix(", line ")
    return int(line) if line.isdecimal() else None


def relocated(data: dict[str, Any], original: Document, places: Mapping[KeyPath, KeyPath]) -> Document:
    """Make a document of other data, whose errors point at the lines that each key came from."""
    lines = {key: line for key, place in places.items() if (line := line_of(original, place))}
    return Document(data, original.source, lines)


def _flattened(document: Document, name: str, path: KeyPath, section: Any) -> Behavior:
    places: dict[KeyPath, KeyPath] = {}

    def copied(entries: Iterator[tuple[str, KeyPath, Any]], under: KeyPath) -> dict[str, Any]:
        data = {}
        for key, place, value in entries:
            if (first := places.setdefault((*under, key), place)) != place:
                raise document.repetition(place, first)
            data[key] = copied(_entries(value, place), (*under, key)) if isinstance(value, dict) else value
        return data

    return Behavior(name, path, copied(_unwrapped(document, section, path), ()), places, document)


def _entries(section: dict[str, Any], path: KeyPath) -> Iterator[tuple[str, KeyPath, Any]]:
    return ((fold(key), (*path, key), value) for key, value in section.items())


def _unwrapped(document: Document, section: Any, path: KeyPath) -> Iterator[tuple[str, KeyPath, Any]]:
    """Yield a section's keys, with those of the current format's inner blocks among them."""
    if not isinstance(section, dict | None):
        raise InputError(
            f"{document.where(path)}: {path[-1]} should be a section of keys and values, not {section!r}. "
            "Check the indentation."
        )
    for key, place, value in _entries(section or {}, path):
        if key == "memory":
            yield "use_recurrent", place, value is not None
        if key in _WRAPPERS:
            yield from _unwrapped(document, value, place)
        else:
            yield _RENAMED.get(key, key), place, value


def _inheriting(behavior: Behavior, defaults: Behavior, deep: bool) -> Behavior:
    """Add the defaults. A key replaces that of `default` whole, and is merged into `default_settings`'s."""

    def merged(under: Any, over: Any) -> Any:
        if not (isinstance(under, dict) and isinstance(over, dict)):
            return over
        return under | {key: merged(under.get(key), each) if deep else each for key, each in over.items()}

    data = merged(defaults.data, behavior.data)
    kept = {path[:length] for path, _ in leaves(data, in_lists=True) for length in range(1, len(path) + 1)}
    places = {key: place for key, place in {**defaults.places, **behavior.places}.items() if key in kept}
    return replace(behavior, data=data, places=places)
