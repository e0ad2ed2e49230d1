"""An instance is one running copy of a game: a link, and a process that is watched and restarted."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from sparring.errors import GameError
from sparring.games.engines.launching import Launch
from sparring.games.engines.link import POLL_SECONDS, Link, LinkError, Parameters, Report
from sparring.games.engines.process import GameProcess

logger = logging.getLogger("sparring")

_SOUND_STEPS = 10_000
_LAST_WORDS_SECONDS = 0.5


class Instance:
    """An instance starts at its first `reset`. Each `reset` or `act` is followed by one `receive`."""

    def __init__(self, launch: Launch, number: int) -> None:
        self._launch, self._number, self.options = launch, number, launch.options(number)
        self._link: Link | None = None
        self._process: GameProcess | None = None
        self._parameters: Parameters = {}
        self._fault: LinkError | None = None
        self._greeted = self._awaited = False
        self._steps = self._failures = 0
        self._has_played = False
        self.first_failure: str | None = None

    def reset(self, parameters: Parameters) -> None:
        """Restart every arena. A sampler is sent only once, since sending it again would repeat its draws."""
        if self._awaited:  # A wait was interrupted.
            self.close()
        changed = {name: value for name, value in parameters.items() if self._parameters.get(name) != value}
        self._parameters = parameters
        if self._link is None:
            self._start()
        else:
            self._send(self._link.reset, changed)

    def act(self, actions: Sequence[np.ndarray]) -> None:
        assert self._link is not None
        self._send(self._link.act, actions)

    def receive(self, interrupt: Callable[[], None]) -> Report | None:
        """Give the next report, or None if the game failed and was started again, which counts as a reset.

        `interrupt` is called during a wait, and may raise.
        """
        try:
            report = self._receive(interrupt)
        except LinkError as fault:
            self._restart(fault)
            return None
        self._awaited, self._has_played, self._steps = False, True, self._steps + 1
        return report

    def close(self) -> None:
        self._stop(patient=self._greeted and not self._awaited)

    def _start(self) -> None:
        launch, logs = self._launch, self._launch.settings.logs
        program = [] if launch.is_editor else launch.program()
        self._link = link = launch.listen(self._number)
        self._awaited, self._steps = True, 0
        if program:
            command = [*program, *link.arguments(self.options), *launch.settings.arguments]
            self._process = GameProcess(command, Path(logs, f"process-{self._number}.log") if logs else None)
        else:
            logger.warning("Listening on port %d. Press Play in the editor.", link.port)

    def _stop(self, *, patient: bool) -> None:
        if self._link:
            self._link.close()
        if self._process:
            if patient:
                self._process.wait()
            self._process.kill()
        self._link, self._process, self._fault = None, None, None
        self._greeted = self._awaited = False

    def _send(self, method: Callable[..., None], message: object) -> None:
        self._awaited = True
        try:
            method(message)
        except LinkError as fault:
            self._fault = fault

    def _receive(self, interrupt: Callable[[], None]) -> Report:
        assert self._link is not None
        if self._fault:
            raise self._fault
        if not self._greeted:
            self._link.greet(self.options, self._waiting(interrupt))
            self._greeted = True
            if self._process:
                self._process.note_family()
            self._link.reset(self._parameters)
        report = self._link.receive(self._waiting(interrupt))
        _require_sound(report)
        return report

    def _waiting(self, interrupt: Callable[[], None]) -> Callable[[], None]:
        """Polls are counted and no clock is read, so no game seems hung after the machine has slept."""
        polls, timeout = 0, self._launch.timeout

        def waiting() -> None:
            nonlocal polls
            interrupt()
            if self._process and (ending := self._process.ending):
                raise LinkError(ending)
            polls += 1
            if polls * POLL_SECONDS >= timeout and (self._greeted or self._process):
                what = "hung, and gave no answer" if self._greeted else "did not dial the trainer"
                raise LinkError(f"it {what} in {timeout:g} s (if it is only slow, raise game.timeout)")

        return waiting

    def _restart(self, fault: LinkError) -> None:
        process, launch, what = self._process, self._launch, str(fault)
        if process:
            process.wait(_LAST_WORDS_SECONDS)
            what += f", and {ending}" if (ending := process.ending) not in (None, what) else ""
        self._stop(patient=False)
        who = launch.name + (f" (process {self._number})" if launch.settings.processes > 1 else "")
        account = f"{who} failed at its step {self._steps:,}: {what}."
        if process is None:
            raise GameError(f"{account} The editor's console may say why.") from fault
        lines = "".join(f"\n  {line}" for line in process.last_lines)
        log = f"Its log ends:{lines}" if lines else "Its log is empty."
        self.first_failure = self.first_failure or f"{account} {log}"
        self._failures = 1 + self._failures * (self._steps < _SOUND_STEPS)
        if self._failures > min(
            launch.settings.restarts, launch.settings.restarts if self._has_played else 1
        ):
            often = f" It has failed {self._failures} times in a row." * (self._failures > 1)
            raise GameError(f"{account}{often} {log}") from fault
        logger.warning("%s It is started again, and its games in progress are dropped. %s", account, log)
        self._start()


def _require_sound(report: Report) -> None:
    for records in report.records:
        numbers = {"an observation": records.observation, "a reward": records.reward + records.group_reward}
        for what, values in numbers.items():
            if values.dtype.kind == "f" and not np.isfinite(values).all():
                place = tuple(np.argwhere(~np.isfinite(values))[0])
                element = f" at element {place[1]}" if len(place) > 1 else ""
                raise LinkError(
                    f"it sent {what} that is not finite ({'NaN' if np.isnan(values[place]) else 'infinity'}"
                    f"{element}) for agent {records.agent[place[0]]} of {records.behaviour.name}"
                )
