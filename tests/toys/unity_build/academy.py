"""The stand-in's side of the protocol."""

import itertools
import json
import os
import random
import struct
import sys
import time
import uuid
from functools import lru_cache
from pathlib import Path

import grpc

from toys.unity_build import wire

ENGINE = uuid.UUID("e951342c-4f7e-11ea-b238-784f4387d1f7").bytes_le
PARAMETERS = uuid.UUID("534c891e-810f-11ea-a9d0-822485860400").bytes_le
STATISTICS = uuid.UUID("a1d8f7b7-cec8-50f9-b78b-d3e165a78520").bytes_le
MEAN, LATEST, SUM = range(3)
_ENGINE_SETTINGS = (
    "size:<ii",
    "quality:<i",
    "time_scale:<f",
    "target_frame_rate:<i",
    "capture_frame_rate:<i",
)
_CHANNEL = [("grpc.enable_http_proxy", 0), ("grpc.enable_retries", 0), ("grpc.http2.bdp_probe", 0)]
_PATIENCE = 600  # A process that a failed test leaves behind ends after these seconds.


class Academy:
    def __init__(self, switches):
        self.switches = switches
        self.ids = itertools.count()
        self.random = random.Random(0)
        self.areas = 1
        self.calls = 0
        self._old = switches.protocol < "1.3"
        self._journal = Path(switches.journal).open("a", buffering=1)  # noqa: SIM115
        self._records, self._deciding, self._announced = {}, {}, set()
        self._parameters, self._statistics = {}, []
        self.note("start", arguments=sys.argv[1:])

    def note(self, event, **facts):
        self._journal.write(json.dumps({"event": event, "pid": os.getpid(), **facts}) + "\n")

    def parameter(self, name, default):
        return self._parameters[name]() if name in self._parameters else default

    def statistic(self, name, value, summary=MEAN):
        payload = struct.pack(f"<i{len(name)}sfi", len(name), name.encode(), value, summary)
        self._statistics.append(STATISTICS + struct.pack("<i", len(payload)) + payload)

    def queue(self, agent, record, deciding=False):
        self._records.setdefault(agent.behaviour, []).append(record)
        if deciding:
            self._deciding.setdefault(agent.behaviour, []).append(agent)

    def connect(self):
        """Greet the trainer. With no port, no trainer or a proxy in the way, the game plays on by itself."""
        if self.switches.mlagents_port is None or _behind_a_proxy():
            idle("No trainer was dialled.")
        address = f"127.0.0.1:{self.switches.mlagents_port}"
        self._channel = grpc.insecure_channel(address, _CHANNEL)
        self._call = self._channel.unary_unary("/communicator_objects.UnityToExternalProto/Exchange")
        able = [wire.integer(field, True) for field in range(1, 4 if self._old else 8)]
        versions = wire.text(2, self.switches.protocol), wire.text(7, self.switches.package)
        try:
            welcome = wire.read(
                wire.last(self._exchange(wire.nested(2, *versions, wire.nested(8, *able))), 2)
            )
        except grpc.RpcError:
            idle("Couldn't connect to a trainer.")
        if 4 not in welcome:
            sys.exit("NullReferenceException: the trainer stated no capabilities.")
        seed, self.areas = wire.last(welcome, 1, 0), wire.last(welcome, 5, 1)
        self.random.seed(seed)
        self.note("welcome", seed=seed, areas=self.areas, protocol=wire.last(welcome, 2).decode())
        print(f"The game {self.switches.game} has connected.", flush=True)

    def run(self, make_game):
        self._read_side_channels(wire.read(wire.last(self._exchange(), 1)))
        game = make_game(self)
        for tick in itertools.count():
            game.request_decisions(tick)
            if self._records:
                self._decide(game)
            game.update(tick)

    def _decide(self, game):
        deciding, self._deciding = self._deciding, {}
        orders = wire.read(wire.last(self._exchange(self._step()), 1))
        self._read_side_channels(orders)
        command = wire.last(orders, 4, 0)
        if command == 2:
            self._quit("The trainer said to quit.")
        if command == 1:
            self.note("reset")
            game.reset()
        pairs = map(wire.read, orders.get(1, ()))
        sent = {wire.last(pair, 1).decode(): wire.read(wire.last(pair, 2)).get(1, []) for pair in pairs}
        for behaviour, agents in deciding.items():
            actions = sent.get(behaviour.name, [])
            if 0 < len(actions) < len(agents):
                sys.exit(f"ArgumentOutOfRangeException: {len(actions)} actions for {len(agents)} agents.")
            if command == 0 and len(actions) != len(agents):
                self.note("miscounted", actions=len(actions), agents=len(agents))
            for agent, action in zip(agents, actions or itertools.repeat(None), strict=False):
                choices, values, is_forbidden = _action(behaviour, agent.mask, action, self._old)
                if is_forbidden:
                    self.note("forbidden", choices=choices)
                agent.act(choices, values)

    def _step(self):
        self.calls += 1
        records, self._records = self._records, {}
        statistics, self._statistics = self._statistics, []
        self._fail(records)
        new = [behaviour for behaviour in records if behaviour not in self._announced]
        self._announced.update(new)
        announcements = [wire.nested(5, behaviour.announcement(self._old)) for behaviour in new]
        lists = [wire.nested(2, wire.text(1, each.name), wire.nested(2, *records[each])) for each in records]
        return wire.nested(1, *lists, wire.nested(3, *statistics)) + wire.nested(2, *announcements) * bool(
            new
        )

    def _fail(self, records):
        switches = self.switches
        if self.calls not in (switches.crash, switches.hang, switches.nan, switches.oversize):
            return
        marker = Path(f"{switches.journal}.failed")
        if switches.once and marker.exists():
            return
        marker.touch()
        self.note("fault")
        if self.calls == switches.crash:
            print("NullReferenceException: the rope is not set to an instance of an object.", flush=True)
            os._exit(139)
        if self.calls == switches.hang:
            idle("Entering a loop that never ends.")
        listed = next(iter(records.values()))
        record = wire.last(wire.read(listed[0]), 1)
        if self.calls == switches.nan:
            print("The rope's length was divided by zero.", flush=True)
            listed[0] = wire.nested(1, record, wire.real(7, float("nan")))
        else:
            print(f"Sending {switches.mebibytes} MiB.", flush=True)
            listed[0] = wire.nested(1, record, wire.nested(99, bytes(switches.mebibytes * 2**20)))

    def _exchange(self, body=b""):
        if self.calls and self.calls == self.switches.stop:
            self._call(wire.nested(1, wire.integer(1, 400)))
            self._quit("Stop was pressed.")
        call = wire.nested(1, wire.integer(1, 200)) + wire.nested(2, body) * bool(body)
        answer = wire.read(self._call(call))
        if wire.last(wire.read(wire.last(answer, 1)), 1) != 200:
            self._quit("The trainer has closed.")
        return wire.read(wire.last(answer, 3))

    def _quit(self, reason):
        self.note("quit")
        print(reason, flush=True)
        sys.exit(0)

    def _read_side_channels(self, orders):
        data = wire.last(orders, 5)
        while data:
            channel, length = struct.unpack_from("<16si", data)
            payload, data = data[20 : 20 + length], data[20 + length :]
            if channel == ENGINE:
                name, layout = _ENGINE_SETTINGS[payload[0]].split(":")
                self.note("engine", setting=name, values=struct.unpack(layout, payload[4:]))
            elif channel == PARAMETERS:
                end = 4 + struct.unpack_from("<i", payload)[0]
                self._set_parameter(payload[4:end].decode("ascii"), payload[end:])

    def _set_parameter(self, name, payload):
        if payload[0] == 0:
            (value,) = wire.read_floats(payload[4:])
            self._parameters[name] = lambda: value
            self.note("parameter", name=name, value=value)
            return
        seed, kind = struct.unpack_from("<ii", payload, 4)
        values, draws = wire.read_floats(payload[16 if kind == 2 else 12 :]), random.Random(seed)
        intervals = list(zip(values[::2], values[1::2], strict=True))
        self._parameters[name] = lambda: (draws.gauss if kind == 1 else draws.uniform)(
            *draws.choice(intervals)
        )
        self.note("parameter", name=name, sampler=kind, seed=seed, values=values)


