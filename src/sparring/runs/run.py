"""This module reads a stored run. It writes nothing, and imports none of the user's code."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from sparring.errors import InputError
from sparring.games.catalog import is_game_name
from sparring.games.settings import GameSettings
from sparring.metagame.bradley_terry import Pairing
from sparring.metagame.payoffs import PayoffTable
from sparring.metagame.scoring import Scoring
from sparring.policies.names import has_prefix
from sparring.runs import folder as layout
from sparring.runs.added_games import AddedGames
from sparring.runs.checkpoints import SHARED, Checkpoint
from sparring.runs.folder import Damage, RunFolder, warn_of
from sparring.runs.ratings import Ratings
from sparring.runs.records import Change, Hardware, LearnerRecord, Member, Position, Rating, RunState
from sparring.runs.verification import find_damage, log_damage
from sparring.storage.journal import parse_row, read_lines
from sparring.storage.lock import is_locked
from sparring.storage.tensors import digest


@dataclass(frozen=True)
class LearnerStatus:
    steps: int
    games: int
    elo: float
    rating: float | None = None
    rating_interval: tuple[float, float] | None = None
    scores: dict[str, float] = field(default_factory=dict)
    skill: tuple[float, float] | None = None
    """OpenSkill's μ and σ, in a game with more than two seats."""
    places: dict[str, list[float]] = field(default_factory=dict)
    """With more than two teams, its share of each finishing place among copies of each bot."""


@dataclass(frozen=True)
class Status:
    """A run at its last checkpoint. The rating and the scores are those of its first learner."""

    run: str
    """The folder, spelt so that a command reads it as one."""
    game: str
    state: Literal["training", "stopped", "crashed", "finished"]
    budget: int
    stage: str | None = None
    steps: int = 0
    seconds: float = 0.0
    steps_per_second: float | None = None
    population_size: int = 0
    weights_sha256: str | None = None
    rating: float | None = None
    rating_interval: tuple[float, float] | None = None
    elo: float | None = None
    scores: dict[str, float] = field(default_factory=dict)
    exploitability: float | None = None
    learners: dict[str, LearnerStatus] = field(default_factory=dict)
    activity: dict[str, Any] | None = None
    """The result of `Run.activity`, for as long as workers train the run."""
    policy_sha256: str | None = None
    """The hash of the policy that the run delivers, where `weights_sha256` is of the learners."""
    damage: list[str] = field(default_factory=list)
    """What a quick look finds wrong with the run's files."""
    simulations: int | None = None
    """If the algorithm searches, the ratings and scores are of play with this many simulations a move."""
    hardware: Hardware | None = None
    """What the run last trained on."""
    added_games: int = 0
    """So many of the games that `rate` has added count in the ratings."""
    changes: list[Change] = field(default_factory=list)
    """The settings that resumes have changed."""
    evaluated_at: int | None = None
    """The exploitability, ratings and scores were measured at this step, which may be before `steps`."""


