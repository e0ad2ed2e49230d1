"""What a process keeps between jobs, and how pytrees reach it, so that each program is compiled once."""

import time
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, Generic, TypeVar

import jax

from sparring.compiling import Compilations
from sparring.executors.contract import Resources
from sparring.policies.weights import Tensors, from_tensors, to_tensors
from sparring.runs.records import Hardware
from sparring.training.config.experiment import Experiment
from sparring.training.config.hardware import describe, device_count
from sparring.training.config.setup import Imported, Setup, prepare

Kept = TypeVar("Kept")
Tree = TypeVar("Tree")


class Portable(Generic[Tree]):
    """A portable pytree is handed over as it is within a process, and to another as named arrays alone.

    A pickled pytree would bring new copies of its static parts, and each job would then compile again.
    """

    def __init__(self, tree: Tree | None, tensors: Tensors | None = None) -> None:
        self._tree, self._tensors = tree, tensors or {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Portable, (None, self.tensors())

    def tensors(self) -> Tensors:
        return self._tensors if self._tree is None else to_tensors(self._tree)

    def tree(self, outline: Callable[[], Tree], source: str = "A job") -> Tree:
        """Give the tree. Only if it has travelled is the `outline` of its shapes asked for."""
        return from_tensors(outline(), self._tensors, source) if self._tree is None else self._tree


class WorkerState:
    """A job is called with this, in the run's own process or on a worker. None of it is the run's state."""

    def __init__(self, setup: Setup) -> None:
        self.setup, self.hardware = setup, describe(setup.devices)
        self._kept: dict[Hashable, Any] = {}
        self._open: dict[Hashable, tuple[int, Any]] = {}

    def keep(self, name: Hashable, make: Callable[[], Kept]) -> Kept:
        """Give what is kept under this name, having made it if this is the first time."""
        if name not in self._kept:
            self._kept[name] = make()
        return self._kept[name]

    def keep_open(self, name: Hashable, versions: tuple[int, int], make: Callable[[], Kept]) -> Kept:
        """Give the games that are kept under this name if they have the first version, or else new ones.

        Either way they have the second version from now on.
        """
        games: Any
        version, games = self._open.pop(name, (None, None))
        if version != versions[0]:
            if games is not None:
                games.close()
            games = make()
        self._open[name] = versions[1], games
        return games

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1][1].close()


def start_worker(
    experiment: dict[str, Any], imported: dict[str, Imported], needs: Resources
) -> Callable[[Any], Any]:
    """In a worker, make the function that does a job.

    Beside the job's result, it gives all the seconds of starting and compiling so far, and its hardware.
    """
    started = time.perf_counter()
    settings = Experiment.model_validate(experiment)
    game = settings.game.replace(workers=0) if settings.game.workers == "auto" else settings.game
    setup = prepare(settings.replace(game=game, callbacks=()), imported.__getitem__, trust=True)
    devices = min(max(1, int(needs.gpus or needs.cpus)), jax.local_device_count())
    state = WorkerState(replace(setup, devices=device_count(setup, devices)))
    compile_seconds = time.perf_counter() - started

    def work(job: Callable[[WorkerState], Any]) -> tuple[Any, float, Hardware]:
        nonlocal compile_seconds
        with Compilations() as compilations:
            result = job(state)
        compile_seconds += compilations.take()
        return result, compile_seconds, state.hardware

    return work
