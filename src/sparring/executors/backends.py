"""Choosing an executor."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from sparring.executors.contract import Executor
from sparring.executors.processes import Processes
from sparring.executors.ray_actors import Actors
from sparring.executors.ray_connection import connect


@contextmanager
def open_executor(ray: str | None = None) -> Iterator[Executor]:
    """Processes on this machine, or actors on the Ray cluster at HOST:PORT. All end with the block."""
    if ray is None:
        with closing(Processes()) as processes:
            yield processes
    else:
        with connect(ray) as module, closing(Actors(module)) as actors:
            yield actors
