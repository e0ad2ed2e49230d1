"""A run may have too few rating games to show how it is doing."""

from collections.abc import Iterator

from sparring.objects.registry import names_object
from sparring.reporting import wording
from sparring.reporting.commands import references, trust_flags
from sparring.reporting.diagnoses.diagnosis import Diagnosis
from sparring.reporting.readings import Readings
from sparring.reporting.wording import command_line
from sparring.runs.ratings import unclear_gain


def few_games(readings: Readings) -> Iterator[Diagnosis]:
    run = readings.run
    if unclear := unclear_gain(run.rated_state):
        (early, gain), trust = unclear, trust_flags(run)
        command = command_line(["sparring", "rate", run.argument, *trust])
        if any(map(names_object, references(run))):
            command = f"sparring.rate({run.argument!r}, objects=[...]{', trust=True' * bool(trust)})"
        yield Diagnosis(
            "few_games",
            "The snapshots cannot be told apart.",
            f"The gain in rating since @{early.number}, at step {wording.amount(early.steps)}, is "
            f"{wording.rating(gain.value, gain.low, gain.high)}, which may be chance.",
            f"Add rating games, which is safe while the run trains: {command}",
        )
