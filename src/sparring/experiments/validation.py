"""Checking a document against a settings model, with errors that say where, what, and how to mend it."""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from types import NoneType
from typing import Any, NamedTuple, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from sparring.algorithms.settings import PPOSettings
from sparring.errors import InputError, suggest
from sparring.experiments.annotations import (
    child_of,
    fields_of,
    is_a,
    kinds_of,
    literals_of,
    member_for,
    models_of,
    options_of,
)
from sparring.experiments.documents import Document, spelling
from sparring.experiments.other_names import OTHER_NAMES
from sparring.experiments.parsing import NUMBER_ADVICE, KeyPath
from sparring.settings import fold

M = TypeVar("M", bound=BaseModel)

_MAX_LINES = 20
_MAX_EXPLAINED = 50  # Each search for a near name takes milliseconds, and the wrong file has thousands.
_MISSING = "is required, but missing"
_BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}
_EXPECTED = {  # By the first word of pydantic's type of error.
    "int": "a whole number",
    "float": "a number",
    "finite": "a finite number",
    "bool": "true or false",
    "string": "text",
    "path": "a path",
    **dict.fromkeys(("list", "tuple", "set", "frozen"), "a list"),
    **dict.fromkeys(("dict", "mapping", "model"), "a section of keys and values"),
}
_KEY_PREFIX = re.compile(r"([\w-]+(?:\.[\w-]+)*): (.*)", re.DOTALL)
_SLIPS = {  # Habits from other formats, by what they leave in a value.
    r",$": "Remove the comma",
    r"(^| )//": "In YAML, a comment starts with #",
    r"^[-+]?[\d.]+[, \xa0]\d[\d,.]*$": NUMBER_ADVICE,
}


class _Problem(NamedTuple):
    path: KeyPath
    text: str
    remark: str = ""
    """The remark follows the text, once the texts of a union's members are joined."""


def validate(model: type[M], document: Document) -> M:
    """Return the settings that a document describes, or raise an `InputError` with a line for each mistake.

    Field names and `Literal` values may have any letter case, and hyphens for underscores. A validator's
    `ValueError` may start with `dotted.key: `, relative to its model, to point at that key's line.
    """
    data = _respell(model, document.data, (), document)
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        errors = [error for error in failure.errors() if error["type"] != "default_factory_not_called"]
        lines = _lines([_explain(model, data, error) for error in errors[:_MAX_EXPLAINED]], document)
    if len(lines) > _MAX_LINES or len(errors) > _MAX_EXPLAINED:
        lines[_MAX_LINES:] = ["... and more."]
    raise InputError("\n".join(lines))


def _known_spelling(word: Any, known: Sequence[Any]) -> Any:
    if not isinstance(word, str) or word in known:
        return word
    return next((choice for choice in known if fold(choice) == fold(word)), word)


def _respell(annotation: Any, value: Any, path: KeyPath, document: Document) -> Any:
    """Spell field names and literals as the models spell them. Users' own names stay."""
    if path in document.of_other_kinds:
        value = _with_files_keys(annotation, value, document.of_other_kinds[path])
    option = member_for(annotation, value)
    if isinstance(value, list):
        return [_respell(child_of(option, i), item, (*path, i), document) for i, item in enumerate(value)]
    if value is None and models_of(annotation) and NoneType not in options_of(annotation):
        return {}  # A heading whose keys are all commented out.
    if not isinstance(value, dict):
        return _known_spelling(value, literals_of(annotation) + kinds_of(annotation))
    written: dict[Any, Any] = {}
    section, fields = {}, fields_of(option)
    names = list(fields) or (literals_of(get_args(option)[0]) if get_args(option) else [])
    aliases = [name for name, field in fields.items() if field.alias]
    for key, item in value.items():
        name = _known_spelling(spelling(key, aliases), names)
        if written.setdefault(name, key) != key:
            raise document.repetition((*path, key), (*path, written[name]))
        if not (item is None and name in fields and fields[name].is_required()):  # Blank is missing.
            section[name] = _respell(child_of(option, name), item, (*path, key), document)
    return section


def _with_files_keys(annotation: Any, value: Any, given: dict[str, Any]) -> Any:
    """Give a section whose kind was changed the file's keys, but for those that only other kinds take."""
    section = value if isinstance(value, dict) else {"kind": value}
    written = next((section[key] for key in section if fold(key) == "kind"), "")
    kind = _known_spelling(written, kinds_of(annotation))
    if kind not in kinds_of(annotation):
        return value if value is not section else given | value
    option = member_for(annotation, section)
    known = [key for each in models_of(annotation) for key in fields_of(each)]
    names = {key: spelling(key, known) for key in given if fold(key) not in map(fold, section)}
    kept = {key: given[key] for key, name in names.items() if name not in known or option.takes(kind, name)}
    return kept | section


