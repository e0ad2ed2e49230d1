"""An estimate of a run's memory, so that one that cannot fit is refused and not killed."""

import math
from typing import Any

import jax

from sparring.compiling import default_device
from sparring.errors import SettingError
from sparring.games import spaces
from sparring.games.spec import GameSpec
from sparring.kernels import library
from sparring.policies.network import outline_networks
from sparring.policies.settings import image_shape, images
from sparring.policies.weights import is_array_or_shape
from sparring.training.config import limits
from sparring.training.config.experiment import Experiment

_FLOAT = 4
_COPIES = 8  # Weights, two moments and a gradient, before and after an update.


def estimate(experiment: Experiment, spec: GameSpec) -> dict[str, int]:
    """Estimate bytes, by the setting that drives them. It errs low: the games' own states are not counted."""
    settings, network = experiment.playing, experiment.network
    if not experiment.plays:
        return {}  # An oracle's tables are no larger than the tree, which has its own limit.
    outline = outline_networks(spec, tuple(role.name for role in spec.roles), network)
    step, activations = 16 * _FLOAT * spec.num_seats, 0
    # Plain JAX on a CPU also copies each pixel's patch.
    per_pixel = 10 if library.chosen().name == library.PLAIN and default_device().platform == "cpu" else 1
    for role in spec.roles:
        observation = spec.input_size(role.name) * spaces.flat_dtype(role.observation).itemsize
        step += spec.lanes(role.name) * (observation + _FLOAT * (role.layout.size + network.memory))
        pixels = sum(min(400, math.prod(image_shape(image)[:2])) for image in images(role.observation))
        maps = per_pixel * pixels * sum(network.channels) if network.trunk in ("conv", "residual") else 0
        if network.trunk == "pieces":
            pieces = sum(box.shape[0] for box in spaces.sets(role.observation))
            maps = pieces * (pieces * max(network.channels) + network.attention * len(network.channels))
        activations = max(activations, _FLOAT * (spec.input_size(role.name) + sum(network.hidden) + maps))
    steps, learners = settings.steps_per_update, len(experiment.learners)
    rollout = 2 * step * steps + activations * int(settings.games)
    own = settings.footprint(step, activations, spec.num_seats, learners)
    own["games" if int(settings.games) > settings.length else "length"] = rollout
    return {
        "network": _FLOAT * parameters(outline) * learners * (_COPIES + experiment.opponents.in_memory),
        **{f"{experiment.section}.{key}": size for key, size in own.items()},
        **{f"scheme.{key}": size * learners for key, size in experiment.scheme.footprint(step).items()},
    }


def parameters(outline: Any) -> int:
    return sum(math.prod(leaf.shape) for leaf in jax.tree.leaves(outline) if is_array_or_shape(leaf))


def copied(parts: dict[str, int]) -> int:
    """Give the bytes of an estimate that every device holds, which are all but the minibatch's."""
    return sum(size for key, size in parts.items() if not key.endswith(".minibatch"))


def require_room(experiment: Experiment, spec: GameSpec, devices: int = 1) -> None:
    """Each device holds a copy of the run: a GPU in its own memory, and a core in the machine's."""
    parts, device = estimate(experiment, spec), default_device()
    total, room, where = sum(parts.values()) + (devices - 1) * copied(parts), limits.memory(), "this machine"
    if own := (device.memory_stats() or {}).get("bytes_limit"):
        total, room, where = total // devices, own, f"its share of the {device.device_kind}"
    if total > room:
        key = max(parts, key=parts.__getitem__)
        fewer = ", or use fewer devices" if sum(parts.values()) <= room else ""
        raise SettingError(
            key,
            f"the run would need about {total / 2**30:,.1f} GiB of memory, and {where} has "
            f"{room / 2**30:,.1f} GiB. Make {key} smaller{fewer}.",
        )
