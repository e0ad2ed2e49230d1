"""Learning curves: how they are stored, and their mean. R counts runs, and T the points of a curve."""

import functools
from array import array
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors

import sparring
from sparring.runs.run import Run
from sparring.storage.tensors import DamagedFileError, read_tensors, write_tensors
from sparring.sweeps.setting import digest

_KIND = "curves"
CHUNKS = "seeds-*.safetensors"
SCORES = ("auc", "final")
TRAINING_MEASURES = ("exploitability", "rating", "return")
CONFIDENCE = 0.95


@dataclass(frozen=True)
class Series:
    """A series has the curves of one metric."""

    steps: np.ndarray
    """[T]"""
    values: np.ndarray
    """[R, T]"""
    seconds: np.ndarray | None = None
    """[R, T] Vectorised runs have no time of their own."""

    def of(self, rows: np.ndarray) -> "Series":
        return Series(self.steps, self.values[rows], None if self.seconds is None else self.seconds[rows])


@dataclass(frozen=True)
class Chunk:
    """A chunk has the curves of some runs of one setting, and is stored as one file."""

    seeds: np.ndarray
    """[R]"""
    diverged: np.ndarray
    """[R]"""
    series: Mapping[str, Series]
    tail: float = 0.0
    """A curve's final value is the mean of this last share of it, and of at least one point."""


@dataclass(frozen=True)
class Summary:
    """A summary is a chunk without its curves."""

    seeds: np.ndarray
    diverged: np.ndarray
    scores: Mapping[tuple[str, str], np.ndarray]
    """[R] The key is a metric and one of `SCORES`."""


@dataclass(frozen=True)
class MeanCurve:
    """A mean curve has a value for each of the steps."""

    steps: np.ndarray
    seconds: np.ndarray | None
    mean: np.ndarray
    runs: np.ndarray
    """[R, T]"""


def seeds_name(seeds: Sequence[int]) -> str:
    """Return a name that no other seeds have, so that copying one folder over another loses nothing."""
    first, last = min(seeds), max(seeds)
    gaps = "" if len(seeds) == last - first + 1 else f"-{digest(sorted(seeds))[:8]}"
    return f"{first}-{last}{gaps}"


def chunk_of(run: Run, metrics: Container[str] | None = None, *, diverged: bool = False) -> Chunk:
    """Return these metrics of a run, or all. Those of any learner but the first are `LEARNER/NAME`."""
    first = next(iter(run.experiment["learners"]))
    points: dict[str, "array[float]"] = defaultdict(lambda: array("d"))
    for row in run.iter_metrics():
        prefix = "" if row["learner"] == first else f"{row['learner']}/"
        for name, value in row.items():
            is_named = metrics is not None and (name in metrics or prefix + name in metrics)
            wanted = name not in ("steps", "seconds") if metrics is None else is_named
            if wanted and isinstance(value, int | float):
                points[prefix + name].extend((row["steps"], value, row["seconds"]))
    series = {}
    for name, numbers in points.items():
        steps, values, seconds = np.array(numbers).reshape(-1, 3).T.copy()
        series[name] = Series(steps.astype(int), values[None], seconds[None])
    return Chunk(np.array([run.experiment["seed"]]), np.array([diverged]), series)


def write_chunk(file: Path, chunk: Chunk) -> None:
    tensors = {"seeds": chunk.seeds.astype(np.int64), "diverged": chunk.diverged.astype(bool)}
    for name, series in chunk.series.items():
        arrays = vars(series) | _scores(series.values, chunk)
        tensors |= {f"{part}/{name}": tensor for part, tensor in arrays.items() if tensor is not None}
    write_tensors(file, _KIND, {"sparring": sparring.__version__, "tail": chunk.tail}, tensors)


