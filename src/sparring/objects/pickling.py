"""Objects are pickled for workers, and for nothing else. A run never stores a pickle."""

import dataclasses
import io
from typing import Any

import cloudpickle


def dumps(value: Any) -> bytes:
    """Pickle a value, with the code of whatever was defined in a script or a notebook."""
    _Pickler(stream := io.BytesIO()).dump(value)
    return stream.getvalue()


class _Pickler(cloudpickle.Pickler):
    """Cloudpickle rebuilds a class by filling an empty one, in which Equinox would find no fields."""

    def reducer_override(self, value: Any) -> Any:
        reduced = super().reducer_override(value)
        is_module = isinstance(value, type) and type(value).__module__.startswith("equinox.")
        if reduced is NotImplemented or not is_module:
            return reduced
        static = {each.name: each.metadata.get("static", False) for each in dataclasses.fields(value)}
        outline = (type(value), value.__name__, value.__bases__, static, "__init__" in vars(value))
        return _class_with_fields, outline, *reduced[2:]


def _class_with_fields(
    metaclass: type, name: str, bases: tuple[type, ...], static: dict[str, bool], has_init: bool
) -> Any:
    fields = {key: dataclasses.field(metadata={"static": flag}) for key, flag in static.items()}
    stand_in = {"__init__": lambda self: None} if has_init else {}
    return metaclass(name, bases, {"__annotations__": dict.fromkeys(static, Any), **fields, **stand_in})
