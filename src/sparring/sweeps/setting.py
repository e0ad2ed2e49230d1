"""A sweep's settings and plans, and what makes two settings the same."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from sparring import plugins, provenance
from sparring.errors import InputError
from sparring.grouping import group_by_key
from sparring.runs.policies import parse_policy
from sparring.settings import Settings
from sparring.sweeps.defaults import Outline, outline_of

DECIDES_NOTHING = ("checkpoint", "loggers")
"""These keys change no result, so they are no part of a setting's identity."""
ID_LENGTH = 16
_LONGEST_NAME = 100


class Setting(BaseModel):
    """A setting is one experiment of a sweep, without a seed. A field's alias is its key in stored plans."""

    model_config = ConfigDict(frozen=True, defer_build=True, populate_by_name=True)

    id: Annotated[str, Field(pattern=f"^[0-9a-f]{{{ID_LENGTH}}}$")]
    index: int
    """This is its place in the file's grid, in which the first key varies fastest."""
    subject: str
    """The subject is the problem or the game. Only settings with the same subject are compared."""
    parameters: dict[str, Any]
    experiment: dict[str, Any] = Field(alias="setting")
    """This is the whole experiment, with every default decided."""
    portable_names: dict[str, str] = Field(default_factory=dict, alias="contents")
    """Each piece of code and each policy that it names has a name that is the same on every machine."""
    given: Outline = None
    """These keys were given, and the others took their defaults."""
    files: dict[str, str] | None = Field(default_factory=dict)
    """These are the hashes of the user's code and data, by path. Format 1 has `fingerprints` instead."""
    fingerprints: dict[str, str] = Field(default_factory=dict)
    misread: str | None = None
    """This says why its runs are not what its file says, if an earlier release misread the file."""

    @classmethod
    def of(
        cls,
        subject: str,
        asked: Settings,
        experiment: dict[str, Any],
        references: Iterable[str] = (),
        files: Iterable[Path] = (),
    ) -> "Setting":
        """Describe what was `asked` for and resolved to `experiment`. Planning adds the index and the id."""
        names = {reference: portable_name(reference) for reference in references}
        given = asked.model_dump(mode="json", exclude_unset=True, exclude={"seed", *DECIDES_NOTHING})
        return cls(
            id="0" * ID_LENGTH,
            index=0,
            subject=subject,
            parameters={},
            experiment=experiment,
            portable_names=names,
            given=outline_of(canonical(given, names)),
            files={str(file): _hash(file) for file in files},
        )

    def describe(self, file_name: str) -> str:
        parameters = f" ({label(self.parameters)})" if self.parameters else ""
        return f"setting {self.index} of {file_name}{parameters}"

    def identity(self) -> dict[str, Any]:
        """Return all that decides its results, in a form that is the same on every machine."""
        decided = {key: value for key, value in self.experiment.items() if key not in DECIDES_NOTHING}
        if len(learners := self.experiment.get("learners", ())) > 1:
            decided["turns"] = list(learners)  # They take turns in this order, which a digest would ignore.
        return canonical(decided, self.portable_names) | ({"files": self.file_hashes()} if self.files else {})

    def file_hashes(self) -> dict[str, str]:
        """Return a short hash for each name of a file, whatever its folder."""
        named = group_by_key((Path(path).name, known) for path, known in (self.files or {}).items())
        return {name: digest(sorted(hashes)) for name, hashes in named.items()}

    def edited_files(self) -> list[str]:
        """Return its files that have another content now. Those that this machine lacks do not count."""
        files = self.files or {}
        return [name for name, known in files.items() if Path(name).is_file() and _hash(Path(name)) != known]

    def require_unchanged(self) -> None:
        """Refuse to file new code's results under the old code's id, as a job that starts late might."""
        policies = {each: name for each, name in self.portable_names.items() if not plugins.names_code(each)}
        replaced = [each for each, name in policies.items() if portable_name(each) != name]
        if changed := self.edited_files() + replaced:
            raise InputError(f"{changed[0]} has changed since the sweep was launched. Launch it again.")


