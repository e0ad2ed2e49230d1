"""The histories of an OpenSpiel game. The walk is depth first, so it holds only one line of states."""

import bisect
import functools
import itertools
import math
import random
import struct
from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from sparring.exact.histories import NONE, Histories
from sparring.exact.limits import VAST, NotEnumerableError, Size, check_length, check_nodes
from sparring.games.spec import GameSpec

_SAMPLE = 512

_Choices = tuple[tuple[int, ...], ...]
"""Each seat has its legal actions or, if it does not act, `NONE` alone, which OpenSpiel uses too."""
_Edge = tuple[int | tuple[int, ...], tuple[int, ...], float]
"""An edge holds what OpenSpiel applies, the seats' latest actions, and the chance events' probability."""


def openspiel_size(game: Any, spec: GameSpec) -> Size:
    """Estimate the size of a game's tree, without reading any tensor."""
    kind = game.get_type()
    if kind.chance_mode == kind.ChanceMode.SAMPLED_STOCHASTIC:
        raise NotEnumerableError(spec.name, "it samples its chance events and does not list them")
    width = spec.input_size(spec.roles[0].name) + game.num_distinct_actions()
    width *= 1 if spec.turn_based else spec.num_seats
    generator, weight, nodes, decisions, moves = random.Random(0), 1.0, 0.0, 0.0, 0
    with _reading(spec):
        states = [game.new_initial_state()]
        while states and nodes < VAST:
            going = [state for state in states if not state.is_terminal()]
            chances = sum(state.is_chance_node() for state in going)
            nodes += weight * (len(states) - chances)
            decisions += weight * (len(going) - chances)
            check_length(spec, moves := moves + bool(going))
            states, share = _some_children(going, spec.num_seats, generator)
            weight /= share
    return Size(nodes, decisions * width)


def openspiel_histories(game: Any, spec: GameSpec, limit: int) -> Histories:
    """Record each node before its descendants. As in the hosted game, a deal that ends the game is void."""
    record, idle = _Record(game, spec), (NONE,) * spec.num_seats
    root = game.new_initial_state()
    line: list[tuple[Any, Iterator[_Edge], int, int]] = [(root, iter([((), idle, 1.0)]), 0, NONE)]
    with _reading(spec):
        while line:
            before, edges, depth, parent = line[-1]
            for move, actions, chance in edges:
                state = _after(before, move)
                if state.is_terminal():
                    if depth:
                        record.add(state, depth, parent, actions, chance, None)
                    continue
                if state.is_chance_node():
                    outcomes = [(each, actions, chance * p) for each, p in state.chance_outcomes() if p > 0]
                    line.append((state, iter(outcomes), depth, parent))
                else:
                    choices = _choices(state, spec.num_seats)
                    edges_on = _edges(choices, spec.turn_based or not state.is_simultaneous_node())
                    line.append((state, iter(edges_on), depth + 1, record.nodes))
                    record.add(state, depth, parent, actions, chance, choices)
                check_length(spec, len(line) - 1)
                check_nodes(spec, record.nodes, limit)
                break
            else:
                line.pop()
    return record.histories()


@contextmanager
def _reading(spec: GameSpec) -> Iterator[None]:
    """A few games break their own declared sizes."""
    try:
        yield
    except NotEnumerableError:
        raise
    except (RuntimeError, IndexError, ValueError, struct.error) as error:
        raise NotEnumerableError(spec.name, f"one of its states could not be read ({error})") from error


def _some_children(states: list[Any], seats: int, generator: random.Random) -> tuple[list[Any], float]:
    """Cut the row of all the children into equal parts, and draw one from each. Also give their share."""
    options = [
        [state.legal_actions()] if state.is_chance_node() else _choices(state, seats) for state in states
    ]
    ends = list(itertools.accumulate(math.prod(map(len, each)) for each in options))
    if not (ends and (total := ends[-1])):
        return [], 1.0
    count, children = min(total, _SAMPLE), []
    for part in range(count):
        place = (part * total + generator.randrange(total)) // count
        index, actions = bisect.bisect(ends, place), []
        for legal in options[index]:  # Consecutive places have different digits, so all moves can be drawn.
            place, digit = divmod(place, len(legal))
            actions.append(legal[digit])
        state = states[index]
        children.append(_after(state, tuple(actions) if state.is_simultaneous_node() else max(actions)))
    return children, count / total


