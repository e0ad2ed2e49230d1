"""Running settings with seeds.

The work is cut three ways. A chunk is what is held in memory until it is handed over, a tile is the part of
it that one compiled call advances, and a segment is the steps of that call.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Float, Int

from sparring.compiling import limit_compiled_code
from sparring.errors import InputError
from sparring.prediction.experience import experience, transitions_per_update
from sparring.prediction.learner import Learner
from sparring.prediction.loop import compiled_advance
from sparring.prediction.model import Problem
from sparring.prediction.problems import make_problems
from sparring.prediction.settings import ERRORS, Prediction, even_parts
from sparring.prediction.tables import tabulate_runs, tabulate_settings

_MAX_WIDTH = 2**24
_MAX_SEGMENT = 4096


@dataclass(frozen=True)
class Curves:
    """These are the curves of some runs of one setting."""

    setting: int
    """This is the setting's index among those that were given."""
    seeds: Int[np.ndarray, "R"]
    steps: Int[np.ndarray, "T"]
    """So many steps had been taken at each point."""
    metrics: dict[str, Float[np.ndarray, "R T"]]
    diverged: Bool[np.ndarray, "R"]
    """A run diverged if an error stopped being finite. From that point on, all its metrics are NaN."""


class Limits(NamedTuple):
    """Limits count the numbers held. They change the speed and the memory, and no result beyond rounding."""

    chunk: int = 2**24
    tile: int = 2**13
    """A tile is small enough for the weights to stay in a core's cache."""
    segment: int = 2**21
    settings: int = 128
    """A tile has at most this many settings."""


def run(
    settings: Sequence[Prediction], seeds: Sequence[int], limits: Limits | None = None
) -> Iterator[Curves]:
    """Run every setting with every seed, and yield curves as chunks finish. A setting may have several."""
    if any(seed < 0 for seed in seeds):
        raise InputError(f"Seeds should be 0 or more, not {min(seeds)}.")
    limit_compiled_code()
    limits = limits or Limits()
    groups: dict[Hashable, list[int]] = {}
    for index, setting in enumerate(settings):
        groups.setdefault(setting.batch_key(), []).append(index)
    for group in groups.values() if len(seeds) else ():
        for indices, some_seeds in _chunks(settings[group[0]], group, [int(seed) for seed in seeds], limits):
            metrics = _run_chunk([settings[index] for index in indices], some_seeds, limits)
            for row, index in enumerate(indices):
                own = {name: values[row] for name, values in metrics.items()}
                yield _curves(index, settings[index], some_seeds, own)


def recorded_steps(setting: Prediction) -> Int[np.ndarray, "T"]:
    return np.arange(1, setting.steps + 1, setting.record_every)


def _chunks(
    setting: Prediction, group: list[int], seeds: list[int], limits: Limits
) -> Iterator[tuple[Sequence[int], Sequence[int]]]:
    (problem,) = make_problems(setting.problem, seeds[:1])
    curves = len(recorded_steps(setting)) * len(setting.measures)
    most = min(limits.settings, limits.chunk // curves, 16 * limits.tile // _width(setting, problem))
    for indices in even_parts(group, most):
        per_run = len(indices) * curves + 2 * problem.transitions.size
        for some_seeds in even_parts(seeds, limits.chunk // per_run):
            yield indices, some_seeds


def _run_chunk(
    settings: list[Prediction], seeds: Sequence[int], limits: Limits
) -> dict[str, Float[np.ndarray, "S R points"]]:
    first = settings[0]
    problems = make_problems(first.problem, seeds)
    shape = (len(settings), len(seeds), len(recorded_steps(first)))
    metrics: dict[str, np.ndarray] = {name: np.empty(shape) for name in first.measures}
    tables = max(problems[0].features.size, problems[0].features.shape[1] ** 2)
    most = min(limits.tile // (_width(first, problems[0]) * len(settings)), limits.segment // tables)
    tiles = even_parts(range(len(seeds)), most)
    for tile in tiles:
        # The last tile repeats a run to fill the shape that has been compiled.
        runs = [*tile, *[tile[-1]] * (len(tiles[0]) - len(tile))]
        segments = _run_tile(settings, [problems[r] for r in runs], [seeds[r] for r in runs], limits)
        for points, measured in segments:
            for name, values in measured.items():
                metrics[name][:, tile[0] : tile[-1] + 1, points] = values.T[:, : len(tile)]
    return metrics


def _run_tile(
    settings: list[Prediction], problems: list[Problem], seeds: list[int], limits: Limits
) -> Iterator[tuple[slice, dict[str, Float[np.ndarray, "points R S"]]]]:
    first, learner = settings[0], Learner.of(settings[0])
    tables, numbers = tabulate_runs(first, problems, seeds), tabulate_settings(settings)
    sources = [experience(first, problem, seed) for problem, seed in zip(problems, seeds, strict=True)]
    recorded = recorded_steps(first)
    length = _segment_length(first, len(settings), len(seeds), limits)
    state = None
    for before in range(0, recorded[-1], length):
        end = min(length, recorded[-1] - before)
        outcomes = np.stack([source.take(length) for source in sources], axis=-1)
        low, high = np.searchsorted(recorded, [before, before + end], side="right")
        stops = np.full(math.ceil(length / first.record_every) + 2, end)
        stops[: high - low + 1] = [0, *(recorded[low:high] - before)]
        with jax.enable_x64():  # Never across a yield, where the caller's code would inherit it.
            state = state or learner.start(outcomes[0, 0], tables, numbers)
            state, measured = compiled_advance()(learner, state, outcomes, stops, before, tables, numbers)
        yield slice(low, high), {name: np.asarray(values)[: high - low] for name, values in measured.items()}


def _curves(index: int, setting: Prediction, seeds: Sequence[int], metrics: dict[str, np.ndarray]) -> Curves:
    finite = np.logical_and.reduce([np.isfinite(metrics[name]) for name in ERRORS])
    diverged = ~finite.all(axis=1)
    if diverged.any():
        lost = ~np.logical_and.accumulate(finite, axis=1)
        for values in metrics.values():
            values[lost] = np.nan
    return Curves(index, np.array(seeds), recorded_steps(setting), metrics, diverged)


def _width(setting: Prediction, problem: Problem) -> int:
    """Return the size of the largest array that one run of one setting needs."""
    rows = setting.batch or (setting.rule.average in ("buffer", "window") and setting.rule.span) or 1
    if any(name.startswith("update_") for name in setting.measures):
        rows *= len(problem.outcomes.state) ** (2 if setting.rule.paired else 1)
    if (width := rows * problem.features.shape[1]) > _MAX_WIDTH:
        raise InputError("This problem has too many transitions for the update_ measures. Leave them out.")
    return width


def _segment_length(setting: Prediction, settings: int, runs: int, limits: Limits) -> int:
    drawn = (1 + setting.replay) * transitions_per_update(setting)
    measured = settings * len(setting.measures) / setting.record_every
    return max(1, min(setting.steps, _MAX_SEGMENT, int(limits.segment / (runs * max(drawn, measured)))))
