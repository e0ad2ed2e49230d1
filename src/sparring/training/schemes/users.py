"""A scheme that the user has written, with a check of each thing that it returns or remembers."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral, Real
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, cast

import numpy as np
from pydantic import Field

from sparring import plugins, user_code
from sparring.errors import InputError, require
from sparring.objects.fingerprint import Fingerprint
from sparring.settings import Count
from sparring.training.schemes.matchmakers import Vector, checked_weights
from sparring.training.schemes.plugged import UsersRule
from sparring.training.schemes.scheme import Scheme
from sparring.training.schemes.settings import SchemeSettings, require_no_matchmaker

if TYPE_CHECKING:
    from sparring.games.spec import GameSpec
    from sparring.policies.weights import Tensors
    from sparring.training.config.experiment import Experiment
    from sparring.training.learner import Learner, Restart
    from sparring.training.population import Candidates, Population

_EACH_POLICY = "one for each policy, as `population.mixture` gives them"


class UsersSchemeSettings(SchemeSettings, UsersRule):
    """This is your own `sparring.Scheme`. `python:FILE:NAME` stands for `{kind: python, factory: ...}`."""

    payoffs: Literal["auto", "exact", "sampled"] = "auto"
    """This says how `population.payoffs` finds an entry. `auto` is exact if the game is small enough."""
    games: Annotated[Count, Field(ge=2)] = 1000
    """A sampled entry is the mean of this many games."""

    def build(self) -> Scheme:
        scheme = plugins.call_factory(self.factory, **self.args)
        if not isinstance(scheme, Scheme):
            raise InputError(f"{self.factory} should be a subclass of sparring.Scheme, or return one")
        return CheckedScheme(scheme)

    def resolved(self, experiment: Experiment, spec: GameSpec) -> Experiment:
        require_no_matchmaker(experiment, "your scheme")
        for name, learner in experiment.learners.items():
            require(not learner.matchmaker, f"learners.{name}.matchmaker", "your scheme picks its opponents")
        return experiment

    def with_code(self, change: Callable[[str, str], str]) -> Self:
        return self.replace(factory=change(self.factory, "scheme"))

    @property
    def payoff_method(self) -> tuple[Literal["auto", "exact", "sampled"], int]:
        return self.payoffs, self.games


class CheckedScheme(Scheme):
    """This scheme passes each question on to the user's, and refuses an answer that would mislead the run."""

    def __init__(self, scheme: Scheme) -> None:
        self._scheme = scheme
        self._constants = {key: Fingerprint(value).digest for key, value in vars(scheme).items()}

    def attach(self, population: Population, saved: Tensors) -> None:
        self.population = population
        self._scheme.attach(population, saved)

    def save(self) -> Tensors:
        name = user_code.name_of(type(self._scheme))
        for key, value in self._scheme.state.items():
            is_array = isinstance(value, int | float) or hasattr(value, "dtype")
            if not (is_array and str(key).isidentifier() and np.asarray(value).dtype.kind in "biuf"):
                raise InputError(
                    f"{name} has a {type(value).__name__} as state[{key!r}], which cannot be saved. "
                    "Use names like Python's variables, for numbers and NumPy arrays of numbers."
                )
        for key in vars(self._scheme).keys() - {"state", "population"}:
            value = getattr(self._scheme, key)
            if key not in self._constants or self._constants[key] != Fingerprint(value).digest:
                raise InputError(
                    f"{name} has changed self.{key}, which a resume would forget. Keep it in self.state."
                )
        return self._scheme.save()

    def opponents(self, learner: Learner, candidates: Candidates) -> Vector:
        returned = user_code.call(method := self._scheme.opponents, learner, candidates)
        shares = checked_weights(returned, len(self.population), method, _EACH_POLICY)
        if np.delete(shares, np.concatenate(candidates)).any():
            raise user_code.wrong_return(method, "weights for the candidates alone", shares)
        return shares / shares.sum()

    def after_update(self, learner: Learner) -> None:
        self.population.payoffs.forget(learner.id)
        user_code.call(self._scheme.after_update, learner)

    def should_freeze(self, learner: Learner) -> bool:
        verdict = user_code.call(method := self._scheme.should_freeze, learner)
        if getattr(verdict, "shape", ()) or np.asarray(verdict).dtype != bool:
            raise user_code.wrong_return(method, "True or False", verdict)
        return bool(verdict)

    def restart(self, learner: Learner, random: np.random.Generator) -> Restart:
        source, population = user_code.call(method := self._scheme.restart, learner, random), self.population
        roles = set(learner.placement.roles)
        peers = [each for each in population.learners.values() if roles <= set(each.placement.roles)]
        allowed = ["itself", "fresh", *(each.id for each in peers), *population.snapshots(peers)]
        if not isinstance(source, str | Integral) or isinstance(source, bool) or source not in allowed:
            wanted = "'itself', 'fresh', or the id of a policy with the learner's roles"
            raise user_code.wrong_return(method, wanted, source)
        population.payoffs.forget(learner.id)
        return cast("Restart", source)

    def answer(self) -> Vector | None:
        mixture = self._without_effect(method := self._scheme.answer)
        if mixture is None:
            return None
        mixture = checked_weights(mixture, len(self.population), method, _EACH_POLICY)
        if mixture[: self.population.first_member].any():
            raise user_code.wrong_return(method, "weights for members alone", mixture)
        if not self.population.by_team(mixture).any(axis=1).all():
            raise user_code.wrong_return(method, "some weight for a member of each team", mixture)
        return mixture

    def progress(self, learner: Learner) -> float:
        progress = user_code.call(method := self._scheme.progress, learner)
        if not (isinstance(progress, Real) and float(progress) >= 0):
            raise user_code.wrong_return(method, "a number from 0 to 1", progress)
        return float(progress)

    def turns(self, learners: list[Learner]) -> list[Learner]:
        chosen = self._without_effect(method := self._scheme.turns, list(learners))
        if not (isinstance(chosen, list) and chosen and all(each in learners for each in chosen)):
            raise user_code.wrong_return(method, "a list of one or more of the learners that it got", chosen)
        return chosen

    def _without_effect(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """Ask a question that may come at any moment, and so must not decide how the run goes."""
        before, returned = Fingerprint(self._scheme.state).digest, user_code.call(method, *arguments)
        if Fingerprint(self._scheme.state).digest != before:
            name = user_code.name_of(method)
            raise InputError(f"{name} has changed self.state. Do that in another method.")
        return returned