def _choices(state: Any, seats: int) -> _Choices:
    if (mover := state.current_player()) < 0:
        return tuple(tuple(sorted(state.legal_actions(seat))) or (NONE,) for seat in range(seats))
    choices: list[tuple[int, ...]] = [(NONE,)] * seats
    choices[mover] = tuple(sorted(state.legal_actions())) or (NONE,)
    return tuple(choices)


@functools.lru_cache(1024)
def _edges(choices: _Choices, in_turns: bool) -> list[_Edge]:

    return [(max(actions) if in_turns else actions, actions, 1.0) for actions in itertools.product(*choices)]


def _after(state: Any, move: int | Sequence[int]) -> Any:
    if isinstance(move, int):
        return state.child(move)
    child = state.clone()
    if move:
        child.apply_actions(move)
    return child


class _Views:
    """This numbers one seat's views, which differ in information state, tensor or legal actions."""

    def __init__(self, game: Any, spec: GameSpec, seat: int, public: bool) -> None:
        kind = game.get_type()
        self._spec, self._seat, self._role = spec, seat, spec.role(spec.seats[seat].role)
        self._remembers = kind.provides_information_state_tensor
        self._named = kind.provides_information_state_string and not public
        self._pack = struct.Struct(f"{self._role.observation.size}f").pack  # NumPy reads a list more slowly.
        self._numbers: dict[tuple[str, bytes, tuple[int, ...]], int] = {}

    def number(self, state: Any, legal: tuple[int, ...]) -> int:
        seat = self._seat
        tensor = state.information_state_tensor(seat) if self._remembers else state.observation_tensor(seat)
        name = state.information_state_string(seat) if self._named else ""
        return self._numbers.setdefault((name, self._pack(*tensor), legal), len(self._numbers))

    def observations(self) -> np.ndarray:
        size, tensors = self._role.observation.size, b"".join(tensor for _, tensor, _ in self._numbers)
        table = np.tile(
            self._spec.encode(self._role.name, self._seat, np.zeros(size)), (len(self._numbers), 1)
        )
        table[:, :size] = np.frombuffer(tensors, np.float32).reshape(-1, size)
        return table

    def legal(self) -> np.ndarray:
        lists = [legal for _, _, legal in self._numbers]
        table = np.zeros((len(lists), self._role.action.size), bool)
        rows = np.repeat(np.arange(len(lists)), np.fromiter(map(len, lists), int))
        table[rows, np.fromiter(itertools.chain.from_iterable(lists), int)] = True
        return table


class _Record:
    """This holds the nodes in the order of the walk, as machine numbers, since there may be millions."""

    def __init__(self, game: Any, spec: GameSpec) -> None:
        kind = game.get_type()
        self._spec, self._public = spec, kind.information == kind.Information.PERFECT_INFORMATION
        self._pays_early = kind.reward_model != kind.RewardModel.TERMINAL
        self._seats = [_Views(game, spec, seat, self._public) for seat in range(spec.num_seats)]
        self._idle, self._unpaid = [NONE] * spec.num_seats, [0.0] * spec.num_seats
        self._integers, self._floats, self.nodes = array("i"), array("d"), 0

    def add(
        self,
        state: Any,
        depth: int,
        parent: int,
        actions: Sequence[int],
        chance: float,
        choices: _Choices | None,
    ) -> None:
        """Add a node. One at which the game is over has no choices."""
        views = self._idle
        if choices:
            seats = zip(self._seats, choices, strict=True)
            views = [NONE if legal[0] == NONE else seat.number(state, legal) for seat, legal in seats]
        self._integers.fromlist([depth, parent, not choices, *actions, *views])
        self._floats.fromlist(
            [chance, *(state.returns() if self._pays_early or not choices else self._unpaid)]
        )
        self.nodes += 1

    def histories(self) -> Histories:
        integers, floats = (
            np.asarray(each).reshape(self.nodes, -1) for each in (self._integers, self._floats)
        )
        order, seats = np.argsort(integers[:, 0], kind="stable"), self._spec.num_seats
        places = np.empty(self.nodes, np.int32)
        places[order] = np.arange(self.nodes)
        depths, chance = integers[order, 0], floats[order, 0]
        chance[depths == 0] /= chance[depths == 0].sum()
        return Histories(
            self._spec,
            depths,
            parents=np.where(depths == 0, NONE, places[integers[order, 1]]),
            actions=integers[order, 3 : 3 + seats],
            chance=chance,
            over=integers[order, 2] > 0,
            returns=floats[order, 1:],
            views=integers[order, 3 + seats :],
            observations=tuple(seat.observations() for seat in self._seats),
            legal=tuple(seat.legal() for seat in self._seats),
            public=self._public,
        )
