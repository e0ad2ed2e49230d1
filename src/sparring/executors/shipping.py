"""Collecting the user's Python files, and the neighbours that they import, for workers to use."""

import ast
import sys
from collections.abc import Iterable, Iterator
from importlib.machinery import PathFinder
from pathlib import Path

from sparring.errors import InputError
from sparring.plugins import Sources


def gather_sources(files: Iterable[str | Path]) -> Sources:
    """These files, and every module or package beside them that an `import` statement leads to."""
    sources = Sources()
    for file in files:
        path = Path(file).expanduser().absolute()
        sources.texts[path] = sources.texts[path.resolve()] = text = _read(path)
        _follow([path.stem, *_imports(text)], path.resolve().parent, sources)
    return sources


def _follow(names: list[str], folder: Path, sources: Sources) -> None:
    while names:
        name = names.pop()
        if name in sources.modules:
            continue
        for path in _neighbour(name, folder):
            parts = path.relative_to(folder).with_suffix("").parts
            sources.texts[path] = text = _read(path)
            sources.modules[".".join(parts).removesuffix(".__init__")] = path
            for depth in range(1, len(parts)):  # A package need not have an `__init__.py`.
                marker = folder.joinpath(*parts[:depth], "__init__.py")
                sources.modules.setdefault(".".join(parts[:depth]), marker)
                sources.texts.setdefault(marker, b"")
            names.extend(_imports(text))


def _neighbour(name: str, folder: Path) -> list[Path]:
    """The files of this module or package, if importing it here would find the one in the folder."""
    if name == "sparring" or name in sys.stdlib_module_names or not name.isidentifier():
        return []
    spec = PathFinder.find_spec(name, [*sys.path, str(folder)])
    if spec is None:
        return []
    places = {Path(place).resolve() for place in spec.submodule_search_locations or [spec.origin or ""]}
    if (folder / name).resolve() in places:
        return sorted((folder / name).rglob("*.py"))
    return [folder / f"{name}.py"] if (folder / f"{name}.py").resolve() in places else []


def _imports(text: bytes) -> Iterator[str]:
    """The top-level names that a file imports, anywhere in it."""
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):  # Whoever imports the file reports that, with its line.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be sent to the workers: {error.strerror}.") from error
