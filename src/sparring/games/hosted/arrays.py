"""Frames are written into the arrays that a batch hands on, and those arrays are checked."""

from typing import Any, NamedTuple

import numpy as np

from sparring.errors import GameError
from sparring.games import rules, spaces
from sparring.games.contract import Cutoff, Frame, Outcome, View
from sparring.games.hosted.record import FaultError
from sparring.games.spaces import Space
from sparring.games.spec import GameSpec


class _Encoder:
    """An encoder writes values into rows as `spaces.flatten` would, but walks the space only once."""

    def __init__(self, space: Space, rows: np.ndarray) -> None:
        self._space = space
        self._targets = []
        offset = 0
        for path, leaf in spaces.paths(space):
            columns = rows[:, offset : offset + leaf.size]
            shape = leaf.shape if isinstance(leaf, spaces.Box) else (leaf.size,)
            self._targets.append((path, leaf, columns.reshape(len(rows), *shape)))
            offset += leaf.size

    def write(self, row: int, value: Any) -> None:
        try:
            for path, leaf, target in self._targets:
                part = value
                for key in path:
                    part = part[key]
                if not (type(leaf) is spaces.Box and getattr(part, "shape", None) == leaf.shape):
                    part = spaces.flatten(leaf, part, target.dtype).reshape(target.shape[1:])
                target[row] = part
        except (LookupError, TypeError, ValueError) as error:
            why = (
                f"it lacks {error}. Add that, or take it out of the space"
                if type(error) is KeyError
                else error
            )
            raise GameError(f"an observation is not of the space {self._space}: {why}.") from error


class _Lane(NamedTuple):
    """One seat's values go into these views of its role's arrays, with a row per game."""

    encoder: _Encoder
    seat_flag: np.ndarray | None
    legal: np.ndarray | None


class FrameBuffer:
    """The buffer holds what the seats of `count` games see. With `every_seat`, no two share a lane."""

    def __init__(self, spec: GameSpec, count: int, every_seat: bool = False) -> None:
        self._spec = spec
        self._shared_lanes = spec.turn_based and not every_seat
        self._present = np.zeros((count, spec.num_seats), bool)
        self._observation, self._legal = {}, {}
        for role in spec.roles:
            rows = (count, 1 if self._shared_lanes else len(spec.seats_of(role.name)))
            dtype = spaces.flat_dtype(role.observation)
            self._observation[role.name] = np.zeros((*rows, spec.input_size(role.name)), dtype)
            self._legal[role.name] = np.ones((*rows, 0 if every_seat else role.layout.mask_size), bool)
        self._whole = self._whole_encoder = None
        if (whole := spec.global_state) is not None:
            self._whole = np.zeros((count, whole.size), spaces.flat_dtype(whole))
            self._whole_encoder = _Encoder(whole, self._whole)
        self._lanes = {seat: self._lane(seat) for seat in range(spec.num_seats)}

    def clear(self, games: Any) -> None:
        """Make room for these games' next frames; a lane left unused holds zeros and an all-true mask."""
        self._present[games] = False
        if self._whole is not None:
            self._whole[games] = 0
        for role, observation in self._observation.items():
            observation[games] = 0
            self._legal[role][games] = True

    def write(self, game: int, frame: Frame) -> None:
        """Encode a frame as `GameSpec.encode` would, straight into place."""
        if self._shared_lanes and len(frame.observations) != 1:
            raise GameError(f"it is turn-based, but the seats {list(frame.observations)} are to act.")
        for seat, value in frame.observations.items():
            encoder, seat_flag, legal = self._lanes[seat]
            self._present[game, seat] = True
            encoder.write(game, value)
            if seat_flag is not None:
                seat_flag[game] = 1
            if legal is not None and (mask := frame.legal.get(seat)) is not None:
                if len(mask) != legal.shape[1]:
                    raise GameError(f"seat {seat} has {legal.shape[1]} actions, but a mask of {len(mask)}.")
                legal[game] = mask
        if self._whole_encoder is not None:
            self._whole_encoder.write(game, frame.global_state)

    def view(self) -> View:
        """Copy the buffer as what the acting seats see."""
        present, observation, whole = self.cutoff()
        return View(present, observation, _copy(self._legal), whole)

    def turns(self) -> list[tuple[int, np.ndarray]]:
        """Give each game's mover and a copy of its mask, if the seats take turns and share one role."""
        (legal,) = self._legal.values()
        return list(zip(self._present.argmax(axis=1).tolist(), legal[:, 0].copy(), strict=True))

    def cutoff(self) -> Cutoff:
        """Copy the buffer as the last observations of the living seats."""
        whole = None if self._whole is None else self._whole.copy()
        return Cutoff._make((self._present.copy(), _copy(self._observation), whole))

    def _lane(self, seat: int) -> _Lane:
        role = self._spec.role(self._spec.seats[seat].role)
        lane = 0 if self._shared_lanes else self._spec.seats_of(role.name).index(seat)
        rows, legal = self._observation[role.name][:, lane], self._legal[role.name][:, lane]
        seat_flag = rows[:, role.observation.size + seat] if self._spec.append_seat else None
        return _Lane(_Encoder(role.observation, rows), seat_flag, legal if legal.shape[1] else None)


def join(parts: list[Any]) -> Any:
    """Join the views, or the outcomes, of several batches into those of one."""
    first = parts[0]
    if first is None or len(parts) == 1:
        return first
    if isinstance(first, dict):
        return {key: join([part[key] for part in parts]) for key in first}
    if isinstance(first, tuple):
        return type(first)(*(join(list(field)) for field in zip(*parts, strict=True)))
    return np.concatenate(parts)


def stacked_graphs(spec: GameSpec, graphs: list[Any]) -> Any:
    """Stack the games' graphs as booleans [G, S, S], or raise a `FaultError` if one is something else."""
    seats = spec.num_seats
    for game, graph in enumerate(graphs):
        array = np.asarray(graph, object if isinstance(graph, list | tuple) else None)
        if array.shape != (seats, seats) or not ((array == 0) | (array == 1)).all():
            raise FaultError(
                game,
                f"gave the graph {graph!r:.200}. It should be {seats} x {seats}, and true where the row's "
                "seat hears the column's. If `graph` means something else, set game.graph to false.",
            )
    return np.array(graphs, bool)


def check(spec: GameSpec, output: View | Outcome) -> None:
    """Raise a `FaultError` for the first game that broke one of the `rules`."""
    for rule, game, evidence in rules.breaches(spec, output):
        raise FaultError(game, f"{rule.breach}{evidence}.")
    if isinstance(output, Outcome) and (last := output.cutoff) is not None and last.alive.any():
        check(spec, View(last.alive, last.observation, {}, last.global_state))


def _copy(arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    return {role: array.copy() for role, array in arrays.items()}
