"""Self-play: each learner has its own matchmaker and gate, and never restarts."""

import numpy as np

from sparring.errors import InputError
from sparring.policies.weights import Tensors
from sparring.training.config.setup import Setup
from sparring.training.population import Population
from sparring.training.schemes.contract import Restart
from sparring.training.schemes.gates import Spell
from sparring.training.schemes.matchmakers import History, Vector
from sparring.training.schemes.settings import SelfPlaySettings


class SelfPlay:
    def __init__(self, setup: Setup, population: Population) -> None:
        self._setup, self._population = setup, population
        self.saved: Tensors = {}

    def founders(self) -> list[str]:
        return sorted(self._population.learners)

    def turns(self, learners: list[str]) -> list[str]:
        settings, position = self._setup.experiment.scheme, self._population.state.position
        if not isinstance(settings, SelfPlaySettings) or settings.turn is None:
            return learners
        updates = -(-settings.turn // (update := self._setup.experiment.training.steps_per_update))
        return [learners[(position.steps - position.stage_start) // (updates * update) % len(learners)]]

    def shares(self, learner: str, side: int, record: History) -> Vector:
        opponents, matchmaker = (
            self._setup.cast.parts[learner].opponents[side],
            self._setup.matchmakers[self._population.state.position.stage][learner],
        )
        past = self._population.snapshots(opponents)
        asked = np.asarray(matchmaker.shares(record.of(past)), float)
        if asked.shape != (len(past) + 1,) or not (asked >= 0).all() or not 0 < asked.sum() < np.inf:
            raise InputError(
                f"{type(matchmaker).__name__}.shares should give {len(past) + 1} weights, none negative "
                f"and not all zero: one for each snapshot, then the current self's. It gave {asked}."
            )
        shares = np.zeros(len(self._population))
        shares[past] = asked[:-1]
        shares[[self._population.current(name) for name in opponents]] = asked[-1] / len(opponents)
        return shares / shares.sum()

    def progress(self, learner: str, spell: Spell) -> None:
        return None

    def after_update(self, learner: str) -> bool:
        return True

    def opens(self, learner: str, spell: Spell, record: History) -> bool:
        return bool(self._setup.gates[learner].opens(spell))

    def after_freeze(self, learner: str, random: np.random.Generator) -> Restart:
        return Restart.ITSELF

    def answer(self) -> None:
        return None
