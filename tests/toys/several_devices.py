"""What a process with several devices does for the tests: eight of the CPU, or the machine's GPUs."""

import jax
import numpy as np

import sparring
from sparring.compiling import Compilations

from toys.small_runs import StopAt, train

# Eight divides neither the games nor PPO's minibatch. Adam's moments show the size of an unclipped gradient.
UNEVEN = {
    "evaluation.games": 0,
    "ppo.games": 60,
    "ppo.minibatch": 125,
    "ppo.epochs": 1,
    "ppo.max_gradient_norm": None,
}


def start():
    sparring.configure(devices=8)
    jax.config.update("jax_numpy_rank_promotion", "raise")
    jax.config.update("jax_default_matmul_precision", "highest")


def several():
    return jax.local_device_count() if jax.default_backend() == "gpu" else 8


def after_an_update(game, settings, folder):
    """The checkpoint's arrays and the logged numbers, on one device and on several."""
    found = []
    for devices in (1, several()):
        run = train(game, folder / str(len(found)), None, settings | {"steps": 1}, devices=devices)
        assert run.status().hardware.devices == devices
        losses = {name: value for name, value in run.metrics()[0].items() if "/" in name}
        found.append(run.checkpoint().tensors | {name: np.float32(value) for name, value in losses.items()})
    return found


class CompilingTimes:
    def __init__(self, compilations):
        self.compilations, self.seconds = compilations, []

    def on_update(self, progress):
        self.seconds.append(self.compilations.take())


def whole_and_resumed(folder, other):
    """Three updates unbroken, and broken after the first. `other` is the number of devices to go on with."""
    options = {"settings": UNEVEN | {"gate.every": "1M"}, "devices": several()}
    with Compilations() as compilations:
        times = CompilingTimes(compilations)
        whole = train("connect_four", folder / "whole", 3, callbacks=[times], **options)
    broken = train("connect_four", folder / "broken", 3, callbacks=[StopAt(folder / "broken", 1)], **options)
    games = broken.checkpoint().part("main", "learner")
    resumed = sparring.resume(broken, out=folder / "resumed", devices=other, progress=False)
    return whole.path, resumed.path, games, times.seconds
