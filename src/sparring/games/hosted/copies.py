"""A search plays on copies of hosted games, which stay in the process that holds the games."""

import random
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from sparring.games.contract import Frame
from sparring.games.hosted.arrays import FrameBuffer
from sparring.games.hosted.watchdog import Heartbeat
from sparring.games.spec import GameSpec

LONGEST_ROLLOUT = 2000
"""A rollout that lasts longer is worth zero to every seat."""


class Copy(NamedTuple):
    """A copy is a game in progress, with what its last frame said."""

    game: Any
    mover: int
    legal: Any
    returns: Any


class Reached(NamedTuple):
    """These arrays describe the copy that each game's move led to. A game without one counts as over."""

    number: np.ndarray
    mover: np.ndarray
    observation: np.ndarray
    legal: np.ndarray
    reward: np.ndarray
    utility: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray

    @classmethod
    def blank(cls, spec: GameSpec, frames: FrameBuffer) -> "Reached":
        """Make the arrays of games that are over, with the observations and masks that are in the buffer."""
        acting, observation, legal, *_ = cast(Any, frames.view())
        role, over = spec.roles[0].name, np.ones(len(acting), bool)
        mover, utility = acting.argmax(axis=1).astype(np.int32), np.zeros(acting.shape, np.float32)
        seen = observation[role][:, 0], legal[role][:, 0]
        return cls(np.zeros_like(mover), mover, *seen, utility.copy(), utility, over, ~over)


class Copies:
    """The copies of each game are numbered. Number 0 is the real game, which is never stepped here."""

    def __init__(self, spec: GameSpec, originals: Sequence[Copy], heartbeat: Heartbeat) -> None:
        self._spec, self._copies = spec, [[original] for original in originals]
        self._frames, self._heartbeat = FrameBuffer(spec, len(originals)), heartbeat
        layout = spec.roles[0].layout
        self._natives = layout.to_native(np.arange(layout.size))

    def step(self, moves: Sequence[tuple[int, int, int] | None]) -> Reached:
        """Play each move, which is a copy's number, an action and a seed, on a new copy."""
        self._frames.clear(slice(None))
        endings, paid = [], []
        for index, move in enumerate(moves):
            if move is None:
                continue
            self._heartbeat.beat(index)
            copies, (number, action, seed) = self._copies[index], move
            copy, frame = self._played(copies[number], copies[number].game.copy(seed), action)
            if any(frame.reward):
                paid.append((index, frame.reward))
            if frame.terminated or frame.truncated:
                endings.append((index, copy, frame))
            if frame.truncated and copy.mover in frame.observations:
                frame = frame._replace(observations={copy.mover: frame.observations[copy.mover]})
            if not frame.terminated:
                self._frames.write(index, frame)
            copies.append(copy)
        reached = Reached.blank(self._spec, self._frames)
        reached.number[:] = [len(copies) - 1 for copies in self._copies]
        reached.terminated[:] = [move is None for move in moves]
        for index, reward in paid:
            reached.reward[index] = reward
        for index, copy, frame in endings:
            reached.utility[index] = _utility(copy, frame)
            (reached.terminated if frame.terminated else reached.truncated)[index] = True
        return reached

    def roll_out(self, starts: Sequence[tuple[int, int] | None]) -> np.ndarray:
        """Give the seats' utilities after random moves from each start, which is a number and a seed."""
        utility = np.zeros((len(starts), self._spec.num_seats), np.float32)
        for index, start in enumerate(starts):
            if start is not None:
                self._heartbeat.beat(index)
                utility[index] = self._rolled_out(self._copies[index][start[0]], start[1])
        return utility

    def _rolled_out(self, copy: Copy, seed: int) -> Any:
        if hasattr(copy.game, "rollout"):
            return copy.game.rollout(seed)
        game, chooser = copy.game.copy(seed), random.Random(~seed)
        for _ in range(LONGEST_ROLLOUT):
            legal = range(len(self._natives)) if copy.legal is None else np.flatnonzero(copy.legal).tolist()
            copy, frame = self._played(copy, game, chooser.choice(legal))
            if frame.terminated or frame.truncated:
                return _utility(copy, frame)
        return 0.0

    def _played(self, before: Copy, game: Any, action: int) -> tuple[Copy, Frame]:
        """Step a game that stands as `before` does. After a truncation, the turn passes to the next seat."""
        frame, seats = game.step({before.mover: self._natives[action]}), self._spec.num_seats
        returns = np.add(before.returns, frame.reward) if any(frame.reward) else before.returns
        if frame.truncated:
            mover = min(frame.observations, key=lambda seat: (seat - before.mover - 1) % seats, default=0)
        else:
            mover = next(iter(frame.observations), 0)
        return Copy(game, mover, frame.legal.get(mover), returns), frame


def _utility(copy: Copy, last: Frame) -> Sequence[float]:
    return copy.returns if last.utility is None else last.utility
