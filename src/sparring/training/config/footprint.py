"""An estimate of a run's memory, so that one that cannot fit is refused and not killed."""

import contextlib
import math
from pathlib import Path

import jax
import psutil

from sparring.algorithms.settings import PlayingSettings, ReplaySettings
from sparring.errors import SettingError
from sparring.games import spaces
from sparring.games.spec import GameSpec
from sparring.policies.network import outline_networks
from sparring.policies.settings import image_shape, images
from sparring.policies.weights import is_array_or_shape
from sparring.training.config.cast import Cast
from sparring.training.config.experiment import Experiment
from sparring.training.schemes.settings import NFSPSettings

_FLOAT = 4
_COPIES = 8  # Weights, two moments and a gradient, before and after an update.
_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def estimate(experiment: Experiment, spec: GameSpec, cast: Cast) -> dict[str, int]:
    """Bytes, by the setting that drives them. It errs low: the games' own states are not counted."""
    settings, network, section = experiment.training, experiment.network, experiment.algorithm
    if not isinstance(settings, PlayingSettings):
        return {}  # An oracle's tables are no larger than the tree, which has its own limit.
    outline = outline_networks(spec, tuple(role.name for role in spec.roles), network)
    parameters = sum(math.prod(leaf.shape) for leaf in jax.tree.leaves(outline) if is_array_or_shape(leaf))
    step, activations = 16 * _FLOAT * spec.num_seats, 0
    for role in spec.roles:
        observation = spec.input_size(role.name) * spaces.flat_dtype(role.observation).itemsize
        step += spec.lanes(role.name) * (observation + _FLOAT * (role.layout.size + network.memory))
        pixels = sum(min(400, math.prod(image_shape(image)[:2])) for image in images(role.observation))
        patches = 10 * pixels * sum(network.channels) if network.trunk in ("conv", "residual") else 0
        activations = max(activations, _FLOAT * (spec.input_size(role.name) + sum(network.hidden) + patches))
    steps, scheme, learners = settings.steps_per_update, experiment.scheme, len(cast.parts)
    parts = {
        "network": _FLOAT * parameters * learners * (_COPIES + experiment.opponents.in_memory),
        f"{section}.{'games' if int(settings.games) > settings.length else 'length'}": 2 * step * steps
        + activations * int(settings.games),
    }
    if isinstance(settings, ReplaySettings):
        parts[f"{section}.capacity"] = 3 * step * settings.capacity * learners
        parts[f"{section}.minibatch"] = 4 * activations * settings.minibatch
    else:
        parts["ppo.minibatch"] = 2 * activations * min(settings.minibatch, steps * spec.num_seats)
        parts["ppo.epochs"] = 3 * _FLOAT * settings.epochs * steps
    if isinstance(scheme, NFSPSettings):
        parts["scheme.capacity"] = 2 * step * scheme.capacity * learners
    return parts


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
        raise SettingError(
            key,
            f"the run would need about {total / 2**30:,.1f} GiB of memory, and this machine has "
            f"{room / 2**30:,.1f} GiB. Make {key} smaller.",
        )
