"""The keys that only a live engine can follow: how it is run, its parameters, and `swap_steps`."""

from collections.abc import Collection
from typing import Any

from sparring.errors import InputError
from sparring.experiments.ml_agents.behaviors import Behavior
from sparring.experiments.ml_agents.draft import Draft
from sparring.experiments.ml_agents.settings import Criteria, Curriculum, FileSettings, Sampler, SelfPlay
from sparring.experiments.ml_agents.sides import Side
from sparring.experiments.parsing import KeyPath
from sparring.games.engines.settings import EngineSettings
from sparring.games.settings import GameSettings
from sparring.plugins import program_of

_NO_LIMIT = 10**9
_OF_THE_ENGINE = {
    "processes": ("env_settings", "num_envs"),
    "areas": ("env_settings", "num_areas"),
    "arguments": ("env_settings", "env_args"),
    "port": ("env_settings", "base_port"),
    "restarts": ("env_settings", "max_lifetime_restarts"),
    "graphics": ("engine_settings", "no_graphics"),
} | {
    key: ("engine_settings", key)
    for key in ("time_scale", "width", "height", "quality_level", "target_frame_rate", "capture_frame_rate")
}


def with_launch(draft: Draft, file: FileSettings, game: GameSettings) -> GameSettings:
    """Add how the engine is run. What `game` already says of that stands."""
    if file.engine_settings.no_graphics_monitor:
        where = draft.original.where(("engine_settings", "no_graphics_monitor"))
        raise InputError(
            f"{where}: no_graphics_monitor: all processes are alike. Use no_graphics, or remove it."
        )
    own, places = game.engine or EngineSettings(), dict(_OF_THE_ENGINE)
    if program_of(game.name) is None:  # ML-Agents, too, listens for the editor on a port of its own.
        draft.no_effect([places.pop("port")], "The editor has its own port: see game.engine.port.")
    for key in own.model_fields_set & places.keys():
        draft.no_effect([places.pop(key)], f"game.engine sets {key}.")
    values = {key: getattr(getattr(file, section), name) for key, (section, name) in places.items()}
    if "graphics" in values:
        values["graphics"] = not values["graphics"]
    if values.get("restarts") == -1:
        values["restarts"] = _NO_LIMIT
    draft.use(list(places.values()))
    if (timeout := file.env_settings.timeout_wait) and "timeout" not in game.model_fields_set:
        game = game.replace(timeout=timeout)
        draft.use([("env_settings", "timeout_wait")])
    engine = own.replace(**{key: value for key, value in values.items() if value is not None})
    return game.replace(engine=engine)


def with_parameters(
    draft: Draft, file: FileSettings, behaviors: dict[str, Behavior], game: GameSettings
) -> GameSettings:
    """Add the environment parameters, with their samplers and lessons."""
    args: dict[str, Any] = {}
    for name, parameter in (file.environment_parameters or {}).items():
        path: KeyPath = ("environment_parameters", name)
        if name in game.args:
            draft.no_effect([path], f"game.args sets {name}.")
        elif isinstance(parameter, Curriculum):
            args[name] = []
            for index, lesson in enumerate(parameter.curriculum):
                place, is_last = (*path, "curriculum", index), index == len(parameter.curriculum) - 1
                criteria = None if is_last else lesson.completion_criteria
                ending = (
                    _ending(draft, (*place, "completion_criteria"), criteria, behaviors) if criteria else {}
                )
                args[name].append({"value": _value(draft, (*place, "value"), lesson.value), **ending})
        else:
            args[name] = _value(draft, path, parameter)
    return game.replace(args=args | game.args)


def with_known_roles(game: GameSettings, sides: Collection[Side]) -> GameSettings:
    """Let a lesson that names a behaviour go by a role that the behaviour plays, whatever its name is."""
    roles = {side.behavior.name: side.counted_roles[0] for side in sides}

    def known(lesson: Any) -> Any:
        has_role = isinstance(lesson, dict) and "role" in lesson
        return lesson | {"role": roles.get(lesson["role"], lesson["role"])} if has_role else lesson

    curricula = {name: each for name, each in game.args.items() if isinstance(each, list)}
    return game.with_args({name: list(map(known, lessons)) for name, lessons in curricula.items()})


def with_swap_steps(draft: Draft, game: GameSettings, sides: Collection[Side]) -> GameSettings:
    """ML-Agents counts the frozen agents' steps in all processes, and Sparring the steps of one process."""
    engine = game.engine or EngineSettings()
    blocks = [(side, block) for side in sides if (block := side.behavior.settings.self_play)]
    places = [place for side, _ in blocks for place in side.behavior.at("self_play.swap_steps")]
    if not blocks or "swap_steps" in engine.model_fields_set:
        draft.no_effect(places, "game.engine sets swap_steps.")
        return game
    steps = max(
        1, round(sum(side.steps(block.swap_steps) for side, block in blocks) / len(blocks) / engine.processes)
    )
    remark = (
        f"A process keeps an opponent for {steps:,} steps, and then until the games in progress have ended."
    )
    draft.use(places, approximately=remark)
    return game.replace(engine=engine.replace(swap_steps=steps))


def _value(draft: Draft, path: KeyPath, value: float | Sampler) -> Any:
    draft.use_whole(path)
    if not isinstance(value, Sampler):
        return value
    given = value.sampler_parameters
    seed = {"seed": given.seed} if given.seed >= 0 else {}
    return {
        "constant": given.value,
        "uniform": {"uniform": [given.min_value, given.max_value], **seed},
        "gaussian": {"gaussian": [given.mean, given.st_dev], **seed},
        "multirangeuniform": {"intervals": list(map(list, given.intervals)), **seed},
    }[value.sampler_type]


def _ending(
    draft: Draft, path: KeyPath, criteria: Criteria, behaviors: dict[str, Behavior]
) -> dict[str, Any]:
    draft.no_effect([(*path, "signal_smoothing")], "A lesson's measure is not smoothed.")
    draft.no_effect([(*path, "require_reset")], "A new lesson always begins with a reset.")
    draft.use([(*path, "measure"), (*path, "threshold")])
    if criteria.measure == "progress":
        return {"progress": criteria.threshold}
    draft.use([(*path, "behavior")])
    role = {"role": criteria.behavior} if criteria.behavior else {}
    if criteria.measure == "reward":
        draft.use([(*path, "min_lesson_length")])
        return {"reward": criteria.threshold, "games": max(1, criteria.min_lesson_length), **role}
    behavior = behaviors.get(criteria.behavior or "")
    initial = ((behavior and behavior.settings.self_play) or SelfPlay()).initial_elo
    remark = f"The lesson ends at a rating above the random bot, of this Elo less the initial {initial:g}."
    draft.use([(*path, "threshold")], approximately=remark)
    return {"rating": criteria.threshold - initial, **role}
