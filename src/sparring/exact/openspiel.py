"""The histories of an OpenSpiel game. The walk is depth first, so it holds only one line of states."""

import itertools
import math
import random
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from sparring.exact.histories import NONE, Histories, NotEnumerableError, check_length, check_size
from sparring.games.spec import GameSpec

_PROBES = 16
_MARGIN = 1000


class _Edge(NamedTuple):
    """An edge leads from a node to a state."""

    depth: int
    parent: int
    actions: tuple[int, ...]
    chance: float


def openspiel_histories(game: Any, spec: GameSpec, limit: int) -> Histories:
    """Tensors cost far more than states, so a game is measured before anything is recorded."""
    kind = game.get_type()
    if kind.chance_mode == kind.ChanceMode.SAMPLED_STOCHASTIC:
        raise NotEnumerableError(spec.name, "it samples its chance events and does not list them")
    try:
        _estimate(game, spec, limit)
        _count(game, spec, limit)
        return _record(game, spec)
    except NotEnumerableError:
        raise
    except (RuntimeError, IndexError, ValueError) as error:  # A few games break their own declared sizes.
        raise NotEnumerableError(spec.name, f"one of its states could not be read ({error})") from error


def _estimate(game: Any, spec: GameSpec, limit: int) -> None:
    """Refuse a huge game after a few moves, by Knuth's (1975) estimate of a tree's size.

    Along a random line of play, the running products of the branching factors add up to an unbiased
    estimate. By Markov's inequality it is `_MARGIN` times too large with probability under 1 / `_MARGIN`.
    """
    generator, total = random.Random(0), 0
    for _ in range(_PROBES):
        state, width = game.new_initial_state(), 1
        while not state.is_terminal():
            choices = [state.legal_actions()] if state.is_chance_node() else _choices(state)
            width *= math.prod(map(len, choices))
            total += width
            check_size(spec, total / _PROBES / _MARGIN, limit)
            check_length(spec, state.move_number())
            state = _after(state, [generator.choice(options) for options in choices])


def _count(game: Any, spec: GameSpec, limit: int) -> None:
    width = spec.input_size(spec.roles[0].name) + game.num_distinct_actions()
    width *= 1 if spec.turn_based else spec.num_seats
    for nodes, _ in enumerate(_walk(game, spec), 1):
        check_size(spec, nodes, limit, width)


def _walk(game: Any, spec: GameSpec) -> Iterator[tuple[Any, _Edge]]:
    """Yield each node before its descendants. As in the hosted game, a deal that ends the game is void."""
    root = game.new_initial_state(), _Edge(0, NONE, (NONE,) * spec.num_seats, 1.0)
    line, nodes = [iter([root])], 0
    while line:
        for state, edge in line[-1]:
            if state.is_terminal():
                if edge.depth:
                    yield state, edge
                    nodes += 1
                continue
            check_length(spec, len(line))
            if state.is_chance_node():
                line.append(_outcomes(state, edge))
            else:
                yield state, edge
                line.append(_moves(state, edge.depth + 1, nodes))
                nodes += 1
            break
        else:
            line.pop()


def _outcomes(state: Any, edge: _Edge) -> Iterator[tuple[Any, _Edge]]:
    for outcome, probability in state.chance_outcomes():
        if probability > 0:
            yield state.child(outcome), edge._replace(chance=edge.chance * probability)


def _moves(state: Any, depth: int, parent: int) -> Iterator[tuple[Any, _Edge]]:
    for actions in itertools.product(*_choices(state)):
        yield _after(state, actions), _Edge(depth, parent, actions, 1.0)


def _choices(state: Any) -> list[list[int]]:
    """Each player's legal actions. `NONE` is also OpenSpiel's action for a player who has none."""
    return [sorted(state.legal_actions(player)) or [NONE] for player in range(state.num_players())]


def _after(state: Any, actions: Sequence[int]) -> Any:
    if not state.is_simultaneous_node():
        return state.child(max(actions))
    child = state.clone()
    child.apply_actions(actions)
    return child


class _Views:
    """This numbers one seat's views, which differ in information state, tensor or legal actions."""

    def __init__(self, game: Any, spec: GameSpec, seat: int, public: bool) -> None:
        kind = game.get_type()
        self._spec, self._seat, self._role = spec, seat, spec.role(spec.seats[seat].role)
        self._remembers = kind.provides_information_state_tensor
        self._named = kind.provides_information_state_string and not public
        self._numbers: dict[tuple[str, bytes, tuple[int, ...]], int] = {}

    def number(self, state: Any) -> int:
        seat = self._seat
        if not (legal := state.legal_actions(seat)):
            return NONE
        tensor = state.information_state_tensor(seat) if self._remembers else state.observation_tensor(seat)
        name = state.information_state_string(seat) if self._named else ""
        key = name, np.array(tensor, np.float32).tobytes(), tuple(legal)
        return self._numbers.setdefault(key, len(self._numbers))

    def observations(self) -> np.ndarray:
        blank = self._spec.encode(self._role.name, self._seat, np.zeros(self._role.observation.size))
        table = np.tile(blank, (len(self._numbers), 1))
        for row, (_, tensor, _) in zip(table, self._numbers, strict=True):
            row[:] = self._spec.encode(self._role.name, self._seat, np.frombuffer(tensor, np.float32))
        return table

    def legal(self) -> np.ndarray:
        table = np.zeros((len(self._numbers), self._role.action.size), bool)
        for row, (_, _, legal) in zip(table, self._numbers, strict=True):
            row[list(legal)] = True
        return table


def _record(game: Any, spec: GameSpec) -> Histories:
    kind, nothing = game.get_type(), (0.0,) * spec.num_seats
    public = kind.information == kind.Information.PERFECT_INFORMATION
    pays_early = kind.reward_model != kind.RewardModel.TERMINAL
    seats = [_Views(game, spec, seat, public) for seat in range(spec.num_seats)]
    rows = []
    for state, edge in _walk(game, spec):
        ended = state.is_terminal()
        paid = tuple(state.returns()) if ended or pays_early else nothing
        rows.append((*edge, ended, paid, tuple([seat.number(state) for seat in seats])))
    order = np.argsort([row[0] for row in rows], kind="stable")
    depths, parents, actions, chance, over, returns, views = (
        np.array(column)[order] for column in zip(*rows, strict=True)
    )
    parents = np.where(depths == 0, NONE, np.argsort(order)[parents])
    chance[depths == 0] /= chance[depths == 0].sum()
    tables = tuple(seat.observations() for seat in seats), tuple(seat.legal() for seat in seats)
    return Histories(spec, depths, parents, actions, chance, over, returns, views, *tables, public)
