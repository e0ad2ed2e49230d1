"""A learner in the population: its engine, and its spell since it was last frozen."""

import numpy as np

from sparring.policies.weights import Tensors
from sparring.runs.checkpoints import Checkpoint
from sparring.training.config.setup import Setup
from sparring.training.config.stages import Stage
from sparring.training.engines import Engine, Update
from sparring.training.jobs.tasks import Task
from sparring.training.population import Population
from sparring.training.schemes.contract import Restart, Scheme
from sparring.training.schemes.gates import Spell
from sparring.training.seeds import Purpose, generator


class Trainee:
    def __init__(
        self, setup: Setup, name: str, population: Population, scheme: Scheme, engine: Engine
    ) -> None:
        self.name, self.engine, self.record = name, engine, population.state.learners[name]
        self._setup, self._population, self._scheme = setup, population, scheme
        self._spell = Spell.starting(0)
        population.live[name] = engine.weights

    def begin(self, checkpoint: Checkpoint | None) -> None:
        """From the checkpoint, or else from its first weights."""
        experiment = self._setup.experiment
        # By name, so that the order of the learners in the file does not change their weights.
        random = generator(experiment.seed, Purpose.WEIGHTS, *self.name.encode())
        if checkpoint is None:
            source = experiment.learners[self.name].start_from
            self.engine.start(self._setup.outside[source].weights if source else None, random)
            self.enter(self._setup.stages[0])
            return
        self.engine.start(checkpoint.part(self.name, "policy"), random)
        self.engine.restore(checkpoint)
        spell = checkpoint.part(self.name, "spell")
        self._spell = Spell(int(spell["since"]), self.record.steps, spell["tallies"], spell["returns"])

    def enter(self, stage: Stage) -> None:
        """Begin a stage, with new games and with new weights for the roles that it names."""
        self.engine.abandon_games()
        self.record.header = self._setup.header(self.name, stage.index)
        renewed = tuple(f"{role}." for role in stage.settings.fresh if role in self.record.header.roles)
        if renewed:
            seed, kept = self._setup.experiment.seed, self.engine.weights()
            random = generator(seed, Purpose.STAGE, stage.index, *self.name.encode())
            self.engine.start(None, random)
            fresh = {name: array for name, array in self.engine.weights().items() if name.startswith(renewed)}
            self.engine.start(kept | fresh, random)

    def update(self, stage: Stage, random: np.random.Generator) -> Task[Update]:
        experiment, progress = self._setup.experiment, self._scheme.progress(self.name, self._spell)
        if progress is None:
            position = self._population.state.position
            progress = position.steps / (position.horizon or int(experiment.steps))
        update = yield from self.engine.update(stage, progress, random)
        self.record.steps += experiment.training.steps_per_update
        self.record.games += len(update.opponents)
        counted = update.opponents != self._population.current(self.name)
        self._spell = self._spell.extended(self.record.steps, update.scores.tallies(counted), update.utility)
        if not self._scheme.after_update(self.name):
            self._spell = Spell.starting(self.record.steps)
        return update

    def passes_gate(self) -> bool:
        return self._spell.length > 0 and self._scheme.opens(self.name, self._spell, self.engine.record())

    def go_on(self) -> None:
        """After it has been frozen: a new spell, from whatever the scheme says."""
        random = generator(self._setup.experiment.seed, Purpose.RESTART, len(self._population.state.members))
        restart, self._spell = self._scheme.after_freeze(self.name, random), Spell.starting(self.record.steps)
        if restart is not Restart.ITSELF:
            self.engine.start(
                None if isinstance(restart, Restart) else self._population.weights(restart), random
            )

    def save(self) -> Tensors:
        spell = {
            "since": np.asarray(self._spell.since),
            "tallies": self._spell.tallies,
            "returns": self._spell.returns,
        }
        return Checkpoint.named(
            self.name, self.engine.save() | {"policy": self.engine.weights(), "spell": spell}
        )
