"""Every check, in the order in which its findings are shown."""

from dataclasses import dataclass, field, replace

from sparring.reporting.diagnoses import evidence, play, strength
from sparring.reporting.diagnoses.diagnosis import Diagnosis
from sparring.reporting.readings import Readings
from sparring.runs.run import Run, Status

_CHECKS = (
    strength.cycling,
    strength.forgetting,
    strength.no_progress,
    play.entropy_collapse,
    play.seat_advantage,
    play.timeouts,
    play.gate_shut,
    evidence.few_games,
)


@dataclass(frozen=True)
class DiagnosedStatus(Status):
    diagnoses: list[Diagnosis] = field(default_factory=list)
    """There is at most one diagnosis of each kind."""


def diagnosed_status(run: Run) -> DiagnosedStatus:
    readings = Readings(run)
    status = replace(readings.status, damage=readings.damage)
    return DiagnosedStatus(**vars(status), diagnoses=examine(readings))


def examine(readings: Readings) -> list[Diagnosis]:
    """Return the clearest finding of each check, since one of each is enough to act on."""
    if not (readings.status.learners and readings.rows):
        return []
    return [found for check in _CHECKS if (found := next(check(readings), None))]
