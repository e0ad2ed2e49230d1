"""A learner that fits recorded decisions in place of playing games."""

import math
from typing import Any

import numpy as np

from sparring.algorithms.imitation import cloning
from sparring.algorithms.imitation.agreement import Agreement, agreement
from sparring.algorithms.imitation.settings import GRADIENT_STEPS
from sparring.compiling import new_key
from sparring.errors import DivergenceError
from sparring.policies.network import make_networks
from sparring.policies.weights import Tensors, from_tensors, to_tensors
from sparring.runs.checkpoints import Checkpoint
from sparring.training.config.imitation import sequence_length, settings_of
from sparring.training.config.setup import Purpose, Setup
from sparring.training.jobs.tasks import Task, done
from sparring.training.learner import Learner, Update
from sparring.training.population import Candidates, Population
from sparring.training.schemes.matchmakers import Vector

_MOST_VALIDATED = 4096


class Imitator(Learner):
    """An imitator publishes the weights that have had the least loss on the validation games.

    The held-out games decide nothing, so they measure those weights without bias.
    """

    def __init__(self, setup: Setup, population: Population, name: str) -> None:
        super().__init__(setup, population, name)
        self._settings = settings_of(setup.experiment)
        shares = self._settings.held_out, self._settings.held_out / 2
        self._splits = {
            role: setup.demonstrations[role].split(shares, setup.random(Purpose.SPLIT))
            for role in self.placement.roles
        }
        self._fits: dict[str, cloning.Fit] = {}

    def weights(self) -> Tensors:
        return to_tensors({role: fit.best for role, fit in self._fits.items()})

    def start(self, weights: Tensors | None, random: np.random.Generator) -> None:
        shape = self._setup.spec, self.placement.roles, self._setup.experiment.network
        networks = make_networks(*shape, new_key(random)) if weights is None else self._networks(weights)
        self._fits = {role: cloning.first_fit(network) for role, network in networks.items()}

    def candidates(self) -> list[Candidates]:
        return []

    def _improve(self, opponents: list[Vector], progress: float, random: np.random.Generator) -> Task[Update]:
        spec, settings, rate = self._setup.spec, self._settings, self._settings.learning_rate.at(progress)
        rates, metrics = np.array([rate, settings.weight_decay], np.float32), {"learning_rate": rate}
        for role, (_, validation, training) in self._splits.items():
            layout, length = spec.role(role).layout, sequence_length(self._setup.experiment)
            minibatches = training.draw(GRADIENT_STEPS, settings.minibatch, length, random)
            fit, loss = cloning.fitted(self._fits[role], layout, minibatches, rates)
            found = {"loss": float(loss)}
            if len(validation):
                measured = agreement(fit.network, layout, validation, _MOST_VALIDATED)
                found |= {"validation_loss": measured.loss, "validation_accuracy": measured.accuracy}
            if not all(map(math.isfinite, found.values())):
                raise DivergenceError(
                    "The loss is no longer finite. The likely cause is too high an imitation.learning_rate, "
                    "or huge observations (see network.normalise)."
                )
            if (latest := np.asarray(found.get("validation_loss", -np.inf), np.float32)) <= fit.least_loss:
                fit = fit._replace(best=fit.network, least_loss=latest)
            self._fits[role], suffix = fit, f"/{role}" * (len(spec.roles) > 1)
            metrics |= {f"imitation/{name}{suffix}": value for name, value in found.items()}
        return done(Update.without_games(spec, np.zeros(0), metrics))

    def figures(self) -> dict[str, Any]:
        return {"imitation": {role: self._held_out_figures(role) for role in self._splits}}

    def _held_out_figures(self, role: str) -> dict[str, Any]:
        whole, held_out = self._setup.demonstrations[role], self._splits[role][0]
        layout, figures = self._setup.spec.role(role).layout, dict.fromkeys(Agreement._fields)
        if len(held_out):
            figures = agreement(self._fits[role].best, layout, held_out)._asdict()
        if layout.continuous:
            figures["chance"] = None
        counts = {"decisions": len(whole), "games": whole.games}
        return figures | counts | {"held_out_decisions": len(held_out), "held_out_games": held_out.games}

    def save(self) -> dict[str, Tensors]:
        return super().save() | {"learner": to_tensors(self._fits)}

    def _restore(self, checkpoint: Checkpoint) -> None:
        super()._restore(checkpoint)
        self._fits = from_tensors(self._fits, checkpoint.part(self.name, "learner"), "The checkpoint")
