"""`levels`."""

import math
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sparring.api.arguments import whole_number
from sparring.api.inputs import GameLike, PolicyLike, open_contest
from sparring.difficulty import tactics
from sparring.difficulty.calibration import RANDOM, Calibration
from sparring.errors import InputError
from sparring.games.engines.game import closing_engines
from sparring.playing.batches import Batch, batch_size, open_batch
from sparring.playing.rotation import require_every_role, require_opponents
from sparring.policies.neural import Policy
from sparring.storage.atomic import writing

_NARROWEST, _USUAL, _WIDEST = 0.001, 0.015, 0.1


@dataclass(frozen=True)
class Level:
    """A level is a policy file, with the match that calibrated it. It stands for its file."""

    path: str
    target: float
    score: float
    score_interval: tuple[float, float]
    games: int
    temperature: float
    """Its logits are divided by this."""
    tactics: bool
    """It has been taught to win at once where it can."""

    def __fspath__(self) -> str:
        return self.path


@dataclass(frozen=True)
class LevelsResult:
    """The levels are in the order of their scores as given."""

    policy: str
    levels: list[Level]


@closing_engines()
def levels(
    game: GameLike,
    policy: PolicyLike,
    *,
    scores: str | Sequence[float],
    out: str | os.PathLike[str],
    within: float | None = None,
    seed: int = 0,
    game_args: Mapping[str, Any] | None = None,
    progress: bool = True,
    trust: bool = False,
) -> LevelsResult:
    """Write weaker copies of a trained policy into the folder `out`, as `level_1.safetensors` and so on.

    Each has one of the `scores` in a match against the policy, where 0.5 is its equal. That match is played
    until its interval is ± `within`, which by default is 0.015, or less if all scores lie near 0.5. If a
    score cannot be reached, the error gives the range that can, and nothing is written. `progress` reports
    on standard error. The other arguments are as for `match`.
    """
    targets, folder = _scores(scores), _unused_folder(out)
    if within is not None and not _NARROWEST <= within <= _WIDEST:
        raise InputError(f"--within {within}: should be at least {_NARROWEST} and at most {_WIDEST}")
    random = np.random.default_rng(seed := whole_number("seed", seed, 0))
    opened, (original,), _ = open_contest(game, [policy], game_args, trust, seed)
    if not isinstance(original, Policy):
        raise InputError(f"Levels are made from a run or a policy file, and {original.name} is neither.")
    require_opponents(opened.spec)
    require_every_role(opened.spec, original)
    report = partial(print, file=sys.stderr, flush=True) if progress else lambda line: None
    with closing(open_batch(opened, batch_size(opened))) as batch:
        made = list(_calibrated(batch, original, targets, folder, within, random, report))
    with writing(folder):
        _unused_folder(folder).mkdir(parents=True, exist_ok=True)
    for level, weakened in made:
        info = {"level_of": original.name, "score": level.score, "temperature": level.temperature}
        replace(weakened, header=weakened.header.model_copy(update={"info": info})).save(level.path)
    return LevelsResult(original.name, [level for level, _ in made])


def _calibrated(
    batch: Batch,
    original: Policy,
    targets: list[float],
    folder: Path,
    within: float | None,
    random: np.random.Generator,
    report: Callable[[str], None],
) -> Iterator[tuple[Level, Policy]]:
    """Make each level from the copy that has been taught, unless only the original is strong enough."""
    report(f"Measuring {original.name}")
    plain = Calibration(batch, original, original, random)
    within = within or _default_within(plain)
    _require_reachable(plain, targets, within)
    preferred = plain
    if tactics.can_be_taught(batch.game, original):
        report("Teaching a copy the moves that win or lose at once")
        copy = tactics.taught(batch.game, original, math.exp(plain.roughly(min(targets) / 2, within)), random)
        preferred = plain if copy is original else Calibration(batch, copy, original, random)
    for number, target in enumerate(targets, 1):
        report(f"Calibrating level {number} to {target:g}")
        calibration = preferred if preferred.highest(within, target) >= target else plain
        log_power, _, found = calibration.closely(target, within)
        figures = target, found.score, found.score_interval, found.games, math.exp(-log_power)
        level = Level(str(folder / f"level_{number}.safetensors"), *figures, calibration is not plain)
        yield level, calibration.at(log_power)


def _scores(given: str | Sequence[float]) -> list[float]:
    try:
        scores = [float(each) for each in (given.split(",") if isinstance(given, str) else np.ravel(given))]
    except (TypeError, ValueError):
        scores = []
    if not (scores and all(0 <= score <= 1 for score in scores)):
        raise InputError(
            f"--scores {given}: should be numbers from 0 to 1 with commas between, as in 0.15,0.3"
        )
    return scores


def _unused_folder(out: str | os.PathLike[str]) -> Path:
    folder = Path(out).expanduser()
    if not next(filter(Path.exists, (folder, *folder.absolute().parents))).is_dir():
        raise InputError(f"--out {folder}: should be a folder")
    if any(folder.glob("level_*.safetensors")):
        raise InputError(f"{folder} already holds levels. Choose another --out.")
    return folder


def _default_within(calibration: Calibration) -> float:
    """Where luck decides most games, all scores lie near 0.5, and levels differ by little."""
    return float(np.clip((0.5 - calibration.score_at(RANDOM, _USUAL)) / 10, _USUAL / 3, _USUAL))


def _require_reachable(calibration: Calibration, targets: list[float], within: float) -> None:
    """The weakest copy plays at random, and the strongest is as sharp as helps it."""
    lowest = min(0.5, (math.floor(1000 * calibration.score_at(RANDOM, within)) + 1) / 1000)
    if min(targets) < lowest or 0.5 < max(targets) > calibration.highest(within, max(targets)):
        highest = max(0.5, math.floor(1000 * calibration.highest(within)) / 1000)
        raise InputError(
            f"A score of {min(targets) if min(targets) < lowest else max(targets):g} against "
            f"{calibration.policy.name} cannot be reached. Its levels can score from {lowest:.3f}, which "
            f"random moves do, to {highest:.3f}."
        )
