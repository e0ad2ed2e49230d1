"""The plain data of a file and its overrides, which remembers where each key came from."""

import io
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from sparring.errors import InputError
from sparring.experiments.parsing import MAX_DEPTH, KeyPath, parse_file, parse_value, unquoted
from sparring.settings import fold
from sparring.storage.text import read_text

MAX_BYTES = 256 * 1024


@dataclass(frozen=True)
class Document:
    """A document is a mapping of plain dicts, lists and scalars, whose keys are all text."""

    data: dict[str, Any]
    source: str
    _lines: Mapping[KeyPath, int] = field(default_factory=dict, repr=False)
    _origins: Mapping[KeyPath, str] = field(default_factory=dict, repr=False)
    of_other_kinds: Mapping[KeyPath, dict[str, Any]] = field(default_factory=dict, repr=False)
    """These are the file's keys from before a section's kind was changed. Validation keeps those that fit."""

    @classmethod
    def from_data(cls, data: Mapping[str, Any], source: str) -> "Document":
        if not isinstance(data, Mapping):
            raise InputError(f"{source} should hold keys with values, such as 'game: connect_four'.")
        return cls(_plain(data), source)

    def where(self, key_path: Sequence[str | int]) -> str:
        """Say where a key was given, in any spelling, or else where its nearest ancestor was."""
        path = self._as_written(key_path)
        for length in range(len(path), 0, -1):
            if path[:length] in self._origins:
                return self._origins[path[:length]]
            if path[:length] in self._lines:
                return f"{self.source}, line {self._lines[path[:length]]}"
        return self.source

    def repetition(self, path: Sequence[str | int], first: Sequence[str | int]) -> InputError:
        """Return the error for a key that was already given, in another spelling or place."""
        return InputError(
            f"{self.where(path)}: '{path[-1]}' is the same setting as '{first[-1]}' "
            f"({self.where(first)}). Keep one."
        )

    def respelt(self, path: KeyPath, names: Collection[str]) -> "Document":
        """Return a copy in which the keys of one section are spelt as in `names`, and keep their places."""
        data = section = _plain(self.data)
        for step in path:
            section = section[step]
        written: dict[str, str] = {}
        for key in section:
            if (first := written.setdefault(spelling(key, names), key)) != key:
                raise self.repetition((*path, key), (*path, first))
        for name, key in written.items():
            section[name] = section.pop(key)
        new = {(*path, key): (*path, name) for name, key in written.items()}

        def moved(places: Mapping[KeyPath, Any]) -> dict[KeyPath, Any]:
            end = len(path) + 1
            return {(*new.get(at[:end], at[:end]), *at[end:]): place for at, place in places.items()}

        return replace(self, data=data, _lines=moved(self._lines), _origins=moved(self._origins))

    def with_override(self, dotted_key: str, value: Any, origin: str) -> "Document":
        """Return a copy with one value replaced. `origin`, such as `--set ppo.epochs=3`, gave the value."""
        keys = dotted_key.split(".")
        if not all(keys) or len(keys) > MAX_DEPTH:
            raise InputError(f"{origin}: '{dotted_key}' should be names joined by dots, such as ppo.epochs.")
        data, origins = _plain(self.data), dict(self._origins)
        section, path = _open_section(data, keys[:-1], origins, origin)
        key = _slot(section, keys[-1], path, origin)
        others = {at: keys for at, keys in self.of_other_kinds.items() if at[: len(path) + 1] != (*path, key)}
        set_aside = {}
        if fold(key) == "kind" and fold(section.get(key, "")) != fold(value):
            set_aside = _take_files_keys(section, path, origins)
            others[path] = others.get(path, {}) | set_aside
        section[key] = _plain(value)
        stale = {(*path, name) for name in (key, *set_aside)}
        lines = {at: line for at, line in self._lines.items() if at[: len(path) + 1] not in stale}
        origins = {at: given for at, given in origins.items() if at[: len(path) + 1] not in stale}
        return Document(data, self.source, lines, {**origins, (*path, key): origin}, others)

    def with_swept(self, dotted_key: str, value: Any, origin: str) -> "Document":
        """Override as `with_override` does, but let a bare name change a section's kind and keep its keys."""
        path = self._as_written(dotted_key.split("."))
        section: Any = self.data
        for step in path:
            section = section[step]
        changed = self.with_override(dotted_key, value, origin)
        if not (isinstance(value, str) and isinstance(section, dict) and len(path) > dotted_key.count(".")):
            return changed
        return replace(changed, of_other_kinds={**changed.of_other_kinds, path: section})

    def _as_written(self, key_path: Sequence[str | int]) -> KeyPath:
        path: KeyPath = ()
        node: Any = self.data
        for key in key_path:
            if isinstance(node, dict) and (key := spelling(key, node)) in node:
                node, path = node[key], (*path, key)
            elif isinstance(node, list) and str(key).isdecimal() and int(key) < len(node):
                node, path = node[int(key)], (*path, int(key))
            else:
                break
        return path


