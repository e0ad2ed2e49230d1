"""A shard holds the games of a batch that live in one process."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from sparring.errors import GameError
from sparring.games.contract import Frame, HostedGame, Outcome, View
from sparring.games.hosted.arrays import FrameBuffer
from sparring.games.hosted.copies import Copies, Copy, Reached
from sparring.games.hosted.infos import copied
from sparring.games.hosted.record import Move
from sparring.games.hosted.watchdog import Heartbeat
from sparring.games.spec import GameSpec, ranks_from_utilities


class Shard:
    """A shard steps its games in turn. An error passes through, and the heartbeat says whose it was."""

    def __init__(
        self, make: Callable[[], HostedGame], spec: GameSpec, count: int, heartbeat: Heartbeat
    ) -> None:
        self._make, self._spec, self._heartbeat = make, spec, heartbeat
        self._games: list[Any] = []
        self._frames = FrameBuffer(spec, count)
        self._cutoff = FrameBuffer(spec, count, every_seat=True) if spec.truncates else None
        self._returns = np.zeros((count, spec.num_seats))
        self._opening_rewards: dict[int, Sequence[float]] = {}
        self._copies: Copies | None = None
        """A search's copies are kept until the games move on."""
        self._num_teams = spec.num_teams
        # Most games have few distinct endings, and ranking one costs as much as a quick game's step.
        self._rank = lru_cache(256)(lambda *utility: ranks_from_utilities(spec, np.array(utility)))

    def open(self) -> None:
        """Make the games."""
        for index in range(len(self._returns)):
            self._heartbeat.beat(index, resetting=True)
            self._games.append(self._make())

    def reset(self, seeds: Sequence[int]) -> View:
        self._copies = None
        self._frames.clear(slice(None))
        self._opening_rewards.clear()
        self._returns[:] = 0
        for index, seed in enumerate(seeds):
            self._frames.write(index, self._restart(index, seed))
        return self._frames.view()

    def step(self, moves: Sequence[Move | None], seeds: Sequence[int]) -> tuple[Outcome, View, np.ndarray]:
        """Step the games that have a move. A game that ends gives its `Info`, and restarts from its seed."""
        self._copies = None
        active = {index: move for index, move in enumerate(moves) if move is not None}
        self._frames.clear(slice(None) if len(active) == len(moves) else list(active))
        reward = np.zeros(self._returns.shape)
        endings, infos = {}, np.full(len(moves), None)
        for index, move in active.items():
            frame = self._play(index, move)
            reward[index] = frame.reward
            if index in self._opening_rewards:
                reward[index] += self._opening_rewards.pop(index)
            if frame.terminated or frame.truncated:
                endings[index] = self._finish(index, frame, self._returns[index] + reward[index])
                infos[index] = tuple(
                    copied((frame.infos or {}).get(seat, {})) for seat in range(reward.shape[1])
                )
                frame = self._restart(index, seeds[index])
            self._frames.write(index, frame)
        return self._outcome(reward, endings), self._frames.view(), infos

    def ask(self, methods: Sequence[str]) -> list[Any]:
        """Give what each game returns from its method of this name."""
        answers = []
        for index, method in enumerate(methods):
            self._heartbeat.beat(index)
            answers.append(getattr(self._games[index], method)())
        return answers

    def step_copies(self, moves: Sequence[tuple[int, int, int] | None]) -> Reached:
        return self._searched().step(moves)

    def roll_out_copies(self, starts: Sequence[tuple[int, int] | None]) -> np.ndarray:
        return self._searched().roll_out(starts)

    def close(self) -> None:
        while self._games:
            self._heartbeat.beat(len(self._games) - 1)
            if hasattr(game := self._games.pop(), "close"):
                game.close()

    def _searched(self) -> Copies:
        if self._copies is None:
            games = enumerate(zip(self._games, self._frames.turns(), self._returns, strict=True))
            originals = [
                Copy(game, *turn, returns + self._opening_rewards.get(index, 0.0))
                for index, (game, turn, returns) in games
            ]
            self._copies = Copies(self._spec, originals, self._heartbeat)
        return self._copies

    def _restart(self, index: int, seed: int) -> Frame:
        self._heartbeat.beat(index, resetting=True)
        frame: Frame = self._games[index].reset(seed)
        if frame.terminated or frame.truncated:
            raise GameError("it was over before anyone had moved.")
        if any(frame.reward):  # A view has no place for these, so they go out with the first step.
            self._opening_rewards[index] = list(frame.reward)
        return frame

    def _play(self, index: int, move: Move) -> Frame:
        self._heartbeat.beat(index)
        frame: Frame = self._games[index].step(move)
        if len(frame.reward) != self._returns.shape[1]:
            raise GameError(f"it has {self._spec.num_seats} seats, but gave the rewards {frame.reward}.")
        return frame

    def _finish(self, index: int, frame: Frame, returns: np.ndarray) -> tuple[bool, np.ndarray, np.ndarray]:
        """Say whether the game was cut off, and give its utilities and its ranks."""
        truncated = frame.truncated and not frame.terminated
        if truncated or frame.cut_off:
            if self._cutoff is None:
                raise GameError("it was truncated, but its spec does not set `truncates`.")
            living = {
                seat: seen for seat, seen in frame.observations.items() if truncated and frame.alive[seat]
            }
            self._cutoff.write(index, frame._replace(observations={**(frame.cut_off or {}), **living}))
        # Ranks come from the rounded utilities, so that equal sums taken in another order still draw.
        utility = np.array(returns if frame.utility is None else frame.utility, np.float32)
        if utility.shape != returns.shape:
            raise GameError(f"it has {len(returns)} seats, but gave the utilities {frame.utility}.")
        rank = self._rank(*utility.tolist()) if frame.rank is None else frame.rank
        if len(rank) != self._num_teams or not np.isfinite(rank).all():
            raise GameError(f"it has {self._num_teams} teams, but gave the ranks {rank}.")
        return truncated, utility, np.array(rank)

    def _outcome(self, reward: np.ndarray, endings: dict[int, Any]) -> Outcome:
        count = len(reward)
        done, truncated = np.zeros(count, bool), np.zeros(count, bool)
        utility, rank = np.zeros(reward.shape, np.float32), np.zeros((count, self._num_teams), np.int32)
        for index, ending in endings.items():
            done[index] = True
            truncated[index], utility[index], rank[index] = ending
        self._returns += reward
        self._returns[done] = 0
        cutoff = None
        if self._cutoff is not None:
            cutoff = self._cutoff.cutoff()
            self._cutoff.clear(done)
        return Outcome._make((reward.astype(np.float32), done, truncated, utility, rank, cutoff))
