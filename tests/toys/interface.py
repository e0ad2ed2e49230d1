"""The public interface as lines of text. Whatever is added gives new lines, and a break takes one away."""

import dataclasses
import inspect
import pkgutil
import re
from typing import Literal, get_args, get_origin

import typer
from pydantic import BaseModel

import sparring
from sparring.cli.main import app
from sparring.games import catalog

EXTENSION_POINTS = {
    "games.contract": "CompiledGame Frame HostedGame Status",
    "games.spaces": "Box Dict Discrete MultiBinary MultiDiscrete Tuple",
    "games.spec": "GameSpec GameSpec.symmetric Role Seat",
    "prediction.model": "Problem",
}
"""What users import, beside the root's names."""
HANDED_OUT = {
    "api.comms": "Interpretation",
    "api.exploiting": "Exploitability",
    "api.monitoring": "DiagnosedStatus",
    "api.watching": "PlayResult WatchResult",
    "comms.interpretation": "Reading",
    "comms.rewards": "Score",
    "experiments.sweeps.launching": "Outcome",
    "experiments.sweeps.rows": "Result",
    "games.checker": "GameReport",
    "playing.contests": "MatchResult TournamentResult",
    "policies.neural": "Player",
    "prediction.rules": "Transition",
    "runs.records": "Member Rating",
    "runs.run": "LearnerStatus",
    "training.callbacks": "FinishedGames Progress",
    "training.gates": "Spell",
    "training.matchmakers": "History",
}
"""What users are given and never build, so only the attributes are promised, and not the module."""
FILES = {
    "experiment": "training.settings:Experiment",
    "prediction": "prediction.settings:Prediction",
    "cluster": "executors.slurm_cluster:Cluster",
}


def lines():
    found = []
    for name in sparring.__all__:
        found += _usable(f"sparring.{name}", getattr(sparring, name))
    for module, names in EXTENSION_POINTS.items():
        for name in names.split():
            found += _usable(f"sparring.{module}.{name}", _find(f"{module}:{name}"))
    for module, names in HANDED_OUT.items():
        for name in names.split():
            found += _members(name, _find(f"{module}:{name}"))
    for kind, model in FILES.items():
        found += _keys(f"{kind} file: ", _find(model))
    for game, (module, name) in catalog._CONSTRUCTORS.items():
        found += _parameters(f"game {game}", _find(f"games.builtin.{module}:{name}"))
    found += (f"preset {name}" for name in sparring.list()["presets"])
    found += (f"bot {name}" for name in sparring.list()["bots"])
    found += _commands("sparring", typer.main.get_command(app))
    return {line for line in found if not re.search(r"spaces\..*\bkind\b", line)}  # A tag in files.


def _find(name):
    return pkgutil.resolve_name(f"sparring.{name}")


def _usable(name, value):
    yield name
    if not inspect.isclass(value):
        yield from _parameters(name, value)
        return
    yield from _members(name, value)
    yield from (
        f"{name} is a {base.__name__}" for base in value.__mro__[1:] if issubclass(base, BaseException)
    )
    if _fields(value) and value is not sparring.Policy:  # A policy is loaded, and never built.
        yield from _parameters(name, value)


def _fields(cls):
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls)]
    return list(cls.model_fields if issubclass(cls, BaseModel) else getattr(cls, "_fields", ()))


def _members(name, cls):
    """Of a plain record, the fields alone: its methods serve Sparring's own code."""
    yield from (f"{name}.{field}" for field in _fields(cls))
    if _fields(cls) and cls is not sparring.Policy:
        return
    for member, value in vars(cls).items():
        if not member.startswith("_"):
            yield f"{name}.{member}"
            yield from _parameters(f"{name}.{member}", value) if inspect.isfunction(value) else ()


def _parameters(name, function):
    given = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    variadic = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    needed = [each.name for each in given if each.default is each.empty and each.kind not in variadic]
    yield f"{name} needs ({', '.join(needed)})"
    for position, each in enumerate(given):
        place = "keyword" if each.kind in (each.KEYWORD_ONLY, each.VAR_KEYWORD) else f"position {position}"
        default = "" if each.default is each.empty else f"={each.default!r}"
        yield f"{name} takes {variadic.get(each.kind, '')}{each.name}{default}, by {place}"


def _keys(prefix, annotation):
    """Dotted keys, and the words that each can be set to. A `kind` stands in brackets."""
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        kind = annotation.model_fields.get("kind")
        for each in [f"[{word}]" for word in get_args(kind.annotation)] if kind else [""]:
            for name, field in annotation.model_fields.items():
                key = f"{prefix}{each}.{name}".replace(" .", " ")
                yield key.removesuffix(".kind")
                yield from () if name == "kind" else _keys(key, field.annotation)
    elif get_origin(annotation) is Literal:
        yield from (f"{prefix} = {word}" for word in get_args(annotation))
    else:
        for part in get_args(annotation):
            yield from _keys(prefix, part)


def _commands(name, command):
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    yield f"$ {name} needs ({', '.join(each.name for each in command.params if each.required)})"
    yield from (f"$ {name} takes {each.name}, by position {place}" for place, each in enumerate(arguments))
    for each in command.params:
        if each not in arguments:
            value = "" if each.is_flag else " VALUE..." if each.multiple else " VALUE"
            yield from (f"$ {name} {flag}{value}" for flag in each.opts)
    for word, each in getattr(command, "commands", {}).items():
        yield from _commands(f"{name} {word}", each)


if __name__ == "__main__":
    print(*sorted(lines()), sep="\n")
