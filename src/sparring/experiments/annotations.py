"""What the annotations of a settings model allow: the members of unions, their fields and their kinds."""

from collections.abc import Mapping, Sequence
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from sparring.settings import fold


def options_of(annotation: Any) -> list[Any]:
    """Return the types that an annotation allows, without unions, aliases or metadata."""
    annotation = getattr(annotation, "__value__", annotation)
    if get_origin(annotation) is Annotated:
        return options_of(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [option for member in get_args(annotation) for option in options_of(member)]
    return [annotation]


def is_a(option: Any, base: Any) -> bool:
    origin = get_origin(option) or option
    return isinstance(origin, type) and issubclass(origin, base)


def models_of(annotation: Any) -> list[Any]:
    return [option for option in options_of(annotation) if is_a(option, BaseModel)]


def fields_of(model: Any) -> dict[str, FieldInfo]:
    fields = model.model_fields if is_a(model, BaseModel) else {}
    return {field.alias or name: field for name, field in fields.items()}


def literals_of(annotation: Any) -> list[Any]:
    literals = (option for option in options_of(annotation) if get_origin(option) is Literal)
    return [value for option in literals for value in get_args(option)]


def kinds_of(annotation: Any) -> list[Any]:
    fields = [fields_of(model).get("kind") for model in models_of(annotation)]
    return [kind for field in fields if field for kind in literals_of(field.annotation)]


def member_for(annotation: Any, value: Any) -> Any:
    """Find the member of a union that a value is meant for: by its shape, then its kind, then its keys."""
    options = options_of(annotation)
    if isinstance(value, list):
        return next((o for o in options if is_a(o, Sequence | set | frozenset) and o is not str), Any)
    given = {fold(key): item for key, item in value.items()} if isinstance(value, dict) else {"kind": value}

    def fitness(model: Any) -> tuple[bool, bool, int]:
        kinds = [fold(kind) for kind in kinds_of(model)]
        is_named = "kind" in given and fold(given["kind"]) in kinds
        return is_named, not kinds, len(given.keys() & fields_of(model))

    mapping = next((option for option in options if is_a(option, Mapping)), Any)
    return max(models_of(annotation), key=fitness, default=mapping)


def child_of(option: Any, key: str | int) -> Any:
    """Return the annotation of what a model or a container holds under a key."""
    if is_a(option, BaseModel):
        field = fields_of(option).get(str(key))
        return field.rebuild_annotation() if field else Any
    arguments = [argument for argument in get_args(option) if argument is not ...]
    if get_origin(option) is tuple and isinstance(key, int) and key < len(arguments):
        return arguments[key]
    return arguments[-1] if arguments else Any
