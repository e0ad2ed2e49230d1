"""All that changes as a run trains: its population, scheme and learners. A checkpoint is a copy of it."""

import numpy as np

from sparring.exact.tree import Strategy, Tree
from sparring.policies import tables
from sparring.policies.network import outline_networks
from sparring.policies.weights import from_tensors
from sparring.runs.checkpoints import SHARED, Checkpoint
from sparring.runs.folder import RunFolder
from sparring.runs.records import LearnerRecord, Position, RunState
from sparring.training.config.setup import Setup
from sparring.training.engines import Engine, Oracle, Playing
from sparring.training.evaluation.payoffs import MetaGame
from sparring.training.jobs.tasks import Dispatcher, Inline
from sparring.training.jobs.worker_state import Workshop
from sparring.training.population import Population
from sparring.training.schemes.contract import Scheme
from sparring.training.schemes.league import League
from sparring.training.schemes.psro import PSRO
from sparring.training.schemes.self_play import SelfPlay
from sparring.training.schemes.settings import LeagueSettings, PSROSettings
from sparring.training.trainee import Trainee


class Company:
    """Restored from the checkpoint, or new if there is none. Only then does `budget` matter."""

    def __init__(
        self,
        setup: Setup,
        folder: RunFolder,
        checkpoint: Checkpoint | None,
        budget: int | None = None,
        dispatcher: Dispatcher | None = None,
    ) -> None:
        self.dispatcher = dispatcher or Inline(Workshop(setup))
        self._setup, self._meta = setup, None
        self.population = Population(checkpoint.state if checkpoint else _first_state(setup, budget), folder)
        settings = setup.experiment.scheme
        self.scheme: Scheme
        if isinstance(settings, PSROSettings):
            self._meta = MetaGame(
                setup,
                self.population,
                settings,
                checkpoint.part(SHARED, "payoffs") if checkpoint else {},
                self.dispatcher,
            )
            self.scheme = PSRO(setup, self.population, settings, self._meta)
        else:
            self.scheme = (League if isinstance(settings, LeagueSettings) else SelfPlay)(
                setup, self.population
            )
        self.scheme.saved = checkpoint.part(SHARED, "scheme") if checkpoint else {}
        self.trainees = {
            name: Trainee(setup, name, self.population, self.scheme, self._engine(name))
            for name in self.population.learners
        }
        for trainee in self.trainees.values():
            trainee.begin(checkpoint)

    def checkpoint(self) -> Checkpoint:
        """Its arrays are the live ones, so write it or read it before the next update."""
        state, answer = self.population.state, self.scheme.answer()
        if answer is not None:
            by_team = np.array([answer[side] for side in self._setup.cast.sides])[
                :, self.population.first_member :
            ]
            state.mixture = {
                int(number): by_team[:, number].tolist() for number in np.flatnonzero(by_team.any(axis=0))
            }
        shared = {"scheme": self.scheme.saved, "payoffs": self._meta.save() if self._meta else {}}
        tensors = Checkpoint.named(SHARED, shared)
        for trainee in self.trainees.values():
            tensors |= trainee.save()
        return Checkpoint(state, tensors)

    def profile(self, tree: Tree) -> list[Strategy] | None:
        """The last checkpoint's answer in every seat, where that is known without reading any policy."""
        return self._meta.profile(tree) if self._meta else None

    def strategies(self, tree: Tree, contestant: int) -> dict[int, Strategy]:
        """A learner's or a member's strategy in each seat that it has the role for."""
        if self._meta is not None:
            return self._meta.strategies(tree, contestant)
        roles = self._setup.cast.parts[self.population.owner(contestant)].roles
        outline = outline_networks(self._setup.spec, roles, self._setup.experiment.network)
        return tables.strategies(tree, from_tensors(outline, self.population.weights(contestant), "A member"))

    def measured(self) -> bool:
        """Whether no payoff is still awaited."""
        self.scheme.answer()  # It asks for those that a stopped run left unplayed.
        return self._meta is None or not self._meta.waiting

    def abandon_games(self) -> None:
        for trainee in self.trainees.values():
            trainee.engine.abandon_games()

    def _engine(self, name: str) -> Engine:
        if self._setup.layout is not None and self._meta is not None:
            return Oracle(self._setup, name, self.population, self.scheme, self._meta)
        return Playing(self._setup, name, self.population, self.scheme, self.dispatcher.workers)


def _first_state(setup: Setup, budget: int | None) -> RunState:
    experiment, elo = setup.experiment, setup.experiment.evaluation.initial_elo
    learners = {
        name: LearnerRecord(header=setup.header(name), teams=setup.cast.parts[name].teams, elo=elo)
        for name in experiment.learners
    }
    position = Position(budget=budget or int(experiment.steps), stage_name=experiment.stages[0].name)
    position.horizon = max(position.budget, int(experiment.steps))
    return RunState(
        position=position, learners=learners, guest_elo=dict.fromkeys(experiment.opponents.fixed, elo)
    )
