"""An experiment: the settings of every component of a run, composed."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, model_validator

from sparring import plugins
from sparring.algorithms.alphazero.settings import AlphaZeroSettings
from sparring.algorithms.imitation.settings import ImitationSettings
from sparring.algorithms.magnet.settings import MagnetSettings
from sparring.algorithms.replay_settings import DQNSettings, SACSettings
from sparring.algorithms.settings import (
    CFRSettings,
    CuriositySettings,
    OracleSettings,
    PlayingSettings,
    PPOSettings,
    Schedule,
)
from sparring.games.settings import GameSettings
from sparring.policies.names import is_bot_name
from sparring.policies.settings import NetworkSettings
from sparring.runs.policies import PolicyReference, SavedPolicy, parse_policy
from sparring.settings import Code, Count, Duration, Fraction, NonNegative, Number, Settings, Whole
from sparring.training.config.placement import RESERVED_NAMES, LearnerSettings
from sparring.training.schemes.gates import GateSettings, Steps
from sparring.training.schemes.league import LeagueSettings
from sparring.training.schemes.matchmakers import MatchmakerSettings, Mixed
from sparring.training.schemes.nfsp import NFSPSettings
from sparring.training.schemes.plugged import UsersRule, short_forms
from sparring.training.schemes.psro.settings import PSROSettings
from sparring.training.schemes.self_play import SelfPlaySettings
from sparring.training.schemes.users import UsersSchemeSettings

Name = Annotated[str, Field(pattern=r"^[A-Za-z][\w-]*$", max_length=64)]
_SECTIONS = {name: name for name in ("alphazero", "magnet", "dqn", "sac", "cfr", "mixing", "imitation")} | {
    "exact": "mixing"
}

Schemes = Annotated[
    SelfPlaySettings | PSROSettings | LeagueSettings | NFSPSettings | UsersSchemeSettings,
    Field(discriminator="kind"),
    short_forms("self_play"),
]


class Reference(NamedTuple):
    """Something outside the experiment, and the key that names it."""

    name: str
    key: str
    stored: bool = False
    """It is a run or a policy file."""

    @property
    def policy(self) -> PolicyReference | None:
        """The POLICY that it names, if it names one."""
        if self.key in ("opponents.fixed", "evaluation.bots"):
            return parse_policy(self.name)
        return SavedPolicy.parse(self.name) if self.stored else None


class OpponentSettings(Settings):
    """This section adds opponents to the matchmaker's, and limits how many of those are in memory."""

    fixed: dict[str, Fraction] = Field(default_factory=dict)
    """This maps bots and other runs' policies to their shares of the games. The matchmaker has the rest."""
    in_memory: Annotated[Count, Field(ge=2, le=256)] = 8
    """A learner holds this many snapshots in memory. The others wait on disk, and still get their share."""

    @model_validator(mode="after")
    def _shares_fit(self) -> "OpponentSettings":
        if (total := sum(self.fixed.values())) > 1 + 1e-9:
            raise ValueError(f"fixed: the shares add up to {total:g}, and should add up to at most 1")
        return self

    @property
    def rest(self) -> float:
        """The share of the games that the fixed opponents leave to the scheme."""
        return rest if (rest := 1 - sum(self.fixed.values())) > 1e-9 else 0.0


class StageSettings(Settings):
    """A stage is a part of the run. It ends after `steps` or at `rating`, whichever comes first."""

    name: Name
    """This names the stage in `RUN@NAME` and in `resume --stage`."""
    steps: Count | None = None
    """The stage lasts this many steps. The last stage continues to the run's total."""
    rating: Number | None = None
    """The stage ends at the first evaluation at which all its learners are rated this high."""
    learners: tuple[str, ...] | None = None
    """These learners take turns to train. By default they are all that have a role in `train`."""
    train: tuple[str, ...] | None = None
    """Only these roles' weights change. By default all do."""
    loss: tuple[str, ...] | None = None
    """These roles' decisions count in the loss. By default they are the roles in `train`."""
    rewards: Literal["auto", "own", "team"] | dict[str, str] = "auto"
    """A seat learns from its `own` reward, from the mean of its `team`, or by `{ROLE: OTHER}` from a role's
    mean. `auto` is `team`, because the team is what is rated, unless the stage shares `advantages`."""
    advantages: Literal["own", "team"] | dict[str, str] = "own"
    """This says, in the same way, whose advantages PPO uses. Critics still learn from `rewards`."""
    silent: tuple[str, ...] = ()
    """These roles' messages reach nobody."""
    fresh: tuple[str, ...] = ()
    """These roles begin the stage with new weights."""
    matchmaker: MatchmakerSettings | None = None
    """This matchmaker replaces the learners' own during the stage."""
    args: dict[str, object] = Field(default_factory=dict)
    """These arguments override those in `game.args`. They must leave the game's spaces as they are."""


