"""Every check, in the order in which its findings are shown."""

from sparring.reporting.diagnoses import play, strength
from sparring.reporting.diagnoses.diagnosis import Diagnosis
from sparring.reporting.readings import Readings
from sparring.runs.run import Run

_CHECKS = (
    strength.cycling,
    strength.forgetting,
    strength.no_progress,
    play.entropy_collapse,
    play.seat_advantage,
    play.timeouts,
    play.gate_shut,
)


def diagnose(run: Run) -> list[Diagnosis]:
    """What is wrong with the run as it stands: at most one diagnosis of each kind."""
    return examine(Readings(run))


def examine(readings: Readings) -> list[Diagnosis]:
    """A check gives all that it finds, the clearest first. One of each is enough to act on."""
    if not (readings.status.learners and readings.rows):
        return []
    return [found for check in _CHECKS if (found := next(check(readings), None))]
