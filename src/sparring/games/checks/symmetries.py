"""A declared symmetry is verified by playing random games, and then their images."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sparring.errors import InputError
from sparring.games.checks.findings import Finding, error, warning
from sparring.games.contract import Frame, HostedGame
from sparring.games.hosted.moves import random_move
from sparring.games.spec import GameSpec
from sparring.games.symmetries import Symmetry, as_permutation

_GAMES, _MOST_STEPS = 20, 2000
_STARTS = 64
"""This many resets are searched for the image of a random start."""

_Permutation = tuple[np.ndarray, np.ndarray]


class _Episode(NamedTuple):
    seed: int
    frames: list[Frame]
    actions: list[dict[int, int]]


def inspect_symmetries(
    game: HostedGame, symmetries: Sequence[Symmetry], deterministic: bool | None, seed: int
) -> Iterator[Finding]:
    """Check that the image of a game's moves gives the images of its positions, and the same result."""
    try:
        declared = [as_permutation(game.spec, symmetry) for symmetry in symmetries]
    except InputError as problem:
        yield error("false_symmetry", str(problem))
        return
    episodes = list(_random_episodes(game, seed)) if declared else []
    for number, permutation in enumerate(declared, 1):
        name = f"Symmetry {number} of {len(declared)}"
        starts = [_image_of_start(game, episode, permutation) for episode in episodes]
        pairs = [(each, start) for each, start in zip(episodes, starts, strict=True) if start is not None]
        mismatch = next(filter(None, (_mismatch(game, *pair, permutation) for pair in pairs)), None)
        if not pairs:
            yield warning("unverified_symmetry", f"{name} turns each start into one that no reset gave.")
        elif mismatch and deterministic:
            yield error("false_symmetry", f"{name} does not hold: {mismatch}. Mend it or remove it.")
        elif mismatch:
            advice = "Chance may be the cause. If `step` has none, declare `deterministic`."
            yield warning("unverified_symmetry", f"{name} may not hold: {mismatch}. {advice}")


def _random_episodes(game: HostedGame, seed: int) -> Iterator[_Episode]:
    generator, steps = np.random.default_rng(seed), 0
    for start in generator.integers(2**31 - _STARTS, size=_GAMES).tolist():
        frames, actions = [game.reset(start)], []
        while not (frames[-1].terminated or frames[-1].truncated) and steps < _MOST_STEPS:
            frame, steps = frames[-1], steps + 1
            actions.append({s: int(random_move(game.spec, frame, s, generator)) for s in frame.observations})
            frames.append(game.step(actions[-1]))
        yield _Episode(start, frames, actions)


def _image_of_start(game: HostedGame, episode: _Episode, permutation: _Permutation) -> int | None:
    """Find a seed that starts from the image of the episode's start. Most games have only one start."""
    first = episode.frames[0]
    seeds = range(episode.seed, episode.seed + _STARTS)
    return next((s for s in seeds if not _difference(game.spec, first, game.reset(s), permutation)), None)


def _mismatch(game: HostedGame, episode: _Episode, start: int, permutation: _Permutation) -> str | None:
    first = int(game.spec.roles[0].layout.to_native(np.zeros((), int)))
    image_of = np.argsort(permutation[1]) + first
    game.reset(start)
    for step, actions, frame in zip(itertools.count(1), episode.actions, episode.frames[1:]):
        image = game.step({seat: int(image_of[action - first]) for seat, action in actions.items()})
        if what := _difference(game.spec, frame, image, permutation):
            return f"after {step} steps from seed {episode.seed}, the images of the moves gave other {what}"
    return None


def _difference(spec: GameSpec, frame: Frame, image: Frame, permutation: _Permutation) -> str | None:
    """Name what in `image` is not the image of `frame`."""
    role, (elements, actions) = spec.roles[0], permutation
    if _turn(frame) != _turn(image):
        return "turns or endings"
    if not np.allclose(_payments(frame), _payments(image)):
        return "rewards or utilities"
    anything = np.ones(len(actions), bool)
    for seat in frame.observations:
        seen, imaged = (spec.encode(role.name, seat, each.observations[seat]) for each in (frame, image))
        if not np.allclose(seen[elements], imaged):
            return "observations"
        legal, imaged = (np.asarray(each.legal.get(seat, anything), bool) for each in (frame, image))
        if not np.array_equal(legal[actions], imaged):
            return "legal actions"
    return None


def _turn(frame: Frame) -> tuple[object, ...]:
    return sorted(frame.observations), frame.terminated, frame.truncated


def _payments(frame: Frame) -> np.ndarray:
    has_utility = (frame.terminated or frame.truncated) and frame.utility is not None
    return np.array([frame.reward, frame.utility if has_utility else frame.reward], float)
