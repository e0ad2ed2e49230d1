"""These records hold what a run's manifest and checkpoints say, as validated data."""

from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from sparring.algorithms.description import Description
from sparring.metagame.bradley_terry import Dispersion, Pairing
from sparring.metagame.scoring import Scoring
from sparring.metagame.skills import Skill
from sparring.policies.files import Header


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True)


class _Game(Record):
    name: str
    args: dict[str, Any]


class _Kind(Record):
    kind: str


class _Stage(Record):
    name: str
    train: list[str] | None
    args: dict[str, Any]


class _Opponents(Record):
    fixed: dict[str, float]


class Outline(Record):
    """The outline is the part of an experiment that readers rely on. Only a resume validates the rest."""

    game: _Game
    seed: int
    steps: int
    algorithm: str
    scheme: _Kind
    matchmaker: _Kind
    gate: _Kind
    opponents: _Opponents
    network: dict[str, Any]
    evaluation: dict[str, Any]
    learners: dict[str, dict[str, Any]]
    stages: list[_Stage]


@dataclass(frozen=True)
class Change:
    """A change records that a copy of a run went on under other settings."""

    run: str
    """This is the path of the run that was copied."""
    steps: int
    settings: dict[str, tuple[Any, Any]]
    """Each dotted key has its old and its new value."""


class Manifest(Record):
    """The manifest describes a run. It is written once, when the run is created."""

    created: str
    versions: dict[str, str]
    threads: int
    """Results are bit-identical only between processes with the same number of threads."""
    experiment: dict[str, Any]
    """The experiment is resolved, so no default or `auto` is left to a later version's judgement."""
    description: Description = Field(default_factory=Description)
    """This is what the run's algorithm says about itself."""
    files: dict[str, str] = Field(default_factory=dict)
    """This holds the SHA-256 of each file of the run that is written once, by its path in the run."""
    sources: dict[str, str] = Field(default_factory=dict)
    """These are the hashes of the user's code and data, as `provenance` names them."""
    source_paths: list[str] = Field(default_factory=list)
    """The paths of those files are kept, so that the files can be checked without being imported."""
    modules: dict[str, str] = Field(default_factory=dict)
    """This gives the file of each of the user's modules, so that another shell can import them."""
    moved: dict[str, str] = Field(default_factory=dict)
    """A copy of a run keeps that run's references. This gives the files that had moved when it was made."""
    location: str | None = None
    """The run was made at this path, which shows where its project has gone if the two move together."""
    changes: list[Change] = Field(default_factory=list)
    """The experiment is what these have made of the first one. The oldest comes first."""
    sha256: str = Field(default="", exclude=True)
    """This is the hash of the manifest as it was read."""


class Member(Record):
    """A member is a frozen policy of the population."""

    number: int
    learner: str
    side: int
    steps: int
    sha256: str
    elo: float
    """The member's online Elo goes on moving as learners meet it."""
    skill: Skill | None = None
    """In a game with more than two seats, the member also has an online OpenSkill rating."""
    rated: bool = False
    """This is true once the member has played its rating games."""
    exploitability: float | None = None
    """It is known where the game is small enough to solve. For a member that plays one side of a zero-sum
    game, it is what the other side's best response earns, and so includes the game's value."""


class Rating(Record):
    """This is a Bradley-Terry rating on the Elo scale, with the random bot at 0, and its 95% interval."""

    value: float
    low: float
    high: float


class Standing(Record):
    """A standing is the result of a learner's latest evaluation."""

    steps: int
    rating: Rating
    scores: dict[str, float]
    """The learner has a score against each bot and outside policy."""
    places: dict[str, list[float]] = Field(default_factory=dict)
    """With more than two teams, this is its share of each finishing place among copies of each of those."""
    rivals: dict[int, tuple[float, float]] = Field(default_factory=dict)
    """For each member that the learner played, this holds its score and the number of games."""
    pairings: list[Pairing] = Field(default_factory=list)
    """These are the learner's own rating games. There are none if its newest snapshot's stood for them."""


