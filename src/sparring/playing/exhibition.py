"""One game, stepped from the host so that a person can see each position, and take a seat."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from sparring.compiling import jit
from sparring.errors import GameError, SparringError
from sparring.games import compiled, spaces
from sparring.games.actions import ActionLayout
from sparring.games.catalog import Game
from sparring.games.contract import CompiledGame, Frame, HostedGame, Outcome, State, View
from sparring.games.finite import require_finite
from sparring.games.hosted.batch import HostedBatch
from sparring.games.hosted.game import Hosted
from sparring.games.hosted.record import describe
from sparring.games.spec import GameSpec
from sparring.playing.players import Moves, Players, decide
from sparring.playing.referee import new_key
from sparring.playing.roster import Entrant, gather
from sparring.playing.table import Faults, Table, simulations


class Exhibition:
    """`teams` gives each team's entrant, by index. Discrete actions count from zero. Close it."""

    def __init__(
        self,
        game: Game,
        entrants: Sequence[Entrant],
        teams: Sequence[int],
        random: np.random.Generator,
        greedy: bool,
    ) -> None:
        self.spec, self.steps = game.spec, 0
        self.ending: Outcome | None = None
        """The last step's outcome, without the games' axis, once the game is over."""
        roster = gather(entrants, self.spec.num_teams, greedy=greedy)
        seating, home = jax.device_put((roster.seating(np.array([teams]), random), np.zeros(1, int)))
        self._players, self._random = roster.players, random
        self._table = Table.new(self.spec, self._players, seating, home)
        self._stage = _HostedStage(game, random) if isinstance(game, Hosted) else _CompiledStage(game, random)

    def decide(self) -> dict[int, Any]:
        """The action that its entrant chooses for each acting seat."""
        spec, players, stage = self.spec, self._players, self._stage
        moves, faults = stage.decide(players, self._table, new_key(self._random))
        faults.check(spec, players)
        self._table, self._actions = self._table._replace(memory=moves.memory), moves.actions
        acting = np.flatnonzero(stage.view.acting[0]).tolist()
        search = simulations(spec, players, self._table.seating, stage.view.acting)
        if isinstance(stage, _HostedStage) and search is not None and search[0]:
            found = stage.game.search(int(search[0]), int(self._random.integers(2**31)))
            return {acting[0]: self._layout(acting[0]).from_native(found)}
        return {seat: self._lane(moves.actions, seat) for seat in acting}

    def play(self, chosen: Mapping[int, Any]) -> None:
        """Take a step with what `decide` gave, in which the caller may have replaced some actions."""
        actions = {role: np.array(lanes) for role, lanes in self._actions.items()}
        for seat, action in chosen.items():
            role, lane = self._place(seat)
            actions[role][0, lane] = action
        outcome = self._stage.step(actions)
        self.steps += 1
        if outcome.done[0]:
            require_finite(self.spec.name, utilities=outcome.utility)
            self.ending = jax.tree.map(lambda column: column[0], outcome)

    def render(self) -> Any:
        return self._show("render")

    def describe(self, seat: int) -> str | None:
        """The game's own text for a seat, if it has one."""
        return str(self._show("describe", seat)) if hasattr(self._stage.game, "describe") else None

    def observation(self, seat: int) -> Any:
        """Of an acting seat, in its native form."""
        space = self.spec.role(self.spec.seats[seat].role).observation
        return spaces.unflatten(space, self._lane(self._stage.view.observation, seat))

    def legal_actions(self, seat: int) -> list[int]:
        return np.flatnonzero(self._lane(self._stage.view.legal, seat)).tolist()

    def action_name(self, seat: int, action: int) -> str:
        native = self._layout(seat).to_native(np.array(action))
        return str(
            self._show("action_name", seat, native) if hasattr(self._stage.game, "action_name") else native
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if isinstance(self._stage, _HostedStage):
            self._stage.batch.close()

    def _show(self, method: str, *arguments: int) -> Any:
        state = (self._stage.state,) if isinstance(self._stage, _CompiledStage) else ()
        try:
            return getattr(self._stage.game, method)(*state, *arguments)
        except SparringError:
            raise
        except Exception as error:
            raise GameError(f"In `{method}`, {self.spec.name} {describe(error)}") from error

    def _layout(self, seat: int) -> ActionLayout:
        return self.spec.role(self.spec.seats[seat].role).layout

    def _place(self, seat: int) -> tuple[str, int]:
        role = self.spec.seats[seat].role
        return role, 0 if self.spec.turn_based else self.spec.seats_of(role).index(seat)

    def _lane(self, by_role: Mapping[str, Any], seat: int) -> np.ndarray:
        role, lane = self._place(seat)
        return np.asarray(by_role[role])[0, lane]


class _CompiledStage:
    def __init__(self, game: CompiledGame, random: np.random.Generator) -> None:
        self.game: Any = game
        self._random = random
        self._states, *seen = _open(game, new_key(random))
        self.state, self.view = jax.device_get(seen)

    def decide(self, players: Players, table: Table, key: PRNGKeyArray) -> tuple[Moves, Faults]:
        return _decide(self.game, self.game.spec, players, table, self.view, self._states, key)

    def step(self, actions: dict[str, np.ndarray]) -> Outcome:
        self._states, *seen = _step(self.game, self._states, actions, new_key(self._random))
        self.state, self.view, outcome = jax.device_get(seen)
        return outcome


class _HostedStage:
    def __init__(self, game: Hosted, random: np.random.Generator) -> None:
        self.game: Any = game.make()
        self.batch = HostedBatch(
            lambda: _Once(self.game),
            game.spec,
            1,
            timeout=game.settings.timeout,
            has_graph=game.abilities.graph,
        )
        self.view = self.batch.reset(int(random.integers(2**31)))

    def decide(self, players: Players, table: Table, key: PRNGKeyArray) -> tuple[Moves, Faults]:
        view = self.batch.with_graph(self.view) if players.message_size else self.view
        return _decide(None, self.batch.spec, players, table, view, None, key)

    def step(self, actions: dict[str, np.ndarray]) -> Outcome:
        outcome, self.view = self.batch.step(actions)
        return outcome


class _Once:
    """A batch restarts a game that has ended. This one keeps its last position, to be shown."""

    def __init__(self, game: HostedGame) -> None:
        self.spec = game.spec
        self._game: Any = game
        self._opening: Frame | None = None

    def reset(self, seed: int) -> Frame:
        self._opening = self._opening or self._game.reset(seed)
        return self._opening

    def step(self, actions: Mapping[int, Any]) -> Frame:
        return self._game.step(actions)

    def graph(self) -> Any:
        return self._game.graph()

    def close(self) -> None:
        if hasattr(self._game, "close"):
            self._game.close()


@jit
def _decide(
    game: Any, spec: GameSpec, players: Players, table: Table, view: View, states: State, key: PRNGKeyArray
) -> tuple[Moves, Faults]:
    moves = decide(game, spec, players, table.seating, table.memory, view, states, key)
    return moves, Faults.of(spec, table, moves)


@jit
def _open(game: CompiledGame, key: PRNGKeyArray) -> tuple[State, State, View]:
    return _seen(game, compiled.reset(game, key, 1))


@jit
def _step(
    game: CompiledGame, states: State, actions: dict[str, Any], key: PRNGKeyArray
) -> tuple[State, State, View, Outcome]:
    states, outcome = compiled.step_in_place(game, states, actions, key)
    return *_seen(game, states), outcome


def _seen(game: CompiledGame, states: State) -> tuple[State, State, View]:
    """The batch of one game, that game alone, and what its players see."""
    return states, jax.tree.map(lambda column: column[0], states), compiled.view(game, states)