class Plan(BaseModel):
    """A plan holds the settings and the seeds that one experiment file asked for when it was launched."""

    model_config = ConfigDict(frozen=True, defer_build=True, populate_by_name=True)

    name: str
    file: str | None
    family: Literal["prediction", "training"]
    measures: Annotated[list[str], Field(min_length=1)]
    """Settings are ranked by the first of these metrics that they recorded."""
    first_seed: int
    runs: int
    settings: list[Setting] = Field(alias="points")
    defaults: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Its settings took these defaults, by subject. Later launches into the folder take them too."""
    launched: float = 0.0

    @property
    def seeds(self) -> range:
        return range(self.first_seed, self.first_seed + self.runs)

    @property
    def subjects(self) -> set[str]:
        return {setting.subject for setting in self.settings}

    @property
    def records_only_errors(self) -> bool:
        """Tell whether every metric is an error, which falls as a run learns."""
        return self.family == "prediction"

    @property
    def file_name(self) -> str:
        """The name is the same for every launch that asks for the same runs."""
        settings = [[each.id, each.parameters] for each in self.settings]
        return f"{path_name(self.name)}-{digest([self.name, self.first_seed, self.runs, settings])}.json"

    def chosen(self, index: int | None = None) -> list[Setting]:
        """Return that setting, or all but repeats. Two that differ in a key without effect share an id."""
        distinct: dict[tuple[str, str], Setting] = {}
        for setting in self.settings if index is None else [self.settings[index]]:
            distinct.setdefault((setting.id, label(setting.parameters)), setting)
        return list(distinct.values())

    def path_of(self, setting: Setting) -> Path:
        """Return where a setting's first results go, within the sweep's folder."""
        readable = path_name(label(setting.parameters, ","))
        return Path(path_name(setting.subject), path_name(self.name), f"{readable}-{setting.id}")


def subject_of(name: str) -> str:
    """Return the name of a game or a problem without its folders, which differ between machines."""
    return re.sub(r"^((race:)?python:).*[/\\]", r"\1", name)


def portable_name(reference: str) -> str:
    """Return a name that is the same on another machine: a policy's hash, or code without its folders."""
    is_code = plugins.names_code(reference)
    return plugins.portable_name(reference) if is_code else parse_policy(reference).fingerprint()


def arguments_in(experiment: Any) -> Iterator[Any]:
    """Yield every section of arguments in an experiment, which may name files that it reads, and its logs."""
    if isinstance(experiment, Mapping):
        for key, value in experiment.items():
            yield from [value] if key in ("args", "algorithm_args", "files") else arguments_in(value)
    elif isinstance(experiment, list):
        for item in experiment:
            yield from arguments_in(item)


def canonical(value: Any, names: Mapping[str, str] | None = None) -> Any:
    """Return plain data in which 1.0 is 1, and any key or text in `names` has its other name."""

    def plain(item: Any) -> Any:
        whole = isinstance(item, float) and item.is_integer() and abs(item) < 2**63
        return int(item) if whole else (names or {}).get(item, item)

    return _mapped(value, plain)


def renamed(value: Any, names: Mapping[str, str]) -> Any:
    """Return plain data in which any key or text in `names` has its other name."""
    return _mapped(value, lambda item: names.get(item, item))


def digest(value: Any) -> str:
    """Return a short hash of plain data, which ignores the order of keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:ID_LENGTH]


def spell(value: Any) -> str:
    """Write a value as one would type it after `--set KEY=`."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def label(parameters: Mapping[str, Any], separator: str = " ") -> str:
    return separator.join(f"{key}={spell(value)}" for key, value in parameters.items())


def path_name(text: str) -> str:
    """Turn any text into one part of a path, which no shell or file system treats specially."""
    plain = re.sub(r"[^\w.,=+-]+", "_", text).lstrip("._-")
    return plain.encode()[:_LONGEST_NAME].decode(errors="ignore").rstrip("._") or "setting"


def _mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, Mapping):
        return {change(key): _mapped(item, change) for key, item in value.items()}
    return [_mapped(item, change) for item in value] if isinstance(value, list | tuple) else change(value)


def _hash(file: Path) -> str:
    status = file.stat() if file.exists() else None  # A worker may only have been sent it.
    return _hash_once(file, status and (status.st_ctime_ns, status.st_size))


@lru_cache(maxsize=4096)
def _hash_once(file: Path, version: tuple[int, int] | None) -> str:
    return provenance.hash_of(file)