def _locate(model: Any, data: Any, location: Sequence[str | int]) -> tuple[KeyPath, Any, Any]:
    """Follow pydantic's location: its keys without union tags, its annotation, and its holder's type."""
    path: KeyPath = ()
    annotation, holder, steps = model, Any, list(location)
    while steps:
        if sum(option is not NoneType for option in options_of(annotation)) > 1:
            while "tagged-union[" in str(steps.pop(0)) and steps:
                pass  # A tagged union inside a plain one adds a tag of its own.
        if not steps or steps == ["[key]"]:
            break
        if not isinstance(data, dict | list | None) and steps[0] != "kind":
            break  # A short form: the user wrote one value, and none of the keys that it stands for.
        key = steps.pop(0)
        holder = member_for(annotation, [] if isinstance(key, int) and not isinstance(data, dict) else data)
        path, annotation, data = (*path, key), child_of(holder, key), _item(data, key)
    return path, annotation, holder


def _item(data: Any, key: Any) -> Any:
    try:
        return data[key] if isinstance(data, dict | list) else None
    except (LookupError, TypeError):
        return None


def _explain(model: Any, data: Any, error: Mapping[str, Any]) -> _Problem:
    path, annotation, holder = _locate(model, data, error["loc"])
    kind, value = error["type"], error["input"]
    if kind == "extra_forbidden":
        return _Problem(path, "unknown key", f". {_advise_on_key(model, holder, path)}")
    if kind == "missing":
        return _Problem(path, _MISSING)
    at_kind, kinds = (*path, "kind"), list(map(str, kinds_of(annotation)))
    if kind == "union_tag_not_found" and isinstance(value, dict):
        return _Problem(at_kind, "is required", f". {suggest('', kinds)}")
    if kind == "union_tag_invalid":
        tag = error["ctx"]["tag"]
        return _Problem(at_kind, f"there is no kind {_show(tag)}", f". {suggest(tag, kinds)}")
    if kind in ("value_error", "assertion_error"):
        message = str(error["ctx"]["error"]).rstrip(".")
        if (found := _KEY_PREFIX.fullmatch(message)) and _names_a_field(annotation, found[1]):
            return _Problem((*path, *found[1].split(".")), found[2])
        if not message.startswith("should be") or isinstance(value, dict):
            return _Problem(path, message)
        return _Problem(path, message, _remark(annotation, value))
    requirement = _requirement(error, annotation)
    return _Problem(path, requirement, _remark(annotation, value) if "should be" in requirement else "")


def _names_a_field(annotation: Any, dotted_key: str) -> bool:
    """Tell whether a message starts with a field, since it may start with a file's name and a colon too."""
    return any(dotted_key.split(".")[0] in fields_of(model) for model in models_of(annotation))


def _requirement(error: Mapping[str, Any], annotation: Any) -> str:
    kind, context = error["type"], error.get("ctx", {})
    if kind.startswith(("greater_than", "less_than")):
        bounds = dict(_bounds(annotation)) | context
        limits = [f"{words} {bounds[name]:,.15g}" for name, words in _BOUNDS.items() if name in bounds]
        return f"should be {' and '.join(limits)}"
    if kind in ("too_short", "too_long"):
        side, key = ("least", "min_length") if kind == "too_short" else ("most", "max_length")
        return f"should have at {side} {context[key]} {'entry' if context[key] == 1 else 'entries'}"
    if kind in ("literal_error", "enum"):
        return f"should be {context['expected']}"
    if kind == "union_tag_not_found" or (kind.startswith("model") and kinds_of(annotation)):
        return f"should be a kind ({', '.join(map(str, kinds_of(annotation)))}) or a section that has one"
    if kind.endswith(("_type", "_parsing", "_from_float", "_number")) and kind.split("_")[0] in _EXPECTED:
        return f"should be {_EXPECTED[kind.split('_')[0]]}"
    return re.sub(r"^\w+ should", "should", error["msg"])


def _bounds(annotation: Any) -> Iterator[tuple[str, float]]:
    """Yield the numeric constraints anywhere in an annotation."""
    yield from ((name, getattr(annotation, name)) for name in _BOUNDS if hasattr(annotation, name))
    for part in annotation.metadata if isinstance(annotation, FieldInfo) else get_args(annotation):
        yield from _bounds(part)


