"""A plan: the settings and seeds that one experiment file asked for when it was launched."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from sparring.experiments.sweeps.identity import ID_LENGTH, canonical, digest, label, path_name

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
    """For each Python file or policy that it names, a name that covers the content and not the place."""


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


def deciding(setting: dict[str, Any], contents: dict[str, str]) -> dict[str, Any]:
    """All that decides a setting's results, in a form that is the same on every machine."""
    decided = {key: value for key, value in setting.items() if key != "checkpoint"}
    if len(learners := setting.get("learners", ())) > 1:
        decided["turns"] = list(learners)  # They take turns in this order, which a digest would ignore.
    return canonical(decided, contents)
