"""Checking the arguments of a game's constructor before they can fail somewhere inside it."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any, get_args

from sparring.errors import InputError, suggest
from sparring.settings import fold, parse_count

_KINDS: tuple[tuple[type, tuple[type, ...], str], ...] = (
    (bool, (bool,), "true or false"),
    (int, (int, float), "a number"),
    (float, (int, float), "a number"),
    (str, (str,), "text"),
)
_TRUTH_VALUES = {"true": True, "false": False}
_DOUBTFUL_WORDS = ("yes", "no", "on", "off")


class UnknownArgumentError(InputError):
    """The game has no argument of that name."""


def check_arguments(
    game: str,
    constructor: Callable[..., Any] | inspect.Signature,
    args: Mapping[str, Any],
    text_args: Collection[str] = (),
) -> dict[str, Any]:
    """The arguments as the constructor spells them, and with the types of number that it expects.

    Otherwise `gravity: 10` would be a constant of the compiled program, and `gravity: 9.8` an input.
    """
    signature = constructor if isinstance(constructor, inspect.Signature) else inspect.signature(constructor)
    every = signature.parameters.values()
    named = {
        each.name: each for each in every if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
    }
    args = _respelt(game, args, list(named))
    unknown = [key for key in args if key not in named]
    if unknown and not any(each.kind is each.VAR_KEYWORD for each in every):
        advice = suggest(unknown[0], named) if named else "It takes none."
        raise UnknownArgumentError(f"{game} has no argument '{unknown[0]}'. {advice}")
    missing = [key for key, each in named.items() if each.default is each.empty and key not in args]
    if missing:
        raise InputError(f"{game} needs the argument '{missing[0]}'. Give it under game.args.")
    args = {key: _checked(game, named[key], value) if key in named else value for key, value in args.items()}
    return with_truth_values(game, args, text_args, named)


def with_truth_values(
    game: str,
    args: Mapping[str, Any],
    text_args: Collection[str],
    parameters: Mapping[str, inspect.Parameter] | None = None,
) -> dict[str, Any]:
    """The arguments with "true" and "false" converted, unless the game is known to take them as text.

    Any text counts as true in Python, so "false" or "no" would otherwise turn a flag on.
    """

    def read(key: str, value: Any) -> Any:
        if not holds_truth_word(value):
            return value
        if isinstance(value, Mapping):
            return {name: read(key, part) for name, part in value.items()}
        if _takes_text((parameters or {}).get(key), value):
            return value
        if fold(value) in _DOUBTFUL_WORDS:
            raise InputError(
                f"{game}: '{key}' has the text {value!r}, which Python counts as true. Write true or false "
                f"or, if the game wants that text, set game.text_args to [{key}]."
            )
        return _TRUTH_VALUES[fold(value)]

    exempt = set(map(fold, text_args))
    return {key: value if fold(key) in exempt else read(key, value) for key, value in args.items()}


def holds_truth_word(value: Any) -> bool:
    """Whether a value, or any in a mapping, is a text that may stand for true or false."""
    if isinstance(value, Mapping):
        return any(map(holds_truth_word, value.values()))
    return isinstance(value, str) and fold(value) in (*_TRUTH_VALUES, *_DOUBTFUL_WORDS)


def require_within(game: str, argument: str, value: Any, low: float, high: float) -> None:
    if not (isinstance(value, int | float) and low <= value <= high):
        raise InputError(f"{game}: '{argument}' should be from {low:g} to {high:g}, but is {value!r}.")


def _takes_text(parameter: inspect.Parameter | None, text: str) -> bool:
    if parameter is None:
        return False
    annotation = str(parameter.annotation)  # It may be a type, a union, a `Literal` or itself a text.
    return isinstance(parameter.default, str) or bool(re.search(rf"\bstr\b|'{text}'", annotation))


def _respelt(game: str, args: Mapping[str, Any], names: list[str]) -> dict[str, Any]:
    written: dict[str, str] = {}
    for key in args:
        name = key if key in names else next((known for known in names if fold(known) == fold(key)), key)
        if written.setdefault(name, key) != key:
            raise InputError(f"{game}: '{key}' and '{written[name]}' are one argument. Write '{name}'.")
    return {name: args[key] for name, key in written.items()}


def _checked(game: str, parameter: inspect.Parameter, value: Any) -> Any:
    declared = parameter.annotation is not parameter.empty
    expected = parameter.annotation if declared else type(parameter.default)
    if isinstance(value, str):
        value = _unquoted(value, get_args(expected) or (expected,))
    for kind, accepted, words in _KINDS:
        # Only plain values are judged: an array may stand for a number, and None for "as usual".
        if expected not in (kind, kind.__name__) or not isinstance(value, bool | int | float | str):
            continue
        if type(value) not in accepted and (declared or kind is not str):
            raise InputError(f"{game}: '{parameter.name}' should be {words}, but is {value!r}.")
        if kind is int and declared and not float(value).is_integer():
            raise InputError(f"{game}: '{parameter.name}' should be a whole number, but is {value!r}.")
        if kind is float or (kind is int and declared):
            return kind(value)
    if int in get_args(expected) and isinstance(value, float) and value.is_integer():
        return value if float in get_args(expected) else int(value)
    return value


def _unquoted(text: str, expected: tuple[Any, ...]) -> Any:
    """The number or truth value that the text spells, if the constructor takes that and no text."""
    names = {getattr(kind, "__name__", str(kind)) for kind in expected}  # Annotations may be text themselves.
    if "str" in names:
        return text
    if "bool" in names:
        return _TRUTH_VALUES.get(fold(text), text)
    if names & {"int", "float"}:
        for read in (parse_count, float):
            with suppress(ValueError):
                return read(text)
    return text
