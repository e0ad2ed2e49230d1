"""What state a run is in, and what its page says to do about that."""

from collections.abc import Iterator

from sparring.objects.registry import names_object
from sparring.reporting import wording
from sparring.reporting.commands import references, trust_flags
from sparring.reporting.liveness import distant_holder
from sparring.reporting.readings import Readings
from sparring.reporting.views.panels import Notice, notice
from sparring.reporting.wording import command_line
from sparring.sweeps.folder import SweepFolder

RELAUNCH = "Give the same sparring sweep command again. It keeps what is done, and goes on from there."

_DEPTH_IN_SWEEP = 4


def state(readings: Readings) -> str:
    """Return the state that `status` gives, or else `damaged`, `unknown`, or `starting` until an update."""
    if readings.damage:
        return "damaged"
    if readings.status.state == "crashed" and distant_holder(readings.run.path):
        return "unknown"
    return "starting" if readings.status.state == "training" and not readings.steps else readings.status.state


def notices(readings: Readings) -> Iterator[Notice]:
    """Yield a run's notices. A damaged run has only that one, since damage can look like a crash."""
    saved = readings.status.steps
    kept = f"It can go on from step {saved:,}." if saved else "It can start again from step 0."
    match state(readings):
        case "damaged":
            yield _damage(readings)
        case "starting":
            yield notice("No data yet", "The run is compiling, or playing its first games.")
        case "unknown":
            yield notice(
                "This run may be training on another machine",
                f"It was written a moment ago by {distant_holder(readings.run.path)}, whose lock is not seen "
                "here. Either that process has just died, or this file system does not share locks between "
                "machines. Do not resume the run while its steps go on rising.",
            )
        case "crashed":
            yield _resumable(
                readings, "This run ended without saving", f"It raised an error or was killed. {kept}"
            )
        case "stopped":
            yield _resumable(readings, "This run was stopped", kept)


def _resumable(readings: Readings, title: str, text: str) -> Notice:
    """Say how the run goes on. Only a sweep records its runs' results, and no command can give objects."""
    run, name = readings.run, readings.status.run
    for around in run.path.resolve().parents[_DEPTH_IN_SWEEP - 1 : _DEPTH_IN_SWEEP]:
        if run.path.resolve().name.startswith("seed-") and SweepFolder(around).exists:
            return notice(title, f"{text}\nIt belongs to the sweep in {around}. {RELAUNCH}")
    trust = trust_flags(run)
    if any(map(names_object, references(run))):
        call = f"sparring.resume({name!r}, objects=[...]{', trust=True' * bool(trust)})"
        return notice(title, f"{text} It needs the Python objects that it was first given.", call)
    warning = " With --trust it runs the code that its settings name." * bool(trust)
    return notice(title, text + warning, command_line(["sparring", "resume", name, *trust]))


def _damage(readings: Readings) -> Notice:
    lines = wording.first_few(readings.damage)
    lines.append("This page shows what could be read. This command verifies every file:")
    command = command_line(["sparring", "check", readings.status.run])
    return notice("This run is damaged", "\n".join(lines), command)