@lru_cache(4096)
def _action(behaviour, mask, action, old):
    """With no action everything is zero. A forbidden choice is carried out like any other."""
    _, branches, continuous = behaviour
    if action is None:
        return [0] * len(branches), [0.0] * continuous, False
    fields = wire.read(action)
    choices, values = wire.read_integers(wire.last(fields, 7)), wire.read_floats(wire.last(fields, 6))
    if old:
        values = wire.read_floats(wire.last(fields, 1))
        choices, values = ([int(value) for value in values], ()) if branches else ([], values)
    if (len(choices), len(values)) != (len(branches), continuous):
        sys.exit(f"IndexOutOfRangeException: {choices} and {values} do not fit {behaviour}.")
    places = map(sum, zip(itertools.accumulate(branches, initial=0), choices, strict=False))
    return choices, values, bool(mask) and any(mask[place] for place in places)


def idle(reason):
    print(reason, flush=True)
    time.sleep(_PATIENCE)
    sys.exit(1)


def _behind_a_proxy():
    """Say whether gRPC would send the call to a proxy. Nothing is ever sent to one."""
    exempt = os.environ.get("no_grpc_proxy", os.environ.get("no_proxy", ""))  # noqa: SIM112
    return "localhost" not in exempt and any(map(os.environ.get, ("grpc_proxy", "https_proxy", "http_proxy")))
