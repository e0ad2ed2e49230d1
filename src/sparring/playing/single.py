"""One game is stepped from the host, so that a person can see each position, and take a seat."""

from collections.abc import Container, Mapping, Sequence
from typing import Any

import numpy as np

from sparring.compiling import new_key
from sparring.demonstrations.logs import Decision
from sparring.games.catalog import Game
from sparring.games.contract import Outcome
from sparring.playing.analysis import Analysis, analyse
from sparring.playing.batches import open_single
from sparring.playing.display import Display, row_of
from sparring.playing.lanes import as_seating, seated
from sparring.playing.playout import play_out
from sparring.playing.recording import decisions_in
from sparring.playing.seating import Player, gather


class SingleGame:
    """`teams` gives each team's player by index, and `seats` puts a bot in one seat of a team. Close it."""

    def __init__(
        self,
        game: Game,
        players: Sequence[Player],
        teams: Sequence[int],
        random: np.random.Generator,
        greedy: bool,
        seats: Mapping[int, int] = {},
    ) -> None:
        self.spec, self.steps = game.spec, 0
        self.ending: Outcome | None = None
        """Once the game is over, the ending is the last step's outcome, without the games' axis."""
        self.decisions: list[Decision] = []
        """The bots in `seats` have made these so far."""
        self._noted = np.isin(np.arange(self.spec.num_seats), list(seats))[None]
        seating = gather(players, self.spec.num_teams, greedy=greedy)
        slots = seated(self.spec, seating.draw(np.array([teams]), random))
        for seat, player in seats.items():
            slots[0, seat] = seating.owner.tolist().index(player)
        self._batch, shown = open_single(game)
        self._display = Display(game, shown)
        self._play = play_out(self._batch, seating.players, as_seating(self.spec, slots), np.zeros(1), random)
        self._states = next(self._play).states

    def step(self) -> dict[int, Any]:
        """Play one step, and give the action of each seat that acted. Choices count from zero."""
        self._states, _, step = next(self._play)
        view, moves, outcome = step
        self.decisions += [decision for _, decision in decisions_in(self.spec, step, self._noted)]
        self.steps += 1
        self.ending = row_of(outcome) if np.asarray(outcome.done)[0] else None
        return self._by_seat(view.acting, moves.actions)

    def render(self) -> Any:
        return self._display.render(row_of(self._states))

    def describe(self, seat: int) -> str | None:
        """Give the game's own text for a seat, if it has one."""
        return self._display.describe(row_of(self._states), seat)

    def text(self) -> str:
        return self._display.text()

    def action_names(self, seats: Container[int]) -> dict[int, dict[int, str]]:
        """Name the legal actions of those of the seats that now have to choose one move from a list."""
        view, state, names = self._batch.view(self._states, graph=False), row_of(self._states), {}
        for seat, legal in self._by_seat(view.acting, view.legal).items():
            if seat in seats and self.spec.role(self.spec.seats[seat].role).layout.single_choice:
                actions = np.flatnonzero(legal).tolist()
                names[seat] = {action: self._display.action_name(state, seat, action) for action in actions}
        return names

    def analyse(self, player: Player) -> Analysis:
        """Say what a player makes of the position. This draws none of the game's random numbers."""
        return analyse(player, self._batch, self._states, new_key(np.random.default_rng(self.steps)))[0]

    def close(self) -> None:
        self._batch.close()

    def _by_seat(self, acting: Any, by_role: Mapping[str, Any]) -> dict[int, Any]:
        places = {seat: self.spec.place(seat) for seat in np.flatnonzero(row_of(acting)).tolist()}
        return {seat: row_of(by_role[role])[lane] for seat, (role, lane) in places.items()}
