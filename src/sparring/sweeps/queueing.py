"""A sweep on SLURM: which runs are in the queue already, and jobs for the rest."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from sparring.executors import slurm
from sparring.executors.slurm import Array
from sparring.executors.slurm_cluster import Cluster
from sparring.storage.lock import Lock
from sparring.sweeps.folder import SweepFolder, make_folder, read_record, write_record
from sparring.sweeps.tasks import TASK_UPDATES, Want, sorted_units, updates
from sparring.sweeps.working import Worker

Lane = Sequence[Want]

_CLAIMS = "claims.json"
_LANE_UPDATES = 64 * TASK_UPDATES  # Some minutes, beside which the start of a job is cheap.
_POLL_SECONDS = 1, 30


class Claims(BaseModel):
    """For each job of an array, its runs as settings' ids with seeds."""

    jobs: list[list[tuple[str, list[int]]]]


@dataclass(frozen=True)
class Queue:
    """A sweep's jobs. Each array has a folder here, with its script, its logs and the runs that it claims."""

    sweep: SweepFolder
    cluster: Cluster

    @property
    def path(self) -> Path:
        return self.sweep.path / "slurm"

    def lock(self) -> Lock:
        """Held from looking at the queue until the jobs are in it."""
        make_folder(self.path)
        return Lock(self.path / "lock")

    def claimed(self) -> dict[str, set[int]]:
        """By setting, the seeds of the jobs that wait or run. A job that has ended claims nothing."""
        live, seeds = slurm.queued(file.parent.name for file in self._claims()), defaultdict(set)
        for name in {name for name, _ in live}:
            for number, job in enumerate(read_record(self.path / name / _CLAIMS, "claims", Claims).jobs):
                for setting, some in job if (name, number) in live else ():
                    seeds[setting].update(some)
        return seeds

    def arrays(self, wants: Iterable[Want], limit: int) -> list[Array[Lane]]:
        usual, suspect = sorted_units(wants)
        lanes = [
            *lanes_of(usual, self.cluster.tasks_per_node),
            *lanes_of(suspect, self.cluster.tasks_per_node),
        ]
        return slurm.arrays_of(lanes, self.cluster.nodes, limit)

    def submit(self, array: Array[Lane], worker: Worker) -> str:
        jobs = [[(want.point.id, list(want.seeds)) for lane in job for want in lane] for job in array.jobs]
        make_folder(folder := self.path / array.name)
        write_record(folder / _CLAIMS, "claims", Claims(jobs=jobs))
        return slurm.submit(array, worker.do_lane, self.cluster, folder)

    def wait(self) -> None:
        """Until none of the sweep's jobs waits or runs, asking ever more rarely."""
        names, pause = [file.parent.name for file in self._claims()], float(_POLL_SECONDS[0])
        while names := list({name for name, _ in slurm.queued(names)}):
            time.sleep(pause := min(1.1 * pause, _POLL_SECONDS[1]))

    def _claims(self) -> list[Path]:
        return sorted(self.path.glob(f"sparring-*/{_CLAIMS}"))


def lanes_of(pieces: Sequence[Want], size: int | None) -> list[Lane]:
    """`size` to a lane. Without one, short prediction settings are bundled, and a training run is alone."""
    if size is not None:
        return slurm.pieces(pieces, size)
    lanes: list[list[Want]] = []
    room = 0
    for want in pieces:
        cost = _LANE_UPDATES if want.family == "training" else updates(want) * len(want.seeds)
        if cost > room:
            lanes.append([])
            room = _LANE_UPDATES
        lanes[-1].append(want)
        room -= cost
    return list(lanes)