def read_document(path: Path) -> Document:
    data, lines = parse_file(read_text(path, MAX_BYTES), str(path), path.suffix)
    document = replace(Document.from_data(data, str(path)), _lines=lines)
    first: dict[str, str] = {}
    for key in document.data:  # These keys tell the kind of file, before any model checks them.
        if first.setdefault(fold(key), key) != key:
            raise document.repetition([key], [first[fold(key)]])
    return document


def parse_assignment(assignment: str) -> tuple[str, Any]:
    """Split `KEY=VALUE`, reading the value as YAML."""
    key, equals, text = assignment.partition("=")
    if not (equals and key.strip()):
        raise InputError(f"'{assignment}' should read KEY=VALUE, as in ppo.epochs=3.")
    return key.strip(), parse_value(text.strip(), f"The value of {key.strip()}")


def dump_yaml(data: Any) -> str:
    """Return YAML in block style with the keys in their order, which reads back as the same data."""
    writer, stream = YAML(typ="safe", pure=True), io.StringIO()
    writer.default_flow_style, writer.width = False, MAX_BYTES
    representer = writer.representer
    representer.sort_base_mapping_type_on_output = False
    representer.yaml_representers = {**representer.yaml_representers, str: _represent_text}
    writer.dump(_plain(data), stream)
    return stream.getvalue()


def leaves(section: Mapping[Any, Any], *, in_lists: bool = False) -> Iterator[tuple[KeyPath, Any]]:
    """Yield every value of nested sections with its path. `in_lists` also enters lists of sections."""
    for key, value in section.items():
        if in_lists and isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            value = dict(enumerate(value))
        if isinstance(value, Mapping) and value:
            yield from (((key, *path), leaf) for path, leaf in leaves(value, in_lists=in_lists))
        else:
            yield (key,), value


def dotted(section: Mapping[Any, Any], *, in_lists: bool = False) -> dict[str, Any]:
    """Write nested sections as dotted keys, in their order."""
    return {".".join(map(str, path)): value for path, value in leaves(section, in_lists=in_lists)}


def nested(values: Mapping[str, Any]) -> dict[str, Any]:
    """Write dotted keys as nested sections."""
    data: dict[str, Any] = {}
    for key, value in values.items():
        *sections, name = key.split(".")
        section = data
        for part in sections:
            section = section.setdefault(part, {})
        section[name] = value
    return data


def spelling(name: Any, known: Collection[Any]) -> Any:
    """Find a name as `fold` does, and in camel case too: `memPerCpu` for `mem-per-cpu`."""
    if name in known:
        return name
    letters = fold(name).replace("_", "")
    return next((each for each in known if fold(each).replace("_", "") == letters), name)


def _represent_text(representer: Any, text: str) -> Any:
    """Quote whatever would not be read back as text."""
    unsafe = not text.isprintable() or unquoted(text) != text
    return representer.represent_scalar("tag:yaml.org,2002:str", text, style='"' if unsafe else None)


def _plain(value: Any) -> Any:
    """Copy into dicts and lists that share no part, so that an override changes only one place."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def _slot(section: Any, key: str, path: KeyPath, origin: str) -> Any:
    """Return the key or index for an override. A constructor's `args` are told apart by case."""
    if isinstance(section, dict):
        if key in section or "args" in map(fold, path):
            return key
        return next((known for known in section if fold(known) == fold(key)), key)
    name = ".".join(map(str, path))
    if not isinstance(section, list):
        raise InputError(f"{origin}: {name} is the single value {section!r}, so it has no '{key}'.")
    if not (key.isdecimal() and int(key) < len(section)):
        raise InputError(f"{origin}: {name} is a list of {len(section)}, numbered from 0, with no '{key}'.")
    return int(key)


def _open_section(
    data: Any, keys: list[str], origins: dict[KeyPath, str], origin: str
) -> tuple[Any, KeyPath]:
    """Walk down to a section, creating it or spelling out its short form on the way."""
    path: KeyPath = ()
    for name in keys:
        key = _slot(data, name, path, origin)
        path, child = (*path, key), data.get(key) if isinstance(data, dict) else data[key]
        if child is None:
            data[key], origins[path] = {}, origin
        elif isinstance(child, str):
            data[key] = {"name" if fold(key) == "game" else "kind": child}
        data = data[key]
    return data, path


def _take_files_keys(
    section: dict[str, Any], path: KeyPath, origins: Mapping[KeyPath, str]
) -> dict[str, Any]:
    """Take the keys that the file gave out of a section, and leave those that overrides gave."""
    if any(path[:length] in origins for length in range(len(path) + 1)):
        return {}  # The whole section came from overrides.
    kept = {at[len(path)] for at in origins if at[: len(path)] == path}
    return {key: section.pop(key) for key in list(section) if key not in kept}
