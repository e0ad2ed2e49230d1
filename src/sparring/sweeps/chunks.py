"""A chunk: the curves of some runs of one setting, in one file. R counts runs, and T points of a curve."""

import functools
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors

import sparring
from sparring.storage.tensors import DamagedFileError, read_tensors, write_tensors
from sparring.sweeps.identity import digest

KIND = "curves"
PATTERN = "seeds-*.safetensors"
SCORES = ("auc", "final")


@dataclass(frozen=True)
class Series:
    """One metric."""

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
    seeds: np.ndarray
    """[R]"""
    diverged: np.ndarray
    """[R]"""
    series: Mapping[str, Series]
    tail: float = 0.0
    """The share of a curve whose mean is its final value. It is at least one point."""


@dataclass(frozen=True)
class Summary:
    """A chunk without its curves."""

    seeds: np.ndarray
    diverged: np.ndarray
    scores: Mapping[tuple[str, str], np.ndarray]
    """[R] by metric and by one of `SCORES`."""


def seeds_name(seeds: Sequence[int]) -> str:
    """Equal names mean equal seeds, so that copying one folder over another loses nothing."""
    first, last = min(seeds), max(seeds)
    gaps = "" if len(seeds) == last - first + 1 else f"-{digest(sorted(seeds))[:8]}"
    return f"{first}-{last}{gaps}"


def write_chunk(folder: Path, chunk: Chunk) -> None:
    tensors = {"seeds": chunk.seeds.astype(np.int64), "diverged": chunk.diverged.astype(bool)}
    for name, series in chunk.series.items():
        arrays = vars(series) | _scores(series.values, chunk)
        tensors |= {f"{part}/{name}": array for part, array in arrays.items() if array is not None}
    file = folder / PATTERN.replace("*", seeds_name(chunk.seeds.tolist()))
    write_tensors(file, KIND, {"sparring": sparring.__version__, "tail": chunk.tail}, tensors)


def read_chunk(file: Path) -> Chunk:
    header, tensors = read_tensors(file, KIND)
    parts: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    for key, array in tensors.items():
        part, _, name = key.partition("/")
        if name and part not in SCORES:
            parts[name][part] = array
    series = {name: Series(**arrays) for name, arrays in parts.items()}
    return Chunk(tensors["seeds"], tensors["diverged"], series, header["tail"])


def read_summary(file: Path) -> Summary:
    """Reads the whole file, to check it."""
    tensors = read_tensors(file, KIND)[1]
    return _summary({key: array.copy() for key, array in tensors.items() if _is_summary(key)})


def read_summary_once(file: Path) -> Summary:
    """Like `read_summary`, but a file is read again only if it has changed."""
    return _remembered(read_summary, file)


def peek_summary(file: Path) -> Summary:
    """Reads a few bytes, and only once. It notices a file that is cut short, but no other damage."""
    return _remembered(_peek, file)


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
    """The area under each curve, as the mean of its points, and its final value. NaN if it diverged."""
    tail = max(1, int(chunk.tail * values.shape[1]))
    with np.errstate(all="ignore"):
        means = values.mean(axis=1, dtype=float), values[:, -tail:].mean(axis=1, dtype=float)
    return {name: np.where(chunk.diverged, np.nan, mean) for name, mean in zip(SCORES, means, strict=True)}
