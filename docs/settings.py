"""This script writes reference/settings.md from the settings models, so that it cannot go stale."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from sparring.algorithms.settings import Schedule
from sparring.training.config.experiment import Experiment

PAGE = Path(__file__).parent / "reference" / "settings.md"
INTRODUCTION = """\
# Settings

This page lists every key of an [experiment file](../guides/experiments.md), with its default. A heading
such as `ppo` names a section of the file. A heading such as `gate: steps` names a section and its `kind`,
which you write as `gate: {kind: steps, every: 100k}`, or as `gate: steps` to take the defaults. Where a
default is `auto`, Sparring decides it from the game, and `sparring check FILE` prints what it decided.

`make docs` generates this page from the settings models in the source.
"""


def models_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [] if annotation is Schedule else [annotation]
    return [model for part in get_args(annotation) for model in models_in(part)]


def default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if isinstance(value, Schedule):
        value = value.start if value.start == value.end else {"start": value.start, "end": value.end}
    return "`" + json.dumps(value).replace('"', "") + "`"


def section(title: str, model: type[BaseModel], note: str = "", *, top: bool = False) -> Iterator[str]:
    yield f"\n## {title}\n\n{' '.join(f'{model.__doc__} {note}'.split())}"
    nested = {
        name: field for name, field in model.model_fields.items() if top and models_in(field.annotation)
    }
    rows = {name: field for name, field in model.model_fields.items() if name not in (*nested, "kind")}
    if rows:
        yield "\n| Key | Default | Meaning |\n|---|---|---|"
    for name, field in rows.items():
        meaning = " ".join((field.description or "").split()).replace("|", "\\|")
        yield f"| `{name}` | {default(field)} | {meaning} |"
    for name, field in nested.items():
        for each in models_in(field.annotation):
            kind = each.model_fields.get("kind")
            is_default = kind and isinstance(field.get_default(call_default_factory=True), each)
            heading = f"`{name}: {' | '.join(get_args(kind.annotation))}`" if kind else f"`{name}`"
            yield from section(heading, each, "The default." if is_default else field.description or "")


def page() -> str:
    sections = [*section("Top level", Experiment, top=True), *section("Schedules", Schedule)]
    return "\n".join([INTRODUCTION.rstrip(), *sections, ""])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
