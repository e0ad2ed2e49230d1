"""The `scheme` section of an experiment."""

from typing import Annotated, Literal

from pydantic import Field

from sparring.algorithms.settings import Schedule
from sparring.settings import Count, Fraction, NonNegative, Positive, Settings, Whole
from sparring.training.schemes.plugged import short_forms

PARALLEL = ("pipeline", "naive", "dch", "rectified")
Few = Annotated[Count, Field(le=256)]


class SelfPlaySettings(Settings):
    """Each learner follows its `matchmaker` and `gate`, goes on from itself, and is the answer."""

    kind: Literal["self_play"] = "self_play"
    turn: Count | None = None
    """Steps that one learner trains before the next takes over. By default they learn together."""


class PSROSettings(Settings):
    """Policy-space response oracles. Each response joins the population, and the answer is a mixture."""

    kind: Literal["pipeline", "sequential", "naive", "dch", "rectified", "fictitious_play", "anytime"]
    workers: Few | Literal["auto"] = "auto"
    """Learners for each population. `auto` is 3 in the parallel schemes, and 1 in the others."""
    populations: Literal["auto", "shared", "per_seat"] = "auto"
    """One with rotated seats, or one for each team. `auto` is `shared` unless the teams' roles differ."""
    solver: Literal[
        "auto", "nash", "max_entropy_nash", "fictitious_play", "uniform", "replicator", "alpha_rank"
    ] = "auto"
    """The meta-solver. `auto` is `nash` in a zero-sum game, and otherwise `replicator`."""
    assume_zero_sum: bool = False
    """Treat a game that does not declare itself zero-sum as one, by the difference of the payoffs."""
    exploration: Fraction = 0.0
    """The share of a learner's games that is spread evenly over all the policies that it could meet."""
    restart: Literal["fresh", "itself", "member"] = "fresh"
    """What a response starts from. `member` is drawn from the meta-strategy of its own side."""
    payoffs: Literal["auto", "exact", "sampled"] = "auto"
    """`auto` is exact where the game is small enough."""
    games: Annotated[Count, Field(ge=2)] = 1000
    """Games for a sampled entry of the payoff table."""
    refresh: Count = 8
    """Updates after which an active learner's entries in the table are measured again."""
    eta: Positive = 0.5
    """For `anytime`: the step size of the mixture's exponential weights, per unit of payoff and update."""

    @classmethod
    def takes(cls, kind: str, key: str) -> bool:
        """Some kinds decide their workers, solver or populations themselves."""
        decided = {
            "workers": kind not in PARALLEL,
            "solver": kind in ("fictitious_play", "anytime"),
            "populations": kind == "rectified",
        }
        return super().takes(kind, key) and not decided.get(key)


class LeagueSettings(Settings):
    """AlphaStar's league (Vinyals et al. 2019). The answer is the first main agent."""

    kind: Literal["league"] = "league"
    mains: Few = 1
    """Main agents, which are never reset."""
    main_exploiters: Annotated[Whole, Field(le=256)] = 1
    """They play the current main agents, and are reset whenever they are frozen."""
    league_exploiters: Annotated[Whole, Field(le=256)] = 1
    """They play the whole league, and are reset a quarter of the times that they are frozen."""


class NFSPSettings(Settings):
    """Neural fictitious self-play. A response plays the average of its own past, which is the answer."""

    kind: Literal["nfsp"] = "nfsp"
    anticipation: Fraction = 0.1
    """The share of games in which the opponent is the response too."""
    recency: NonNegative = 0.0
    """The average weighs step t by t ^ recency. 0 is the even average; more forgets the start sooner."""
    capacity: Count = 500_000
    """Decisions in the reservoir."""
    gradient_steps: Count = 8
    """Of the average policy, in each update."""
    minibatch: Count = 256
    """Decisions in each."""
    learning_rate: Schedule = Field(default_factory=lambda: Schedule(start=3e-3, end=1e-4))
    """Of the average policy."""


SchemeSettings = Annotated[
    SelfPlaySettings | PSROSettings | LeagueSettings | NFSPSettings,
    Field(discriminator="kind"),
    short_forms("self_play"),
]
