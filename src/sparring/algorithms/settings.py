"""The sections of an experiment that say how a learner learns.

They import an algorithm only to build it, so that an experiment file can be read without JAX.
"""

import math
from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from sparring.games.spec import GameSpec
from sparring.settings import Count, Fraction, NonNegative, Positive, Settings

if TYPE_CHECKING:
    from sparring.algorithms.algorithm import Algorithm
    from sparring.policies.settings import NetworkSettings


class Schedule(Settings):
    """A value that moves from `start` to `end` over the run's horizon. A plain number is a constant."""

    start: NonNegative
    """The value at step 0."""
    end: NonNegative
    """The value at the horizon, and after it."""
    shape: Literal["linear", "cosine", "exponential"] = "linear"
    """The path between them."""
    over: Annotated[Fraction, Field(gt=0)] = 1.0
    """The fraction of the horizon that the move takes."""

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


def _default(start: float, end: float) -> Any:
    return Field(default_factory=lambda: Schedule(start=start, end=end))


class PlayingSettings(Settings):
    """What the algorithms that play games share."""

    replays: ClassVar[bool] = False
    """The algorithm stores single decisions and learns from them again."""

    games: Count | Literal["auto"] = "auto"
    """Games that run side by side. `auto` is 256 for a compiled game and 64 for a hosted one."""
    length: Annotated[Count, Field(ge=2)] = 32
    """Steps of each game between updates. An update takes `games * length` steps."""
    discount: Fraction | Literal["auto"] = "auto"
    """Applied once for each of a seat's own decisions. `auto` is 1, but 0.99 for as long as at least half of
    the learner's games have been truncated, unless they declare a result."""

    @property
    def steps_per_update(self) -> int:
        return int(self.games) * self.length

    @abstractmethod
    def build(self, network: "NetworkSettings") -> "Algorithm": ...

    @abstractmethod
    def footprint(self, step: int, activations: int, seats: int, learners: int) -> dict[str, int]:
        """Estimate bytes by the setting that drives them, from those of a step and of a forward pass."""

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
    """Proximal policy optimisation (Schulman et al. 2017)."""

    epochs: Count = 4
    """Passes over an update's decisions."""
    minibatch: Count = 512
    """Decisions in a gradient step. With memory or messages, it is rounded to whole sequences or steps."""
    learning_rate: Schedule = _default(2e-3, 1e-4)
    """Adam's step size."""
    entropy: Schedule | None = None
    """Weight of the entropy bonus. By default it falls from 0.2 to 0.02, which keeps self-play from
    settling on a few lines of play; with continuous actions, from 0.01 to 0."""
    clip: Schedule = _default(0.2, 0.2)
    """How far from 1 the ratio of new to old probability is rewarded for moving."""
    ratio: Literal["joint", "each"] = "joint"
    """Clip the whole action's ratio, or else each dimension's or branch's, and average their losses."""
    mean_entropy: bool = False
    """Average a Gaussian's entropy over its dimensions. Otherwise it is their sum, as for branches."""
    kl: Schedule | None = None
    """Weight of a penalty on KL(old policy || new policy)."""
    gae_lambda: Fraction = 0.8
    """The λ of generalised advantage estimation."""
    value_weight: NonNegative = 0.5
    """Weight of the squared value error."""
    value_clip: Positive | Literal["clip"] | None = None
    """How far a value is rewarded for moving from its old estimate. `clip` follows that setting."""
    max_gradient_norm: Positive | None = 0.5
    """Each role's gradient is scaled down to this norm. With null, it never is."""
    normalise_advantages: bool = True
    """Standardise the advantages of each update."""

    def resolved(self, spec: GameSpec, hosted: bool) -> Self:
        continuous = any(role.layout.continuous for role in spec.roles)
        entropy = Schedule(start=0.01, end=0) if continuous else Schedule(start=0.2, end=0.02)
        return super().resolved(spec, hosted).replace(entropy=self.entropy or entropy)

    def build(self, network: "NetworkSettings") -> "Algorithm":
        from sparring.algorithms.ppo import STANDARD

        return STANDARD

    def footprint(self, step: int, activations: int, seats: int, learners: int) -> dict[str, int]:
        steps = self.steps_per_update
        return {
            "minibatch": 2 * activations * min(self.minibatch, steps * seats),
            "epochs": 12 * self.epochs * steps,
        }

    def at(self, progress: float) -> dict[str, float | None]:
        values = super().at(progress)
        return values | {"value_clip": values["clip"]} if self.value_clip == "clip" else values


