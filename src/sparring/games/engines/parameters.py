"""An engine game's arguments are its environment parameters: numbers, samplers, or lessons of either."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import ValidationError, model_validator

from sparring.errors import InputError
from sparring.games.engines.link import Parameters, Sampler
from sparring.settings import Count, Fraction, NonNegative, Number, Settings, Whole

SEEDS = 2**31
"""An engine takes a seed below this."""


class Draw(Settings):
    """The game draws the parameter from one of these distributions whenever it reads it."""

    uniform: tuple[Number, Number] | None = None
    gaussian: tuple[Number, NonNegative] | None = None
    intervals: tuple[tuple[Number, Number], ...] | None = None
    seed: Whole | None = None

    @model_validator(mode="after")
    def _one_distribution(self) -> Self:
        if sum(map(bool, (self.uniform, self.gaussian, self.intervals))) != 1:
            raise ValueError("give one of uniform, gaussian and intervals")
        if any(low > high for low, high in self.intervals or [self.uniform or (0, 0)]):
            raise ValueError("an interval begins with its lower end")
        return self

    def sampler(self, seed: int) -> Sampler:
        seed = (seed + (self.seed or 0)) % SEEDS
        if self.intervals:
            return Sampler("intervals", sum(self.intervals, ()), seed)
        return Sampler("uniform" if self.uniform else "gaussian", self.uniform or self.gaussian or (), seed)


class Lesson(Settings):
    """A lesson holds a value until the run reaches its `progress`, its `reward` or its `rating`."""

    value: Number | Draw
    progress: Fraction | None = None
    reward: Number | None = None
    rating: Number | None = None
    games: Count = 100
    """The reward is the mean return of this many of the lesson's latest games."""
    role: str | None = None
    """The reward or the rating is this role's. By default it is the first learner's."""

    @property
    def thresholds(self) -> dict[str, float]:
        return self.model_dump(include={"progress", "reward", "rating"}, exclude_none=True)


Curricula = dict[str, tuple[Lesson, ...]]
"""Each parameter has its lessons. One that never changes has a single lesson."""


def read_curricula(args: Mapping[str, Any]) -> Curricula:
    return {name: _lessons(name, given) for name, given in args.items()}


def parameters(curricula: Curricula, reached: Mapping[str, int], seed: int) -> Parameters:
    """Give the values of the lessons that have been reached, which by default are the last ones."""
    values = {name: lessons[reached.get(name, -1)].value for name, lessons in curricula.items()}
    return {
        name: value.sampler(seed * len(values) + index) if isinstance(value, Draw) else value
        for index, (name, value) in enumerate(values.items())
    }


def _lessons(name: str, given: Any) -> tuple[Lesson, ...]:
    if not name.isascii():
        raise InputError(f"The parameter {name} cannot be sent to the game, since its name is not ASCII")
    try:
        listed = given if isinstance(given, list | tuple) and given else [{"value": given}]
        lessons = tuple(map(Lesson.model_validate, listed))
    except ValidationError as error:
        problem = error.errors()[-1]
        raise InputError(
            f"The parameter {name} should be a number, a sampler such as {{uniform: [1, 2]}}, or a list of "
            f"lessons such as [{{value: 1, reward: 0.8}}, {{value: 2}}]. "
            f"{problem['msg']}: {problem['input']}"
        ) from None
    if any(len(lesson.thresholds) != 1 for lesson in lessons[:-1]) or lessons[-1].thresholds:
        raise InputError(
            f"Each lesson of {name} needs one of progress, reward and rating, and its last needs none"
        )
    return lessons
