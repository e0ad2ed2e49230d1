"""This module finds the user's modules that a reference names, and those that they import in turn.

Python's own finders say where each one is, so none has to be imported to be found.
"""

import importlib.util
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import NamedTuple

from sparring.import_paths import imported_names, level_of
from sparring.plugins import (
    content,
    exists,
    import_file,
    module_name,
    names_code,
    present,
    program_of,
    shipped,
    source_of,
)
from sparring.user_code import SPARRING, is_users


class Module(NamedTuple):
    name: str
    """The module's key in `sys.modules`."""
    file: Path


def named_by(reference: str) -> Module | None:
    """Find the module that a `python:`, `pettingzoo:` or `race:` reference imports."""
    if not names_code(reference) or program_of(reference):
        return None
    source = source_of(reference)
    if source.endswith(".py"):
        file = present(Path(source).expanduser().resolve())
        return Module(module_name(file, content(file)), file) if exists(file) else None
    found = [module for module in _along(source, []) if module.name == source]
    return found[0] if found and not found[0].file.is_relative_to(SPARRING) else None


def load(module: Module) -> None:
    """Import a module, by its file if that is how it was named."""
    if module.name == module_name(module.file, content(module.file)):
        import_file(module.file)
    else:
        importlib.import_module(module.name)


def imported_by(module: Module) -> set[Module]:
    """Find the user's modules that a module imports, even in a function, and those that hold it."""
    package = module.name if module.file.stem == "__init__" else module.name.rpartition(".")[0]
    names = _imported_names(content(module.file), package) if module.file.suffix == ".py" else ()
    beside = [] if package else [str(module.file.parent)]
    return {each for name in (package, *names) for each in _along(name, beside) if is_users(each.file)}


def _imported_names(text: bytes, package: str) -> set[str]:
    within = (name for name in imported_names(text) if level_of(name) <= package.count(".") + bool(package))
    return {importlib.util.resolve_name(name, package) for name in within}


def _along(name: str, beside: Sequence[str]) -> Iterator[Module]:
    """Yield the modules `a`, `a.b` and `a.b.c` for the name `a.b.c`, as far as they exist and have files."""
    parts, folders = name.split("."), beside
    for depth, part in enumerate(parts, 1):
        whole = ".".join(parts[:depth])
        known = _top_level(part) if depth == 1 else shipped.find_spec(whole)
        if not (spec := known or PathFinder.find_spec(part, folders)):
            return
        if spec.has_location and spec.origin:
            yield Module(whole, Path(spec.origin).resolve())
        folders = list(spec.submodule_search_locations or ())


def _top_level(name: str) -> ModuleSpec | None:
    if name == "__main__" and (script := getattr(sys.modules[name], "__file__", None)):
        return importlib.util.spec_from_file_location(name, script)
    try:
        return importlib.util.find_spec(name)
    except ValueError:  # The name is empty, or its module was made by hand and has no file.
        return None
