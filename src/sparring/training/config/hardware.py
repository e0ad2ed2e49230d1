"""Which devices a process trains on, and how many of them a run uses."""

import functools
import logging

import jax

from sparring.compiling import default_device
from sparring.errors import InputError
from sparring.kernels import library
from sparring.runs.records import Hardware
from sparring.training.config import footprint, limits
from sparring.training.config.setup import Setup

logger = logging.getLogger("sparring")

_MOST_BY_DEFAULT = 8
_WEIGHT_USES = {"conv": 10, "residual": 25, "squares": 25, "pieces": 10}
"""These trunks use each weight about so often in a decision, where a dense one uses it once."""
# Work is counted in the multiplications of forward passes.
_LEAST_FOR_A_RUN = 1e11
"""With less, the time that is saved is lost in compiling for several devices."""
_LEAST_FOR_A_SHARE = 4e6
"""With less in its share of a minibatch, a device would mostly wait for the others."""
_LEAST_FOR_A_WEIGHT = 256
"""Every device updates every weight after a minibatch, which costs as much as 80 multiplications by it."""


def describe(devices: int) -> Hardware:
    """Say what this process trains on, if it uses so many devices."""
    device = default_device()
    return Hardware(device.platform, device.device_kind, devices, *library.chosen())


def device_count(setup: Setup, asked: int | None, before: Hardware | None = None) -> int:
    """Give the number that was asked for, or else that of the run so far, or else the cores that help."""
    device = default_device()
    present = jax.local_device_count(device.platform)
    if asked is not None and asked > present:
        remedy = f" Call sparring.configure(devices={asked}) before JAX starts." * (device.platform == "cpu")
        raise InputError(f"--devices {asked}: JAX has only {describe(present)}.{remedy}")
    if not setup.experiment.plays:
        return 1
    if asked is None and before is None:
        return min(present, helpful_cores(setup)) if device.platform == "cpu" else 1
    count = asked or min(present, before.devices if before and before.platform == device.platform else 1)
    footprint.require_room(setup.experiment, setup.spec, count)
    return count


def helpful_cores(setup: Setup) -> int:
    """Give the most cores that each have enough to do, and whose copies of the run fit in memory."""
    experiment, spec, settings = setup.experiment, setup.spec, setup.experiment.playing
    weights = max(footprint.parameters(each) for own in setup.outlines.values() for each in own.values())
    uses = _WEIGHT_USES.get(experiment.network.trunk, 1)
    decisions = sum(spec.lanes(role.name) for role in spec.roles)
    if int(experiment.steps) * decisions * uses * weights < _LEAST_FOR_A_RUN:
        return 1
    minibatch = min(settings.minibatch, settings.steps_per_update * decisions)  # type: ignore[attr-defined]
    least = max(_LEAST_FOR_A_SHARE / weights, _LEAST_FOR_A_WEIGHT) / uses
    most, parts = (
        min(int(minibatch / least), limits.cores(), _MOST_BY_DEFAULT),
        footprint.estimate(experiment, spec),
    )
    # Copies may take a quarter of the spare memory, since the estimate errs low.
    copies = (limits.memory() - sum(parts.values())) // (4 * footprint.copied(parts))
    return max(1, min(most, 1 + copies))


@functools.cache  # A sweep's runs would each say it again.
def mention_plain_jax(hardware: Hardware) -> None:
    if hardware.kernel_trouble:
        logger.warning(
            "Sparring trains without its C++ kernels, since %s. Convolutions then take two to five times "
            "as long, and dense layers somewhat longer.",
            hardware.kernel_trouble,
        )


def mention_change(before: Hardware | None, now: Hardware) -> None:
    if before is not None and before != now:
        logger.warning(
            "The run trained on %s and goes on with %s, so it will differ from an unbroken one.", before, now
        )