class CuriositySettings(Settings):
    """A reward for surprise (Pathak et al. 2017), for PPO in games whose own rewards are sparse."""

    strength: Schedule = _default(0.02, 0.02)
    """The reward is this times the forward model's error, and at most 1 a step."""
    discount: Fraction = 0.99
    """Of that reward, which has its own critic."""
    hidden: Annotated[tuple[Count, ...], Field(min_length=1)] = (128, 128)
    """Widths of the encoder."""
    learning_rate: Schedule = _default(3e-4, 3e-4)
    """Adam's step size for the encoder, the two models and the critic."""
    gradient_steps: Count = 16
    """In each update, of 256 decisions each."""

    def wrap(self, algorithm: "Algorithm") -> "Algorithm":
        from sparring.algorithms.curiosity import Curious

        return Curious(algorithm, self.hidden, self.gradient_steps)

    def at(self, progress: float) -> dict[str, float | None]:
        return {
            "curiosity_strength": self.strength.at(progress),
            "curiosity_discount": self.discount,
            "curiosity_learning_rate": self.learning_rate.at(progress),
        }


class ReplaySettings(PlayingSettings):
    """What the algorithms with a replay buffer share."""

    replays: ClassVar[bool] = True

    length: Annotated[Count, Field(ge=2)] = 16
    """Steps of each game between updates. An update takes `games * length` steps."""
    capacity: Count = 65_536
    """Transitions in the replay buffer."""
    gradient_steps: Count = 16
    """In each update."""
    minibatch: Count = 256
    """Transitions in each."""
    learning_rate: Schedule = _default(3e-3, 3e-4)
    """Adam's step size."""
    target_rate: Fraction = 0.02
    """How far the target networks follow after each gradient step."""
    reward_unit: Positive | Literal["auto"] = "auto"
    """Values are learned in multiples of this reward. `auto` is half the range of the learner's returns."""

    @model_validator(mode="after")
    def _holds_an_update(self) -> Self:
        if self.capacity < (steps := self.sized(hosted=False).steps_per_update):
            raise ValueError(f"capacity: it should hold at least one update, which is {steps:,} steps")
        return self

    def footprint(self, step: int, activations: int, seats: int, learners: int) -> dict[str, int]:
        return {
            "capacity": 3 * step * self.capacity * learners,
            "minibatch": 4 * activations * self.minibatch,
        }


class DQNSettings(ReplaySettings):
    """Double deep Q-learning (van Hasselt et al. 2016)."""

    exploration: Schedule = _default(0.2, 0.02)
    """The chance ε of a random move in training."""
    temperature: Positive | Literal["auto"] = "auto"
    """The policy is a softmax of Q over this. `auto` is a hundredth of `reward_unit`, which is nearly
    greedy. A number is an amount of reward, and makes an `auto` unit 1."""

    @property
    def relative_temperature(self) -> float:
        """The temperature in multiples of the resolved `reward_unit`."""
        return 0.01 if self.temperature == "auto" else self.temperature / float(self.reward_unit)

    def resolved(self, spec: GameSpec, hosted: bool) -> Self:
        unit = 1.0 if self.reward_unit == "auto" and self.temperature != "auto" else self.reward_unit
        return super().resolved(spec, hosted).replace(reward_unit=unit)

    def build(self, network: "NetworkSettings") -> "Algorithm":
        from sparring.algorithms.off_policy import DoubleDQN, OffPolicy

        return OffPolicy(
            DoubleDQN(self.relative_temperature), self.capacity, self.gradient_steps, self.minibatch
        )


class SACSettings(ReplaySettings):
    """Discrete soft actor-critic (Christodoulou 2019)."""

    entropy: Schedule = _default(0.5, 0.05)
    """The entropy to aim for, as a fraction of a uniform choice's."""
    temperature: Positive = 1.0
    """The first weight of the entropy, in multiples of `reward_unit`. It is then tuned towards that aim."""

    def build(self, network: "NetworkSettings") -> "Algorithm":
        from sparring.algorithms.off_policy import OffPolicy, SoftActorCritic

        return OffPolicy(
            SoftActorCritic(network, self.temperature), self.capacity, self.gradient_steps, self.minibatch
        )


class OracleSettings(Settings):
    """An oracle reads the game's tree and plays no games. Each of its updates counts as one step."""

    rate: Annotated[Fraction, Field(gt=0)] = 0.5
    """For `mixing`: how far an update moves towards the best response. `exact` goes all the way."""

    @property
    def steps_per_update(self) -> int:
        return 1
