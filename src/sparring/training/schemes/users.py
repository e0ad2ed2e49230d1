"""The settings of a scheme that the user has written."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field

from sparring import plugins
from sparring.errors import InputError, require
from sparring.settings import Count
from sparring.training.schemes.plugged import UsersRule
from sparring.training.schemes.scheme import Scheme
from sparring.training.schemes.settings import SchemeSettings, require_no_matchmaker

if TYPE_CHECKING:
    from sparring.games.spec import GameSpec
    from sparring.training.config.experiment import Experiment


class UsersSchemeSettings(SchemeSettings, UsersRule):
    """This is your own `sparring.Scheme`. `python:FILE:NAME` stands for `{kind: python, factory: ...}`."""

    payoffs: Literal["auto", "exact", "sampled"] = "auto"
    """This says how `population.payoffs` finds an entry. `auto` is exact if the game is small enough."""
    games: Annotated[Count, Field(ge=2)] = 1000
    """A sampled entry is the mean of this many games."""

    def build(self) -> Scheme:
        from sparring.training.schemes.checked import CheckedScheme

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