class LearnerRecord(Record):
    header: Header
    teams: tuple[int, ...]
    """The learner learns in these teams."""
    steps: int = 0
    games: int = 0
    elo: float
    skill: Skill | None = None
    standing: Standing | None = None


class Position(Record):
    """A position says how far a run has come."""

    budget: int
    horizon: int | None = None
    """The schedules run over this many steps. Format 1 has none, and goes by the experiment's."""
    steps: int = 0
    updates: int = 0
    seconds: float = 0.0
    compile_seconds: float = 0.0
    stage: int = 0
    stage_name: str
    stage_start: int = 0
    stage_end: int | None = None
    """`resume --stage` sets this, in place of the stage's own ending."""
    stage_over: bool = False
    finished: bool = False
    saved_on_exit: bool = False
    """This is the checkpoint of a run that stopped or finished, and not of one that went on."""

    @property
    def steps_per_second(self) -> float | None:
        """The rate leaves out the time spent compiling, but not evaluation or saving."""
        return self.steps / (self.seconds - self.compile_seconds) if self.steps else None


@dataclass(frozen=True)
class Hardware:
    """This says what a run's learners train on."""

    platform: str = "cpu"
    """This is JAX's name for it, such as `cpu` or `gpu`."""
    kind: str = "cpu"
    """This is the device's own name, such as a GPU's model."""
    devices: int = 1
    """So many devices share each update."""
    kernels: str = "jax"
    """This is the instruction set of the C++ kernels that compute the layers, or `jax` without them."""
    kernel_trouble: str | None = field(default=None, compare=False)
    """This says why a CPU had no kernels."""

    def __str__(self) -> str:
        plural = "s" * (self.devices > 1)
        if self.platform == "cpu":
            path = "plain JAX" if self.kernels == "jax" else f"{self.kernels} kernels"
            return f"{self.devices} CPU device{plural} ({path})"
        return f"{self.devices} {self.platform.upper()}{plural} ({self.kind})"


class RunState(Record):
    """The state is the header of a checkpoint, whose tensors are the learners' weights and games."""

    position: Position
    learners: dict[str, LearnerRecord]
    members: list[Member] = Field(default_factory=list)
    guest_elo: dict[str, float] = Field(default_factory=dict)
    """This is the online Elo of the bots and outside policies that learners train against."""
    guest_skill: dict[str, Skill] = Field(default_factory=dict)
    pairings: list[Pairing] = Field(default_factory=list)
    """These are the rating games of members and bots, who go by their `rating_name`."""
    dispersion: Dispersion = Dispersion()
    """This says how widely the scores in those games vary."""
    scoring: Scoring | None = None
    """This says how the game of the latest stage is scored, once it has been played."""
    mixture: dict[int, list[float]] = Field(default_factory=dict)
    """If the run's final policy is a mixture, this holds each member's odds for each team."""
    exploitability: float | None = None
    """This is the final policy's at the latest evaluation, where the game is small enough to solve."""
    evaluated_at: int | None = None
    """That evaluation began at this step. Format 1 does not say, and CFR measures every update."""
    lessons: dict[str, int] = Field(default_factory=dict)
    """Each of an engine's parameters that has a curriculum has reached this lesson, counted from 0."""
    logs: dict[str, int] = Field(default_factory=dict)
    """So many bytes of each append-only file belong to this checkpoint."""
    log_checksums: dict[str, int] = Field(default_factory=dict)
    """This holds the CRC-32 of those bytes."""
    manifest_sha256: str | None = None
    """The run was trained under the manifest with this hash."""
    hardware: Hardware | None = None
    """The run last trained on this. Format 1 does not say, and used one device."""

    def belongs_to(self, manifest_sha256: str | None) -> bool:
        """Say whether this state may belong to the run with that manifest. Format 1 does not say."""
        return None in (self.manifest_sha256, manifest_sha256) or self.manifest_sha256 == manifest_sha256