def read_chunk(file: Path) -> Chunk:
    header, tensors = read_tensors(file, _KIND)
    parts: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    for key, tensor in tensors.items():
        part, _, name = key.partition("/")
        if name and part not in SCORES:
            parts[name][part] = tensor
    series = {name: Series(**arrays) for name, arrays in parts.items()}
    return Chunk(tensors["seeds"], tensors["diverged"], series, header["tail"])


def read_summary(file: Path) -> Summary:
    """Read a chunk's summary, and check the whole file."""
    tensors = read_tensors(file, _KIND)[1]
    return _summary({key: tensor.copy() for key, tensor in tensors.items() if _is_summary(key)})


def read_summary_once(file: Path) -> Summary:
    """Do as `read_summary` does, but read a file again only if it has changed."""
    return _remembered(read_summary, file)


def peek_summary(file: Path) -> Summary:
    """Read only a chunk's summary, and only once. That notices a file cut short, but no other damage."""
    return _remembered(_peek, file)


def mean_curve(chunks: Iterable[Chunk], metric: str) -> MeanCurve | None:
    """Average the runs, as far as the shortest goes. Those measured at other steps are interpolated."""
    found = [chunk.series[metric] for chunk in chunks if metric in chunk.series]
    if not found:
        return None
    steps = min(found, key=lambda series: series.steps[-1]).steps
    values = np.concatenate([_interpolated(steps, each.steps, each.values) for each in found]).astype(float)
    times = [_interpolated(steps, each.steps, each.seconds) for each in found if each.seconds is not None]
    seconds = np.concatenate(times).mean(axis=0) if times else None
    with np.errstate(all="ignore"):
        return MeanCurve(steps, seconds, values.mean(axis=0), values)


def margin(values: np.ndarray) -> np.ndarray:
    """Return t(n - 1) s / sqrt(n) over the first axis: Student's interval, which allows for few runs."""
    from scipy.special import stdtrit

    if (runs := len(values)) < 2:
        return np.full(values.shape[1:], np.nan)
    with np.errstate(all="ignore"):
        return stdtrit(runs - 1, (1 + CONFIDENCE) / 2) * values.std(axis=0, ddof=1) / np.sqrt(runs)


def _remembered(read: Callable[[Path], Summary], file: Path) -> Summary:
    try:
        status = file.stat()
        return _of_version(read, file, status.st_mtime_ns, status.st_size)
    except (OSError, KeyError, safetensors.SafetensorError) as error:
        raise DamagedFileError(f"{file} is cut short or damaged.") from error


@functools.lru_cache(maxsize=16_384)
def _of_version(read: Callable[[Path], Summary], file: Path, modified: int, size: int) -> Summary:
    return read(file)


def _peek(file: Path) -> Summary:
    with safetensors.safe_open(file, "numpy") as opened:
        return _summary({key: opened.get_tensor(key) for key in filter(_is_summary, opened.keys())})


def _is_summary(key: str) -> bool:
    return key.partition("/")[0] in ("seeds", "diverged", *SCORES)


def _summary(tensors: Mapping[str, np.ndarray]) -> Summary:
    keys = (key.partition("/") for key in tensors)
    scores = {(name, part): tensors[f"{part}/{name}"] for part, _, name in keys if part in SCORES}
    return Summary(tensors["seeds"], tensors["diverged"], scores)


def _scores(values: np.ndarray, chunk: Chunk) -> dict[str, np.ndarray]:
    """Return each curve's area, as the mean of its points, and its final value. NaN if it diverged."""
    tail = max(1, int(chunk.tail * values.shape[1]))
    with np.errstate(all="ignore"):
        means = values.mean(axis=1, dtype=float), values[:, -tail:].mean(axis=1, dtype=float)
    return {name: np.where(chunk.diverged, np.nan, mean) for name, mean in zip(SCORES, means, strict=True)}


def _interpolated(steps: np.ndarray, measured: np.ndarray, values: np.ndarray) -> np.ndarray:
    if np.array_equal(steps, measured):
        return values
    return np.array([np.interp(steps, measured, row) for row in values])
