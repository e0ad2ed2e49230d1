"""From YAML or JSON text to plain data and the line of each key, within limits."""

import copy
import re
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML, YAMLError, events

from sparring.errors import InputError

MAX_DEPTH = 32
MAX_VALUES = 20_000
"""Values are counted with aliases expanded, and repeated text counts once more for every 16 characters."""

NUMBER_ADVICE = "Write numbers with a decimal point, and no mark for thousands"

KeyPath = tuple[str | int, ...]

_LAYOUT = re.compile(r"^[ \xa0-]+|:\xa0+", re.MULTILINE)  # Text from a web page has no-break spaces there.
_JSON_START = re.compile(r'(\s|#.*)*+((//.*|/\*[\s\S]*?\*/|\s)++\{|\{\s*["/])')
_JSON_TOKEN = re.compile(
    r"""(?P<string>"(?:[^"\\\n]|\\.)*"?|'[^'\n]*'?)|(?P<comment>(?://|\#)[^\n]*|/\*[\s\S]*?(?:\*/|\Z))|\s+:?|:"""
)
_SPLIT_NUMBER = re.compile(r"\d,0\d")  # [1,000] and [0,05] would each be a list of two.
_DIGITS = r"[0-9][0-9_]{0,400}"
_SCALARS: tuple[tuple[str, Any], ...] = (  # YAML 1.2's core schema, with underscores between digits.
    (r"|~|null|Null|NULL", lambda text: None),
    (r"true|True|TRUE|false|False|FALSE", lambda text: text[0] in "tT"),
    (r"0[0-9]+", str),  # An account may be named 0123. Where a number is needed, this is still read as one.
    (rf"[-+]?{_DIGITS}", lambda text: int(text.replace("_", ""))),
    (r"0x[0-9a-fA-F]{1,99}|0o[0-7]{1,99}", lambda text: int(text, 0)),
    (
        rf"[-+]?({_DIGITS}(\.[0-9_]*)?|\.{_DIGITS})([eE][-+]?[0-9]+)?",
        lambda text: float(text.replace("_", "")),
    ),
    (r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)", lambda text: float(text.replace(".", ""))),
)


def parse_file(text: str, source: str, suffix: str) -> tuple[Any, dict[KeyPath, int]]:
    """Read YAML 1.2, or JSON that may have comments and trailing commas."""
    text = _LAYOUT.sub(lambda gap: gap[0].replace("\xa0", " "), text)
    is_json = suffix.lower().startswith(".json") or bool(_JSON_START.match(text))
    parser = _Parser(_JSON_TOKEN.sub(_json_as_yaml, text) if is_json else text, source, is_json=is_json)
    return parser.parse(), parser.lines


def parse_value(text: str, source: str) -> Any:
    return _Parser(text, source, is_json=False).parse()


def unquoted(value: Any) -> Any:
    """Return the number, truth value or null that a text spells. Anything else stays as it is."""
    if not isinstance(value, str):
        return value
    return next((convert(value) for pattern, convert in _SCALARS if re.fullmatch(pattern, value)), value)


def _json_as_yaml(token: re.Match[str]) -> str:
    """Make JSON into YAML, on the same lines: drop comments and tabs, and put each colon at its key."""
    if token["string"]:
        return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in token[0])
    return (": " if token[0].endswith(":") and not token["comment"] else " ") + "\n" * token[0].count("\n")


class _Parser:
    """The parser builds data from YAML's events, so it can stop at a limit before the rest is scanned."""

    def __init__(self, text: str, source: str, *, is_json: bool) -> None:
        self.lines: dict[KeyPath, int] = {}
        self._text, self._source, self._is_json = text, source, is_json
        self._anchors: dict[str, Any] = {}
        self._events: Iterator[Any] = iter(())
        self._values, self._has_aliases = 0, False

    def parse(self) -> Any:
        self._events = YAML(typ="safe", pure=True).parse(self._text)
        try:
            starts = (event for event in self._events if isinstance(event, events.DocumentStartEvent))
            data = self._node(next(self._events), ()) if next(starts, None) else None
            for _ in starts:
                if self._node(event := next(self._events), ()) is not None:
                    raise self._error(event, "a second document starts here. Keep one in each file")
        except (YAMLError, AssertionError, ValueError, OverflowError) as error:
            raise error if isinstance(error, InputError) else self._syntax_error(error) from None
        return data

    def _node(self, event: Any, path: KeyPath) -> Any:
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(event, f"*{event.anchor} names no complete value above it")
            self._has_aliases = True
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
        if _SPLIT_NUMBER.match(self._text, max(event.start_mark.index - 2, 0)) and event.value[:1] == "0":
            raise self._error(event, f"the comma before {event.value[:40]} parts two values. {NUMBER_ADVICE}")
        value = unquoted(event.value)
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
            counting = "with aliases expanded, " if self._has_aliases else ""
            raise self._error(event, f"{counting}this passes the limit of {MAX_VALUES:,} values")

    def _count_copy(self, value: Any, event: Any, depth: int) -> None:
        texts = value if isinstance(value, dict) else [value]
        self._values += sum(len(text) // 16 for text in texts if isinstance(text, str))
        self._count(event, depth)
        if isinstance(value, dict | list):
            for item in value.values() if isinstance(value, dict) else value:
                self._count_copy(item, event, depth + 1)

    def _error(self, event: Any, problem: str) -> InputError:
        return InputError(f"{self._source}, line {event.start_mark.line + 1}: {problem}.")

    def _syntax_error(self, error: Exception) -> InputError:
        mark, opened = getattr(error, "problem_mark", None), getattr(error, "context_mark", None)
        problem = " ".join(str(getattr(error, "problem", None) or error).split("\n")[0].split())
        if mark and self._text.startswith("\t", mark.index):
            advice = "Use spaces in place of tabs"
        elif mark and self._text.startswith("```", mark.index):
            advice = "Remove the code fence"
        elif "escape" in problem:
            advice = "Between double quotes, write each backslash twice, or use / in a path"
        elif self._is_json:
            advice = "Look for missing quotes, brackets or commas"
        elif re.search(r"^ *//", self._text, re.MULTILINE):
            advice, opened = "In YAML, a comment starts with # and not with //", None
        else:
            advice = "Check the indentation, quotes and brackets"
        if mark and opened and opened.line != mark.line:
            advice += f" from line {opened.line + 1} on"
        place = f"{self._source}, line {mark.line + 1}" if mark else self._source
        return InputError(f"{place}: not valid {'JSON' if self._is_json else 'YAML'} ({problem}). {advice}.")


def _text(event: Any) -> str:
    """Return a scalar's text, joining the two surrogates by which JSON escapes a rare character."""
    return event.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
