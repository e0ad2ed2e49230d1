"""YAML and JSON files as people save them, read into plain data that remembers where each key came from."""

import copy
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError, events

from sparring.errors import InputError
from sparring.storage.text import read_text

MAX_BYTES = 256 * 1024
MAX_DEPTH = 32
MAX_VALUES = 50_000
"""Counted with every alias expanded. Text repeated by an alias counts once more for every 16 characters."""

KeyPath = tuple[str | int, ...]

_LAYOUT = re.compile(r"^[ \xa0-]+|:\xa0+", re.MULTILINE)  # Text from a web page has no-break spaces there.
_JSON_START = re.compile(r'\s*(//|/\*|\{\s*["/])')
_JSON_TOKEN = re.compile(
    r"""(?P<string>"(?:[^"\\\n]|\\.)*"?|'[^'\n]*'?)|(?P<comment>(?://|\#)[^\n]*|/\*[\s\S]*?(?:\*/|\Z))|\s+:?|:"""
)
_DIGITS = r"[0-9][0-9_]{0,400}"
_SCALARS: tuple[tuple[str, Any], ...] = (  # YAML 1.2's core schema, with underscores between digits.
    (r"|~|null|Null|NULL", lambda text: None),
    (r"true|True|TRUE|false|False|FALSE", lambda text: text[0] in "tT"),
    (rf"[-+]?{_DIGITS}", lambda text: int(text.replace("_", ""))),
    (r"0x[0-9a-fA-F]{1,99}|0o[0-7]{1,99}", lambda text: int(text, 0)),
    (
        rf"[-+]?({_DIGITS}(\.[0-9_]*)?|\.{_DIGITS})([eE][-+]?[0-9]+)?",
        lambda text: float(text.replace("_", "")),
    ),
    (r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)", lambda text: float(text.replace(".", ""))),
)


@dataclass(frozen=True)
class Document:
    """A mapping of plain dicts, lists and scalars, whose keys are all text."""

    data: dict[str, Any]
    source: str
    _lines: Mapping[KeyPath, int] = field(default_factory=dict, repr=False)
    _origins: Mapping[KeyPath, str] = field(default_factory=dict, repr=False)

    @classmethod
    def from_data(cls, data: Mapping[str, Any], source: str) -> "Document":
        if not isinstance(data, Mapping):
            raise InputError(f"{source} should hold keys with values, such as 'game: connect_four'.")
        return cls(_plain(data), source)

    def where(self, key_path: Sequence[str | int]) -> str:
        """Where a key was given, in any spelling; if it was not, where its nearest ancestor was."""
        path = self._as_written(key_path)
        for length in range(len(path), 0, -1):
            if path[:length] in self._origins:
                return self._origins[path[:length]]
            if path[:length] in self._lines:
                return f"{self.source}, line {self._lines[path[:length]]}"
        return self.source

    def with_override(self, dotted_key: str, value: Any, origin: str) -> "Document":
        """A copy with one value replaced. `origin`, such as `--set ppo.epochs=3`, is where it was given."""
        keys = dotted_key.split(".")
        if not all(keys) or len(keys) > MAX_DEPTH:
            raise InputError(f"{origin}: '{dotted_key}' should be names joined by dots, such as ppo.epochs.")
        data, origins = _plain(self.data), dict(self._origins)
        section, path = _open_section(data, keys[:-1], origins, origin)
        key = _slot(section, keys[-1], path, origin)
        replaced = [key]
        if fold(key) == "kind" and fold(section.get(key, value)) != fold(value):
            replaced += _keep_overridden(section, path, origins)
        section[key] = _plain(value)
        stale = {(*path, name) for name in replaced}
        lines = {at: line for at, line in self._lines.items() if at[: len(path) + 1] not in stale}
        origins = {at: given for at, given in origins.items() if at[: len(path) + 1] not in stale}
        return Document(data, self.source, lines, {**origins, (*path, key): origin})

    def _as_written(self, key_path: Sequence[str | int]) -> KeyPath:
        path: KeyPath = ()
        node: Any = self.data
        for key in key_path:
            if isinstance(node, dict) and (key := _spelling(node, key)) in node:
                node, path = node[key], (*path, key)
            elif isinstance(node, list) and str(key).isdecimal() and int(key) < len(node):
                node, path = node[int(key)], (*path, int(key))
            else:
                break
        return path


