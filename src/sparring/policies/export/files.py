"""An exported file describes itself in its metadata, under a checksum. Reading one needs no JAX."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from sparring import plugins
from sparring.errors import InputError
from sparring.games.spec import GameSpec
from sparring.games.variant import Variant
from sparring.storage import formats
from sparring.storage.atomic import write_atomic

PRODUCER = "sparring"
TEAM = "team"
GLOBAL_STATE = "critic.global_state"
"""Only the value depends on this input."""
_KIND = "ONNX export"


class Description(BaseModel, frozen=True, defer_build=True):
    """A description says what is needed in order to play a file. It names none of the user's folders."""

    layout: str
    """This is `team`, or a key of `writing.LAYOUTS`."""
    game: GameSpec | None
    """Release 0.1.0 gave the game only in words."""
    roles: tuple[str, ...]
    memory: int
    takes_seat: bool = False
    takes_graph: bool = False
    variant: Variant | None = None


@dataclass(frozen=True)
class OnnxFile:
    """This is one of Sparring's exports, as data."""

    name: str
    header: Description
    caption: str
    """The caption names the role and the game in words."""
    content: bytes = field(repr=False)

    @classmethod
    def of(cls, model: Any, header: Description, name: str) -> Self:
        """Put the description into a new model."""
        text = header.model_dump_json()
        envelope = {"kind": _KIND, "format": formats.FORMAT_VERSION, "header": text}
        model.metadata_props.add(
            key=PRODUCER, value=json.dumps(envelope | {"sha256": _checksum(model, text)})
        )
        model.model_version = (
            formats.FORMAT_VERSION
        )  # This tells it from a file that never had a description.
        return cls(name, header, model.doc_string, model.SerializeToString())

    @classmethod
    def read(cls, path: Path, name: str) -> Self:
        onnx = import_onnx()
        try:
            model = onnx.load_model_from_string(content := path.read_bytes())
        except OSError as error:
            raise InputError(f"Could not read {path}: {error.strerror}.") from error
        except Exception as error:  # Protobuf's errors have no base class that ONNX exposes.
            raise InputError(f"{path} is cut short, damaged, or not an ONNX file.") from error
        if not (model.opset_import and model.graph.output):
            raise InputError(f"{path} is cut short, damaged, or not an ONNX file.")
        if model.producer_name != PRODUCER:
            raise InputError(
                f"{path} was not exported by Sparring, so nothing says what its inputs and outputs mean. To "
                "play it, write a bot that runs it with onnxruntime, and name that as python:FILE:FACTORY."
            )
        return cls(name, _description(model, path), model.doc_string, content)

    def write(self, path: Path) -> None:
        write_atomic(path, self.content)

    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


def import_onnx() -> Any:
    return plugins.import_extra("onnx", "onnx>=1.17")


def caption(roles: tuple[str, ...], game: GameSpec) -> str:
    return f"The role{'s' * (len(roles) > 1)} {', '.join(roles)} of {game}"


def _description(model: Any, path: Path) -> Description:
    stated = {each.key: each.value for each in model.metadata_props}.get(PRODUCER)
    if stated is None and not model.model_version:
        return _of_the_first_release(model)
    try:
        formats.check_format(envelope := json.loads(stated or ""), _KIND, path)
        if envelope["sha256"] == _checksum(model, envelope["header"]):
            return Description.model_validate_json(envelope["header"])
    except (json.JSONDecodeError, ValidationError, KeyError, AttributeError):
        pass
    raise InputError(f"{path} is damaged, or has been changed since Sparring exported it. Export it again.")


def _of_the_first_release(model: Any) -> Description:
    last_axes = {each.name: each.type.tensor_type.shape.dim[-1:] for each in model.graph.input}
    memory = [axis.dim_value for name in ("memory", "recurrent_in") for axis in last_axes.get(name, ())]
    layout = "unity-0.1.0" if model.graph.output[0].name == "version_number" else "plain"
    return Description(layout=layout, game=None, roles=(model.graph.name,), memory=sum(memory))


def _checksum(model: Any, description: str) -> str:
    return hashlib.sha256(description.encode() + model.graph.SerializeToString()).hexdigest()
