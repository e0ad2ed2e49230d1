"""An engine's processes are stepped together: all get their actions, and then all are waited for."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from sparring.games.engines.episodes import Episodes
from sparring.games.engines.rows import Events, Rows, padded

if TYPE_CHECKING:
    from sparring.games.engines.game import Engine

logger = logging.getLogger("sparring")


class Lockstep:
    """One batch at a time has the processes. Between calls, each waits for its agents' actions.

    `interrupt` is called while a game is waited for, and may raise.
    """

    def __init__(self, game: Engine) -> None:
        self._game, processes = game, game.launch.settings.processes
        self.rows = Rows(game.spec, game.survey.teams, np.repeat(range(processes), game.arenas // processes))
        self._episodes = [Episodes(game.survey.seats) for _ in range(processes)]
        self._release: Callable[[], None] | None = None
        self._had_spare = False
        self._nobody = {
            role.name: np.zeros((0, 0, role.layout.width), role.layout.dtype) for role in game.spec.roles
        }

    def claim(self, release: Callable[[], None] | None) -> bool:
        """Take over, once the batch before has been released, and say whether that was another."""
        before, self._release = self._release, release
        if before not in (None, release):
            before()
        return before != release or release is None

    def drop(self, processes: Iterable[int]) -> Events:
        """Give up the episodes of these processes, which then wait for a reset."""
        events = self.rows.no_events()
        for process in processes:
            self.rows.drop(process, self._episodes[process].drop(), events)
        return events

    def reset(self, processes: list[int], interrupt: Callable[[], None]) -> Events:
        for process in processes:
            self._game.instances[process].reset(self._game.parameters(process))
        return self._receive(processes, interrupt)

    def step(
        self, actions: Mapping[str, np.ndarray], processes: list[int], interrupt: Callable[[], None]
    ) -> Events:
        """Send the actions, and wait until each of these processes asks for more."""
        for process in processes:
            self._game.instances[process].act(self.rows.answer(process, actions))
        self.rows.decided()
        return self._receive(processes, interrupt)

    def _receive(self, processes: list[int], interrupt: Callable[[], None]) -> Events:
        events = self.rows.no_events()
        for process in processes:
            while not self._receive_once(process, events, interrupt):
                pass
        if not self._had_spare and any(episode.spare for _, episode in events.begun):
            self._had_spare = True
            logger.warning(
                "A group in %s has more agents than its first steps showed. The others learn as if each "
                "were alone. To give them seats, raise game.engine.survey.",
                self._game.settings.name,
            )
        return events._replace(reward=padded(events.reward, len(self.rows.process)))

    def _receive_once(self, process: int, events: Events, interrupt: Callable[[], None]) -> bool:
        """Say whether anyone is to decide. A report that only ends episodes is answered at once."""
        instance, episodes = self._game.instances[process], self._episodes[process]
        if (report := instance.receive(interrupt)) is None:
            self.rows.drop(process, episodes.drop(), events)
            return False
        self.rows.take_in(process, report, reading := episodes.read(report), events)
        if not (asks := any(reading.deciding)):
            instance.act(self.rows.answer(process, self._nobody))
        return asks
