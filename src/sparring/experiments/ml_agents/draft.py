"""An experiment while it is being translated, with an account of the original keys that went into it."""

from collections.abc import Iterator, Sequence
from typing import Any

from sparring.experiments.documents import Document, leaves, nested
from sparring.experiments.ml_agents.behaviors import line_of, relocated
from sparring.experiments.ml_agents.notes import Effect, Note
from sparring.experiments.parsing import KeyPath
from sparring.settings import fold


class Draft:
    """A draft is a translation under way, in which every key of the original is either used or in a note."""

    def __init__(self, original: Document) -> None:
        self.original = original
        self._values: dict[str, Any] = {}
        self._places: dict[KeyPath, KeyPath] = {}
        self._notes: list[Note] = []
        self._used: set[KeyPath] = set()
        self._noted: set[KeyPath] = set()
        self._leaves = list(leaves(original.data, in_lists=True))
        self._written = {each for path, _ in self._leaves for each in _prefixes(path)}

    def put(self, key: str, value: Any, sources: Sequence[KeyPath] = (), *, approximately: str = "") -> None:
        """Set a dotted key from these keys of the original. If it is set already, the first value stands."""
        written = self._given(sources)
        if self._values.setdefault(key, value) != value:
            reason = f"All learners share one {key}, which the first side's behaviour sets."
            self._add(written or sources[:1], "approximated", reason)
            return
        if sources:
            self._places.setdefault(tuple(key.split(".")), (written or sources)[0])
        self.use(written, approximately=approximately)

    def extend(self, key: str, item: Any, sources: Sequence[KeyPath]) -> None:
        """Add an item to the list under a dotted key, unless it is there already."""
        items = self._values.setdefault(key, [])
        items += [] if item in items else [item]
        self.put(key, items, sources)

    def use(self, paths: Sequence[KeyPath], *, approximately: str = "") -> None:
        """Record that these keys have had their effect, exactly or as the remark says."""
        self._used.update(map(_folded, paths))
        if approximately:
            self._add(self._given(paths), "approximated", approximately)

    def use_whole(self, section: KeyPath) -> None:
        """Record that this key and all that lies under it have had their effect."""
        self._used.update(path for path in self._written if _folded(section) in _prefixes(path))

    def no_effect(self, paths: Sequence[KeyPath], reason: str) -> None:
        self._add(self._given(paths), "no effect", reason)

    def unaccounted(self) -> Iterator[tuple[KeyPath, Any]]:
        """Yield the values of the original that nothing has used or remarked on so far."""
        for path, value in self._leaves:
            if _folded(path) not in self._used and self._noted.isdisjoint(_prefixes(path)):
                yield path, value

    def finished(self) -> tuple[Document, tuple[Note, ...]]:
        """Return the experiment, whose errors point at the original's lines, and the notes in their order."""
        sections = {key[:1]: place[:-1] for key, place in reversed(self._places.items())}
        notes = sorted(dict.fromkeys(self._notes), key=lambda note: note.line or 0)
        return relocated(nested(self._values), self.original, sections | self._places), tuple(notes)

    def _given(self, paths: Sequence[KeyPath]) -> list[KeyPath]:
        return [path for path in paths if _folded(path) in self._written]

    def _add(self, paths: Sequence[KeyPath], effect: Effect, reason: str) -> None:
        self._noted.update(map(_folded, paths))
        for path in paths:
            self._notes.append(Note(".".join(map(str, path)), line_of(self.original, path), effect, reason))


def _folded(path: KeyPath) -> KeyPath:
    return tuple(map(fold, path))


def _prefixes(path: KeyPath) -> list[KeyPath]:
    return [_folded(path[:length]) for length in range(1, len(path) + 1)]
