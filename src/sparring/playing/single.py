"""One game is stepped from the host, so that a person can see each position, and take a seat."""

from collections.abc import Container, Mapping, Sequence
from typing import Any

import jax
import numpy as np

from sparring.errors import GameError, SparringError
from sparring.games.abilities import abilities
from sparring.games.catalog import Game
from sparring.games.contract import Outcome
from sparring.games.hosted.record import describe
from sparring.playing.batches import open_single
from sparring.playing.lanes import as_seating, seated
from sparring.playing.playout import play_out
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
        self.spec, self.steps, self._abilities = game.spec, 0, abilities(game)
        self.ending: Outcome | None = None
        """Once the game is over, the ending is the last step's outcome, without the games' axis."""
        seating = gather(players, self.spec.num_teams, greedy=greedy)
        slots = seated(self.spec, seating.draw(np.array([teams]), random))
        for seat, player in seats.items():
            slots[0, seat] = seating.owner.tolist().index(player)
        self._batch, self._shown = open_single(game)
        self._play = play_out(self._batch, seating.players, as_seating(self.spec, slots), np.zeros(1), random)
        self._states = next(self._play).states

    def step(self) -> dict[int, Any]:
        """Play one step, and give the action of each seat that acted. Choices count from zero."""
        self._states, _, (view, moves, outcome) = next(self._play)
        self.steps += 1
        self.ending = _first(outcome) if np.asarray(outcome.done)[0] else None
        return self._by_seat(view.acting, moves.actions)

    def render(self) -> Any:
        return self._show("render")

    def describe(self, seat: int) -> str | None:
        """Give the game's own text for a seat, if it has one."""
        return str(self._show("describe", seat)) if self._abilities.describe else None

    def action_names(self, seats: Container[int]) -> dict[int, dict[int, str]]:
        """Name the legal actions of those of the seats that now have to choose one move from a list."""
        view, names = self._batch.view(self._states, graph=False), {}
        for seat, legal in self._by_seat(view.acting, view.legal).items():
            layout = self.spec.role(self.spec.seats[seat].role).layout
            if seat in seats and layout.single_choice:
                natives = {int(action): layout.to_native(action) for action in np.flatnonzero(legal)}
                names[seat] = {action: self._name(seat, native) for action, native in natives.items()}
        return names

    def close(self) -> None:
        self._batch.close()

    def _name(self, seat: int, native: int) -> str:
        return str(self._show("action_name", seat, native) if self._abilities.action_name else native)

    def _show(self, method: str, *arguments: int) -> Any:
        state = () if self._states is None else (_first(self._states),)
        try:
            return getattr(self._shown, method)(*state, *arguments)
        except SparringError:
            raise
        except Exception as error:
            raise GameError(f"In `{method}`, {self.spec.name} {describe(error)}") from error

    def _by_seat(self, acting: Any, by_role: Mapping[str, Any]) -> dict[int, Any]:
        places = {seat: self.spec.place(seat) for seat in np.flatnonzero(_first(acting)).tolist()}
        return {seat: _first(by_role[role])[lane] for seat, (role, lane) in places.items()}


def _first(batch: Any) -> Any:
    return jax.tree.map(lambda column: np.asarray(column)[0], batch)
