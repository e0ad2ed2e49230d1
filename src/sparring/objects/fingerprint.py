"""A fingerprint is a hash of what an object does, and is the same in every process that defines it alike.

A pickle would not serve, since it holds file names, line numbers and random identifiers of classes.
"""

import dis
import hashlib
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

from sparring.objects.copying import openspiel_base
from sparring.user_code import is_users


class Fingerprint:
    """It covers the user's code, with the attributes, defaults and global values that the code uses.

    A library's code counts by its name alone.
    """

    def __init__(self, value: Any) -> None:
        self.modules: set[str] = set()
        """The names of the user's modules that the object uses."""
        self._seen: dict[int, tuple[Any, str]] = {}  # It keeps each value, so that no id is used twice.
        self.digest = self._digest(value)[:12]
        parts = self._seen.values()
        self.code = {part: digest for part, digest in parts if isinstance(part, type | FunctionType)}
        """The digest of each class and function that the object uses."""

    def _digest(self, value: Any) -> str:
        if value is None or isinstance(value, str | bytes | int | float | complex):
            return repr(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "cycle"
            parts = [self._digest(part) for part in self._parts(value)]
            content = (type(value).__name__, sorted(parts) if isinstance(value, set | frozenset) else parts)
            self._seen[id(value)] = value, hashlib.sha256(repr(content).encode()).hexdigest()
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> list[Any]:
        if type(value) in (list, tuple, set, frozenset):
            return list(value)
        if type(value) in (dict, MappingProxyType):
            return list(value.items())
        if isinstance(value, ModuleType):
            return _members(value) if self._is_users_file(value) else [value.__name__]
        if isinstance(value, type):
            module = sys.modules.get(value.__module__)
            is_importable = getattr(module, value.__name__, None) is value and value.__module__ != "__main__"
            is_library = is_importable and not self._is_users_file(module)
            return [value.__name__] if is_library else [value.__name__, value.__bases__, *_members(value)]
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, CodeType):
            return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
        if openspiel_base(value):  # Nothing can be read of one that is wholly in C++, so its identity counts.
            return [type(value), getattr(value, "__dict__", id(value))]
        return _state(value)

    def _function(self, function: FunctionType) -> list[Any]:
        bound = [function.__defaults__, function.__kwdefaults__, function.__closure__]
        namespace, code = function.__globals__, function.__code__
        if not self._is_users(namespace):
            return [namespace.get("__name__"), code.co_qualname, *bound]
        return [code, *bound, {name: namespace[name] for name in _global_names(code) if name in namespace}]

    def _is_users_file(self, module: object) -> bool:
        return hasattr(module, "__file__") and self._is_users(vars(module))

    def _is_users(self, namespace: Mapping[str, Any]) -> bool:
        """Say whether a module's globals are the user's, and note the module if a worker must import it."""
        if not (file := namespace.get("__file__")) or namespace.get("__name__") == "__main__":
            return True
        if found := is_users(Path(file).resolve()):
            self.modules.add(namespace["__name__"])
        return found


def _members(owner: type | ModuleType) -> list[Any]:
    """List what the user defined in a class or a module, without the records that Python adds to it."""
    members = sorted(vars(owner).items())
    return [(name, value) for name, value in members if not name.startswith("__") or callable(value)]


def _global_names(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):
            yield from _global_names(instruction.argval)


def _state(value: Any) -> list[Any]:
    """List what a wrapper holds, or else what a copy is made from. An open file or a lock has neither."""
    for name in ("__wrapped__", "fget", "cell_contents"):
        with suppress(Exception):
            return [object.__getattribute__(value, name)]
    with suppress(Exception):
        return [_settled(part, type(value)) for part in value.__reduce_ex__(4)]
    return []


def _settled(part: Any, owner: type) -> Any:
    """Leave out cached properties, or else merely using an object would change its fingerprint."""
    if isinstance(part, dict):
        cached = {name for name in dir(owner) if isinstance(getattr(owner, name, None), cached_property)}
        return {name: item for name, item in part.items() if name not in cached} or None
    return list(part) if isinstance(part, Iterator) else part
