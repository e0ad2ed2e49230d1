"""This module chooses between the two executors that a pool can use."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from sparring.executors.contract import Executor
from sparring.executors.processes import Processes
from sparring.executors.ray_actors import Actors
from sparring.executors.ray_connection import connect


@contextmanager
def open_executor(ray: str | None = None) -> Iterator[Executor]:
    """Run workers on this machine, or on the Ray cluster at HOST:PORT. They all end with the block."""
    if ray is None:
        with closing(Processes()) as processes:
            yield processes
    else:
        with connect(ray) as module, closing(Actors(module)) as actors:
            yield actors