def read_document(path: Path) -> Document:
    """Read YAML 1.2, or JSON that may have comments and trailing commas."""
    text = _LAYOUT.sub(lambda gap: gap[0].replace("\xa0", " "), read_text(path, MAX_BYTES))
    is_json = path.suffix.lower().startswith(".json") or bool(_JSON_START.match(text))
    parser = _Parser(str(path), is_json=is_json)
    data = parser.parse(_JSON_TOKEN.sub(_json_as_yaml, text) if is_json else text)
    return Document(Document.from_data(data, str(path)).data, str(path), parser.lines)


def parse_assignment(assignment: str) -> tuple[str, Any]:
    """Split `KEY=VALUE`, reading the value as YAML."""
    key, equals, text = assignment.partition("=")
    if not (equals and key.strip()):
        raise InputError(f"'{assignment}' should read KEY=VALUE, as in ppo.epochs=3.")
    return key.strip(), _Parser(f"The value of {key.strip()}", is_json=False).parse(text.strip())


def dump_yaml(data: Any) -> str:
    """YAML in block style with the keys in their order, which reads back as the same data."""
    writer, stream = YAML(typ="safe", pure=True), io.StringIO()
    writer.default_flow_style, writer.width = False, MAX_BYTES
    representer = writer.representer
    representer.sort_base_mapping_type_on_output = False
    representer.yaml_representers = {**representer.yaml_representers, str: _represent_text}
    writer.dump(_plain(data), stream)
    return stream.getvalue()


def fold(name: object) -> str:
    """A name without its letter case and with hyphens as underscores, for comparing spellings."""
    return str(name).strip().lower().replace("-", "_")


def _represent_text(representer: Any, text: str) -> Any:
    """Quote whatever `_scalar` would not give back as text."""
    unsafe = not text.isprintable() or _scalar(text) != text
    return representer.represent_scalar("tag:yaml.org,2002:str", text, style='"' if unsafe else None)


def _json_as_yaml(token: re.Match[str]) -> str:
    """JSON is YAML once comments and tabs are gone and each colon touches its key. Lines stay as they are."""
    if token["string"]:
        return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in token[0])
    return (": " if token[0].endswith(":") and not token["comment"] else " ") + "\n" * token[0].count("\n")


def _plain(value: Any) -> Any:
    """A copy in dicts and lists that shares no part with itself, so that an override changes one place."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def _scalar(text: str) -> Any:
    return next((convert(text) for pattern, convert in _SCALARS if re.fullmatch(pattern, text)), text)


def _spelling(section: dict[Any, Any], key: str | int) -> Any:
    return key if key in section else next((known for known in section if fold(known) == fold(key)), key)


def _slot(section: Any, key: str, path: KeyPath, origin: str) -> Any:
    """The key or index under which an override goes. A constructor's `args` are told apart by case."""
    if isinstance(section, dict):
        return key if "args" in map(fold, path) else _spelling(section, key)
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


def _keep_overridden(section: dict[str, Any], path: KeyPath, origins: Mapping[KeyPath, str]) -> list[str]:
    """Drop the keys that the file gave, since they were meant for another kind, and name them."""
    if any(path[:length] in origins for length in range(len(path) + 1)):
        return []  # The whole section came from overrides.
    kept = {at[len(path)] for at in origins if at[: len(path)] == path}
    dropped = [key for key in section if key not in kept]
    for key in dropped:
        del section[key]
    return dropped


