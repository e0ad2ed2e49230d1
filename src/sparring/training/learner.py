"""A learner is a policy in training. It owns its weights, its games in progress, and its results."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from sparring.algorithms.distillation import distilled
from sparring.compiling import new_key
from sparring.exact.enumeration import limit_of, tree_of
from sparring.exact.tree import Strategy, Tree
from sparring.games.spec import GameSpec
from sparring.metagame.scoring import Scores, Scoring
from sparring.playing.results import Results
from sparring.policies import tables
from sparring.policies.network import Networks, make_networks
from sparring.policies.neural import restore_policy
from sparring.policies.weights import Tensors, from_tensors, to_tensors
from sparring.runs.checkpoints import Checkpoint
from sparring.training.config.setup import Purpose, Setup
from sparring.training.config.stages import Stage
from sparring.training.history import HeadToHead
from sparring.training.jobs.tasks import Task
from sparring.training.population import Candidates, PolicyId, Population
from sparring.training.schemes.gates import Spell
from sparring.training.schemes.matchmakers import History, Matchmaker, Vector

Restart = Literal["itself", "fresh"] | PolicyId
"""What a learner goes on from once it has been frozen."""


class Update(NamedTuple):
    """What one update did, and the N games that ended in it."""

    results: Results
    scores: Scores
    seated: np.ndarray
    """[N, P] The id of the policy that played each team."""
    utility: np.ndarray
    """The learner's utility in each game. An oracle has one number here, its exact expectation."""
    metrics: dict[str, float]
    ended: Results
    """These games include any of an engine's that are not rated, which the other fields leave out."""
    infos: np.ndarray | None = None
    """Each hosted game has its last `Info`."""

    @classmethod
    def without_games(cls, spec: GameSpec, utility: np.ndarray, metrics: dict[str, float]) -> "Update":
        """Describe an update of a learner that plays none."""
        none = Results.none(spec)
        return cls(none, none.scored(spec, Scoring()), none.seating, utility, metrics, none)

    @property
    def opponents(self) -> np.ndarray:
        """[N, P − 1] The ids in the teams other than the learner's."""
        return self.scores.of_others(self.seated)

    def points_against(self, but: PolicyId) -> Iterator[tuple[PolicyId, Vector]]:
        """Give each opponent but one, with the learner's points against each team that it filled."""
        opponents, points = self.opponents.ravel(), self.scores.points.ravel()
        for opponent in np.unique(opponents[opponents != but]).tolist():
            yield opponent, points[opponents == opponent]


