"""A plan: the settings and seeds that one experiment file asked for when it was launched."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from sparring.sweeps.identity import ID_LENGTH, Outline, canonical, digest, label, path_name

Family = Literal["prediction", "training"]


class Point(BaseModel):
    """One setting of a sweep, without a seed."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    id: Annotated[str, Field(pattern=f"^[0-9a-f]{{{ID_LENGTH}}}$")]
    index: int
    """Its place in the file's grid, in which the first key varies fastest."""
    subject: str
    """The problem or the game. Only settings with the same subject are compared."""
    parameters: dict[str, Any]
    setting: dict[str, Any]
    """The whole experiment, resolved."""
    contents: dict[str, str] = Field(default_factory=dict)
    """For all the code and each policy that it names, a name that does not depend on the place."""
    given: Outline = None
    """The keys that were given. The others took their defaults."""
    files: dict[str, str] | None = Field(default_factory=dict)
    """By path, the hash of all the user's code and data that it uses. Format 1 has `fingerprints` instead."""
    fingerprints: dict[str, str] = Field(default_factory=dict)
    misread: str | None = None
    """Why its runs are not what its file says, if an earlier release is known to have misread that."""

    def deciding(self) -> dict[str, Any]:
        """All that decides its results, in a form that is the same on every machine."""
        decided = {key: value for key, value in self.setting.items() if key != "checkpoint"}
        if len(learners := self.setting.get("learners", ())) > 1:
            decided["turns"] = list(learners)  # They take turns in this order, which a digest would ignore.
        return canonical(decided, self.contents) | ({"files": self.file_hashes()} if self.files else {})

    def file_hashes(self) -> dict[str, str]:
        """A short hash for each name of a file."""
        named = defaultdict(list)
        for path, known in (self.files or {}).items():
            named[Path(path).name].append(known)
        return {name: digest(sorted(hashes)) for name, hashes in named.items()}


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    name: str
    file: str | None
    family: Family
    measures: Annotated[list[str], Field(min_length=1)]
    """The metrics to rank by, in order of preference."""
    first_seed: int
    runs: int
    points: list[Point]
    defaults: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """By subject, the defaults that its settings took. Later launches into the folder take them too."""
    launched: float = 0.0

    @property
    def seeds(self) -> range:
        return range(self.first_seed, self.first_seed + self.runs)

    @property
    def subjects(self) -> set[str]:
        return {point.subject for point in self.points}

    def chosen(self, index: int | None = None) -> list[Point]:
        """That one, or all but the repeats. Two that differ in a key without effect stay, and share an id."""
        distinct: dict[tuple[str, str], Point] = {}
        for point in self.points if index is None else [self.points[index]]:
            distinct.setdefault((point.id, label(point.parameters)), point)
        return list(distinct.values())

    @property
    def file_name(self) -> str:
        """The same for every launch that asks for the same runs."""
        asked = [self.name, self.first_seed, self.runs, [[each.id, each.parameters] for each in self.points]]
        return f"{path_name(self.name)}-{digest(asked)}.json"

    def place(self, point: Point) -> Path:
        """Where a setting's first results go, within the sweep's folder."""
        readable = path_name(label(point.parameters, ","))
        return Path(path_name(point.subject), path_name(self.name), f"{readable}-{point.id}")
