"""Random games, played one at a time and inspected at every frame."""

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sparring.games.checks.findings import Finding, error
from sparring.games.checks.frames import UNPLAYABLE, inspect_frame
from sparring.games.contract import Frame, HostedGame
from sparring.games.hosted.game import Hosted
from sparring.games.hosted.moves import random_move
from sparring.games.spec import GameSpec, ranks_from_utilities

MAX_STEPS = 10_000
"""A random game that lasts longer counts as endless, unless its settings give `max_steps`."""


@dataclass
class Playout:
    """A playout is one random game. It has a rank only if it reached its end."""

    seed: int
    returns: np.ndarray
    utility: np.ndarray = field(default_factory=lambda: np.zeros(0))
    rank: np.ndarray | None = None
    steps: int = 0
    seconds: float = 0.0
    """The time spent inside the game."""
    digests: list[bytes] = field(default_factory=list)
    """A digest of each frame."""
    findings: dict[str, Finding] = field(default_factory=dict)
    """The first finding of each code."""

    def note(self, finding: Finding) -> None:
        where = f" (seed {self.seed}, after {self.steps} steps)"
        self.findings.setdefault(finding.code, replace(finding, message=finding.message + where))

    def first_difference(self, other: "Playout") -> int | None:
        """Give the steps after which two playouts differ, if they do before the shorter one ends."""
        pairs = enumerate(zip(self.digests, other.digests, strict=False))
        return next((step for step, (own, theirs) in pairs if own != theirs), None)


def play_out(game: HostedGame, seed: int, deadline: float) -> Playout:
    """Play until the end, a fault that stops play, or `time.monotonic()` passing the deadline."""
    spec, generator = game.spec, np.random.default_rng(seed)
    limit = (game.settings.max_steps if isinstance(game, Hosted) else None) or MAX_STEPS
    playout = Playout(seed, np.zeros(spec.num_seats))
    frame = _advance(spec, playout, game.reset, seed)
    while frame is not None and not (frame.terminated or frame.truncated):
        if playout.steps == limit:
            advice = "Add a time limit that truncates it."
            playout.note(error("never_ends", f"A random game did not end. {advice}"))
        if playout.steps == limit or time.monotonic() > deadline:
            return playout
        actions = {seat: random_move(spec, frame, seat, generator) for seat in frame.observations}
        playout.steps += 1
        frame = _advance(spec, playout, game.step, actions)
    if frame is not None:
        _finish(spec, playout, frame)
    return playout


def replays(
    game: HostedGame, playouts: Iterable[Playout], deadline: float
) -> Iterator[tuple[Playout, Playout]]:
    """Yield each playout with another from its seed, until the deadline has passed."""
    for playout in playouts:
        yield playout, play_out(game, playout.seed, deadline)
        if time.monotonic() > deadline:
            return


def _advance(spec: GameSpec, playout: Playout, method: Callable[[Any], Frame], argument: Any) -> Frame | None:
    """Return the next frame, or None if play cannot go on."""
    try:
        start = time.perf_counter()
        frame = method(argument)
        playout.seconds += time.perf_counter() - start
        for finding in inspect_frame(spec, frame):
            playout.note(finding)
    except Exception as problem:
        playout.findings["game_failed"] = error("game_failed", str(problem))
        return None
    if any(code in playout.findings for code in UNPLAYABLE):
        return None
    playout.returns += np.asarray(frame.reward, float)
    playout.digests.append(digest(frame))
    return frame


def _finish(spec: GameSpec, playout: Playout, frame: Frame) -> None:
    playout.utility = playout.returns if frame.utility is None else np.asarray(frame.utility, float)
    if playout.steps == 0:
        playout.note(error("over_at_reset", "A game was over before its first move."))
    if "reward_not_finite" in playout.findings:
        return
    playout.rank = ranks_from_utilities(spec, playout.utility) if frame.rank is None else np.array(frame.rank)


def digest(frame: Frame) -> bytes:
    summed = hashlib.blake2b(repr((list(frame.observations), frame.terminated, frame.truncated)).encode())
    for array in _arrays([frame.observations, frame.legal, frame.reward, frame.utility]):
        summed.update(array.tobytes())
    return summed.digest()[:8]


def _arrays(value: Any) -> list[np.ndarray]:
    if isinstance(value, dict | tuple | list):
        parts = value.values() if isinstance(value, dict) else value
        return [array for part in parts for array in _arrays(part)]
    array = np.asarray(value)
    return [] if array.dtype == object else [array]
