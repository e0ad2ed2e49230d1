"""A learner together with its rules: whom it plays, and when it is frozen."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sparring.learners.learner import Learner
from sparring.learners.ppo import Coefficients, Losses
from sparring.playing.players import LEARNER
from sparring.playing.referee import new_key
from sparring.playing.table import Results
from sparring.policies.network import Networks, make_networks, outline_networks
from sparring.policies.weights import Tensors, from_tensors, to_tensors
from sparring.runs.checkpoints import Checkpoint
from sparring.training.gates import LONGEST_SPELL, Spell
from sparring.training.matchmaking import Matchmaking
from sparring.training.population import Population
from sparring.training.seeds import Purpose, generator
from sparring.training.setup import Setup
from sparring.training.stages import Stage


class Update(NamedTuple):
    """What one update did."""

    results: Results
    opponents: np.ndarray
    """The contestant that each finished game was scored against."""
    losses: dict[str, Losses]
    coefficients: Coefficients


class Trainee:
    def __init__(
        self, setup: Setup, name: str, population: Population, checkpoint: Checkpoint | None
    ) -> None:
        self.name, self.record = name, population.state.learners[name]
        self._setup, self._teams = setup, setup.cast.parts[name].teams
        self.learner = Learner(
            _first_networks(setup, name, checkpoint), int(setup.experiment.ppo.games), self._teams
        )
        self.matchmaking = Matchmaking(setup, name, population)
        self.spell = Spell(0, 0, np.zeros(0, np.float32))
        if checkpoint is not None:
            self.learner.restore(checkpoint.part(name, "learner"))
            self.matchmaking.saved = {
                key: array.copy() for key, array in checkpoint.part(name, "matchmaking").items()
            }
            spell = checkpoint.part(name, "spell")
            self.spell = Spell(int(spell["since"]), self.record.steps, spell["scores"])

    def weights(self) -> Tensors:
        return to_tensors(self.learner.weights.networks)

    def update(
        self, stage: Stage, progress: float, weights_of: Callable[[str], Tensors], random: np.random.Generator
    ) -> Update:
        """Draw opponents, play, learn, and note the results."""
        ppo, before = self._setup.experiment.ppo, self.learner.running()
        opposition = self.matchmaking.opposition(before, weights_of)
        numbers = stage.coefficients(ppo, progress, self._teams)
        results, losses = self.learner.update(stage.game, stage.plans[self.name], numbers, opposition, random)
        self.matchmaking.record(results, before, self.learner.running())
        self.record.steps += ppo.steps_per_update
        self.record.games += len(results.home)
        scores = np.concatenate(
            [self.spell.scores, results.score[results.opponent != LEARNER]], dtype=np.float32
        )
        self.spell = Spell(self.spell.since, self.record.steps, scores[-LONGEST_SPELL:])
        return Update(results, self.matchmaking.contestants()[results.opponent], losses, numbers)

    def passes_gate(self) -> bool:
        """Ask the gate. If it opens, a new spell starts."""
        opens = bool(self._setup.gates[self.name].opens(self.spell))
        if opens:
            self.spell = Spell(self.record.steps, self.record.steps, np.zeros(0, np.float32))
        return opens

    def save(self) -> Tensors:
        parts = {
            "policy": self.weights(),
            "learner": self.learner.save(),
            "matchmaking": self.matchmaking.saved,
            "spell": {"since": np.asarray(self.spell.since), "scores": self.spell.scores},
        }
        return {
            f"{self.name}/{part}/{key}": array
            for part, arrays in parts.items()
            for key, array in arrays.items()
        }


def _first_networks(setup: Setup, name: str, checkpoint: Checkpoint | None) -> Networks:
    experiment, roles = setup.experiment, setup.cast.parts[name].roles
    source = experiment.learners[name].start_from
    if checkpoint is None and source is None:
        # By name, so that the order of the learners in the file does not change their weights.
        key = new_key(generator(experiment.seed, Purpose.WEIGHTS, *name.encode()))
        return make_networks(setup.spec, roles, experiment.network, key)
    weights = checkpoint.part(name, "policy") if checkpoint else setup.outside[str(source)].weights
    return from_tensors(outline_networks(setup.spec, roles, experiment.network), weights, "The checkpoint")
