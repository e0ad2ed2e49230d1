"""The runs and sweeps in the dashboard's folder, and their pages. Nothing outside that folder is shown."""

import os
import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from sparring.errors import InputError, SparringError
from sparring.reporting.dashboard.survey import Survey, kind_of, survey
from sparring.reporting.liveness import distant_holder
from sparring.reporting.views.comparison import Comparison, Listed, RunSummary, summarise, unreadable
from sparring.reporting.views.folder import absent_page, error_page, folder_page
from sparring.reporting.views.panels import Page
from sparring.reporting.views.run import run_page
from sparring.reporting.views.sweep import Overview, overview, sweep_page
from sparring.runs import folder as layout
from sparring.runs.run import Run
from sparring.storage.lock import is_locked
from sparring.sweeps.folder import SweepFolder
from sparring.sweeps.status import is_under_way

T = TypeVar("T")

_MOST_RUNS = 200
_QUEUE_SECONDS = 15
"""While a sweep's files stay as they are, SLURM is asked about it no more often than this."""
_READ_FOLDERS = ("checkpoints", layout.EVENTS)
_READ_FILES = (layout.MANIFEST, layout.ANSWER, *layout.LOGS, layout.RATINGS, layout.ACTIVITY, layout.LOCK)
_READ = (*_READ_FILES, *_READ_FOLDERS)
_UNREADABLE = (SparringError, OSError, LookupError, TypeError, ValueError)
"""One run whose files were edited or half copied must not take the others' page down."""


class NotFoundError(InputError):
    """The path is no folder within the dashboard's."""


class Library:
    """The library makes the pages of a folder, and keeps each until one of its files changes."""

    def __init__(self, root: Path) -> None:
        if root.exists() and not root.is_dir():
            advice = "Give a run, a sweep, or a folder that holds some."
            raise InputError(f"Cannot show {root}: it is a file. {advice}")
        self.root = root.resolve()
        self._pages = lru_cache(8)(lambda path, _: _steadily(run_page, path))
        self._summaries = lru_cache(4 * _MOST_RUNS)(lambda path, _: _steadily(summarise, path))
        self._overviews = lru_cache(_MOST_RUNS)(lambda path, _: overview(path))
        self._under_way = lru_cache(_MOST_RUNS)(lambda path, _: is_under_way(SweepFolder(path)))
        self._sources: dict[Path, set[Path]] = {}

    def page(self, path: str = "", chosen: Sequence[str] | None = None) -> Page:
        """Return the page of the run, sweep or folder at this relative path, comparing the `chosen` runs."""
        if not self.root.exists():
            return absent_page(self.root.name)
        folder = self._locate(path)
        try:
            page = self._page(folder, chosen)
        except _UNREADABLE as error:
            cause = str(error) if isinstance(error, SparringError) else f"Its files cannot be read: {error!r}"
            page = error_page(folder.name, cause)
        return page | {"trail": [(each.name, self._path(each)) for each in self._above(folder)]}

    def _above(self, folder: Path) -> list[Path]:
        return [each for each in reversed(folder.parents) if each.is_relative_to(self.root)]

    def _locate(self, path: str) -> Path:
        with suppress(OSError, ValueError, RuntimeError):
            if (folder := (self.root / path).resolve()).is_relative_to(self.root) and folder.is_dir():
                return folder
        raise NotFoundError(f"There is no folder '{path}' in {self.root.name}.")

    def _page(self, folder: Path, chosen: Sequence[str] | None) -> Page:
        if (kind := kind_of(folder)) == "run":
            return self._pages(folder, self._stamp(folder))
        found = survey(folder)
        if kind == "sweep":
            own = self._overview(folder, found)
            return sweep_page(folder.name, own, self._comparison(folder, found.runs, chosen, own))
        around = next((each for each in self._above(folder) if kind_of(each) == "sweep"), None)
        enclosing = self._overview(around, survey(around)) if around else None
        runs = self._comparison(folder, found.runs, chosen, enclosing)
        sweeps = [
            (self._path(sweep), _name(sweep, folder), self._overview_if_readable(sweep))
            for sweep in sorted(found.sweeps)
        ]
        return folder_page(folder.name, runs, sweeps, _unlisted(folder, found.links))

    def _comparison(
        self, folder: Path, runs: Sequence[Path], chosen: Sequence[str] | None, sweep: Overview | None
    ) -> Comparison:
        """List the newest runs, current ones first, and the chosen ones however old they are."""
        outdated = {run for run in runs if sweep and run.parent not in sweep["folders"]}
        ordered = sorted(runs, key=lambda run: (run in outdated, -_created(run)))
        named = {self.root / path for path in chosen or ()}
        listed = [
            Listed(self._path(run), _name(run, folder), self._summary(run), run in outdated)
            for place, run in enumerate(ordered)
            if place < _MOST_RUNS or run in named
        ]
        return Comparison(listed, len(runs), chosen)

    def _summary(self, run: Path) -> RunSummary:
        with suppress(*_UNREADABLE):
            return self._summaries(run, self._stamp(run))
        return unreadable()

    def _overview(self, sweep: Path, found: Survey) -> Overview:
        """Return a sweep's overview. An edit of its code or data outdates it, so those are watched too."""
        self._require_inside(found.links)
        stamp = found.version, frozenset((file, _version(file)) for file in self._sources.get(sweep, ()))
        made = self._overviews(sweep, stamp)
        self._sources[sweep] = made["sources"]
        is_left = made["finished"] < made["runs"]
        moment = found.version, time.monotonic() // _QUEUE_SECONDS
        return made | {"is_under_way": is_left and self._under_way(sweep, moment)}

    def _overview_if_readable(self, sweep: Path) -> Overview | None:
        with suppress(*_UNREADABLE):
            return self._overview(sweep, survey(sweep))
        return None

    def _stamp(self, run: Path) -> Hashable:
        """Return a value that changes when a file that the page reads does, or any file is deleted."""
        self._require_inside(run / name for name in _READ)
        nested = [file for name in _READ_FOLDERS for file in (run / name).rglob("*")]
        self._require_inside(nested)
        versions = frozenset((file, _version(file)) for file in (*run.iterdir(), *nested))
        return is_locked(run / layout.LOCK), distant_holder(run), versions

    def _require_inside(self, files: Iterable[Path]) -> None:
        for file in files:
            if file.is_symlink() and not Path(os.path.realpath(file)).is_relative_to(self.root):
                advice = "Start the dashboard on a folder that holds both."
                raise InputError(f"{self._path(file)} is a link that leads out of {self.root.name}. {advice}")

    def _path(self, folder: Path) -> str:
        return _name(folder, self.root)


def _steadily(view: Callable[[Run], T], path: Path) -> T:
    """View a run, and again if it ended meanwhile, since it would then seem to have crashed."""
    was_live = is_locked(path / layout.LOCK)
    made = view(Run(path))
    return view(Run(path)) if was_live and not is_locked(path / layout.LOCK) else made


def _unlisted(folder: Path, links: Iterable[Path]) -> list[str]:
    """Name the links to folders that are not below this one, since what they hold is not listed."""
    found = []
    for link in sorted(links):
        with suppress(OSError):  # It may lead where the user cannot look.
            if link.is_dir() and not link.resolve().is_relative_to(folder):
                found.append(_name(link, folder))
    return found


def _version(file: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        found = file.stat()
        return found.st_size, found.st_mtime_ns
    return None


def _created(run: Path) -> float:
    with suppress(OSError):
        return (run / layout.MANIFEST).lstat().st_mtime
    return 0.0


def _name(path: Path, within: Path) -> str:
    return path.relative_to(within).as_posix()
