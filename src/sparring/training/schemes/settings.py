"""The hooks by which a scheme's settings shape a run, and the checks that several schemes share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from sparring.errors import require
from sparring.settings import Settings
from sparring.training.schemes.matchmakers import Mixed
from sparring.training.schemes.scheme import Scheme

if TYPE_CHECKING:
    from sparring.algorithms.algorithm import Algorithm
    from sparring.games.spec import GameSpec
    from sparring.training.config.experiment import Experiment


class SchemeSettings(Settings):
    """The `scheme` section of an experiment. Each kind decides its own defaults, and builds its scheme."""

    replays: ClassVar[bool] = False
    """The scheme stores single decisions and learns from them again."""
    responds: ClassVar[bool] = False
    """Its learners' schedules start again with each response."""
    takes_oracles: ClassVar[bool] = False
    """Its learners may read the game's tree, in place of playing."""

    @abstractmethod
    def build(self) -> Scheme: ...

    def resolved(self, experiment: Experiment, spec: GameSpec) -> Experiment:
        """Fill in the learners and rules that the scheme decides, and refuse what it cannot work with."""
        return experiment

    def with_code(self, change: Callable[[str, str], str]) -> Self:
        """Give a copy in which `change(reference, key)` has renamed each piece of the user's code."""
        return self

    def wrap(self, algorithm: Algorithm) -> Algorithm:
        """Give the algorithm that the learners use, if the scheme adds to the experiment's."""
        return algorithm

    def at(self, progress: float) -> dict[str, float | None]:
        """Give the numbers that the scheme adds to an update, after this fraction of the horizon."""
        return {}

    def footprint(self, step_bytes: int) -> dict[str, int]:
        """Estimate the bytes that the scheme adds to each learner, by the setting that drives them."""
        return {}

    @property
    def playing_share(self) -> float | None:
        """If learners publish other weights than they play with, the share of games against the latter."""
        return None

    @property
    def payoff_method(self) -> tuple[Literal["auto", "exact", "sampled"], int]:
        """How an entry of the payoff table is found, and from how many games if it is sampled."""
        return "sampled", 0


def require_no_matchmaker(experiment: Experiment, scheme: str) -> None:
    """Refuse a matchmaker that a scheme with its own way to pick opponents would ignore."""
    problem = f"{scheme} picks its own opponents. Leave this out."
    require(experiment.matchmaker == Mixed(), "matchmaker", problem)
    for index, stage in enumerate(experiment.stages):
        require(not stage.matchmaker, f"stages.{index}.matchmaker", problem)


def require_two_teams(experiment: Experiment, spec: GameSpec, scheme: str) -> None:
    """Refuse what a scheme cannot do if it pits two populations against each other in a single stage."""
    teams = spec.num_teams
    require(teams == 2, "scheme", f"{scheme} needs two teams, and {spec.name} has {teams}")
    require(len(experiment.stages) <= 1, "stages", f"{scheme} has a single stage")
    require_no_matchmaker(experiment, scheme)


def with_learners(experiment: Experiment, learners: dict[str, Any], scheme: str) -> Experiment:
    """Give the experiment the learners that a scheme has made, unless it names others."""
    agrees = experiment.learners.keys() in (set(), learners.keys())
    require(agrees, "learners", f"{scheme} makes its own. Leave this out.")
    return experiment.replace(learners=learners)
