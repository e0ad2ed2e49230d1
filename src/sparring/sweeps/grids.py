"""The `sweep` section of an experiment: dotted keys, each with a list of values."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from sparring.errors import InputError
from sparring.experiments.documents import Document
from sparring.experiments.kinds import SECTION
from sparring.experiments.parsing import unquoted
from sparring.settings import fold

MAX_SETTINGS = 50_000
MAX_RUNS = 10_000_000


@dataclass(frozen=True)
class Grid:
    """Every combination of the values, numbered with the first key varying fastest."""

    base: Document
    """The experiment without its `sweep` section."""
    axes: dict[str, list[Any]]
    places: dict[str, str]
    """Where each key was given."""

    @property
    def count(self) -> int:
        return math.prod(map(len, self.axes.values()))

    def parameters(self, index: int) -> dict[str, Any]:
        """Without quotes, so that a table sorts and selects "0.5" as the number that it is."""
        return {key: _without_quotes(value) for key, value in self._as_written(index).items()}

    def _as_written(self, index: int) -> dict[str, Any]:
        chosen = {}
        for key, values in self.axes.items():
            index, position = divmod(index, len(values))
            chosen[key] = values[position]
        return chosen

    def document(self, index: int) -> Document:
        """A section comes before the keys in it, or else it would replace them."""
        document, chosen = self.base, self._as_written(index)
        for key in sorted(chosen, key=lambda key: key.count(".")):
            document = document.with_swept(key, chosen[key], self.places[key])
        return document


def read_grid(document: Document, overrides: Mapping[str, Any]) -> Grid:
    """Without the section there is one setting.

    The override `sweep.KEY` adds or replaces a list, and the override `KEY` takes that key out of the sweep.
    """
    for key, value in overrides.items():
        if fold(key) == SECTION:
            document = document.with_override(key, value, f"--set {key}={value}")
    name = next((key for key in document.data if fold(key) == SECTION), SECTION)
    section = document.data.get(name)
    if not isinstance(section, dict | None):
        raise InputError(
            f"{document.where([name])}: sweep should map keys to lists, as in ppo.epochs: [2, 4]."
        )
    lists: dict[str, tuple[str, Any, str]] = {}
    for path, values in _leaves(section or {}, ()):
        key, place = ".".join(path), document.where([name, *path])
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
    return Grid(replace(document, data=rest), axes, {key: place for key, _, place in lists.values()})


def is_about_sweep(dotted_key: str) -> bool:
    return fold(dotted_key.partition(".")[0]) == SECTION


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


def _without_quotes(value: Any) -> Any:
    return [_without_quotes(item) for item in value] if isinstance(value, list) else unquoted(value)


def _leaves(section: dict[str, Any], path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in section.items():
        if isinstance(value, dict) and value:
            yield from _leaves(value, (*path, str(key)))
        else:
            yield (*path, str(key)), value


def _fault(key: str, values: Any) -> str | None:
    if fold(key) == "seed":
        return "seeds are not swept. Give their number with --runs, and the first with --seed"
    if not isinstance(values, list) or not values:
        return f"{key} should be a list of at least one value, as in [1, 2]"
    return None
