"""A learner's steps in an engine are written down in columns, which become its rollouts.

A column is one team's seats in one row, so it holds one group at a time, with its members side by side.
Each column has its own clock, which moves only when one of those members decides. So a rollout is as dense
when agents decide at different times as when they all decide at once.
"""

from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Float

from sparring.games.engines.rows import padded
from sparring.games.spec import GameSpec
from sparring.playing.decisions import Faults, Moves
from sparring.playing.players import NOBODY
from sparring.playing.results import Results
from sparring.playing.rollout import Rollout, Trajectory


class _Steps(NamedTuple):
    trajectory: Trajectory
    utility: Float[np.ndarray, "T G S"]


class Columns:
    """Steps beyond a rollout's length wait for the next one. Columns go by row, and then by team."""

    def __init__(self, spec: GameSpec) -> None:
        self._spec, self._members = spec, spec.teams == np.arange(spec.num_teams)[:, None]
        self._steps: Any = None
        self._filled = np.zeros(0, int)

    @property
    def longest(self) -> int:
        return int(self._filled.max(initial=0))

    def add(
        self, own: Bool[np.ndarray, "G P"], acting: np.ndarray, first: np.ndarray, moves: Moves, room: int
    ) -> None:
        """Write down a step for each of these rows and teams."""
        rows, teams = np.nonzero(own)
        if self._steps is None:
            self._steps = self._no_steps(moves)
        if own.size > len(self._filled) or self.longest >= len(self._steps.utility):
            self._filled = padded(self._filled, own.size)
            self._steps = self._copied(0, max(room, 2 * self.longest))
        columns, steps = rows * self._spec.num_teams + teams, self._steps.trajectory
        place, acting = (self._filled[columns], columns), acting[rows] & self._members[teams]
        steps.acting[place], steps.own[place], steps.first[place] = acting, acting, acting & first[rows]
        written = jax.tree.leaves((steps.decisions, steps.message, steps.heard))
        for target, source in zip(
            written, jax.tree.leaves((moves.decisions, moves.talk.message, moves.talk.heard)), strict=True
        ):
            target[place] = source[rows]
        self._filled[columns] += 1

    def pay(self, own: Bool[np.ndarray, "G P"], reward: Float[np.ndarray, "G S"]) -> None:
        """Add rewards to the latest steps of these rows and teams."""
        rows, teams = np.nonzero(own & ((reward != 0) @ self._members.T))
        self._steps.trajectory.reward[self._latest(rows, teams)] += reward[rows] * self._members[teams]

    def end(
        self, row: int, team: int, bootstrap: Float[np.ndarray, "S"], utility: Float[np.ndarray, "S"]
    ) -> None:
        place, steps = self._latest(row, team), self._steps.trajectory
        steps.done[place], steps.bootstrap[place], self._steps.utility[place] = True, bootstrap, utility

    def take(self, length: int) -> Rollout:
        """Give the first steps of every column. Its results hold only what `updating.paid` reads."""
        steps, utility = jax.tree.map(lambda each: each[:length], self._steps)
        self._steps, self._filled = (
            self._copied(length, max(length, self.longest - length)),
            (self._filled - length).clip(0),
        )
        teams, nothing = (
            np.zeros((*steps.done.shape, self._spec.num_teams), np.int32),
            np.zeros_like(steps.done),
        )
        counts = nothing.astype(np.int32)
        results = Results(teams, counts, teams, utility, steps.reward, counts, nothing)
        return Rollout(steps, results, Faults(np.full(length, NOBODY, np.int32), nothing[:, 0]))

    def _latest(self, rows: Any, teams: Any) -> tuple[Any, Any]:
        """If a column's latest step has gone into a rollout, a step without decisions stands for it."""
        columns = rows * self._spec.num_teams + teams
        self._filled[columns] = np.maximum(self._filled[columns], 1)
        return self._filled[columns] - 1, columns

    def _copied(self, start: int, length: int) -> _Steps:
        def copied(old: np.ndarray) -> np.ndarray:
            new, kept = (
                np.zeros((length, len(self._filled), *old.shape[2:]), old.dtype),
                old[start : self.longest],
            )
            new[: len(kept), : old.shape[1]] = kept
            return new

        steps = jax.tree.map(copied, self._steps)
        for decisions in steps.trajectory.decisions.values():  # An empty step's logarithms must stay finite.
            decisions.legal[~decisions.legal.any(axis=-1)] = True
        return steps

    def _no_steps(self, moves: Moves) -> _Steps:
        flags: Any = np.zeros((0, self._spec.num_seats), bool)
        numbers = flags.astype(np.float32)
        step = Trajectory(
            decisions=moves.decisions,
            acting=flags,
            own=flags,
            first=flags,
            reward=numbers,
            done=flags[:, 0],
            bootstrap=numbers,
            message=moves.talk.message,
            global_state=None,
            heard=moves.talk.heard,
        )
        return jax.tree.map(lambda each: each[None, :0][:0], _Steps(step, numbers))