class Run:
    """A run reads its folder, as that was at the newest checkpoint when the run was opened."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self.folder = RunFolder(self.path)
        self.manifest = self.folder.manifest()
        self._checkpoint, self._damage = self.folder.newest()
        self._damage += self.folder.edited_manifest(self.manifest, self._checkpoint)
        self._added = AddedGames(self.folder, self.experiment["stages"])
        self._damage += self._added.damage
        warn_of(self._damage)

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @property
    def argument(self) -> str:
        """This is the folder, spelt so that a command reads it as one."""
        text = str(self.path)
        return f"./{text}" if text.startswith("-") or has_prefix(text) or is_game_name(text) else text

    @property
    def experiment(self) -> dict[str, Any]:
        """These are the experiment's settings, with every default decided."""
        return self.manifest.experiment

    def game(self, stage: str | None = None) -> GameSettings:
        """Give the game with the arguments of a stage, by default the last that the run has reached."""
        reached = self._checkpoint.state.position.stage if self._checkpoint else 0
        index = reached if stage is None else self.stage_names.index(stage)
        return GameSettings(**self.experiment["game"]).with_args(self.experiment["stages"][index]["args"])

    @property
    def members(self) -> list[Member]:
        """These are the frozen policies, oldest first."""
        return self.rated_state.members if self._checkpoint else []

    def rating(self, player: int | str, side: int = 0) -> Rating | None:
        """Give the rating of a member by its number, or of a baseline on one side by its name."""
        if isinstance(player, int):
            player, side = (member := self.member(player)).number, member.side
        return self._ratings.of(player, side)

    def payoffs(self) -> PayoffTable:
        """Give a PSRO run's payoff table over its members. Pairs that have not met are NaN."""
        checkpoint = self.checkpoint()
        table = PayoffTable(**saved) if (saved := checkpoint.part(SHARED, "payoffs")) else PayoffTable.empty()
        first = len(checkpoint.state.guest_elo) + len(checkpoint.state.learners)
        table.grow(first + len(self.members))
        return table.between(range(first, first + len(self.members)))

    @property
    def mixture(self) -> dict[int, list[float]]:
        """If the run's answer is a mixture, this gives each member's probability for each team."""
        return self._checkpoint.state.mixture if self._checkpoint else {}

    def metrics(self) -> list[dict[str, Any]]:
        """Give a row for each update so far. A damaged line is left out, with a warning."""
        return list(self.iter_metrics())

    def iter_metrics(self) -> Iterator[dict[str, Any]]:
        """Give the rows of `metrics` one at a time, so that a long run needs little memory."""
        return self._rows(layout.METRICS)

    def evaluations(self) -> list[dict[str, Any]]:
        """Give a row for each evaluation, with the mixture and each learner's opponents at the time."""
        return list(self._rows(layout.EVALUATIONS))

    @property
    def pairings(self) -> list[Pairing]:
        """The rating games between members and bots."""
        return self.rated_state.pairings if self._checkpoint else []

    @property
    def dispersion(self) -> float:
        """How much the scores of those games vary, as a share of what wins and losses would."""
        return self.rated_state.dispersion.ratio if self._checkpoint else 1.0

    @property
    def scoring(self) -> Scoring:
        """How the games of its latest stage are scored."""
        return (self.rated_state.scoring if self._checkpoint else None) or Scoring()

    def activity(self) -> dict[str, Any] | None:
        """Say what each worker of a live run is doing, and which match-ups wait."""
        try:
            written = json.loads((self.path / layout.ACTIVITY).read_bytes())
        except (OSError, ValueError):
            return None
        return written if is_locked(self.path / layout.LOCK) else None

    def damage(self, *, thorough: bool = True) -> list[Damage]:
        """List the files that are missing or changed. Only a `thorough` search reads weights and long
        logs."""
        return self._damage + find_damage(self.folder, self.manifest, self._checkpoint, thorough=thorough)

    def status(self) -> Status:
        """Summarise the run at its last checkpoint."""
        live = is_locked(self.path / layout.LOCK)
        name, game = self.argument, self.experiment["game"]["name"]
        damage = [each.message for each in self.damage(thorough=False)]
        if self._checkpoint is None:
            budget = self.experiment["steps"]
            return Status(name, game, "training" if live else "crashed", budget, damage=damage)
        state = self.rated_state
        position = state.position
        learners = {name: _learner_status(each) for name, each in state.learners.items()}
        first = next(iter(learners.values()))
        return Status(
            run=name,
            game=game,
            state="training" if live else _resting_state(position),
            budget=position.budget,
            stage=position.stage_name,
            steps=position.steps,
            seconds=position.seconds,
            steps_per_second=position.steps_per_second,
            population_size=len(state.members),
            weights_sha256=self._checkpoint.weights_sha256(),
            rating=first.rating,
            rating_interval=first.rating_interval,
            elo=first.elo,
            scores=first.scores,
            exploitability=state.exploitability,
            learners=learners,
            activity=self.activity(),
            policy_sha256=self._checkpoint.policy_sha256(),
            damage=damage,
            simulations=self.manifest.description.simulations,
            hardware=state.hardware,
            added_games=self.added_games,
            changes=self.manifest.changes,
            evaluated_at=state.evaluated_at,
        )

    @cached_property
    def stages(self) -> dict[str, int]:
        """This maps the stages that have trained so far, in order, to the run's steps at their ends."""
        begun = self.stage_names[: self._checkpoint.state.position.stage + 1] if self._checkpoint else []
        ends = {name: self.checkpoint(name).state.position for name in begun}
        return {name: end.steps for name, end in ends.items() if end.steps > end.stage_start}

    @property
    def stage_names(self) -> list[str]:
        """The names of all the experiment's stages, whether or not they have begun."""
        return [stage["name"] for stage in self.experiment["stages"]]

    def checkpoint(self, stage: str | None = None) -> Checkpoint:
        """Give the latest checkpoint, or the last one of a stage."""
        if self._checkpoint is None:
            raise InputError(f"{self.path} has no checkpoint yet")
        if stage is None:
            return self._checkpoint
        if self.stage_names.index(stage) > self._checkpoint.state.position.stage:
            raise InputError(f"{self.path} has not reached stage {stage}")
        return self.folder.stage(stage, self._checkpoint)

    def member(self, number: int) -> Member:
        """Give the frozen policy of this number. A negative number counts from the newest."""
        count = len(self.members)
        if not -count <= number < count:
            raise InputError(f"{self.path} has no member {number}. Its members are 0 to {count - 1}.")
        return self.members[number]

    @cached_property
    def rated_state(self) -> RunState:
        """This is the checkpoint's state, with the games that `rate` has added."""
        state = self.checkpoint().state
        return self._added.joined(state, self.learners_sha256) if self._added.rounds else state

    @property
    def added_games(self) -> int:
        if not (self._checkpoint and self._added.rounds):
            return 0
        return sum(
            each.games() for each in self._added.counting(self._checkpoint.state, self.learners_sha256)
        )

    @cached_property
    def learners_sha256(self) -> dict[str, str]:
        """This is the hash of each learner's present weights."""
        checkpoint = self.checkpoint()
        return {name: digest(checkpoint.part(name, "policy")) for name in checkpoint.state.learners}

    @cached_property
    def _ratings(self) -> Ratings:
        return Ratings(self.pairings, self.dispersion)

    def _rows(self, log: str) -> Iterator[dict[str, Any]]:
        if self._checkpoint is not None:
            warn_of(log_damage(self.folder, self._checkpoint.state, log, thorough=True))
        return read_lines(self.path / log, parse_row)


def _resting_state(position: Position) -> Literal["stopped", "crashed", "finished"]:
    return "finished" if position.finished else "stopped" if position.saved_on_exit else "crashed"


def _learner_status(record: LearnerRecord) -> LearnerStatus:
    status = LearnerStatus(record.steps, record.games, record.elo, skill=record.skill)
    if record.standing is None:
        return status
    rating, scores = record.standing.rating, record.standing.scores
    status = replace(status, places=record.standing.places)
    return replace(status, rating=rating.value, rating_interval=(rating.low, rating.high), scores=scores)
