"""The protobuf messages of ML-Agents, under names of our own and with only the fields that are used.

On the wire a map is a list of pairs, and a packed list is a string of bytes. The long lists are declared as
bytes here, so that NumPy reads them whole.
"""

from collections.abc import Mapping
from typing import Any

from google.protobuf import descriptor_pb2, message_factory

Message = Any
"""The classes are made as the module loads, so a type checker cannot know their fields."""

_Field = descriptor_pb2.FieldDescriptorProto
_PACKAGE = "sparring.unity"

_FIELDS: Mapping[str, Mapping[str, tuple[int, str | list[str]]]] = {
    "Header": {"status": (1, "int32")},
    # From the game.
    "Call": {"header": (1, "Header"), "body": (2, "CallBody")},
    "CallBody": {"step": (1, "Step"), "greeting": (2, "Greeting")},
    "Greeting": {"protocol": (2, "string"), "behaviours": (5, ["Announcement"]), "package": (7, "string")},
    "Announcement": {
        "old_sizes": (3, ["int32"]),
        "old_is_continuous": (6, "bool"),
        "name": (7, "string"),
        "sizes": (9, "ActionSizes"),
    },
    "ActionSizes": {"continuous": (1, "int32"), "branches": (3, ["int32"])},
    "Step": {"behaviours": (2, ["NamedRecords"]), "side_channels": (3, "bytes")},
    "NamedRecords": {"name": (1, "string"), "list": (2, "RecordList")},
    "RecordList": {"records": (1, ["Record"])},
    "Record": {
        "reward": (7, "float"),
        "done": (8, "bool"),
        "cut_short": (9, "bool"),
        "agent": (10, "int32"),
        "forbidden": (11, "bytes"),
        "readings": (13, ["Reading"]),
        "group": (14, "int32"),
        "group_reward": (15, "float"),
    },
    "Reading": {
        "shape": (1, ["int32"]),
        "is_png": (2, "bool"),
        "pngs": (3, "bytes"),
        "floats": (4, "Floats"),
        "mapping": (5, ["int32"]),
        "axis_kinds": (6, ["int32"]),
        "sensor": (8, "string"),
    },
    "Floats": {"packed": (1, "bytes")},
    # To the game.
    "Answer": {"header": (1, "Header"), "body": (3, "AnswerBody")},
    "AnswerBody": {"orders": (1, "Orders"), "welcome": (2, "Welcome")},
    "Welcome": {
        "seed": (1, "int32"),
        "protocol": (2, "string"),
        "trainer": (3, "string"),
        "capabilities": (4, "Capabilities"),
        "areas": (5, "int32"),
    },
    "Capabilities": {
        "training": (1, "bool"),
        "joined_pngs": (2, "bool"),
        "channel_mappings": (3, "bool"),
        "hybrid_actions": (4, "bool"),
        "variable_length": (6, "bool"),
        "groups": (7, "bool"),
    },
    "Orders": {"behaviours": (1, ["NamedActions"]), "reset": (4, "bool"), "side_channels": (5, "bytes")},
    "NamedActions": {"name": (1, "string"), "list": (2, "ActionList")},
    "ActionList": {"actions": (1, ["Action"])},
    "Action": {"old": (1, ["float"]), "continuous": (6, ["float"]), "choices": (7, ["int32"])},
    # In a `.demo` file.
    "DemoHeader": {"version": (1, "int32"), "name": (2, "string"), "records": (3, "int32")},
    "DemoRecord": {"record": (1, "Record"), "action": (2, "Action")},
}
"""Each field has its number and its type, which is in brackets if the field is repeated."""


def _field(name: str, number: int, kind: str | list[str]) -> Message:
    label, kind = ("LABEL_REPEATED", kind[0]) if isinstance(kind, list) else ("LABEL_OPTIONAL", kind)
    typed = {"type_name": f".{_PACKAGE}.{kind}"} if kind in _FIELDS else {"type": f"TYPE_{kind.upper()}"}
    return _Field(name=name, number=number, label=label, **typed)


_FILE = descriptor_pb2.FileDescriptorProto(
    name=_PACKAGE,
    package=_PACKAGE,
    syntax="proto3",
    message_type=[
        {"name": message, "field": [_field(name, *field) for name, field in fields.items()]}
        for message, fields in _FIELDS.items()
    ],
)
_CLASSES = message_factory.GetMessages([_FILE])

Call, Answer, Capabilities, Orders, Announcement, DemoHeader, DemoRecord = (
    _CLASSES[f"{_PACKAGE}.{name}"]
    for name in ("Call", "Answer", "Capabilities", "Orders", "Announcement", "DemoHeader", "DemoRecord")
)
