"""The memory and the cores that this process may use, which a container or a scheduler may limit."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

ROOT = Path("/")


def memory() -> int:
    """Give the bytes of the machine's memory, or the lowest limit on them."""
    limits = [psutil.virtual_memory().total]
    for group in _control_groups("memory"):
        for name in ("memory.max", "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):
                limits.append(int((group / name).read_text()))
    return min(limits)


def cores() -> int:
    """Give the machine's physical cores, or as many as the lowest quota of CPU time keeps busy."""
    limits: list[float] = [psutil.cpu_count(logical=False) or math.inf]
    for group in _control_groups("cpu"):
        for names in (("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us")):
            with suppress(OSError, ValueError):
                quota, period = (int(word) for name in names for word in (group / name).read_text().split())
                limits.append(quota / period if quota > 0 else math.inf)
    return max(1, int(min(*limits, psutil.cpu_count() or 1)))


def _control_groups(controller: str) -> Iterator[Path]:
    """Give the folders of this process's Linux control group and of those above it, whose limits all hold."""
    listing = ROOT / "proc/self/cgroup"
    for line in listing.read_text().splitlines() if listing.exists() else ():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):  # Version 2 has one tree for them all.
            own = PurePosixPath(path.lstrip("/"))
            yield from (ROOT / "sys/fs/cgroup" / controllers / each for each in (own, *own.parents))
