"""A check of each thing that a user's scheme returns or remembers."""

from numbers import Integral, Real
from typing import Any, cast

import jax
import numpy as np

from sparring import plugins
from sparring.errors import InputError
from sparring.policies.weights import Tensors
from sparring.training.learner import Learner, Restart
from sparring.training.population import Candidates, Population
from sparring.training.schemes.matchmakers import Vector, checked_weights
from sparring.training.schemes.scheme import Scheme

_EACH_POLICY = "one for each policy, as `population.mixture` gives them"


class CheckedScheme(Scheme):
    """It passes each question on to the user's scheme, and refuses an answer that would mislead the run."""

    def __init__(self, scheme: Scheme) -> None:
        self._scheme, self._attributes = scheme, _copied(_outside_state(scheme))

    def attach(self, population: Population, saved: Tensors) -> None:
        self.population = population
        self._scheme.attach(population, saved)

    def save(self) -> Tensors:
        name, now = plugins.name_of(type(self._scheme)), _outside_state(self._scheme)
        for key, value in self._scheme.state.items():
            is_array = isinstance(value, int | float) or hasattr(value, "dtype")
            if not (is_array and str(key).isidentifier() and np.asarray(value).dtype.kind in "biuf"):
                raise InputError(
                    f"{name} has a {type(value).__name__} as state[{key!r}], which cannot be saved. "
                    "Use names like Python's variables, for numbers and NumPy arrays of numbers."
                )
        for key in now:
            if key not in self._attributes or not _same(now[key], self._attributes[key]):
                raise InputError(
                    f"{name} has changed self.{key}, which a resume would forget. Keep it in self.state."
                )
        return self._scheme.save()

    def opponents(self, learner: Learner, candidates: Candidates) -> Vector:
        returned = plugins.call(method := self._scheme.opponents, learner, candidates)
        shares = checked_weights(returned, len(self.population), method, _EACH_POLICY)
        if np.delete(shares, np.concatenate(candidates)).any():
            raise plugins.wrong_return(method, "weights for the candidates alone", shares)
        return shares / shares.sum()

    def after_update(self, learner: Learner) -> None:
        self.population.payoffs.forget(learner.id)
        plugins.call(self._scheme.after_update, learner)

    def should_freeze(self, learner: Learner) -> bool:
        verdict = plugins.call(method := self._scheme.should_freeze, learner)
        if getattr(verdict, "shape", ()) or np.asarray(verdict).dtype != bool:
            raise plugins.wrong_return(method, "True or False", verdict)
        return bool(verdict)

    def restart(self, learner: Learner, random: np.random.Generator) -> Restart:
        source, population = plugins.call(method := self._scheme.restart, learner, random), self.population
        roles = set(learner.placement.roles)
        peers = [each for each in population.learners.values() if roles <= set(each.placement.roles)]
        allowed = ["itself", "fresh", *(each.id for each in peers), *population.snapshots(peers)]
        if not isinstance(source, str | Integral) or isinstance(source, bool) or source not in allowed:
            wanted = "'itself', 'fresh', or the id of a policy with the learner's roles"
            raise plugins.wrong_return(method, wanted, source)
        self.answer()  # Any payoffs that it needs are then played now, and not when the clock says to save.
        return cast("Restart", source)

    def answer(self) -> Vector | None:
        state, method = _copied(self._scheme.state), self._scheme.answer
        mixture = plugins.call(method)
        if not _same(state, self._scheme.state):
            raise InputError(f"{plugins.name_of(method)} has changed self.state. Do that in another method.")
        if mixture is None:
            return None
        mixture = checked_weights(mixture, len(self.population), method, _EACH_POLICY)
        if mixture[: self.population.first_member].any():
            raise plugins.wrong_return(method, "weights for members alone", mixture)
        if not self.population.by_team(mixture).any(axis=1).all():
            raise plugins.wrong_return(method, "some weight for a member of each team", mixture)
        return mixture

    def progress(self, learner: Learner) -> float:
        progress = plugins.call(method := self._scheme.progress, learner)
        if not (isinstance(progress, Real) and float(progress) >= 0):
            raise plugins.wrong_return(method, "a number from 0 to 1", progress)
        return float(progress)

    def turns(self, learners: list[Learner]) -> list[Learner]:
        chosen = plugins.call(method := self._scheme.turns, list(learners))
        if not (isinstance(chosen, list) and chosen and all(each in learners for each in chosen)):
            raise plugins.wrong_return(method, "a list of one or more of the learners that it got", chosen)
        return chosen


def _outside_state(scheme: Scheme) -> dict[str, Any]:
    return {key: value for key, value in vars(scheme).items() if key not in ("state", "population")}


def _copied(value: Any) -> Any:
    """Copy the containers and arrays in a value. Any other object stands for itself."""
    return jax.tree.map(lambda leaf: leaf.copy() if isinstance(leaf, np.ndarray) else leaf, value)


def _same(first: Any, second: Any) -> bool:
    ours, theirs = dict(jax.tree.leaves_with_path(first)), dict(jax.tree.leaves_with_path(second))
    return ours.keys() == theirs.keys() and all(_equal(ours[path], theirs[path]) for path in ours)


def _equal(a: Any, b: Any) -> bool:
    return a is b or np.array_equal(a, b, equal_nan=np.asarray(a).dtype.kind == "f")
