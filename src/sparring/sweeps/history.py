"""What a sweep's folder was asked for before: the defaults that it keeps, and the settings that it knows.

A stored setting is the one that a file asks for if the two agree in every key that either was given. So
neither a key that Sparring has gained nor a default that it has changed makes a finished setting a new one.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sparring import plugins
from sparring.grouping import group_by_key
from sparring.sweeps import format_1
from sparring.sweeps.defaults import Outline, as_section
from sparring.sweeps.folder import SweepFolder
from sparring.sweeps.setting import DECIDES_NOTHING, Plan, Setting, digest, renamed


class History:
    def __init__(self, folder: SweepFolder | None = None) -> None:
        self._folder = folder
        self.plans: Sequence[Plan] = folder.plans() if folder else []
        """The oldest plan comes first."""
        settings = {setting.id: setting for plan in self.plans for setting in plan.settings}
        self._by_outline: dict[str, list[Setting]] = defaultdict(list)
        for setting in settings.values():
            if folder and setting.files is None:
                setting = format_1.with_todays_policy_names(setting, folder.path)
            self._by_outline[digest(setting.given)].append(setting)
        self._indexes: dict[tuple[str, str], dict[str, list[Setting]]] = {}
        self._defaults: dict[str, dict[str, Any]] = defaultdict(dict)
        for plan in reversed(self.plans):
            for subject, defaults in plan.defaults.items():
                plain = {key: value for key, value in defaults.items() if not _code_in(value)}
                self._defaults[subject] |= plain

    def defaults(self, subject: str) -> Mapping[str, Any]:
        """Return, for each key, the default of the first launch on this game or problem that had one."""
        return self._defaults.get(subject, {})

    def identified(self, setting: Setting) -> Setting:
        """Give a setting the id and the experiment that the folder has for it, or else an id of its own."""
        ours = {name: reference for reference, name in setting.portable_names.items()}
        for stored in self._agreeing(setting):
            theirs = stored.portable_names.items()
            places = {reference: ours.get(name, reference) for reference, name in theirs}
            experiment = renamed(stored.experiment, places)
            if _code_in(experiment) <= _code_in(setting.experiment) and self._has_same_files(stored, setting):
                saving = {key: value for key, value in setting.experiment.items() if key in DECIDES_NOTHING}
                return setting.model_copy(update={"id": stored.id, "experiment": experiment | saving})
        return setting.model_copy(update={"id": digest(setting.identity())})

    def _agreeing(self, setting: Setting) -> Iterator[Setting]:
        """Yield the stored settings that agree with this one in every key that either was given."""
        for name, alike in self._by_outline.items():
            outline = _joined(alike[0].given, setting.given)
            if (key := (name, digest(setting.given))) not in self._indexes:
                self._indexes[key] = group_by_key((_digest_of(stored, outline), stored) for stored in alike)
            yield from self._indexes[key].get(_digest_of(setting, outline), ())

    def _has_same_files(self, stored: Setting, setting: Setting) -> bool:
        if stored.files is not None:
            return stored.file_hashes() == setting.file_hashes()
        assert self._folder is not None
        launches = (plan.launched for plan in self.plans for each in plan.settings if each.id == stored.id)
        return not setting.files or format_1.has_same_files(stored, setting, min(launches), self._folder.path)


def _digest_of(setting: Setting, outline: Outline) -> str:
    identity = setting.identity()
    return digest([_part_of(identity, outline), identity.get("turns")])


def _code_in(value: Any) -> set[str]:
    """Return the code that plain data names. A folder may be a stranger's, so it must not add to a file's."""
    if isinstance(value, Mapping):
        return _code_in([*value, *value.values()])
    if isinstance(value, list):
        return set().union(*(_code_in(item) for item in value if not isinstance(item, int | float)))
    return {value} if isinstance(value, str) and plugins.names_code(value) else set()


def _joined(first: Outline, second: Outline) -> Outline:
    """Return the outline that has the keys of both."""
    if first is None or second is None:
        return None
    return {key: _joined(first.get(key, {}), second.get(key, {})) for key in first | second}


def _part_of(value: Any, outline: Outline) -> Any:
    """Return what the data has at the outline's keys."""
    if outline is None or (section := as_section(value)) is None:
        return value
    return {key: _part_of(section[key], inner) for key, inner in outline.items() if key in section}