class Learner(ABC):
    """A learner trains in spells, and is frozen after each. A subclass says how its weights improve."""

    def __init__(self, setup: Setup, population: Population, name: str) -> None:
        self._setup, self._population = setup, population
        self.name, self.id, self.record = name, population.ids[name], population.state.learners[name]
        self.placement, self.gate = setup.placements[name], setup.gates[name]
        self.side, self.steps_per_update = self.placement.side, setup.experiment.training.steps_per_update
        self.spell = Spell.starting(0)
        self.shares: list[Vector] = []
        """For each side that it faces, every policy's share of its latest update."""
        self.is_done = False
        """Its latest update has reached a goal, and so ends the run."""
        self._results = HeadToHead()

    @abstractmethod
    def weights(self) -> Tensors:
        """Give the policy that it publishes, which is what is frozen, rated and delivered."""

    @abstractmethod
    def start(self, weights: Tensors | None, random: np.random.Generator) -> None:
        """Begin again from these weights, or from fresh ones."""

    def tabulate(self, tree: Tree, weights: Tensors) -> dict[int, Strategy]:
        """Give the strategy that such weights play, in each seat that they have the role for."""
        layout = self._setup.layout
        return layout.strategies(weights) if layout else tables.strategies(tree, self._networks(weights))

    @abstractmethod
    def _improve(
        self, opponents: list[Vector], progress: float, random: np.random.Generator
    ) -> Task[Update]: ...

    def playing_weights(self) -> Tensors:
        """Give the weights that play its own games. Under NFSP they are the response, and not the average."""
        return self.weights()

    def figures(self) -> dict[str, Any]:
        """Give what it adds to an evaluation's row, beside the results of games."""
        return {}

    @property
    def updates(self) -> int:
        return self.record.steps // self.steps_per_update

    @property
    def history(self) -> History:
        """Its results against every policy of the population, by id."""
        if len(self._results) < len(self._population):
            met = [self._population.learners[name] for name in self.placement.meets]
            self._results.grow(len(self._population), self._population.snapshots(met))
        return self._results.history()

    @property
    def matchmaker(self) -> Matchmaker:
        return self._setup.matchmakers[self._stage.index][self.name]

    def candidates(self) -> list[Candidates]:
        """Give those that it may meet on each side. There are none if fixed opponents take every game."""
        population = self._population
        sides = self.placement.opponents.values() if self._setup.experiment.opponents.rest else ()
        groups = ([population.learners[name] for name in names] for names in sides)
        return [Candidates(population.snapshots(each), np.array([one.id for one in each])) for each in groups]

    def update(self, opponents: list[Vector], progress: float, random: np.random.Generator) -> Task[Update]:
        """Improve against a mixture of opponents for each side, with its schedules this far along."""
        update = yield from self._improve(opponents, progress, random)
        self.record.steps += self.steps_per_update
        self.record.games += len(update.seated)
        tallies = update.scores.tallies(update.opponents != self.id)
        self.spell = self.spell.extended(self.record.steps, tallies, update.utility)
        return update

    def start_spell(self) -> None:
        self.spell = Spell.starting(self.record.steps)

    def restart(self, source: Restart, random: np.random.Generator) -> None:
        """Go on after being frozen."""
        self.start_spell()
        if source != "itself":
            self.start(None if source == "fresh" else self._population.weights(source), random)

    def enter_stage(self) -> None:
        """Begin the run's current stage, with new weights for the roles that it names."""
        stage, kept = self._stage, self.weights()
        self.record.header = self._setup.header(self.name, stage.index)
        if renewed := tuple(f"{role}." for role in stage.settings.fresh if role in self.placement.roles):
            random = self._setup.random(Purpose.STAGE, stage.index, *self.name.encode())
            self.start(None, random)
            fresh = {key: array for key, array in self.weights().items() if key.startswith(renewed)}
            self.start(kept | fresh, random)

    def begin(self, checkpoint: Checkpoint | None) -> None:
        """Take up the checkpoint, or else the learner's first weights."""
        random = self._setup.random(Purpose.WEIGHTS, *self.name.encode())  # The file's order changes nothing.
        if checkpoint is None:
            source = self._setup.experiment.learners[self.name].start_from
            self.start(self._first_weights(source, random) if source else None, random)
            self.enter_stage()
        else:
            self.start(checkpoint.part(self.name, "policy"), random)
            self._restore(checkpoint)

    def _first_weights(self, source: str, random: np.random.Generator) -> Tensors:
        """Give an outside policy's weights or, if it is a table, those of fresh networks fitted to it."""
        setup, experiment, stored = self._setup, self._setup.experiment, self._setup.outside[source]
        if experiment.has_oracles or not stored.header.is_table:
            return stored.weights
        tree = tree_of(setup.stages[0].game, limit_of(experiment.game))
        strategies = tables.strategies(tree, restore_policy(stored, source).networks)
        fresh = make_networks(setup.spec, self.placement.roles, experiment.network, new_key(random))
        return to_tensors({role: distilled(fresh[role], role, tree, strategies, random) for role in fresh})

    def save(self) -> dict[str, Tensors]:
        """Give its parts of a checkpoint."""
        spell = {key: np.asarray(getattr(self.spell, key)) for key in ("since", "tallies", "returns")}
        return {"policy": self.weights(), "spell": spell}

    def _restore(self, checkpoint: Checkpoint) -> None:
        spell = checkpoint.part(self.name, "spell")
        self.spell = Spell(int(spell["since"]), self.record.steps, spell["tallies"], spell["returns"])

    def _networks(self, weights: Tensors) -> Networks:
        return from_tensors(self._setup.outlines[self.name], weights, "A policy")

    @property
    def _stage(self) -> Stage:
        return self._setup.stages[self._population.position.stage]