def _remark(annotation: Any, value: Any) -> str:
    """Say what was given instead, and the literal or the slip that may be behind it."""
    for slip, advice in _SLIPS.items():
        if isinstance(value, str) and re.search(slip, value):
            return f", not {_show(value)}. {advice}"
    words = [word for word in literals_of(annotation) if isinstance(word, str)]
    near = difflib.get_close_matches(fold(value), words, n=1) if isinstance(value, str) else []
    return f", not {_show(value)}" + (f". Did you mean '{near[0]}'?" if near else "")


def _show(value: Any) -> str:
    if isinstance(value, dict | list):
        return "a section" if isinstance(value, dict) else f"a list of {len(value)}"
    if value is None or isinstance(value, bool):
        return "empty" if value is None else str(value).lower()
    return text if len(text := repr(value)) <= 60 else f"{text[:57]}..."


def _advise_on_key(model: Any, holder: Any, path: KeyPath) -> str:
    """Say where a misplaced key belongs, or else the nearest name, here or anywhere."""
    key, homes = str(path[-1]), list(_homes(model, "", ()))
    section, dot, rest = key.partition(".")
    if dot and fold(section) in fields_of(holder):
        return f"Only --set and sweep take dots. Write {section}: {{{rest}: ...}}."
    if key.isdecimal():  # The end of {clip: 0,2}.
        return f"{NUMBER_ADVICE}."
    if ":" in key:
        return "Put a space after the colon."
    if holder in (model, PPOSettings) and "ppo" in fields_of(model) and (ours := OTHER_NAMES.get(fold(key))):
        return f"Sparring calls it {ours}."
    if places := list(dict.fromkeys(place for name, place in homes if name == fold(key))):
        nearby = [place for place in places if len(path) > 1 and place.startswith(f"in {path[0]}")]
        near = difflib.get_close_matches(fold(key), fields_of(holder), n=1, cutoff=0.8)
        advice = f"It belongs {' or '.join((nearby or places)[:3])}."
        return f"{advice} Or did you mean '{near[0]}'?" if near else advice
    if not difflib.get_close_matches(fold(key), fields_of(holder)):
        for name in difflib.get_close_matches(fold(key), [name for name, _ in homes], n=1, cutoff=0.8):
            return f"Did you mean '{name}', which belongs {next(p for n, p in homes if n == name)}?"
    return suggest(key, fields_of(holder))


def _homes(annotation: Any, prefix: str, visited: tuple[Any, ...]) -> Iterator[tuple[str, str]]:
    """Yield every field's name, with words for the section that it belongs in."""
    for option in options_of(annotation):
        if is_a(option, BaseModel) and option not in visited:
            kinds = kinds_of(option) if len(models_of(annotation)) > 1 else []
            place = f"in {prefix[:-1]}" if prefix else "at the top level"
            place += f" with kind {kinds[0]}" if kinds else ""
            yield from ((name, place) for name in fields_of(option))
            for name, field in fields_of(option).items():
                yield from _homes(field.annotation, f"{prefix}{name}.", (*visited, option))
        elif get_args(option) and is_a(option, Mapping | Sequence):
            placeholder = "NAME" if is_a(option, Mapping) else "N"
            yield from _homes(child_of(option, 0), f"{prefix}{placeholder}.", visited)


def _is_misspelt(problem: _Problem, problems: list[_Problem]) -> bool:
    """Tell whether a missing key has already been suggested for an unknown one beside it."""
    return problem.text == _MISSING and any(
        other.path[:-1] == problem.path[:-1] and other.remark.endswith(f"mean '{problem.path[-1]}'?")
        for other in problems
    )


def _lines(problems: list[_Problem], document: Document) -> list[str]:
    """Write one line for each key, leaving out the complaints that merely follow from another."""
    explained = {problem.path[:length] for problem in problems for length in range(len(problem.path))}
    by_key: dict[KeyPath, list[_Problem]] = {}
    for problem in dict.fromkeys(problems):
        if problem.path not in explained and not _is_misspelt(problem, problems):
            by_key.setdefault(problem.path, []).append(problem)
    lines = []
    for path, (first, *others) in by_key.items():
        alternatives = [other.text.removeprefix("should be ") for other in others]
        text = " ".join((", or ".join([first.text, *alternatives]) + first.remark).splitlines())
        key = f"{'.'.join(map(str, path))}: " if path else ""
        lines.append(f"{document.where(path)}: {key}{text}{'' if text.endswith(('.', '?')) else '.'}")
    return lines