class EvaluationSettings(Settings):
    """Rating games measure a policy. Each snapshot plays them once, and each learner at intervals."""

    every: Count | Literal["auto"] = "auto"
    """A learner is evaluated at this interval of steps. `auto` is a 20th of the run, or a 10th if hosted."""
    bots: tuple[str, ...] | Literal["auto"] = "auto"
    """These bots and policies play, beside `random` and `opponents.fixed`. `auto` adds `scripted`."""
    rivals: Whole = 3
    """This many snapshots play too. One is the newest, and the others are drawn at random."""
    games: Whole | Literal["auto"] = "auto"
    """Each opponent is played this many times. With 0, as for an oracle, there are no ratings. `auto` keeps
    the rating games near a 20th of the training steps, and is at most 256."""
    score: Literal["auto", "ranks"] = "auto"
    """This says what a score counts in ratings, matchmakers and gates. `auto` counts the amounts in a game
    such as poker, and `ranks` counts only who finished ahead."""
    initial_elo: Number = 1200.0
    """Online Elo starts at this value."""
    elo_k: NonNegative = 1.0
    """One training game moves an online Elo by at most this much."""


class CheckpointSettings(Settings):
    """Saving a checkpoint changes no result, so it is the only thing that goes by the clock."""

    seconds: NonNegative = 5.0
    """This many seconds pass between checkpoints, which is the most that a `kill -9` costs."""
    keep: Annotated[Count, Field(ge=2)] = 3
    """The run keeps this many checkpoints."""


