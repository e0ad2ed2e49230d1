"""An experiment file is data. This module decides which of the code that it names needs `--trust`."""

import importlib.util
import inspect
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from sparring import plugins, provenance, user_modules
from sparring.errors import InputError
from sparring.experiments.anchoring import anchored_code, seek_code
from sparring.experiments.sources import Origin
from sparring.objects import registry
from sparring.runs import user_files
from sparring.user_code import is_users


class NamedCode(NamedTuple):
    """Code that a file names, and that the user has not named too."""

    name: str
    """The reference, with its file made absolute."""
    needs_trust: bool


def named_code(references: Iterable[str], origin: Origin) -> list[NamedCode]:
    """List the code among these references, which are spelt as in the file. Import none of it."""
    chosen = [each for each in references if origin.file and each not in origin.typed]
    for reference in chosen:
        seek_code(reference, origin)
    anchored = dict.fromkeys(anchored_code(each, origin) for each in chosen if plugins.names_code(each))
    names = (name for name in anchored if plugins.names_code(name) and not registry.names_object(name))
    return [NamedCode(name, origin.run is not None or _leads_elsewhere(name, origin)) for name in names]


def require_allowed(references: Collection[str], origin: Origin, trust: bool) -> None:
    """Refuse a file that names other code than the user's own, unless the user trusts it.

    The user's own code is imported, since only that shows where a factory was defined.
    """
    registry.require(set(references) - origin.typed if origin.file else (), origin.document.source)
    if trust and origin.run:
        user_files.restore(origin.run.path)
    code = [] if trust else named_code(references, origin)
    require_no_stored_code(code, origin)
    _refuse([each.name for each in code if each.needs_trust], origin)
    factories = [name for each in code if (name := plugins.factory_in(each.name)).startswith(plugins.PREFIX)]
    with provenance.watching(factories):  # Or else it would not see what they load.
        borrowed = [name for name in factories if not _is_own(_home(plugins.load_factory(name)), origin)]
    _refuse(borrowed, origin)


def require_no_stored_code(code: Iterable[NamedCode], origin: Origin) -> None:
    """A run's copy of its experiment is trusted no more than the run."""
    if origin.run:
        plugins.require_trust((each.name for each in code), origin.document.source, trust=False)


def _refuse(names: list[str], origin: Origin) -> None:
    if names:
        raise InputError(
            f"{', '.join(names)} is not your own code beside {origin.document.source} or under the current "
            "folder. If you trust the file, pass --trust (in Python, trust=True)."
        )


def _leads_elsewhere(reference: str, origin: Origin) -> bool:
    """Say whether a reference imports code that is not the user's own. Absent code runs nothing."""
    if program := plugins.program_of(reference):
        return not _is_own(program, origin)
    if module := user_modules.named_by(reference):
        return not _is_own(module.file, origin)
    for file in plugins.files([reference]):
        raise InputError(f"There is no file {file}")
    package = plugins.source_of(reference).partition(".")[0]
    return package in sys.modules or bool(package and importlib.util.find_spec(package))


def _home(factory: Any) -> Path | None:
    """Find the file that defines a function, a class or an object's class."""
    while isinstance(factory := inspect.unwrap(factory), partial):
        factory = factory.func
    defined = factory if inspect.isroutine(factory) or inspect.isclass(factory) else type(factory)
    with suppress(TypeError, OSError):  # It is built in.
        return Path(inspect.getfile(defined)).resolve()
    return None


def _is_own(file: Path | None, origin: Origin) -> bool:
    """Say whether code lies under the experiment's folder or the current one, and is no installed package."""
    if file is None or not is_users(file):
        return False
    roots = [root for root in (origin.folder.resolve(), Path.cwd().resolve()) if file.is_relative_to(root)]
    below = [folder for folder in file.parents if all(root in folder.parents for root in roots)]
    return bool(roots) and not any(map(_holds_packages, below))


def _holds_packages(folder: Path) -> bool:
    """Say whether a folder is a virtual or conda environment, another Python's library or a target of pip."""
    marks = ("pyvenv.cfg", "conda-meta", "os.py", "*.dist-info")
    return any(any(folder.glob(mark)) for mark in marks)
