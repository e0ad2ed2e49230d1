"""This module lets Python find the user's modules in a project that is neither installed nor on its path.

A folder is added to `sys.path` only if it holds a module that is wanted, and behind all that the user has
put there. So a file that happens to lie in a project never hides a library.
"""

import ast
import importlib.util
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from itertools import takewhile
from pathlib import Path

from sparring.errors import InputError
from sparring.grouping import group_by_key
from sparring.user_code import is_users

_added: set[str] = set()


@lru_cache(maxsize=1024)
def imported_names(text: bytes) -> frozenset[str]:
    """List the names that a text imports. `from .a import b` gives `.a.b`, since `b` may be a module."""
    try:
        nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError):  # Whoever imports the file reports that, with its line.
        return frozenset()
    names = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            base = "." * node.level + (f"{node.module}." if node.module else "")
            names |= {base + alias.name for alias in node.names}
    return frozenset(names)


def level_of(name: str) -> int:
    """Count the leading dots of an imported name."""
    return len(name) - len(name.lstrip("."))


def name_in_package(file: Path, text: bytes, exists: Callable[[Path], bool]) -> str | None:
    """Give the dotted name that a file's relative imports need, or None if it has none."""
    if not (level := max(map(level_of, imported_names(text)), default=0)):
        return None
    depth = max(level, len(_packages_around(file, exists)))
    return ".".join([*file.parent.parts[-depth:], file.stem]).removesuffix(".__init__")


def root_of(name: str, file: Path) -> Path:
    """Give the folder from which a file is imported under this name."""
    return file.parents[min(name.count(".") + (file.stem == "__init__"), len(file.parents) - 1)]


def seek(names: Iterable[str], folders: Sequence[Path]) -> None:
    """Make these modules importable from the folders that hold them, unless they are found elsewhere.

    Of several such folders, the one that holds the most of a dotted name is taken, and then the first.
    """
    for top, some in sorted(group_by_key((name.partition(".")[0], name) for name in names).items()):
        if top.isidentifier() and not _is_installed(top):
            held = {folder: max(_parts_held(name, folder) for name in some) for folder in folders}
            if any(held.values()):
                _prefer(top, max(held, key=held.__getitem__).resolve())


def seek_named(name: str, folders: Sequence[Path]) -> None:
    """Seek a module that the user has named. A run keeps only that name, so it must have one meaning."""
    whole = name.count(".") + 1
    holders = sorted({str(folder.resolve()) for folder in folders if _parts_held(name, folder) == whole})
    if len(holders) > 1 and not _is_installed(name.partition(".")[0]):
        raise InputError(f"Both {' and '.join(holders)} hold a module {name}. Name its file, or rename one.")
    seek([name], folders)


def seek_missing(names: Iterable[str], folder: Path) -> None:
    """Seek only those modules that Python does not find at all."""
    seek([name for name in names if not _is_found(name.partition(".")[0])], [folder])


def add_neighbours(file: Path, text: bytes) -> None:
    """Let a file import its neighbours by computed names, unless it would then hide a package it uses."""
    if not any(name.startswith(f"{file.stem}.") for name in imported_names(text)):
        _add(file.parent)


def seek_imports(file: Path, text: bytes, folders: Sequence[Path] = ()) -> None:
    """Seek what a file imports: beside it, beside each package that holds it, and in these folders."""
    names = imported_names(text)
    tops = {name.partition(".")[0] for name in names}
    packages = [*_packages_around(file, Path.is_file), *(each for each in file.parents if each.name in tops)]
    seek(names, [file.parent, *(package.parent for package in packages), *folders])


def use_package(name: str, file: Path) -> None:
    """Make `name` stand for this file, although another copy of its package may be installed."""
    top, root = name.partition(".")[0], root_of(name, file)
    if (other := _home(top)) == root:
        return
    if other and top in sys.modules and not is_users(other):
        raise InputError(
            f"{file} is in the package '{top}', but the one in {other} is already in use under that name. "
            "Rename the package's folder."
        )
    _prefer(top, root)
    if _home(top) != root and (spec := PathFinder.find_spec(top, [str(root)])):
        execute(spec)


def execute(spec: ModuleSpec) -> None:
    """Run a module, and keep it in `sys.modules` if that succeeds."""
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    assert spec.loader is not None
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[spec.name]
        raise


def _packages_around(file: Path, exists: Callable[[Path], bool]) -> list[Path]:
    return list(
        takewhile(lambda each: each.name.isidentifier() and exists(each / "__init__.py"), file.parents)
    )


def _parts_held(name: str, folder: Path) -> int:
    """Count the parts of a dotted name up to the last one that is a module or a package in the folder."""
    held = 0
    for count, part in enumerate(name.split("."), 1):
        if not (spec := PathFinder.find_spec(part, [str(folder.absolute())])):
            break
        held, folder = count if spec.origin else held, folder / part
    return held


def _find(top: str) -> ModuleSpec | None:
    try:
        return importlib.util.find_spec(top)
    except ValueError:  # The name is empty, or its module was made by hand and has no file.
        return ModuleSpec(top, None, origin="built-in")


def _home(top: str) -> Path | None:
    """Give the folder from which a top-level module is imported, or would be."""
    if (spec := _find(top)) is None:
        return None
    place = next(iter(spec.submodule_search_locations or ()), spec.origin if spec.has_location else None)
    return Path(place or importlib.util.__file__).parent.resolve()


def _is_found(top: str) -> bool:
    """Say whether Python finds a top-level module. Any folder passes for one, so only ours count."""
    return bool((spec := _find(top)) and (spec.origin or str(_home(top)) in _added))


def _is_installed(top: str) -> bool:
    """Say whether Python finds a module without help from here."""
    return _is_found(top) and str(_home(top)) not in _added


def _add(folder: Path) -> None:
    if str(folder) not in sys.path:
        _added.add(str(folder))
        sys.path.append(str(folder))


def _prefer(top: str, root: Path) -> None:
    """Put a folder on the path, ahead of any other project whose module has had this name so far."""
    if (other := _home(top)) == root:
        return
    _add(root)
    if str(other) in _added and str(other) in sys.path[: sys.path.index(entry := str(root))]:
        sys.path.remove(entry)
        sys.path.insert(sys.path.index(str(other)), entry)
    if other is None or is_users(other):
        for name in [name for name in sys.modules if name.partition(".")[0] == top]:
            del sys.modules[name]
    # A folder with no `__init__.py` would lose to any module of its name, wherever on the path that is.
    if _home(top) != root and (spec := PathFinder.find_spec(top, [str(root)])) and not spec.origin:
        spec.submodule_search_locations = [str(root / top)]
        sys.modules[top] = importlib.util.module_from_spec(spec)
