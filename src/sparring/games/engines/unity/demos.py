"""A `.demo` file holds what one agent saw and did while a person played it in Unity."""

import mmap
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from google.protobuf.message import DecodeError
from google.protobuf.proto import parse_length_prefixed

from sparring.errors import InputError
from sparring.games.engines.link import LinkError, Records
from sparring.games.engines.unity.behaviours import Codec
from sparring.games.engines.unity.messages import Announcement, DemoHeader, DemoRecord, Message

_VERSIONS = (0, 1)
_HEADER_BYTES = 33


class Entry(NamedTuple):
    """An entry is one record of the file, with the action that is stored beside it, if any."""

    number: int
    record: Records
    action: np.ndarray | None


class Decision(NamedTuple):
    """A decision is an observation, with the action that was taken on seeing it."""

    number: int
    episode: int
    record: Records
    action: np.ndarray


@dataclass(frozen=True)
class Demo:
    """A demo reads its file anew for each pass, so the file need not fit in memory."""

    path: Path
    codec: Codec
    converted: bool
    """Files that were converted from ML-Agents' first format store an action with its own observation."""

    @classmethod
    def open(cls, path: Path) -> "Demo":
        messages = _messages(path)
        announcement, first = next(messages), next(messages)
        (last,) = deque(messages, maxlen=1) or [first]
        with _blaming(path, "record 1"):
            codec = Codec.of(announcement, first.record, channels_first=False)
        return cls(path, codec, converted=not last.action.ByteSize())

    def entries(self) -> Iterator[Entry]:
        messages = _messages(self.path)
        next(messages)
        for number, message in enumerate(messages, 1):
            with _blaming(self.path, f"record {number}"):
                entry = Entry(number, self.codec.decode([message.record]), self._action(message.action))
            yield entry

    def decisions(self) -> Iterator[Decision]:
        """Pair each observation with the action that followed it.

        Unity stores an action with the next observation. The record that ends an episode repeats the one
        before it, so an episode's last action is lost. In a converted file that record already shows the
        next episode's start, and is its first decision.
        """
        episode = 0
        for (number, record, own), following in pairwise(self.entries()):
            episode += bool(record.done[0])
            action = own if self.converted else following.action
            lost = not self.converted and (record.done[0] or following.record.done[0])
            if action is not None and not lost:
                yield Decision(number, episode, record, action)

    def _action(self, stored: Message) -> np.ndarray | None:
        if not (action := [*stored.choices, *stored.continuous] or list(stored.old)):
            return None
        layout = self.codec.layout
        chosen = all(choice in range(size) for choice, size in zip(action, layout.branches, strict=False))
        if len(action) != layout.width or not chosen or not np.isfinite(action).all():
            raise LinkError(f"its action {action!s:.80} does not fit {layout.space}")
        return np.array(action, np.float32)


def _messages(path: Path) -> Iterator[Message]:
    """Yield the announcement, and then as many records as the header counts. Stray bytes may follow them."""
    with _blaming(path, "its header"), path.open("rb") as file:
        data = mmap.mmap(
            file.fileno(), 0, access=mmap.ACCESS_READ
        )  # A damaged length then allocates nothing.
    with data:
        header = _read(DemoHeader, data, path, "its header")
        if header.version not in _VERSIONS:
            raise InputError(f"{path} is a .demo file of version {header.version}. Sparring reads 0 and 1.")
        if header.records < 1:
            raise InputError(
                f"{path} is no .demo file, or its header counts no record. "
                "Unity writes the count when a recording is stopped."
            )
        data.seek(min(_HEADER_BYTES, len(data)))
        yield _read(Announcement, data, path, "its behaviour")
        for number in range(1, header.records + 1):
            yield _read(DemoRecord, data, path, f"record {number} of {header.records}")


def _read(kind: Message, data: Message, path: Path, place: str) -> Message:
    with _blaming(path, place):
        if (message := parse_length_prefixed(kind, data)) is None:
            raise LinkError("the file ends before it")
    return message


@contextmanager
def _blaming(path: Path, place: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error
    except (LinkError, DecodeError, ValueError, OverflowError) as error:
        problem = error if isinstance(error, LinkError) else "it is cut off or garbled"
        raise InputError(f"{path} is not a whole .demo file. At {place}, {problem}.") from error
