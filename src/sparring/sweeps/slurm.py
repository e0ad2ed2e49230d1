"""A sweep on SLURM: which runs are in the queue already, and job arrays for the rest."""

import shlex
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from sparring.errors import SparringError
from sparring.executors import slurm
from sparring.executors.slurm import Array
from sparring.executors.slurm_cluster import Cluster
from sparring.storage.lock import Lock
from sparring.sweeps.folder import SweepFolder, make_folder, read_record, write_record
from sparring.sweeps.tasks import MissingRuns, TaskRunner, units_of

Share = Sequence[MissingRuns]
"""A share is what one core of a job does."""

_CLAIMS = "claims.json"
_POLL_SECONDS = 1, 30


class Claims(BaseModel):
    """Each job of an array claims its runs, as the ids of settings with their seeds."""

    jobs: list[list[tuple[str, list[int]]]]


@dataclass(frozen=True)
class Queue:
    """The queue holds a sweep's jobs. Each array has a folder here, with its script, logs and claims."""

    sweep: SweepFolder
    cluster: Cluster
    dry_run: bool
    """A dry run may be made far from the cluster, so it does without the answers that SLURM cannot give."""

    @property
    def path(self) -> Path:
        return self.sweep.path / "slurm"

    def lock(self) -> Lock:
        """Return the lock that a launch holds from reading the queue until its jobs are in it."""
        make_folder(self.path)
        return Lock(self.path / "lock")

    def claimed(self) -> dict[str, set[int]]:
        """Return, by setting, the seeds of the jobs that wait or run. A job that has ended claims nothing."""
        seeds = defaultdict(set)
        with self._asking_slurm():
            live = slurm.queued(self._array_names())
            for name in {name for name, _ in live}:
                for number, job in enumerate(read_record(self.path / name / _CLAIMS, "claims", Claims).jobs):
                    for setting, some in job if (name, number) in live else ():
                        seeds[setting].update(some)
        return seeds

    def arrays(self, missing: Iterable[MissingRuns]) -> list[Array[Share]]:
        limit = slurm.USUAL_ARRAY_LIMIT
        with self._asking_slurm():
            limit = slurm.array_limit(self.cluster)
        size = self.cluster.tasks_per_node
        shares = [share for units in units_of(missing) for share in _shares(units, size)]
        return slurm.arrays_of(shares, self.cluster.nodes, limit)

    def command(self, array: Array[Share]) -> str:
        """Return the `sbatch` command that asks for what the array needs."""
        size = {"array": f"0-{len(array.jobs) - 1}"} if len(array.jobs) > 1 else {}
        flags = (size | self.cluster.flags(array.cores)).items()
        words = (f"--{name}" if value is True else f"--{name}={value}" for name, value in flags)
        return shlex.join(["sbatch", *words])

    def submit(self, array: Array[Share], runner: TaskRunner) -> str:
        jobs = [
            [(unit.setting.id, list(unit.seeds)) for share in job for unit in share] for job in array.jobs
        ]
        make_folder(folder := self.path / array.name)
        write_record(folder / _CLAIMS, "claims", Claims(jobs=jobs))
        return slurm.submit(array, runner.run_on_slurm, self.cluster, folder)

    def wait(self) -> None:
        """Wait until none of the sweep's jobs waits or runs, asking ever more rarely."""
        names, pause = self._array_names(), float(_POLL_SECONDS[0])
        while names := list({name for name, _ in slurm.queued(names)}):
            time.sleep(pause := min(1.1 * pause, _POLL_SECONDS[1]))

    def _array_names(self) -> list[str]:
        return [file.parent.name for file in self.path.glob(f"sparring-*/{_CLAIMS}")]

    def _asking_slurm(self) -> AbstractContextManager[None]:
        return suppress(SparringError) if self.dry_run else nullcontext()


def _shares(units: Sequence[MissingRuns], size: int | None) -> Sequence[Share]:
    """Give each core `size` units or, without a size, as many as fill it."""
    if size is not None:
        return slurm.pieces(units, size)
    shares: list[list[MissingRuns]] = []
    room = 0.0
    for unit in units:
        if (cost := unit.family.cost(unit)) > room:
            shares.append([])
            room = 1.0
        shares[-1].append(unit)
        room -= cost
    return shares
