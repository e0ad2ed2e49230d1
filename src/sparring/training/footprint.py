"""An estimate of a run's memory, so that one that cannot fit is refused and not killed."""

import contextlib
import math
from pathlib import Path

import jax
import psutil

from sparring.errors import SettingError
from sparring.games import spaces
from sparring.games.spec import GameSpec
from sparring.policies.network import outline_networks
from sparring.policies.settings import image_shape, images
from sparring.policies.weights import is_array_or_shape
from sparring.training.cast import Cast
from sparring.training.settings import Experiment

_FLOAT = 4
_COPIES = 8  # Weights, two moments and a gradient, before and after an update.
_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def estimate(experiment: Experiment, spec: GameSpec, cast: Cast) -> dict[str, float]:
    """Bytes, by the setting that drives them. It errs low: the games' own states are not counted."""
    ppo, network = experiment.ppo, experiment.network
    outline = outline_networks(spec, tuple(role.name for role in spec.roles), network)
    parameters = sum(math.prod(leaf.shape) for leaf in jax.tree.leaves(outline) if is_array_or_shape(leaf))
    step, activations = 16 * _FLOAT * spec.num_seats, 0
    for role in spec.roles:
        observation = spec.input_size(role.name) * spaces.flat_dtype(role.observation).itemsize
        step += spec.lanes(role.name) * (observation + _FLOAT * (role.action.size + network.memory))
        pixels = sum(min(400, math.prod(image_shape(image)[:2])) for image in images(role.observation))
        patches = 10 * pixels * sum(network.channels) if network.trunk in ("conv", "residual") else 0
        activations = max(activations, _FLOAT * (spec.input_size(role.name) + sum(network.hidden) + patches))
    return {
        "network": _FLOAT * parameters * len(cast.parts) * (_COPIES + experiment.opponents.in_memory),
        "ppo.games": 2 * step * ppo.steps_per_update + activations * int(ppo.games),
        "ppo.minibatch": 2 * activations * min(ppo.minibatch, ppo.steps_per_update * spec.num_seats),
        "ppo.epochs": 3 * _FLOAT * ppo.epochs * ppo.steps_per_update,
    }


def available() -> int:
    """The machine's memory, or the container's limit if that is lower."""
    limits = [psutil.virtual_memory().total]
    for file in _LIMITS:
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(file.read_text()))
    return min(limits)


def require_room(experiment: Experiment, spec: GameSpec, cast: Cast) -> None:
    parts, room = estimate(experiment, spec, cast), available()
    if (total := sum(parts.values())) > room:
        key = max(parts, key=parts.__getitem__)
        remedy = {"network": "the network", "ppo.games": "ppo.games or ppo.length"}.get(key, key)
        raise SettingError(
            key if key != "ppo.games" or int(experiment.ppo.games) > experiment.ppo.length else "ppo.length",
            f"the run would need about {total / 2**30:,.1f} GiB of memory, and this machine has "
            f"{room / 2**30:,.1f} GiB. Make {remedy} smaller.",
        )