class Experiment(Settings):
    """An experiment holds everything that decides a run's result."""

    game: GameSettings
    seed: Annotated[Whole, Field(lt=2**63)] = 0
    """This seeds the first weights, the games and every random draw."""
    steps: Count | Literal["auto"] = "auto"
    """This is the budget of all the learners together, and the length of the schedules. `auto` is the sum of
    the stages' steps, or else 3M for a compiled game, 500k for a hosted one and 200 for an oracle. Under
    `alphazero` it is 2M for a compiled game whose board is 5 x 5 or more, and otherwise 500k. Under
    `magnet` it is 10M, or 1M for a hosted game. A run ends with the update that reaches it, and a resume with
    a larger total stretches the schedules."""
    budget: Duration | None = None
    """This is a time, such as `10min`, in place of `steps`. A short trial finds the steps with which `train`
    ends on time, and the run stores those."""
    start_from: str | None = None
    """The first weights come from this run, member or policy file. Counters and ratings start afresh."""
    algorithm: (
        Literal["auto", "ppo", "alphazero", "magnet", "dqn", "sac", "cfr", "exact", "mixing", "imitation"]
        | Code
    ) = "auto"
    """The learners learn by `ppo`, `alphazero`, `magnet`, `dqn` or `sac`, by the oracles `exact` or `mixing`,
    or by your own `python:FILE:NAME`. Each algorithm reads the section of its name, and your own reads `ppo`.
    Unless a key is meant for another, `auto` is `alphazero` if the game can be searched, and `magnet` if it
    is zero-sum and hides something. Otherwise it is `ppo`.
    `cfr` solves the game's tree, as `sparring solve` does, and `imitation` fits logs, as `imitate` does."""
    algorithm_args: dict[str, Any] = Field(default_factory=dict)
    """These arguments go to the class or function that makes your own algorithm."""
    scheme: Schemes = Field(default_factory=SelfPlaySettings)
    network: NetworkSettings = Field(default_factory=NetworkSettings)
    ppo: PPOSettings = Field(default_factory=PPOSettings)
    alphazero: AlphaZeroSettings = Field(default_factory=AlphaZeroSettings)
    magnet: MagnetSettings = Field(default_factory=MagnetSettings)
    dqn: DQNSettings = Field(default_factory=DQNSettings)
    sac: SACSettings = Field(default_factory=SACSettings)
    cfr: CFRSettings = Field(default_factory=CFRSettings)
    mixing: OracleSettings = Field(default_factory=OracleSettings)
    curiosity: CuriositySettings | None = None
    imitation: ImitationSettings | None = None
    shaping: Schedule | Literal["auto"] | None = "auto"
    """With this weight w, a learner gets w × each reward, and (1 − w) × its utility when a game ends. `auto`
    is 1 for as long as the rewards add up to the result. Otherwise it falls from 0.5 to 0 over the first half
    of the run, which leaves only the result. With null, and by default in a race, w is always 1."""
    matchmaker: MatchmakerSettings = Field(default_factory=Mixed)
    gate: GateSettings | None = None
    """A gate decides when a learner is frozen. The default is `steps`, or `plateau` in the PSRO schemes."""
    opponents: OpponentSettings = Field(default_factory=OpponentSettings)
    learners: dict[Name, LearnerSettings] = Field(default_factory=dict)
    """This key maps names to learners. By default there is one, or one for each of unequal sides."""
    stages: tuple[StageSettings, ...] = ()
    """This key is a list of stages. By default there is one."""
    evaluation: EvaluationSettings = Field(default_factory=EvaluationSettings)
    checkpoint: CheckpointSettings = Field(default_factory=CheckpointSettings)
    metrics: tuple[str, ...] = ()
    """A learner logs these keys of a hosted game's last `info` as `info/KEY`, averaged over its seats."""
    callbacks: tuple[str, ...] = ()
    """Each of these names a callback as `python:FILE:FACTORY`."""
    loggers: tuple[Literal["wandb", "mlflow"], ...] = ()
    """The settings, metrics and final files are sent to these tools too."""

    @model_validator(mode="after")
    def _consistent(self) -> "Experiment":
        names = [stage.name for stage in self.stages]
        for index, stage in enumerate(self.stages):
            if stage.name in names[:index]:
                raise ValueError(f"stages.{index}.name: two stages are named '{stage.name}'")
            if index < len(names) - 1 and stage.steps is None and stage.rating is None:
                raise ValueError(f"stages.{index}: it would never end. Give it steps or a rating")
        for name in self.learners.keys() & RESERVED_NAMES:
            raise ValueError(f"learners.{name}: RUN@{name} already has a meaning. Choose another name")
        if self.algorithm_args and not self.algorithm.startswith(plugins.PREFIX):
            owner = "a built-in one" if self.algorithm == "auto" else self.algorithm
            raise ValueError(f"algorithm_args: they are for your own algorithm. Put {owner}'s in its section")
        if self.budget is not None and self.steps != "auto":
            raise ValueError("budget: it decides the steps. Give either a budget or steps")
        return self

    @property
    def section(self) -> str:
        """The name of the section that the algorithm reads."""
        return _SECTIONS.get(self.algorithm, "ppo")

    @property
    def training(self) -> PlayingSettings | OracleSettings | CFRSettings | ImitationSettings:
        """The settings in that section."""
        return getattr(self, self.section)

    @property
    def playing(self) -> PlayingSettings:
        """The same settings, in an experiment whose learners play games."""
        return getattr(self, self.section)

    @property
    def has_oracles(self) -> bool:
        """Whether its learners read the game's tree, and so are tables."""
        return self.section in ("mixing", "cfr")

    @property
    def plays(self) -> bool:
        """Whether its learners learn from games that they play."""
        return isinstance(self.training, PlayingSettings)

    def at(self, progress: float) -> dict[str, float | None]:
        """Give every number of an update, with the schedules after this fraction of the horizon."""
        curiosity = self.curiosity.at(progress) if self.curiosity else {}
        imitation = {"imitation_weight": self.imitation.weight.at(progress)} if self.imitation else {}
        return self.playing.at(progress) | self.scheme.at(progress) | curiosity | imitation

    def gate_of(self, learner: str) -> GateSettings:
        """Give the gate that freezes a learner of a resolved experiment."""
        return self.learners[learner].gate or self.gate or Steps()

    def references(self) -> dict[str, Reference]:
        """Give the game, code, bots and policies that the experiment names, by name."""
        found = {self.game.name: Reference(self.game.name, "game")}
        self.with_references(lambda reference: found.setdefault(reference.name, reference).name)
        return found

    def with_references(self, change: Callable[[Reference], str]) -> "Experiment":
        """Give a copy in which `change` has given a new name to every reference but the game."""

        def player(name: str, key: str) -> str:
            return change(Reference(name, key, stored=not is_bot_name(name)))

        def code(name: str, key: str) -> str:
            return change(Reference(name, key)) if name.startswith(plugins.PREFIX) else name

        def rules(holder: Settings, prefix: str) -> dict[str, object]:
            changed: dict[str, object] = {}
            if source := getattr(holder, "start_from", None):
                changed["start_from"] = change(Reference(source, f"{prefix}start_from", stored=True))
            for key in ("matchmaker", "gate"):
                if isinstance(rule := getattr(holder, key, None), UsersRule):
                    changed[key] = rule.replace(factory=change(Reference(rule.factory, prefix + key)))
            return changed

        fixed = {player(name, "opponents.fixed"): share for name, share in self.opponents.fixed.items()}
        bots = self.evaluation.bots
        return self.amended(
            **rules(self, ""),
            algorithm=code(self.algorithm, "algorithm"),
            scheme=self.scheme.with_code(code),
            network=self.network.amended(trunk=change(Reference(self.network.trunk, "network.trunk"))),
            opponents=self.opponents.amended(fixed=fixed),
            evaluation=self.evaluation.amended(
                bots=bots if bots == "auto" else tuple(player(name, "evaluation.bots") for name in bots)
            ),
            learners={
                name: each.replace(**rules(each, f"learners.{name}.")) for name, each in self.learners.items()
            },
            stages=tuple(each.replace(**rules(each, f"stages.{i}.")) for i, each in enumerate(self.stages)),
            callbacks=tuple(change(Reference(name, "callbacks")) for name in self.callbacks),
        )
