"""The program of a worker process: it holds one shard and does as its parent asks."""

import fcntl
import mmap
import os
import pickle
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from sparring.games.hosted.record import describe
from sparring.games.hosted.shard import Shard
from sparring.games.hosted.watchdog import HEARTBEAT_BYTES, Heartbeat


def serve(channel: int, lifeline: int, memory: int) -> None:
    """Answer `(method, arguments)` requests until the parent hangs up. The arguments are descriptors."""
    for descriptor in (channel, lifeline, memory):
        os.set_inheritable(descriptor, False)
    _die_with_parent(lifeline)
    connection, heartbeat = Connection(channel), Heartbeat(mmap.mmap(memory, HEARTBEAT_BYTES))
    with suppress(EOFError, ConnectionError):
        make, spec, count = connection.recv()
        # The factory is unpickled late, so that a failed import is reported like any failure of the game.
        shard = Shard(lambda: pickle.loads(make)(), spec, count, heartbeat)
        try:
            while True:
                connection.send(_answer(shard, heartbeat, *connection.recv()))
        finally:
            shard.close()


def _answer(shard: Shard, heartbeat: Heartbeat, method: str, arguments: tuple[Any, ...]) -> Any:
    try:
        return getattr(shard, method)(*arguments)
    except (Exception, SystemExit) as error:
        return heartbeat.fault(describe(error))


def _die_with_parent(lifeline: int) -> None:
    """End when the other end of this pipe closes, as it does however the parent dies."""
    if hasattr(fcntl, "F_SETSIG"):
        # On Linux the kernel does it, even if the game is stuck in native code and holds the GIL.
        with suppress(OSError):
            fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
            fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)

    def wait() -> None:
        os.read(lifeline, 1)
        os.killpg(os.getpgrp(), signal.SIGKILL)

    threading.Thread(target=wait, daemon=True).start()
