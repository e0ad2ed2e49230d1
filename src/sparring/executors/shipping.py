"""This module collects the user's Python files and objects for workers to use."""

from collections.abc import Collection
from pathlib import Path

from sparring import plugins, provenance
from sparring.errors import InputError
from sparring.objects import registry
from sparring.plugins import Sources
from sparring.user_modules import Module


def gather_sources(references: Collection[str]) -> Sources:
    """Collect the code that these references use. A package goes whole, since it may import by name."""
    used = [module for module in provenance.modules_of(references) if module.file.suffix == ".py"]
    sources = Sources({file: _read(file) for file in plugins.files(references)}, dict(used))
    sources.moves.extend(plugins.shipped.moves)
    sources.objects.update(registry.pickled(references))
    sources.texts.update({module.file: _read(module.file) for module in used})
    for package in {package for module in used if (package := _package_of(module))}:
        for file in package.rglob("*.py"):
            _add(sources, file, package.parent)
    return sources


def _package_of(module: Module) -> Path | None:
    """Find the folder of the outermost package that holds a module."""
    depth = module.name.count(".") + (module.file.stem == "__init__")
    folders = module.file.parents[depth - 1 : depth] if depth else ()
    return next((folder for folder in folders if folder.name == module.name.partition(".")[0]), None)


def _add(sources: Sources, file: Path, root: Path) -> None:
    parts = file.relative_to(root).with_suffix("").parts
    sources.texts[file] = _read(file)
    sources.modules[".".join(parts).removesuffix(".__init__")] = file
    for depth in range(1, len(parts)):  # A package need not have an `__init__.py`.
        marker = root.joinpath(*parts[:depth], "__init__.py")
        sources.modules.setdefault(".".join(parts[:depth]), marker)
        sources.texts.setdefault(marker, b"")


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be sent to the workers: {error.strerror}.") from error
