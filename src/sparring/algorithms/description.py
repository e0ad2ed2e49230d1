"""What an algorithm says about itself, so that its runs can be explained without importing it.

A run stores the description in its manifest. The dashboard and the diagnoses know algorithms by nothing else.
"""

from dataclasses import field, replace
from typing import Literal, Self

from pydantic import ConfigDict
from pydantic.dataclasses import dataclass

_CONFIG = ConfigDict(extra="forbid", defer_build=True)


@dataclass(frozen=True, config=_CONFIG)
class Metric:
    """A metric is a number that is logged at each update. Its chart has this title, above its meaning."""

    title: str
    meaning: str
    scale: Literal["linear", "from_zero", "share", "log"] = "linear"
    """The axis fits the values, includes 0, goes from 0 to 1, or is logarithmic."""


@dataclass(frozen=True, config=_CONFIG)
class Description:
    """A description says what an algorithm's numbers mean, and what to try when its run goes wrong."""

    metrics: dict[str, Metric] = field(default_factory=dict)
    """These are named as `improve` names them. A name also covers `NAME/PART`, as for each role."""
    advice: dict[Literal["cycling", "forgetting", "no_progress", "entropy_collapse"], str] = field(
        default_factory=dict
    )
    """For a kind of diagnosis, a sentence says which of the algorithm's own settings to change."""
    entropy: str | None = None
    """This names the metric that is the policy's entropy, if the algorithm stops exploring without any."""
    self_play_only: bool = False
    """The algorithm learns only against itself, so no advice names other opponents."""
    simulations: int | None = None
    """A learner that searches makes this many simulations a move in its rating games, which may be 0."""
    valued: bool = True
    """The policy that it publishes has a trained value head."""

    def including(self, metrics: dict[str, Metric]) -> Self:
        return replace(self, metrics=self.metrics | metrics)


_ENTROPY = Metric("Entropy", "How varied the policy's moves are, in nats.", "from_zero")
_Q_LOSS = Metric("Q loss", "The squared error of the action values, against their bootstrapped targets.")

# These stand apart from their algorithms, since runs of format 1 are given them where JAX is not imported.
OF_PPO = Description(
    {
        "ppo/entropy": _ENTROPY,
        "ppo/policy": Metric("Policy loss", "The surrogate loss. It need not fall as the policy improves."),
        "ppo/value": Metric("Value loss", "The critic's error in predicting the return."),
        "ppo/kl_weight": Metric("Weight of the KL penalty", "It adapts to ppo.kl_target.", "from_zero"),
        "ppo/kl": Metric("KL from the old policy", "How far an update moves the policy.", "from_zero"),
        "ppo/clipped": Metric(
            "Ratios clipped", "The share of decisions whose ratio moved by more than ppo.clip.", "from_zero"
        ),
    },
    {
        "cycling": "A larger ppo.entropy and ppo.kl damp a cycle.",
        "entropy_collapse": "Raise ppo.entropy, or lower ppo.learning_rate.",
    },
    entropy="ppo/entropy",
)
OF_DQN = Description({"dqn/error": _Q_LOSS})
OF_SAC = Description(
    {
        "sac/entropy": _ENTROPY,
        "sac/error": _Q_LOSS,
        "sac/temperature": Metric("Temperature", "The entropy's weight, which is tuned to meet sac.entropy."),
        "sac/deviation": Metric("Deviation", "The spread of continuous actions that span ±1.", "from_zero"),
        "sac/continuous_temperature": Metric(
            "Continuous temperature", "The weight of their entropy, which is tuned to meet sac.deviation."
        ),
    },
    {"entropy_collapse": "Raise sac.entropy, or lower sac.learning_rate."},
    entropy="sac/entropy",
)
AVERAGING_METRICS = {
    "nfsp/cross_entropy": Metric(
        "Average policy's loss", "The cross-entropy of the average policy with all the responses so far."
    )
}
POCA_METRICS = {
    "poca/value": Metric(
        "Team critic's loss", "Its error in predicting the return from the team's observations."
    ),
    "poca/baseline": Metric("Baseline's loss", "Its error when it also knows the team-mates' actions."),
}
CURIOSITY_METRICS = {
    "curiosity/reward": Metric("Curiosity bonus", "The mean reward for surprise.", "from_zero"),
    "curiosity/forward": Metric("Forward model's loss", "Its error in predicting the next features."),
    "curiosity/inverse": Metric("Inverse model's loss", "Its error in telling which action was taken."),
}
