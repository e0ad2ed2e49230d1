"""This module finds and hashes the user's code and data that a game or an experiment depends on.

Python reports every file that is opened and every module that is run (`sys.addaudithook`). It runs a module
only once, and a game may keep what it has read, so this module remembers what each line of the user's code
has loaded. A line that loads nothing in a later watch is taken to be using what it loaded before.
"""

import hashlib
import os
import pickle
import subprocess
import sys
import tempfile
import time
import traceback
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import platformdirs
import psutil

from sparring import plugins, user_modules
from sparring.objects import registry
from sparring.user_code import is_users
from sparring.user_modules import Module


class Hashes(dict[str, str]):
    """The SHA-256 of each file, under a name that stays the same when the project is moved."""

    files: tuple[Path, ...] = ()
    """The files' present paths."""


_Loaded = dict[tuple[Path, int], set[Path | Module]]
"""The data that each line of the user's code has read, and the modules that it has run."""


@dataclass(eq=False)
class _Watch:
    callers: set[FrameType]
    """The frames that were running when the watch began. What they open does not count."""
    loaded: _Loaded = field(default_factory=lambda: defaultdict(set))
    written: set[Path] = field(default_factory=set)


_watches: list[_Watch] = []
_loaded: _Loaded = defaultdict(set)
_arguments: set[Path] = set()
_found_for: dict[str, set[Path | Module]] = {}
_imported_at: WeakKeyDictionary[ModuleType, float] = WeakKeyDictionary()


@contextmanager
def watching(references: Collection[str], args: object = None) -> Iterator[Hashes]:
    """Give a dict that, once the block has opened these references, holds the hashes of all that they use.

    That is the user's modules that they import, the files that those read in the block, and the files that
    any text in `args` names. A module that was edited after this process imported it is imported afresh.
    """
    roots, began, hashes = _roots(references), time.time(), Hashes()
    _forget_edited(roots)
    with _watched(hooked=bool(roots)) as watch:
        yield hashes
    arguments = set(filter(Path.is_file, _paths_in(args)))
    _arguments.update(arguments)
    used = _used(roots, watch, request=repr((sorted(roots), args)) if roots else "") | arguments
    used |= _rest_of_folders(args, used)
    for module in _in_memory(used):
        _imported_at.setdefault(sys.modules[module.name], began)
    hashes.files = tuple(sorted(filter(plugins.exists, {_file(each) for each in used} - watch.written)))
    hashes.update(hashes_of(hashes.files) | registry.digests(references))


def hashes_of(files: Iterable[Path]) -> dict[str, str]:
    """Hash those files that exist, as `watching` does. Files of one name share an entry."""
    named = defaultdict(list)
    for file in filter(plugins.exists, files):
        named[_name(file)].append(hash_of(file))
    return {name: "+".join(sorted(named[name])) for name in sorted(named)}


