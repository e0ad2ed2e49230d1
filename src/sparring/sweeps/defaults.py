"""Which keys of an experiment were given, and the defaults of the others, which a sweep's folder keeps.

A default's key reads like `ppo.clip`, `gate[plateau].delta` for one kind, or `stages.*.rewards` for all.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple, TypeVar

from pydantic_core import to_jsonable_python

from sparring.experiments.documents import Document
from sparring.experiments.validation import validate
from sparring.settings import Settings

S = TypeVar("S", bound=Settings)
Outline = dict[str, Any] | None
"""An outline has some keys of nested data, each with its value's outline. None stands for a whole value."""


class _Key(NamedTuple):
    path: tuple[Any, ...]
    """This is where the key is in the experiment."""
    name: str
    default: Any


def outline_of(value: Any) -> Outline:
    section = as_section(value)
    return None if section is None else {key: outline_of(item) for key, item in section.items()}


def as_section(value: Any) -> Mapping[str, Any] | None:
    """Return a value's keys, if it has any. Those of a list of sections, such as stages, are positions."""
    if isinstance(value, list) and all(isinstance(item, Mapping) for item in value):
        return {str(position): item for position, item in enumerate(value)}
    return value if isinstance(value, Mapping) else None


def defaults_of(settings: Settings) -> dict[str, Any]:
    """Return today's default for each key of these settings, whether it was given or not."""
    return {key.name: key.default for key in _keys(settings)}


def with_defaults(settings: S, kept: Mapping[str, Any], asked: Settings | None = None) -> S:
    """Return a copy in which the keys that were not given have the kept defaults, and not today's.

    For resolved settings, `asked` is what they were resolved from.
    """
    if not (changed := [key for key in _keys(settings) if kept.get(key.name, key.default) != key.default]):
        return settings
    given = outline_of((asked or settings).model_dump(mode="json", exclude_unset=True))
    data = settings.model_dump(mode="json")
    for key in reversed(changed):  # A section's own default comes last, and replaces its keys.
        if not _has(given, key.path):
            section = data
            for step in key.path[:-1]:
                section = section[step]
            section[key.path[-1]] = kept[key.name]
    return validate(type(settings), Document.from_data(data, "The sweep's defaults"))


def sections_of(section: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Mapping[str, Any], str]]:
    """Yield each section within plain data: its name, its keys, and how their defaults' keys begin."""
    for name, value in section.items():
        if (inner := as_section(value)) is not None:
            named = "*" if prefix in ("stages.", "learners.") else name
            yield name, inner, _prefix(prefix, named, inner.get("kind"))


def _prefix(outer: str, name: str, kind: object) -> str:
    return f"{name}[{kind}]." if kind else f"{outer}{name}."


def _keys(settings: Settings, path: tuple[Any, ...] = (), prefix: str = "") -> Iterator[_Key]:
    for name, default in _class_defaults(type(settings)).items():
        yield _Key((*path, name), prefix + name, default)
    for name, value in settings:
        if isinstance(value, Settings):
            yield from _keys(value, (*path, name), _prefix(prefix, name, getattr(value, "kind", None)))
        elif isinstance(value, dict | tuple):
            for step, item in value.items() if isinstance(value, dict) else enumerate(value):
                if isinstance(item, Settings):
                    yield from _keys(item, (*path, name, step), f"{prefix}{name}.*.")


@cache
def _class_defaults(model: type[Settings]) -> dict[str, Any]:
    """Return a model's defaults, but for those that depend on other keys and for whole sections."""
    defaults = {
        name: field.get_default(call_default_factory=True)
        for name, field in model.model_fields.items()
        if not (name == "kind" or field.is_required() or field.default_factory_takes_validated_data)
    }
    return {
        name: to_jsonable_python(value)
        for name, value in defaults.items()
        if not isinstance(value, Settings) or value.model_fields_set
    }


def _has(outline: Outline, path: tuple[Any, ...]) -> bool:
    for step in map(str, path):
        if outline is None:  # It lies within a value that was given whole, such as `auto`.
            break
        if step not in outline:
            return False
        outline = outline[step]
    return True
