"""What the benchmarks of workers share: the tests' two-node Ray cluster, and the command inside it."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from measuring import HERE

sys.path.append(str(HERE.parent / "tests"))

from toys.clusters import Cluster, ray_cluster

EXECUTORS = ("inline", "processes", "ray")


@dataclass(frozen=True)
class Place:
    """Where `sparring` runs, and the flags that put its work there."""

    flags: tuple[Any, ...]
    cluster: Cluster | None = None

    def start(self, *arguments: Any) -> subprocess.Popen:
        command = [sys.executable, "-m", "sparring", *map(str, arguments)]
        if self.cluster is None:
            return subprocess.Popen(command, stdout=subprocess.DEVNULL)
        return self.cluster.start(*command, stdout=subprocess.DEVNULL)

    def train(self, *arguments: Any) -> None:
        if status := self.start("train", *arguments, *self.flags).wait():
            raise SystemExit(f"sparring train ended with status {status}")


@contextmanager
def place(executor: str, workers: int, evaluators: int) -> Iterator[Place]:
    crew = ("--workers", workers, "--evaluators", evaluators)
    if executor != "ray":
        yield Place(() if executor == "inline" else crew)
        return
    with ray_cluster(cpus=-(-(workers + evaluators) // 2)) as cluster:  # So that both nodes are needed.
        yield Place((*crew, "--ray", cluster.address), cluster)
