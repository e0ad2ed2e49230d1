"""Whether a run may be live although its lock is free, as where each machine has its own locks."""

import socket
import time
from contextlib import suppress
from pathlib import Path

from sparring.runs import folder as layout
from sparring.storage.lock import holder_of

_QUIET_SECONDS = 300
"""A live run writes a row at each update, and compiling one can take minutes."""


def distant_holder(run: Path) -> str | None:
    """Name the process on another machine that has not let go of the run, and has written to it lately."""
    with suppress(OSError):
        holder = holder_of(run / layout.LOCK)
        files = filter(Path.exists, (run / layout.LOCK, run / layout.METRICS))
        is_recent = time.time() - max(file.stat().st_mtime for file in files) < _QUIET_SECONDS
        if holder and is_recent and not holder.endswith(f" on {socket.gethostname()}"):
            return holder
    return None