class _Parser:
    """Builds data from YAML's events, which lets it stop at a limit before the rest is even scanned."""

    def __init__(self, source: str, *, is_json: bool) -> None:
        self.lines: dict[KeyPath, int] = {}
        self._source, self._is_json = source, is_json
        self._anchors: dict[str, Any] = {}
        self._events: Iterator[Any] = iter(())
        self._values = 0

    def parse(self, text: str) -> Any:
        self._events = YAML(typ="safe", pure=True).parse(text)
        try:
            starts = (event for event in self._events if isinstance(event, events.DocumentStartEvent))
            data = self._node(next(self._events), ()) if next(starts, None) else None
            for _ in starts:
                if self._node(event := next(self._events), ()) is not None:
                    raise self._error(event, "a second document starts here. Keep one in each file")
        except (YAMLError, AssertionError, ValueError, OverflowError) as error:
            raise error if isinstance(error, InputError) else self._syntax_error(error, text) from None
        return data

    def _node(self, event: Any, path: KeyPath) -> Any:
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(event, f"*{event.anchor} names no complete value above it")
            self._count_copy(self._anchors[event.anchor], event, len(path))
            return copy.deepcopy(self._anchors[event.anchor])
        self._count(event, len(path))
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self._error(event, f"tags such as '{event.tag}' are not read. Give a plain value")
        if isinstance(event, events.ScalarEvent):
            value = self._scalar(event)
        else:
            value = self._mapping(path) if isinstance(event, events.MappingStartEvent) else self._list(path)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _scalar(self, event: Any) -> Any:
        if event.style or event.tag:
            return _text(event)
        value = _scalar(event.value)
        if self._is_json and (isinstance(value, str) or not event.value):
            problem = f"{event.value[:40]!r} is no JSON value" if event.value else "a value is missing"
            raise self._error(event, f"{problem}. Look for missing quotes, colons or commas")
        return value

    def _list(self, path: KeyPath) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(self._events), events.SequenceEndEvent):
            self.lines[(*path, len(items))] = event.start_mark.line + 1
            items.append(self._node(event, (*path, len(items))))
        return items

    def _mapping(self, path: KeyPath) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        while not isinstance(event := next(self._events), events.MappingEndEvent):
            if not isinstance(event, events.ScalarEvent):
                raise self._error(event, "a key should be a plain name")
            if (at := (*path, key := _text(event))) in self.lines:
                raise self._error(event, f"'{key}' was already given on line {self.lines[at]}. Keep one")
            self.lines[at] = event.start_mark.line + 1
            value = self._node(next(self._events), at)
            if key == "<<" and not event.style:
                inherited = self._merge(value if isinstance(value, list) else [value], event)
            else:
                mapping[key] = value
        return inherited | mapping

    def _merge(self, parents: list[Any], event: Any) -> dict[str, Any]:
        if not all(isinstance(parent, dict) for parent in parents):
            raise self._error(event, "'<<' merges sections, as in '<<: *defaults'")
        return {key: value for parent in reversed(parents) for key, value in parent.items()}

    def _count(self, event: Any, depth: int) -> None:
        self._values += 1
        if depth > MAX_DEPTH:
            raise self._error(event, f"values are nested deeper than the limit of {MAX_DEPTH} levels")
        if self._values > MAX_VALUES:
            raise self._error(event, f"with aliases expanded, this passes the limit of {MAX_VALUES:,} values")

    def _count_copy(self, value: Any, event: Any, depth: int) -> None:
        texts = value if isinstance(value, dict) else [value]
        self._values += sum(len(text) // 16 for text in texts if isinstance(text, str))
        self._count(event, depth)
        if isinstance(value, dict | list):
            for item in value.values() if isinstance(value, dict) else value:
                self._count_copy(item, event, depth + 1)

    def _error(self, event: Any, problem: str) -> InputError:
        return InputError(f"{self._source}, line {event.start_mark.line + 1}: {problem}.")

    def _syntax_error(self, error: Exception, text: str) -> InputError:
        mark, opened = getattr(error, "problem_mark", None), getattr(error, "context_mark", None)
        problem = " ".join(str(getattr(error, "problem", None) or error).split("\n")[0].split())
        if mark and text[mark.index : mark.index + 1] == "\t":
            advice = "Use spaces in place of tabs"
        elif mark and text.startswith("```", mark.index):
            advice = "Remove the code fence"
        elif self._is_json:
            advice = "Look for missing quotes, brackets or commas"
        else:
            advice = "Check the indentation, quotes and brackets"
        if mark and opened and opened.line != mark.line:
            advice += f" from line {opened.line + 1} on"
        place = f"{self._source}, line {mark.line + 1}" if mark else self._source
        return InputError(f"{place}: not valid {'JSON' if self._is_json else 'YAML'} ({problem}). {advice}.")


def _text(event: Any) -> str:
    """JSON escapes a rare character as two surrogates, which the scanner leaves apart."""
    return event.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
