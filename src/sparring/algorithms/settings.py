"""The sections of an experiment that say how a learner learns.

They import an algorithm only to build it, so that an experiment file can be read without JAX.
"""

import math
from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from sparring.games.catalog import Game, is_compiled
from sparring.games.spec import GameSpec
from sparring.settings import Count, Fraction, NonNegative, Positive, Settings, Whole

if TYPE_CHECKING:
    from sparring.algorithms.algorithm import Algorithm, Numbers
    from sparring.policies.actors import Actor
    from sparring.policies.network import Networks
    from sparring.policies.settings import NetworkSettings


class Schedule(Settings):
    """A schedule moves a value from `start` to `end` during the run. A plain number is a constant."""

    start: NonNegative
    """This is the value at step 0."""
    end: NonNegative
    """This is the value when the move is over, and after that."""
    shape: Literal["linear", "cosine", "exponential"] = "linear"
    """This is the path between the two."""
    over: Annotated[Fraction, Field(gt=0)] = 1.0
    """The move takes this fraction of the run, or in PSRO of a response."""

    @model_validator(mode="before")
    @classmethod
    def _from_number(cls, value: Any) -> Any:
        if value is None or value == {}:
            raise ValueError("is empty. Give a number, or a start and an end")
        return value if isinstance(value, dict | Schedule) else {"start": value, "end": value}

    @model_validator(mode="after")
    def _reachable(self) -> "Schedule":
        if self.shape == "exponential" and min(self.start, self.end) == 0:
            raise ValueError(
                "an exponential schedule cannot start or end at 0. Use a small number, or linear"
            )
        return self

    def at(self, progress: float) -> float:
        """Give the value after this fraction of the horizon."""
        progress = min(progress / self.over, 1.0)
        if self.shape == "exponential":
            return self.start * (self.end / self.start) ** progress
        if self.shape == "cosine":
            progress = (1 - math.cos(math.pi * progress)) / 2
        return self.start + (self.end - self.start) * progress


def default_schedule(start: float, end: float, **path: Any) -> Any:
    return Field(default_factory=lambda: Schedule(start=start, end=end, **path))


class PlayingSettings(Settings):
    """What the algorithms that play games share."""

    replays: ClassVar[bool] = False
    """The algorithm stores single decisions and learns from them again."""
    single_choice: ClassVar[bool] = False
    """The algorithm needs an action to be one choice from a list."""
    reads_state: ClassVar[bool] = False
    """The algorithm reads the game's global state, whether or not its networks do."""

    games: Count | Literal["auto"] = "auto"
    """This many games run side by side. `auto` is 256 for a compiled game and 64 for a hosted one."""
    length: Annotated[Count, Field(ge=2)] = 32
    """An update plays this many steps of each game, and so takes `games * length` steps."""
    discount: Fraction | Literal["auto"] = "auto"
    """This applies once for each of a seat's own decisions. `auto` is 1, but 0.99 for as long as at least
    half of the learner's games have been truncated, unless they declare a result."""

    @property
    def steps_per_update(self) -> int:
        return int(self.games) * self.length

    @property
    def follows_teams(self) -> bool:
        """Whether a transition ends at the team's next decision, and not only at the seat's own."""
        return False

    @abstractmethod
    def build(self, network: "NetworkSettings", game: Game) -> "Algorithm": ...

    @abstractmethod
    def footprint(self, step: int, activations: int, seats: int, learners: int) -> dict[str, int]:
        """Estimate bytes by the setting that drives them, from those of a step and of a forward pass."""

    def actor(self, spec: GameSpec, networks: "Networks", numbers: "Numbers") -> "Actor | None":
        """Give the actor that plays the learner's training games, unless that is its networks alone."""
        return None

    def usual_steps(self, game: Game) -> int:
        """Give the budget of a run that states none."""
        return 3_000_000 if is_compiled(game) else 500_000

    def fixed(self) -> Self:
        """Keep the settings that fix the shape of an update, so that other numbers compile nothing new."""
        return self.replace(**dict(self) | dict.fromkeys([*self.at(0), "discount"]))

    def sized(self, hosted: bool) -> Self:
        return self.replace(games=64 if hosted else 256) if self.games == "auto" else self

    def resolved(self, spec: GameSpec, hosted: bool) -> Self:
        """Give these settings with every default decided that the game's description decides."""
        discount = 1.0 if self.discount == "auto" and not spec.truncates else self.discount
        return self.sized(hosted).replace(discount=discount)

    def at(self, progress: float) -> dict[str, float | None]:
        """Give every number that fixes no shape, with the schedules after this fraction of the horizon."""
        values = {name: value.at(progress) if isinstance(value, Schedule) else value for name, value in self}
        return {name: value for name, value in values.items() if value is None or isinstance(value, float)}


