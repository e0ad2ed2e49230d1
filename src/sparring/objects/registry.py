"""This process keeps each object that it is given, under a reference such as `python:class-HASH:NAME`.

Settings and stored runs hold only that text. HASH is the object's fingerprint, so two objects of one name
are never confused, and another process can tell whether it has been given the same object again.
"""

import functools
import inspect
import numbers
import os
import pickle
import re
import sys
from collections.abc import Iterable, Mapping, Set
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import cloudpickle
import psutil

from sparring.errors import InputError
from sparring.objects import pickling
from sparring.objects.copying import copied
from sparring.objects.fingerprint import Fingerprint
from sparring.settings import Settings

Objects = Iterable[Any] | Mapping[str, Any]
"""The objects that a stored run or policy needs, or a substitute for each by its reference."""

KINDS = ("class", "function", "instance")
_REFERENCE = re.compile(rf"python:({'|'.join(KINDS)})-[0-9a-f]{{12}}:\w+")
_DATA = (str, bytes, numbers.Number, type(None), os.PathLike, Mapping, list, Set, range, date, Settings)


class _Given(NamedTuple):
    value: Any
    digest: str
    modules: set[str]


_given: dict[str, _Given] = {}
_received: dict[str, bytes] = {}
_last_seen: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def is_object(value: Any) -> bool:
    """Say whether a value is code, as opposed to a name or the data that a file could hold."""
    return not (isinstance(value, _DATA) or type(value) is tuple or hasattr(type(value), "__array__"))


def names_object(reference: str) -> bool:
    return _REFERENCE.fullmatch(reference) is not None


def refer(value: Any) -> str:
    """Keep a copy of an object, and give the reference that stands for it."""
    entry, kind = _entry(value), kind_of(value)
    reference = f"python:{kind}-{entry.digest}:{_name(value)}"
    _given[reference] = entry
    return reference


def kind_of(value: Any) -> str:
    """A partial or a compiled function counts as a function, and any other callable object as an instance."""
    if inspect.isclass(value):
        return "class"
    is_wrapper = isinstance(value, functools.partial) or (callable(value) and hasattr(value, "__wrapped__"))
    return "function" if inspect.isroutine(value) or is_wrapper else "instance"


def copy_of(reference: str) -> Any:
    """Copy the object as it was given, so that no state passes from one use to the next."""
    return copied(_find(reference, "The experiment").value)


def give_again(objects: Objects, references: Iterable[str], holder: object) -> None:
    """Take the objects that a stored run or policy names. A changed one is refused, unless it is keyed."""
    needed = set(filter(names_object, references))
    if isinstance(objects, Mapping):
        for reference in objects.keys() - needed:
            raise InputError(f"{holder} does not name {reference}. It names: {', '.join(sorted(needed))}")
        _given.update({reference: _entry(value) for reference, value in objects.items()})
        return
    given = {refer(value) for value in ([objects] if is_object(objects) else objects)}
    unused = {_name_in(reference) for reference in given - needed}
    for reference in sorted(each for each in needed - given if _name_in(each) in unused):
        raise _changed(reference, holder)


def require(references: Iterable[str], holder: object) -> None:
    """Refuse to go on unless this process has these objects, and they still do what they did."""
    for reference in filter(names_object, references):
        entry = _find(reference, holder)
        if reference in _given and drop_stale_programs(entry.value).digest != entry.digest:
            raise _changed(reference, holder)


def drop_stale_programs(value: Any) -> Fingerprint:
    """Make JAX compile again if a class or function that the value uses has changed since it was last seen.

    JAX knows them by identity, and would go on running a program with the old value of a global in it.
    """
    found = Fingerprint(value)
    changed = any(_last_seen.get(part, digest) != digest for part, digest in found.code.items())
    _last_seen.update(found.code)
    if changed and (jax := sys.modules.get("jax")):
        jax.clear_caches()
    return found


def digests(references: Iterable[str]) -> dict[str, str]:
    """Give each object's fingerprint, which differs from its reference's only if it is a substitute."""
    return {reference: _given[reference].digest for reference in references if reference in _given}


def modules_of(references: Iterable[str]) -> set[str]:
    """Name the user's modules that a worker must be able to import for these objects."""
    return {name for reference in references if reference in _given for name in _given[reference].modules}


def pickled(references: Iterable[str]) -> dict[str, bytes]:
    """Pickle the objects among these references, for a worker to `receive`."""
    return {each: _received.get(each) or _dumps(each) for each in references if names_object(each)}


def receive(pickles: Mapping[str, bytes]) -> None:
    """Take pickled objects. Each is loaded when first used, so as not to start JAX before it is set up."""
    _received.update(pickles)


class Shipment:
    """Whatever process unpickles this receives the objects among these references."""

    def __init__(self, *references: str) -> None:
        self._references = references

    def __reduce__(self) -> tuple[Any, ...]:
        return receive, (pickled(self._references),)


def _entry(value: Any) -> _Given:
    try:
        kept = copied(value)
    except Exception as error:
        raise InputError(
            f"Every use of an instance gets a copy of its own, and {_name(value)} cannot be copied: {error}. "
            "Give its class, or a function that makes it."
        ) from error
    found = drop_stale_programs(kept)
    started = psutil.Process().create_time()
    for module in filter(None, map(sys.modules.get, found.modules)):
        if (file := Path(str(module.__file__))).is_file() and file.stat().st_ctime > started:
            cloudpickle.register_pickle_by_value(module)  # A worker would import other code from the file.
    return _Given(kept, found.digest, found.modules)


def _find(reference: str, holder: object) -> _Given:
    if reference in _given:
        return _given[reference]
    if reference in _received:
        return _unpickled(reference)
    name = _name_in(reference)
    raise InputError(
        f"{holder} needs the Python object {name} ({reference}). It was given directly, and no run or policy "
        f"stores code. In Python, give it again with objects=[{name}] to `resume` or `load_policy`. "
        "The command can only use code that an experiment names as python:FILE:NAME."
    )


@functools.cache
def _unpickled(reference: str) -> _Given:
    return pickle.loads(_received[reference])


def _dumps(reference: str) -> bytes:
    entry = _find(reference, "The experiment")
    try:
        return pickling.dumps(entry)
    except Exception as error:
        raise InputError(
            f"{_name_in(reference)}, or a global value that it uses, cannot be sent to a worker: {error}. "
            "Put it in a file and name it as python:FILE:NAME, or use no workers."
        ) from error


def _changed(reference: str, holder: object) -> InputError:
    name = _name_in(reference)
    return InputError(
        f"{name} is not as it was when {holder} was made: its code, its attributes or a global value that "
        "it uses has changed, or Python or a library has. Undo the change or, to use it all the same, pass "
        f"objects={{'{reference}': {name}}} to `resume` or `load_policy`."
    )


def _name(value: Any) -> str:
    while isinstance(value, functools.partial):
        value = value.func
    named = type(value) if kind_of(value) == "instance" else value
    return re.sub(r"\W", "", getattr(named, "__name__", "function"))


def _name_in(reference: str) -> str:
    return reference.rpartition(":")[2]
