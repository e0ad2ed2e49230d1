"""This module finds the user's files that a run names, from any folder and after the project has moved.

A run's references stay as they were written, since they are also the names of its bots and opponents. Only
a file that is no longer in its place is sought elsewhere.
"""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from sparring import import_paths, plugins, provenance
from sparring.errors import InputError
from sparring.plugins import Move
from sparring.runs.folder import RunFolder
from sparring.runs.records import Manifest

_redirected: set[Path] = set()


def module_files(references: Collection[str]) -> dict[str, str]:
    """Give the file of each of the user's modules that these references import by name."""
    modules = sorted(provenance.modules_of(references))
    return {name: str(file) for name, file in modules if name.split(".")[-1] in (file.stem, file.parent.name)}


def moved_files(references: Collection[str]) -> dict[str, str]:
    """Give the present path of each file that these references name by an earlier one."""
    named = (Path(plugins.source_of(each)) for each in references if plugins.files([each]))
    return {str(file): str(now) for file in named if (now := plugins.present(file)) != file}


def redirect(folder: RunFolder, stored: Collection[str], ours: Collection[str]) -> set[str]:
    """Have a run use the caller's own code, in place of files of the same names that are gone.

    Its manifest then has no say in what is imported. Return the `stored` references that are still not ours.
    """
    _redirected.add(folder.path.resolve())
    foreign = set(stored) - set(ours)
    for old in sorted(each for each in foreign if plugins.files([each])):
        same = [each for each in ours if plugins.portable_name(each) == plugins.portable_name(old)]
        if len(same) == 1 and not plugins.exists(gone := Path(plugins.source_of(old))):
            plugins.shipped.moves.insert(0, Move(gone, Path(plugins.source_of(same[0]))))
            foreign.remove(old)
    return foreign


def allow(path: Path, references: Iterable[str], holder: object, trust: bool) -> None:
    """Refuse stored references that name code, unless the user trusts them. If so, let that code be found."""
    plugins.require_trust(references, holder, trust)
    if trust:
        restore(path)


def restore(path: Path) -> None:
    """Let this process import the code that a run names, given the run or a file in it.

    The manifest decides where Python looks, so call this only if the user trusts the run.
    """
    places = map(RunFolder, (path.resolve(), *path.resolve().parents[:2]))
    folder = next((each for each in places if each.exists), None)
    if folder is None or folder.path in _redirected:
        return
    with suppress(InputError):  # A policy file can be used without the manifest.
        manifest = folder.manifest()
        plugins.shipped.moves[:] = dict.fromkeys([*moves_of(folder, manifest), *plugins.shipped.moves])
        for name, file in manifest.modules.items():
            import_paths.seek([name], [import_paths.root_of(name, plugins.present(Path(file)))])


def moves_of(folder: RunFolder, manifest: Manifest) -> list[Move]:
    """List where the folders that held the run's code may be now, with the likeliest first."""
    run = folder.path.resolve()
    moves: list[Move] = []
    if manifest.location:  # If the run has moved, so may any folder that holds it.
        moves += map(Move, Path(manifest.location).parents, run.parents)
    for file in map(Path, manifest.source_paths):
        if not plugins.present(file, moves).exists():
            moves += _by_content(file, manifest, [Path.cwd(), *run.parents])
    moves += [Move(Path(old), plugins.present(Path(new), moves)) for old, new in manifest.moved.items()]
    return [move for move in moves if move.old != move.new]


def _by_content(file: Path, manifest: Manifest, places: list[Path]) -> Iterator[Move]:
    """Find a project that has moved apart from its run. Only the very same file shows that it is that one."""
    known = {each for hashes in manifest.sources.values() for each in hashes.split("+")}
    for place in places:
        for old in reversed(file.parents):
            if (found := place / file.relative_to(old)).is_file() and provenance.hash_of(found) in known:
                yield Move(old, place)
                return
