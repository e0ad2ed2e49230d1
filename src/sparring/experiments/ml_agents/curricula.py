"""`environment_parameters`: constants become the game's arguments, and lessons become stages."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from sparring.errors import InputError
from sparring.experiments.ml_agents.draft import Draft
from sparring.experiments.ml_agents.settings import Curriculum, FileSettings, Lesson, Sampler
from sparring.experiments.parsing import KeyPath
from sparring.games.arguments import UnknownArgumentError
from sparring.games.catalog import make_game
from sparring.games.settings import GameSettings
from sparring.settings import fold

_SECTION = "environment_parameters"
_STAGE_NAME = re.compile(r"[A-Za-z][\w-]{0,63}")


@dataclass(frozen=True)
class Course:
    """A course is a parameter whose lessons all end by one measure."""

    name: str
    measure: str
    lessons: tuple[Lesson, ...]
    values: list[float] | None
    """The values are None if they do not reach the game."""

    @property
    def ends(self) -> list[float]:
        """Return where each lesson ends, which is never before the one ahead of it."""
        criteria = [lesson.completion_criteria for lesson in self.lessons[:-1]]
        return list(accumulate((each.threshold for each in criteria if each), max))

    def at(self, lesson: int, *keys: str) -> KeyPath:
        return (_SECTION, self.name, "curriculum", lesson, *keys)


def read_parameters(
    draft: Draft, file: FileSettings, game: GameSettings
) -> tuple[dict[str, float], list[Course]]:
    """Read the arguments that never change, and the courses that can be stages, which share one measure."""
    constants: dict[str, float] = {}
    courses: list[Course] = []
    for name, parameter in (file.environment_parameters or {}).items():
        path = (_SECTION, name)
        lessons = parameter.curriculum if isinstance(parameter, Curriculum) else (Lesson(value=parameter),)
        places: list[KeyPath] = [(*path, "curriculum", index, "value") for index in range(len(lessons))]
        places = places if isinstance(parameter, Curriculum) else [path]
        values = _values(draft, name, lessons, places, game)
        measures = {each.completion_criteria.measure for each in lessons[:-1] if each.completion_criteria}
        possible = {courses[0].measure} if courses else {"progress", "elo"}
        if len(measures) == 1 and measures <= possible:
            courses.append(Course(name, measures.pop(), lessons, values))
        elif values is None or len(set(values)) == 1:
            constants |= {name: values[0]} if values else {}
            draft.no_effect([(*path, "curriculum")] if measures else [], "Its lessons would change nothing.")
        else:
            raise InputError(
                f"{draft.original.where(path)}: {name}: stages end either all by progress or all by Elo. "
                f"Give it that measure, or train on one value: --set game.args.{name}={values[-1]:g}"
            )
    return constants, courses


def stages_of(draft: Draft, courses: list[Course], steps: int, initial_elo: float) -> list[dict[str, Any]]:
    """Make the stages, of which one ends wherever a lesson of any course does."""
    ends = sorted({end for course in courses for end in course.ends})
    stages = []
    for index, name in enumerate(_stage_names(draft, courses, len(ends) + 1)):
        passed = ends[index - 1] if index else float("-inf")
        args = {each.name: each.values[bisect_right(each.ends, passed)] for each in courses if each.values}
        stage: dict[str, Any] = {"name": name, "args": args}
        if index < len(ends) and courses[0].measure == "elo":
            stage["rating"] = ends[index] - initial_elo
        elif index < len(ends):
            stage["steps"] = max(1, round(steps * ends[index]) - round(steps * max(passed, 0)))
        stages.append(stage)
    remark = f"The stage ends at a rating above the random bot, of this Elo less the initial {initial_elo:g}."
    for course in courses:
        for lesson in range(len(course.lessons) - 1):
            keys = [course.at(lesson, "completion_criteria", key) for key in ("measure", "threshold")]
            draft.use(keys, approximately=remark if course.measure == "elo" else "")
    return stages


def _stage_names(draft: Draft, courses: list[Course], count: int) -> list[str]:
    """Name the stages after a single course's lessons, if those can name checkpoints."""
    if not courses:
        return ["main"]
    names = [lesson.name for lesson in courses[0].lessons]
    one_for_each = len(courses) == 1 and len(set(names)) == len(names) == count
    if one_for_each and all(map(_STAGE_NAME.fullmatch, names)):
        draft.use([courses[0].at(index, "name") for index in range(count)])
        return names
    return [f"lesson_{index}" for index in range(count)]


def _values(
    draft: Draft, name: str, lessons: tuple[Lesson, ...], places: list[KeyPath], game: GameSettings
) -> list[float] | None:
    """Return each lesson's value, or None if the game has no such argument or the user has set it."""
    if fold(name) in map(fold, game.args):
        draft.no_effect(places, f"game.args sets {name}.")
        return None
    values = [_mean(lesson.value) for lesson in lessons]
    for lesson, place, value in zip(lessons, places, values, strict=True):
        where = draft.original.where(place)
        try:
            make_game(game, **{name: value})
        except InputError as error:
            if not (isinstance(error, UnknownArgumentError) or f"keyword argument '{name}'" in str(error)):
                raise InputError(f"{where}: {error} Change it, or remove {name}.") from error
            draft.no_effect(places, str(error))  # A Unity scene, too, ignores what it does not read.
            return None
        if isinstance(lesson.value, Sampler) and np.ptp(lesson.value.intervals):
            raise InputError(
                f"{where}: {name}: Sparring cannot draw an argument anew for each game. Draw it in the "
                f"game's reset, or train on one value, such as the mean: --set game.args.{name}={value:g}"
            )
        draft.use_whole(place)
    return values


def _mean(value: float | Sampler) -> float:
    """Return the number itself, or the mean of its distribution."""
    if not isinstance(value, Sampler):
        return value
    lengths = np.ptp(value.intervals, axis=1)
    return float(np.average(np.mean(value.intervals, axis=1), weights=lengths if lengths.any() else None))
