"""The `scheme` section for the PSRO variants: its defaults, its learners, and what it refuses."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

from pydantic import Field

from sparring.errors import SettingError, require
from sparring.settings import Code, Count, Fraction, Positive
from sparring.training.config.placement import LearnerSettings, makeup
from sparring.training.schemes.gates import GateSettings, Plateau
from sparring.training.schemes.psro.anytime import AnytimePSRO
from sparring.training.schemes.psro.dch import DCH
from sparring.training.schemes.psro.fictitious_play import FictitiousPlay
from sparring.training.schemes.psro.meta_solver import ZERO_SUM
from sparring.training.schemes.psro.naive import NaivePSRO
from sparring.training.schemes.psro.pipeline import PipelinePSRO
from sparring.training.schemes.psro.rectified import RectifiedPSRO
from sparring.training.schemes.psro.sequential import PSRO
from sparring.training.schemes.settings import SchemeSettings, require_two_teams, with_learners

if TYPE_CHECKING:
    from sparring.games.spec import GameSpec
    from sparring.training.config.experiment import Experiment

VARIANTS: dict[str, type[PSRO]] = {
    "pipeline": PipelinePSRO,
    "sequential": PSRO,
    "naive": NaivePSRO,
    "dch": DCH,
    "rectified": RectifiedPSRO,
    "fictitious_play": FictitiousPlay,
    "anytime": AnytimePSRO,
}
_RESPONSES = 20


class PSROSettings(SchemeSettings):
    """In policy-space response oracles, each response joins the population, and the answer is a mixture."""

    responds: ClassVar[bool] = True
    takes_oracles: ClassVar[bool] = True

    kind: Literal["pipeline", "sequential", "naive", "dch", "rectified", "fictitious_play", "anytime"]
    workers: Annotated[Count, Field(le=256)] | Literal["auto"] = "auto"
    """Each population has this many learners. `auto` is 3 in the parallel schemes, and 1 in the others."""
    populations: Literal["auto", "shared", "per_seat"] = "auto"
    """The teams share one population, or each has its own. `auto` is `shared` unless their roles differ."""
    solver: (
        Literal["auto", "nash", "max_entropy_nash", "fictitious_play", "uniform", "replicator", "alpha_rank"]
        | Code
    ) = "auto"
    """This names a meta-solver, or your own. `auto` is `nash` in a zero-sum game, and else `replicator`."""
    assume_zero_sum: bool = False
    """If this is true, any game is treated as zero-sum, by taking the difference of the payoffs."""
    exploration: Fraction = 0.0
    """This share of a learner's games is spread evenly over all the policies that it could meet.
    `rectified` and `anytime` set their own mixtures, and do without it."""
    restart: Literal["fresh", "itself", "member"] = "fresh"
    """This says which weights a response starts from. A `member` is drawn from its side's meta-strategy.
    In `dch` every level goes on from itself."""
    payoffs: Literal["auto", "exact", "sampled"] = "auto"
    """This says how an entry of the payoff table is found. `auto` is exact if the game is small enough."""
    games: Annotated[Count, Field(ge=2)] = 1000
    """A sampled entry of the payoff table is the mean of this many games."""
    refresh: Count = 8
    """A learner's entries in the table are measured again after this many updates."""
    eta: Positive = 0.5
    """In `anytime`, this is the step size of the exponential weights, per unit of payoff and update."""

    @classmethod
    def takes(cls, kind: str, key: str) -> bool:
        """Some variants decide their workers, solver or populations themselves."""
        variant = VARIANTS[kind]
        decided = {
            "workers": not variant.parallel,
            "solver": variant.solver,
            "populations": variant.needs_shared_population,
        }
        return super().takes(kind, key) and not decided.get(key)

    def build(self) -> PSRO:
        return VARIANTS[self.kind](self)

    @property
    def payoff_method(self) -> tuple[Literal["auto", "exact", "sampled"], int]:
        return self.payoffs, self.games

    def with_code(self, change: Callable[[str, str], str]) -> Self:
        return self.replace(solver=change(self.solver, "scheme.solver"))

    def resolved(self, experiment: Experiment, spec: GameSpec) -> Experiment:
        require_two_teams(experiment, spec, self.kind)
        workers, populations = self._workers(), self._populations(spec)
        scheme = self.replace(workers=workers, populations=populations, solver=self._solver(spec))
        learners = scheme._learners(spec)
        gate = self._gate(experiment, len(learners))
        return with_learners(experiment.replace(scheme=scheme, gate=gate), learners, self.kind)

    def _workers(self) -> int:
        parallel = VARIANTS[self.kind].parallel
        workers = (3 if parallel else 1) if self.workers == "auto" else self.workers
        if workers > 1 and not parallel:
            raise SettingError("scheme.workers", f"{self.kind} has one learner. For more, use pipeline.")
        return workers

    def _populations(self, spec: GameSpec) -> str:
        key, equal = "scheme.populations", makeup(spec, 0) == makeup(spec, 1)
        shared = equal if self.populations == "auto" else self.populations == "shared"
        require(equal or not shared, key, "teams with different roles cannot share one")
        fits = shared or not VARIANTS[self.kind].needs_shared_population
        require(fits, key, f"{self.kind} needs a shared population")
        return "shared" if shared else "per_seat"

    def _solver(self, spec: GameSpec) -> str:
        variant, zero_sum = VARIANTS[self.kind], spec.zero_sum or self.assume_zero_sum
        usual = variant.solver or ("nash" if zero_sum else "replicator")
        solver = usual if self.solver == "auto" else self.solver
        fixed = f"{self.kind} has its own way to mix. For another, use sequential."
        require(variant.solver in (None, solver), "scheme.solver", fixed)
        require(
            zero_sum or not (variant.needs_zero_sum or solver in ZERO_SUM),
            "scheme",
            f"{self.kind if variant.needs_zero_sum else solver} is for zero-sum games, and {spec.name} does "
            "not declare itself one. Set scheme.assume_zero_sum, or use pipeline with replicator or "
            "alpha_rank.",
        )
        return solver

    def _learners(self, spec: GameSpec) -> dict[str, LearnerSettings]:
        names = tuple(f"worker_{number}" for number in range(int(self.workers)))
        if self.populations == "shared":
            return dict.fromkeys(names, LearnerSettings(opponents=names))
        pinned = [LearnerSettings(seat=spec.teams.tolist().index(team)) for team in (0, 1)]
        return {f"{name}_team_{team}": pinned[team] for name in names for team in (0, 1)}

    def _gate(self, experiment: Experiment, learners: int) -> GateSettings:
        """The default is the plateau rule, paced for about 20 responses from each learner."""
        gate, update = experiment.gate or Plateau(), experiment.training.steps_per_update
        if not isinstance(gate, Plateau):
            return gate
        if not experiment.has_oracles:
            return gate.resolved(max(2 * update, int(experiment.steps) // (learners * _RESPONSES)), update)
        if updates := VARIANTS[self.kind].oracle_updates:
            return gate.resolved(updates, 1, 1)
        return gate.resolved(1, 1, 1 if experiment.algorithm == "exact" else 100)
