"""What a sweep's folder was asked for before: the defaults that it keeps, and the settings that it knows.

A stored setting is the one that a file asks for if the two agree in every key that either was given. So
neither a key that Sparring has gained nor a default that it has changed makes a finished setting a new one.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sparring import plugins
from sparring.sweeps import format_1
from sparring.sweeps.folder import SweepFolder
from sparring.sweeps.identity import Outline, digest, joined, part_of, renamed
from sparring.sweeps.plans import Plan, Point


class History:
    def __init__(self, folder: SweepFolder | None = None) -> None:
        self._folder = folder
        self.plans: Sequence[Plan] = folder.plans() if folder else []
        """Oldest first."""
        points = {point.id: point for plan in self.plans for point in plan.points}
        self._by_outline: dict[str, list[Point]] = defaultdict(list)
        for point in points.values():
            if folder and point.files is None:
                point = format_1.with_todays_policy_names(point, folder.path)
            self._by_outline[digest(point.given)].append(point)
        self._indexes: dict[tuple[str, str], dict[str, list[Point]]] = {}
        self._defaults: dict[str, dict[str, Any]] = defaultdict(dict)
        for plan in reversed(self.plans):
            for subject, defaults in plan.defaults.items():
                self._defaults[subject] |= {
                    key: value for key, value in defaults.items() if not _code_in(value)
                }

    def defaults(self, subject: str) -> Mapping[str, Any]:
        """For each key, the default of the first launch on this game or problem that had one."""
        return self._defaults.get(subject, {})

    def recognised(self, point: Point) -> Point:
        """The point with the id and the setting that the folder has for it, if it has one."""
        for stored in self._agreeing(point):
            ours = {name: reference for reference, name in point.contents.items()}
            places = {reference: ours.get(name, reference) for reference, name in stored.contents.items()}
            setting = renamed(stored.setting, places)
            if _code_in(setting) <= _code_in(point.setting) and self._has_same_files(stored, point):
                saving = {key: value for key, value in point.setting.items() if key == "checkpoint"}
                return point.model_copy(update={"id": stored.id, "setting": setting | saving})
        return point

    def _agreeing(self, point: Point) -> Iterator[Point]:
        for name, alike in self._by_outline.items():
            outline = joined(alike[0].given, point.given)
            if (key := (name, digest(point.given))) not in self._indexes:
                self._indexes[key] = defaultdict(list)
                for stored in alike:
                    self._indexes[key][_digest_of(stored, outline)].append(stored)
            yield from self._indexes[key].get(_digest_of(point, outline), ())

    def _has_same_files(self, stored: Point, point: Point) -> bool:
        if stored.files is not None:
            return stored.file_hashes() == point.file_hashes()
        assert self._folder is not None
        launches = (plan.launched for plan in self.plans if any(each.id == stored.id for each in plan.points))
        return not point.files or format_1.has_same_files(stored, point, min(launches), self._folder.path)


def _digest_of(point: Point, outline: Outline) -> str:
    deciding = point.deciding()
    return digest([part_of(deciding, outline), deciding.get("turns")])


def _code_in(value: Any) -> set[str]:
    """The code that plain data names. A folder may be a stranger's, so it must not add to the file's."""
    if isinstance(value, Mapping):
        return _code_in([*value, *value.values()])
    if isinstance(value, list):
        return set().union(*(_code_in(item) for item in value if not isinstance(item, int | float)))
    return {value} if isinstance(value, str) and plugins.names_code(value) else set()
