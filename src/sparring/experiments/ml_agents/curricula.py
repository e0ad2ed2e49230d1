"""`environment_parameters`: constants become the game's arguments, and lessons become stages."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from sparring.errors import InputError
from sparring.experiments.ml_agents.draft import Draft
from sparring.experiments.ml_agents.settings import Curriculum, FileSettings, Lesson, Sampler
from sparring.experiments.parsing import KeyPath
from sparring.games.catalog import make_game
from sparring.games.settings import GameSettings

_SECTION = "environment_parameters"
_STAGE_NAME = re.compile(r"[A-Za-z][\w-]{0,63}")


@dataclass(frozen=True)
class Course:
    """A parameter whose lessons all end by one measure."""

    name: str
    measure: str
    lessons: tuple[Lesson, ...]
    values: list[float] | None
    """None if the game does not take them."""

    @property
    def ends(self) -> list[float]:
        """A lesson cannot end before the one ahead of it."""
        criteria = [lesson.completion_criteria for lesson in self.lessons[:-1]]
        return list(accumulate((each.threshold for each in criteria if each), max))

    def at(self, lesson: int, *keys: str) -> KeyPath:
        return (_SECTION, self.name, "curriculum", lesson, *keys)


def read_parameters(
    draft: Draft, file: FileSettings, game: GameSettings
) -> tuple[dict[str, float], list[Course]]:
    """The arguments that never change, and the courses that can be stages, which all have one measure."""
    constants: dict[str, float] = {}
    courses: list[Course] = []
    for name, parameter in (file.environment_parameters or {}).items():
        path = (_SECTION, name)
        lessons = parameter.curriculum if isinstance(parameter, Curriculum) else (Lesson(value=parameter),)
        places: list[KeyPath] = [(*path, "curriculum", index, "value") for index in range(len(lessons))]
        values = _values(draft, name, lessons, places if isinstance(parameter, Curriculum) else [path], game)
        measures = {each.completion_criteria.measure for each in lessons[:-1] if each.completion_criteria}
        possible = {courses[0].measure} if courses else {"progress", "elo"}
        if len(measures) == 1 and measures <= possible:
            courses.append(Course(name, measures.pop(), lessons, values))
        elif values is None:
            draft.no_effect([(*path, "curriculum")] if measures else [], "Its lessons would change nothing.")
        else:
            constants[name] = values[-1]
            remark = (
                f"Stages end either all by progress or all by Elo, so {name} has its last value, "
                f"{values[-1]:g}, throughout."
            )
            draft.use([path], approximately=remark if measures else "")
    return constants, courses


def stages_of(draft: Draft, courses: list[Course], steps: int, initial_elo: float) -> list[dict[str, Any]]:
    """A stage ends wherever a lesson of any course does."""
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
    """Those of a single course's lessons, if they can name checkpoints."""
    if not courses:
        return ["main"]
    names = [lesson.name for lesson in courses[0].lessons]
    if (
        len(courses) == 1
        and len(set(names)) == len(names) == count
        and all(map(_STAGE_NAME.fullmatch, names))
    ):
        draft.use([courses[0].at(index, "name") for index in range(count)])
        return names
    return [f"lesson_{index}" for index in range(count)]


def _values(
    draft: Draft, name: str, lessons: tuple[Lesson, ...], places: list[KeyPath], game: GameSettings
) -> list[float] | None:
    """Each lesson's value, or None if the game refuses them."""
    values = [_typical(lesson.value) for lesson in lessons]
    try:
        for value in dict.fromkeys(values):
            make_game(game, **{name: value})
    except InputError as error:
        draft.no_effect(places, str(error))
        return None
    for lesson, place, value in zip(lessons, places, values, strict=True):
        if isinstance(lesson.value, Sampler) and lesson.value.sampler_type != "constant":
            draft.use([place], approximately=f"All games have the same {name}: the mean, {value:g}.")
        else:
            draft.use([place, (*place, "sampler_type"), (*place, "sampler_parameters", "value")])
    return values


def _typical(value: float | Sampler) -> float:
    """The number itself, or the mean of its distribution."""
    if not isinstance(value, Sampler):
        return value
    given, kind = value.sampler_parameters, value.sampler_type
    if kind in ("constant", "gaussian"):
        return given.value if kind == "constant" else given.mean
    intervals = ((given.min_value, given.max_value),) if kind == "uniform" else given.intervals
    weights = [abs(high - low) or 1e-30 for low, high in intervals]
    return sum(w * (low + high) / 2 for w, (low, high) in zip(weights, intervals, strict=True)) / sum(weights)
