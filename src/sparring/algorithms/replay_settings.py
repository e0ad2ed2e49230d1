"""These are the settings of the algorithms that learn from a replay buffer."""

from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from sparring.algorithms.settings import PlayingSettings, Schedule, default_schedule
from sparring.games.catalog import Game
from sparring.games.spec import GameSpec
from sparring.settings import Count, Fraction, Positive

if TYPE_CHECKING:
    from sparring.algorithms.algorithm import Algorithm
    from sparring.policies.settings import NetworkSettings


class ReplaySettings(PlayingSettings):
    """What the algorithms with a replay buffer share."""

    replays: ClassVar[bool] = True
    single_choice: ClassVar[bool] = True

    length: Annotated[Count, Field(ge=2)] = 16
    """An update plays this many steps of each game, and so takes `games * length` steps."""
    capacity: Count = 65_536
    """The replay buffer holds this many transitions."""
    gradient_steps: Count = 16
    """An update takes this many gradient steps."""
    minibatch: Count = 256
    """A gradient step uses this many transitions."""
    learning_rate: Schedule = default_schedule(3e-3, 3e-4)
    """This is Adam's step size."""
    target_rate: Fraction = 0.02
    """The target networks move this share of the way after each gradient step."""
    reward_unit: Positive | Literal["auto"] = "auto"
    """Values are learned in multiples of this reward. `auto` is half the range of the learner's returns."""

    @model_validator(mode="after")
    def _holds_an_update(self) -> Self:
        if self.capacity < (steps := self.sized(hosted=False).steps_per_update):
            raise ValueError(f"capacity: it should hold at least one update, which is {steps:,} steps")
        return self

    def footprint(self, step: int, activations: int, seats: int, learners: int) -> dict[str, int]:
        buffers = 3 * step * self.capacity * learners
        return {"capacity": buffers, "minibatch": 4 * activations * self.minibatch}


class DQNSettings(ReplaySettings):
    """These are the settings of double deep Q-learning (van Hasselt et al. 2016)."""

    exploration: Schedule = default_schedule(0.2, 0.02)
    """This is the chance ε of a random move in training."""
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

    def build(self, network: "NetworkSettings", game: Game) -> "Algorithm":
        from sparring.algorithms.off_policy import DoubleDQN, OffPolicy

        rule = DoubleDQN(self.relative_temperature)
        return OffPolicy(rule, self.capacity, self.gradient_steps, self.minibatch)


class SACSettings(ReplaySettings):
    """These are the settings of soft actor-critic (Haarnoja et al. 2018; Christodoulou 2019)."""

    single_choice: ClassVar[bool] = False

    entropy: Schedule = default_schedule(0.5, 0.05)
    """The discrete actions aim for this fraction of a uniform choice's entropy."""
    deviation: Schedule = default_schedule(0.4, 0.1)
    """Continuous actions, which span ±1, aim for the entropy of a Gaussian with this standard deviation."""
    temperature: Positive = 1.0
    """This is the first weight of the discrete actions' entropy, in multiples of `reward_unit`. It is tuned
    towards its aim."""
    continuous_temperature: Positive = 0.03
    """This is the same for the continuous actions."""

    @field_validator("deviation")
    @classmethod
    def _has_entropy(cls, deviation: Schedule) -> Schedule:
        if min(deviation.start, deviation.end) == 0:
            raise ValueError("should stay above 0")
        return deviation

    def build(self, network: "NetworkSettings", game: Game) -> "Algorithm":
        from sparring.algorithms.off_policy import OffPolicy
        from sparring.algorithms.sac import SoftActorCritic

        rule = SoftActorCritic(network, self.temperature, self.continuous_temperature)
        return OffPolicy(rule, self.capacity, self.gradient_steps, self.minibatch)
