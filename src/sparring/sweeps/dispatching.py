"""Doing a sweep's tasks now: in this process, in workers on this machine, or on Ray."""

from collections.abc import Callable, Sequence
from functools import partial

from sparring.errors import SparringError, StorageError
from sparring.sweeps import merging
from sparring.sweeps.tasks import Task, Want, tasks_of
from sparring.sweeps.working import Parcel, Worker, file_failure, run_of

Advance = Callable[[int], None]
"""Is told how many more runs have been dealt with."""


def launch_here(wants: Sequence[Want], worker: Worker, advance: Advance) -> None:
    for task in tasks_of(wants):
        worker.do(task)
        advance(_runs(task))


def launch_in_pool(
    wants: Sequence[Want],
    worker: Worker,
    advance: Advance,
    *,
    workers: int | None,
    ray: str | None,
    gpus: float,
) -> None:
    """On Ray the launcher writes all results, and by default fills the cluster."""
    from sparring.executors.backends import open_executor
    from sparring.executors.contract import Resources, WorkerError
    from sparring.executors.pool import Pool, wait

    factory = partial(getattr, worker, "do_far_away" if ray else "do")
    code = {name for want in wants for name in want.point.contents}
    with open_executor(ray) as executor:
        size = workers or (_room_on_ray(gpus) if ray else 1)
        tasks = tasks_of(wants, size)
        with Pool(executor, "sweep", min(size, len(tasks)), factory, Resources(gpus=gpus), code) as pool:
            waiting = list(enumerate(tasks))[::-1]
            while waiting or pool.pending():
                while waiting and len(pool.pending()) < 2 * size:  # Parcels are read only when nearly due.
                    number, task = waiting.pop()
                    pool.submit(number, (task, [_luggage(want) for want in task]) if ray else task)
                for finished in wait([pool]):
                    task = tasks[finished.id]
                    if isinstance(finished.error, WorkerError) and len(task) > 1:  # Any one may be the cause.
                        waiting[:0] = enumerate(([want] for want in task), len(tasks))
                        tasks += [[want] for want in task]
                    else:
                        _receive(task, finished.result, finished.error)
                        advance(_runs(task))


def _room_on_ray(gpus: float) -> int:
    import ray

    resources = ray.cluster_resources()
    cores = resources.get("CPU", 0)
    return max(1, int(min(cores, resources.get("GPU", 0) / gpus) if gpus else cores))


def _luggage(want: Want) -> Parcel:
    """A training run that was begun goes along, to be resumed."""
    run = run_of(want)
    return merging.pack(run, run.parent) if want.family == "training" else {}


def _receive(task: Task, parcels: Sequence[Parcel] | None, error: Exception | None) -> None:
    if isinstance(error, StorageError):
        raise error
    for want, parcel in zip(task, parcels or (), strict=False):
        merging.deliver(parcel, want.places)
    if error is not None:
        for want in (want for want in map(Want.remaining, task) if want.seeds):
            file_failure(want, SparringError(f"In {want}: {error}"))


def _runs(task: Task) -> int:
    return sum(len(want.seeds) for want in task)
