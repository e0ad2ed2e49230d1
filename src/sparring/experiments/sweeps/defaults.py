"""The defaults that a setting takes, so that a sweep's folder can keep those of its first launch.

A default's key is dotted, and names the kind of any section that has one, as in `gate[plateau].delta`.
"""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from sparring.experiments.documents import Document
from sparring.experiments.validation import validate
from sparring.settings import Settings

S = TypeVar("S", bound=Settings)


def defaults_of(settings: Settings) -> dict[str, Any]:
    """The value of every key that was not given, but for those whose default depends on other keys."""
    return {key: section[name] for key, section, name in _unset(settings, settings.model_dump(mode="json"))}


def with_defaults(settings: S, kept: Mapping[str, Any]) -> S:
    """A copy in which the keys that were not given have these values in place of today's defaults."""
    data, changed = settings.model_dump(mode="json"), False
    for key, section, name in _unset(settings, data):
        if kept.get(key, section[name]) != section[name]:
            section[name], changed = kept[key], True
    return validate(type(settings), Document.from_data(data, "The sweep's defaults")) if changed else settings


def prefix_of(key: str, section: Mapping[str, Any]) -> str:
    """What the keys in a section begin with."""
    return f"{key}[{section['kind']}]." if "kind" in section else f"{key}."


def _unset(
    settings: Settings, data: dict[str, Any], prefix: str = ""
) -> Iterator[tuple[str, dict[str, Any], str]]:
    """Each default's key, the section of `data` that holds it, and its name there."""
    for name, field in type(settings).model_fields.items():
        value, given = getattr(settings, name), name in settings.model_fields_set
        if name == "kind" or name not in data:
            continue
        if isinstance(value, Settings) and (given or not value.model_fields_set):
            yield from _unset(value, data[name], prefix_of(prefix + name, data[name]))
        elif not (given or field.default_factory_takes_validated_data):
            yield prefix + name, data, name
