"""This script writes reference/settings.md from the settings models, so that it cannot go stale."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from sparring.algorithms.settings import Schedule
from sparring.training.config.experiment import Experiment

PAGE = Path(__file__).parent / "reference" / "settings.md"
INTRODUCTION = """\
# Settings

This page lists every key of an [experiment file](../guides/experiments.md), with its default. A heading such
as `ppo` names a section of the file. Some sections have several kinds. You write one as
`gate: {kind: steps, every: 100k}`, or as `gate: steps` to take that kind's defaults. Where a default is
`auto`, Sparring decides it from the game, and `sparring check FILE` prints what it decided.

`make docs` generates this page from the settings models in the source."""


def models_in(annotation: Any) -> list[type[BaseModel]]:
    """Find the sections that a field can hold. A schedule counts as a plain value."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [] if annotation is Schedule else [annotation]
    return [model for part in get_args(annotation) for model in models_in(part)]


def one_line(*texts: str | None) -> str:
    return " ".join(" ".join(filter(None, texts)).split())


def default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if isinstance(value, Schedule):
        value = value.start if value.start == value.end else {"start": value.start, "end": value.end}
    return "`" + json.dumps(value).replace('"', "") + "`"


def words_in(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return [f"`{word}`" for word in get_args(annotation)]
    return [word for part in get_args(annotation) for word in words_in(part)]


def choices(field: FieldInfo) -> str | None:
    """List the words that a field takes, unless its description names them all."""
    words = words_in(field.annotation)
    if len(words) < 2 or all(word in (field.description or "") for word in words):
        return None
    return f"It can be {', '.join(words[:-1])} or {words[-1]}."


def section(heading: str, model: type[BaseModel], note: str | None = None, prefix: str = "") -> Iterator[str]:
    """Describe a model's plain keys in a table, and then the sections within it."""
    yield f"\n{heading}\n\n{one_line(model.__doc__, note)}"
    fields = {name: field for name, field in model.model_fields.items() if name != "kind"}
    # A learner's or a stage's own matchmaker is a row, since the top level describes the kinds.
    nested = {
        name: field
        for name, field in fields.items()
        if models_in(field.annotation) and not (prefix and name in Experiment.model_fields)
    }
    if len(nested) < len(fields):
        yield "\n| Key | Default | Meaning |\n|---|---|---|"
    for name, field in fields.items():
        if name not in nested:
            meaning = one_line(field.description, choices(field)).replace("|", "\\|")
            yield f"| `{name}` | {default(field)} | {meaning} |"
    for name, field in nested.items():
        yield from subsections(prefix + name, field)


def subsections(key: str, field: FieldInfo) -> Iterator[str]:
    """Describe the section under a key, or each of its kinds."""
    models = models_in(field.annotation)
    if len(models) == 1:
        yield from section(f"## `{key}`", models[0], field.description, f"{key}.")
        return
    yield f"\n## `{key}`\n\n{one_line(field.description)}".rstrip()
    for model in models:
        kinds = " | ".join(get_args(model.model_fields["kind"].annotation))
        is_default = isinstance(field.get_default(call_default_factory=True), model)
        yield from section(f"### `{key}: {kinds}`", model, "This is the default." * is_default, f"{key}.")


def page() -> str:
    sections = [*section("## Top level", Experiment), *section("## Schedules", Schedule)]
    return "\n".join([INTRODUCTION, *sections, ""])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