class PPOSettings(PlayingSettings):
    """These are the settings of proximal policy optimisation (Schulman et al. 2017)."""

    epochs: Count = 4
    """An update makes this many passes over its decisions."""
    minibatch: Count = 512
    """A gradient step uses this many decisions, in whole sequences or steps with memory or messages."""
    learning_rate: Schedule = default_schedule(2e-3, 1e-4)
    """This is the optimiser's step size."""
    optimiser: Literal["adam", "soap"] = "adam"
    """SOAP (Vyas et al. 2024) is Adam in bases that it fits to each matrix's gradients. It costs more for
    each minibatch, and can learn more from it."""
    entropy: Schedule | None = None
    """This weighs the entropy bonus. By default it falls from 0.2 to 0.02, which keeps self-play from
    settling on a few lines of play. With continuous actions it falls from 0.01 to 0."""
    clip: Schedule = default_schedule(0.2, 0.2)
    """The ratio of new to old probability is rewarded for moving at most this far from 1."""
    ratio: Literal["joint", "each"] = "joint"
    """PPO clips the `joint` action's ratio, or that of `each` dimension or branch and averages the losses."""
    mean_entropy: bool = False
    """If this is true, a Gaussian's entropy is the mean over its dimensions, and not their sum."""
    kl: Schedule | None = None
    """This weighs a penalty on KL(old policy || new policy)."""
    kl_target: Positive | None = None
    """The weight `kl`, by default 0.2, grows by half after an update whose KL is over twice this, and halves
    after one whose KL is under half of it."""
    gae_lambda: Fraction = 0.8
    """This is the λ of generalised advantage estimation."""
    baseline: Literal["value", "counterfactual"] = "value"
    """A return is compared with the seat's `value`, or with MA-POCA's `counterfactual` baseline, which also
    knows what its team-mates saw and did. The discount then applies at each step at which the team acts."""
    value_weight: NonNegative = 0.5
    """This weighs the squared value error."""
    value_clip: Positive | Literal["clip"] | None = None
    """A value is rewarded for moving at most this far from its old estimate. `clip` follows that setting."""
    max_gradient_norm: Positive | None = 0.5
    """Each role's gradient is scaled down to this norm. With null, it never is."""
    normalise_advantages: bool = True
    """If this is true, the advantages of each update are standardised."""
    warmup: Whole | Literal["auto"] = "auto"
    """For a quarter of this many steps only the critic learns, and over the rest the policy's step size rises
    to its own. `auto` is 8 updates if `start_from` has no critic, as after `imitate`, and otherwise 0.
    After such a start, `learning_rate` defaults to 3e-4 at first, and a discrete `entropy` to 0.02."""

    @property
    def follows_teams(self) -> bool:
        return self.baseline == "counterfactual"

    def resolved(self, spec: GameSpec, hosted: bool) -> Self:
        continuous = any(role.layout.continuous for role in spec.roles)
        entropy = Schedule(start=0.01, end=0) if continuous else Schedule(start=0.2, end=0.02)
        kl = self.kl or (Schedule(start=0.2, end=0.2) if self.kl_target else None)
        warmup = 0 if self.warmup == "auto" else self.warmup
        return super().resolved(spec, hosted).replace(entropy=self.entropy or entropy, kl=kl, warmup=warmup)

    def for_fitted_start(self, spec: GameSpec, hosted: bool) -> Self:
        """Give gentler defaults to a policy that has no critic. The usual ones would undo it in an update."""
        continuous = any(role.layout.continuous for role in spec.roles)
        entropy = None if continuous else Schedule(start=0.02, end=0.02)
        is_stated = "learning_rate" in self.model_fields_set
        return self.replace(
            learning_rate=self.learning_rate if is_stated else Schedule(start=3e-4, end=1e-4),
            entropy=self.entropy or entropy,
            warmup=8 * self.sized(hosted).steps_per_update if self.warmup == "auto" else self.warmup,
        )

    def build(self, network: "NetworkSettings", game: Game) -> "Algorithm":
        from sparring.algorithms.poca import POCA
        from sparring.algorithms.ppo import BY_OPTIMISER

        ppo = BY_OPTIMISER[self.optimiser]
        return POCA(ppo, network) if self.follows_teams else ppo

    def footprint(self, step: int, activations: int, seats: int, learners: int) -> dict[str, int]:
        rows = min(self.minibatch, self.steps_per_update * seats)
        return {"minibatch": 2 * activations * rows, "epochs": 12 * self.epochs * self.steps_per_update}

    def at(self, progress: float) -> dict[str, float | None]:
        values = super().at(progress)
        return values | {"value_clip": values["clip"]} if self.value_clip == "clip" else values


class CuriositySettings(Settings):
    """Curiosity rewards surprise (Pathak et al. 2017). It helps PPO where a game's rewards are sparse."""

    strength: Schedule = default_schedule(0.02, 0.02)
    """The reward is this times the forward model's error, and at most 1 a step."""
    discount: Fraction = 0.99
    """This discounts that reward, which has its own critic."""
    hidden: Annotated[tuple[Count, ...], Field(min_length=1)] = (128, 128)
    """These are the widths of the encoder's layers."""
    learning_rate: Schedule = default_schedule(3e-4, 3e-4)
    """This is Adam's step size for the encoder, the two models and the critic."""
    gradient_steps: Count = 16
    """An update takes this many gradient steps, each of 256 decisions."""

    def wrap(self, algorithm: "Algorithm") -> "Algorithm":
        from sparring.algorithms.curiosity import Curious

        return Curious(algorithm, self.hidden, self.gradient_steps)

    def at(self, progress: float) -> dict[str, float | None]:
        return {
            "curiosity_strength": self.strength.at(progress),
            "curiosity_discount": self.discount,
            "curiosity_learning_rate": self.learning_rate.at(progress),
        }


class CFRSettings(Settings):
    """CFR solves the game's tree and plays no games. Each of its iterations counts as one step."""

    target: NonNegative = 0.001
    """The run ends once its exploitability is at most this, in the game's utility."""

    @property
    def steps_per_update(self) -> int:
        return 10  # Measuring the exploitability costs about as much as two iterations.


class OracleSettings(Settings):
    """An oracle reads the game's tree and plays no games. Each of its updates counts as one step."""

    rate: Annotated[Fraction, Field(gt=0)] = 0.5
    """An update of `mixing` moves this share of the way to the best response. `exact` goes all the way."""

    @property
    def steps_per_update(self) -> int:
        return 1
