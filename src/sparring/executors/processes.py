"""This executor runs workers as processes on this machine."""

import math
import os
import subprocess
from functools import cached_property, partial

from sparring.errors import InputError
from sparring.executors.channels import ChannelWorker, WorkerGroup
from sparring.executors.contract import ROUNDING, Report, Resources, Worker, WorkerSpec
from sparring.executors.worker import start_process


class Processes:
    """This `Executor` divides the GPUs among its workers. It lets them outnumber the cores."""

    def __init__(self) -> None:
        self._workers = WorkerGroup()
        self._shares: dict[ChannelWorker, dict[str, float]] = {}

    def start(self, spec: WorkerSpec, report: Report) -> Worker:
        shares = self._reserve(spec.resources.gpus) if spec.resources.gpus else {}
        worker = self._workers.start(partial(start_process, spec.resources, ",".join(shares)), spec, report)
        if shares:
            self._shares[worker] = shares
        return worker

    def room_for(self, needs: Resources) -> int:
        return Resources(os.cpu_count() or 1, len(self._devices) if needs.gpus else 0).room_for(needs)

    def close(self) -> None:
        self._workers.close()

    def _reserve(self, gpus: float) -> dict[str, float]:
        """Return the least used devices that have room, and the share to take of each."""
        self._shares = {worker: shares for worker, shares in self._shares.items() if not worker.killed}
        used = {gpu: sum(shares.get(gpu, 0) for shares in self._shares.values()) for gpu in self._devices}
        share, count = min(gpus, 1), math.ceil(gpus)
        free = sorted((gpu for gpu in used if used[gpu] + share <= 1 + ROUNDING), key=used.__getitem__)
        if len(free) < count:
            raise InputError(
                f"A worker needs {gpus:g} GPUs, but this machine shows {len(used)}, and other workers hold "
                f"{sum(used.values()):g}. Ask for fewer workers, or for a fraction of a GPU each."
            )
        return dict.fromkeys(free[:count], share)

    @cached_property
    def _devices(self) -> list[str]:
        listed = os.environ.get("CUDA_VISIBLE_DEVICES")
        if listed is None:
            command = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
            try:
                listed = subprocess.check_output(command, stderr=subprocess.DEVNULL, text=True, timeout=30)
            except (OSError, subprocess.SubprocessError):
                return []
        return [device for device in listed.replace(",", " ").split() if device != "-1"]
