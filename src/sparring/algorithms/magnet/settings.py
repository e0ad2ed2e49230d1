"""The `magnet` section of an experiment, with the defaults that depend on the game."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from sparring.algorithms.settings import PlayingSettings, Schedule, default_schedule
from sparring.games.catalog import Game, is_compiled
from sparring.games.spec import GameSpec
from sparring.policies.settings import NetworkSettings
from sparring.settings import Count, Fraction, NonNegative, Whole

if TYPE_CHECKING:
    from sparring.algorithms.algorithm import Algorithm

_SMALL_OBSERVATION = 256
_FOR_LARGE_GAMES = {
    "entropy": Schedule(start=0.25, end=0.08),
    "pull": Schedule(start=0.3, end=0.3),
    "trace_decay": 0.85,
}
"""A large game's critic stays inexact, so the policy leans on it less, and mixes more."""


def _is_small(spec: GameSpec) -> bool:
    return max(spec.input_size(role.name) for role in spec.roles) <= _SMALL_OBSERVATION


class MagnetSettings(PlayingSettings):
    """These are the settings of regularised self-play. Weights are relative to the size of a usual payoff,
    and are shared among a seat's decisions in a game if there are more than two."""

    single_choice: ClassVar[bool] = True
    reads_state: ClassVar[bool] = True

    games: Count | Literal["auto"] = "auto"
    """This many games run side by side. `auto` is 256 for a compiled game with at most 256 inputs. For any
    other it is 64, since slower steps would leave a run too few updates."""
    learning_rate: Schedule = default_schedule(8e-3, 1.5e-3, shape="exponential")
    """This is SOAP's step size, for the policy and for the critic."""
    barrier: Schedule = default_schedule(0.02, 0.0012, shape="exponential")
    """This weighs KL(uniform || policy), which keeps every action in play. The policy pays for that with an
    exploitability in proportion to it."""
    entropy: Schedule = default_schedule(0, 0)
    """This weighs the entropy, which mixes actions whose values are too close for the critic to order. In a
    game of over 256 inputs it falls by default from 0.25 to 0.08."""
    pull: Schedule = default_schedule(0.5, 0.5)
    """This weighs KL(policy || magnet), which damps cycles. Learning slows as `pull * lag` grows. In a game
    of over 256 inputs it is by default 0.3."""
    lag: Fraction = 0.04
    """The magnet is a moving average of the policy's weights, over this share of the updates so far."""
    least_lag: NonNegative = 32.0
    """The magnet's average spans this many updates more. It damps only the cycles that it lags behind."""
    averaging: Fraction = 0.15
    """The published policy is such an average too, over this share. With 0 it is the policy that plays."""
    trace_decay: Fraction = 0.5
    """This is the λ of Expected SARSA. It applies once for each of a seat's own decisions. In a game of over
    256 inputs it is by default 0.85."""
    warmup: Whole | Literal["auto"] = "auto"
    """For a quarter of this many steps only the critic learns, and over the rest the policy's step size rises
    to its own. `auto` is 0, but a `start_from` never has this critic, and gets 256 updates or at most half
    the steps. With such a start, `learning_rate` is by default 5e-4 and `barrier` 0.002 throughout, and
    `entropy` stays at its usual end."""

    @property
    def minibatch(self) -> int:
        return self.steps_per_update

    def resolved(self, spec: GameSpec, hosted: bool) -> Self:
        games = 256 if _is_small(spec) and not hosted else 64
        decided = {
            key: value for key, value in (("games", games), ("warmup", 0)) if getattr(self, key) == "auto"
        }
        settings = super().resolved(spec, hosted).replace(**decided)
        return settings if _is_small(spec) else settings.replace(**self._unstated(_FOR_LARGE_GAMES))

    def for_trained_start(self, spec: GameSpec, hosted: bool, steps: int | Literal["auto"]) -> Self:
        """Give gentler defaults to a policy that has been trained. The usual ones would soon undo it."""
        usual = self.resolved(spec, hosted)
        constants = {"learning_rate": 5e-4, "barrier": 2e-3, "entropy": usual.entropy.end}
        gentle = {key: Schedule(start=value, end=value) for key, value in constants.items()}
        longest = 256 * usual.steps_per_update
        warmup = longest if steps == "auto" else min(longest, steps // 2)
        return self.replace(warmup=warmup if self.warmup == "auto" else self.warmup, **self._unstated(gentle))

    def _unstated(self, defaults: Mapping[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in defaults.items() if key not in self.model_fields_set}

    def network(self, spec: GameSpec, given: NetworkSettings) -> NetworkSettings:
        """Give the network, with narrow layers for a small game unless the experiment gives their widths."""
        network = given.replace(critic="shared") if given.critic == "auto" else given
        is_narrow = _is_small(spec) and "hidden" not in given.model_fields_set
        return network.replace(hidden=(64, 64)) if is_narrow else network

    def usual_steps(self, game: Game) -> int:
        return 10_000_000 if is_compiled(game) else 1_000_000

    def build(self, network: NetworkSettings, game: Game) -> "Algorithm":
        from sparring.algorithms.magnet.learning import Magnet

        return Magnet(network, int(self.games))

    def footprint(self, step: int, activations: int, seats: int, learners: int) -> dict[str, int]:
        return {"minibatch": (4 * activations + 8 * step * seats) * self.steps_per_update}
