"""The link to a game that has Unity's ML-Agents in it."""

import re
from collections.abc import Sequence

import numpy as np
from google.protobuf.message import DecodeError

from sparring import __version__
from sparring.games.engines.link import LinkError, Options, Parameters, Report, Waiting
from sparring.games.engines.listening import require_small
from sparring.games.engines.unity import side_channels
from sparring.games.engines.unity.behaviours import Codec
from sparring.games.engines.unity.messages import Answer, Call, Capabilities, Message, Orders
from sparring.games.engines.unity.server import Server

PROTOCOL = "1.5.0"
_GO_ON, _STOP = {"status": 200}, {"status": 400}
_FIRST_PACKAGE_WITH_CHANNELS_FIRST = 3


class UnityLink:
    """This is a `Link` that speaks version 1 of ML-Agents' protocol."""

    def __init__(self, port: int = 0) -> None:
        self._server = Server(port, Answer(header=_STOP).SerializeToString())
        self._channels_first = False
        self._settings = b""
        self._announced: dict[str, Message] = {}
        self._codecs: dict[str, Codec] = {}
        self._reported: list[Codec] = []

    @property
    def port(self) -> int:
        return self._server.port

    def arguments(self, options: Options) -> list[str]:
        headless = [] if options.graphics else ["-nographics", "-batchmode"]
        return [*headless, "--mlagents-port", str(self.port), "-logFile", "-"]

    def greet(self, options: Options, waiting: Waiting) -> None:
        greeting = self._call(waiting).greeting
        if _major(greeting.protocol) != _major(PROTOCOL):  # The game would play on regardless.
            raise LinkError(
                f"it speaks version {greeting.protocol or '0'} of ML-Agents' protocol, "
                f"and Sparring speaks {PROTOCOL}"
            )
        self._channels_first = _major(greeting.package) >= _FIRST_PACKAGE_WITH_CHANNELS_FIRST
        self._announced.update((each.name, each) for each in greeting.behaviours)
        self._settings = side_channels.engine_settings(options)
        welcome = {
            "seed": options.seed % 2**31,
            "protocol": PROTOCOL,
            "trainer": __version__,
            "capabilities": dict.fromkeys(Capabilities.DESCRIPTOR.fields_by_name, True),
            "areas": options.areas,
        }
        self._answer(welcome=welcome)
        self._call(waiting)  # This call is empty, and is there to be answered by the first reset.

    def reset(self, parameters: Parameters) -> None:
        settings, self._settings = self._settings, b""
        self._answer(orders=Orders(reset=True, side_channels=settings + side_channels.parameters(parameters)))

    def act(self, actions: Sequence[np.ndarray]) -> None:
        orders = Orders()
        for codec, rows in zip(self._reported, actions, strict=True):
            if len(rows):
                codec.encode(rows, orders.behaviours.add(name=codec.name).list.actions)
        self._answer(orders=orders)

    def receive(self, waiting: Waiting) -> Report:
        body = self._call(waiting)
        if body.greeting.protocol:
            raise LinkError(f"it started again, or a second game dialled port {self.port}")
        self._announced.update((each.name, each) for each in body.greeting.behaviours)
        sent = {each.name: records for each in body.step.behaviours if (records := list(each.list.records))}
        self._reported = [self._codec(name, records[0]) for name, records in sent.items()]
        decoded = list(map(Codec.decode, self._reported, sent.values()))
        return Report(decoded, side_channels.statistics(body.step.side_channels))

    def close(self) -> None:
        self._server.close()

    def _call(self, waiting: Waiting) -> Message:
        message = self._server.receive(waiting)
        require_small(len(message))
        try:
            call = Call.FromString(message)
        except DecodeError as error:
            raise LinkError("it sent a message that is not of ML-Agents' protocol") from error
        if call.header.status != _GO_ON["status"]:
            self.close()  # The editor is frozen until it has an answer.
            raise LinkError("it was stopped")
        return call.body

    def _answer(self, **body: Message) -> None:
        self._server.answer(Answer(header=_GO_ON, body=body).SerializeToString())

    def _codec(self, name: str, first: Message) -> Codec:
        if name not in self._codecs:
            if name not in self._announced:
                raise LinkError(f"it never announced its behaviour {name}")
            self._codecs[name] = Codec.of(self._announced[name], first, self._channels_first)
        return self._codecs[name]


def _major(version: str) -> int:
    number = re.match(r"\d+", version)
    return int(number[0]) if number else 0