def hash_of(file: Path) -> str:
    """Hash a file. Line ends do not count in code, since git may change them."""
    if file.suffix == ".py":
        return hashlib.sha256(plugins.content(file).replace(b"\r\n", b"\n")).hexdigest()
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def changed(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """Name the files that have another content now."""
    return sorted(name for name in before.keys() & now.keys() if before[name] != now[name])


def modules_of(references: Collection[str]) -> set[Module]:
    """Find the user's modules that these references import, or have been seen to load."""
    of_objects = (f"python:{name}:_" for name in registry.modules_of(references))
    return _users_modules(_reached(_roots([*references, *of_objects]), _loaded))


def _roots(references: Iterable[str]) -> set[Module]:
    return {module for reference in references if (module := user_modules.named_by(reference))}


def _users_modules(used: Iterable[Path | Module]) -> set[Module]:
    return {each for each in used if isinstance(each, Module) and is_users(each.file)}


def _used(roots: set[Module], watch: _Watch, request: str) -> set[Path | Module]:
    """Find what the roots use. A repeated `request` gets all that it got before, and no other's files."""
    earlier = {} if request in _found_for else {line: some - _arguments for line, some in _loaded.items()}
    _remember(watch.loaded)
    _found_for[request] = _reached(roots, earlier | watch.loaded) | _found_for.get(request, set())
    return _found_for[request]


def _remember(loaded: _Loaded) -> None:
    for line, some in loaded.items():
        _loaded[line] |= some


def _reached(
    roots: Iterable[Module],
    loaded: _Loaded,
    imports: Callable[[Module], set[Module]] = user_modules.imported_by,
) -> set[Path | Module]:
    reached: set[Path | Module] = set()
    waiting: set[Path | Module] = set(roots)
    while waiting:
        reached.add(each := waiting.pop())
        if isinstance(each, Module) and is_users(each.file) and plugins.exists(each.file):
            at_its_lines = (some for (file, _), some in loaded.items() if file == each.file)
            waiting |= set().union(imports(each), *at_its_lines) - reached
    return reached


def _forget_edited(roots: set[Module]) -> None:
    """Take out of `sys.modules` whatever may differ from its files, or else old code would get new hashes."""
    imports = cache(user_modules.imported_by)
    present = _in_memory(_reached(roots, _loaded, imports))
    if unseen := [module for module in present if sys.modules[module.name] not in _imported_at]:
        _remember(_import_elsewhere(unseen))
        _imported_at.update({sys.modules[each.name]: psutil.Process().create_time() for each in unseen})
    for module in _in_memory(_reached(roots, _loaded, imports)):
        files = {_file(each) for each in _reached([module], _loaded, imports)}
        if any(_edited(file, _imported_at.get(sys.modules[module.name], time.time())) for file in files):
            package, _, attribute = module.name.rpartition(".")
            getattr(sys.modules.get(package), "__dict__", {}).pop(attribute, None)
            del sys.modules[module.name]
            _found_for.clear()


def _in_memory(used: Iterable[Path | Module]) -> list[Module]:
    """List the user's imported modules, but for the running program, which must not run again."""
    running = {frame.f_globals.get("__name__") for frame in _stack() if frame.f_code.co_name == "<module>"}
    running.add("__main__")
    return [each for each in _users_modules(used) if each.name in sys.modules and each.name not in running]


def _edited(file: Path, since: float) -> bool:
    if file in plugins.shipped.texts or not file.exists():
        return False
    status = file.stat()  # On Windows, `st_ctime` is when the file was made.
    return (status.st_mtime if os.name == "nt" else status.st_ctime) > since


def _import_elsewhere(modules: list[Module]) -> _Loaded:
    """Find what these modules loaded when imported unwatched. Only a new process can show it."""
    program = f"import sys; sys.path[:] = sys.argv[2:]; import {__name__} as p; p._import_here(sys.argv[1])"
    with tempfile.TemporaryDirectory(prefix="sparring") as scratch:
        (exchange := Path(scratch, "modules")).write_bytes(pickle.dumps(modules))
        subprocess.run(
            [sys.executable, "-c", program, exchange, *map(str, sys.path)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=os.environ | {"JAX_PLATFORMS": "cpu"},
        )
        answer = pickle.loads(exchange.read_bytes())
    return answer if isinstance(answer, dict) else {}


def _import_here(exchange: str) -> None:
    with _watched(hooked=True) as watch:
        for module in pickle.loads(Path(exchange).read_bytes()):
            with suppress(Exception, SystemExit):  # What it has loaded until then still counts.
                user_modules.load(module)
    Path(exchange).write_bytes(pickle.dumps(dict(watch.loaded)))


@contextmanager
def _watched(*, hooked: bool) -> Iterator[_Watch]:
    if hooked:
        _install_hook()
    _watches.append(watch := _Watch(set(_stack())))
    try:
        yield watch
    finally:
        _watches.remove(watch)
        watch.callers.clear()
    ran = {file for some in watch.loaded.values() for file in some if _file(file).suffix == ".py"}
    modules = _by_file() if ran else {}
    for line, some in watch.loaded.items():
        watch.loaded[line] = {modules.get(_file(each), each) for each in some - watch.written}


def _by_file() -> dict[Path, Module]:
    modules = list(sys.modules.items())
    files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in modules}
    code = {name: _users_code(file) for name, file in files.items() if isinstance(file, str)}
    return {file: Module(name, file) for name, file in code.items() if file}


@cache
def _install_hook() -> None:
    """A hook cannot be removed, so a process that uses no code of the user's gets none."""

    def hook(event: str, details: tuple[Any, ...]) -> None:
        if _watches and event in ("open", "exec", "ctypes.dlopen"):
            with suppress(OSError, ValueError):  # The call itself will say what is wrong with its path.
                _note(event, details)

    sys.addaudithook(hook)


def _note(event: str, details: tuple[Any, ...]) -> None:
    name = getattr(details[0], "co_filename", None) if event == "exec" else details[0]
    if not isinstance(name, str | bytes | os.PathLike):
        return
    file = Path(os.fsdecode(name)).resolve()
    if file.suffix == ".pyc" or not is_users(file) or _is_cached(file):
        return
    for watch in _watches:
        if event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR):
            watch.written.add(file)
        elif file.is_file() and (line := _users_line(watch)):
            watch.loaded[line].add(file)


def _users_line(watch: _Watch) -> tuple[Path, int] | None:
    """Find the user's innermost running line, unless a library is importing or quoting source."""
    for frame in _stack():
        if frame in watch.callers or frame.f_globals.get("__name__") == "linecache":
            break
        if file := _users_code(frame.f_code.co_filename):
            return file, frame.f_lineno
        if frame.f_code.co_name == "<module>":
            break
    return None


@cache
def _users_code(name: str) -> Path | None:
    return file if not name.startswith("<") and is_users(file := Path(name).resolve()) else None


def _is_cached(file: Path) -> bool:
    config = getattr(sys.modules.get("jax"), "config", None)
    folders = (platformdirs.user_cache_dir("sparring"), getattr(config, "jax_compilation_cache_dir", None))
    return any(file.is_relative_to(Path(folder).resolve()) for folder in folders if folder)


def _stack() -> Iterator[FrameType]:
    return (frame for frame, _ in traceback.walk_stack(sys._getframe(1)))


def _rest_of_folders(args: object, used: set[Path | Module]) -> set[Path]:
    """A game that has read one file of a folder that `args` names, such as a level, may read any of them."""
    read = [each for each in used if isinstance(each, Path)]
    folders = (path for path in _paths_in(args) if path.is_dir() and not Path.cwd().is_relative_to(path))
    return {
        file
        for folder in folders
        for suffix in {each.suffix for each in read if each.is_relative_to(folder)}
        for file in folder.rglob(f"*{suffix}")
    }


def _paths_in(args: object) -> Iterator[Path]:
    if isinstance(args, str | os.PathLike):
        if os.path.exists(file := os.path.expanduser(args)):  # noqa: PTH110, PTH111 - They take any text.
            yield Path(file).resolve()
    elif isinstance(args, Mapping | list | tuple):
        for item in args.values() if isinstance(args, Mapping) else args:
            yield from () if isinstance(item, int | float) else _paths_in(item)


def _name(file: Path) -> str:
    """Name a file by itself and the packages that hold it."""
    top = next(folder for folder in file.parents if not plugins.exists(folder / "__init__.py"))
    return file.relative_to(top).as_posix()


def _file(used: Path | Module) -> Path:
    return used.file if isinstance(used, Module) else used
