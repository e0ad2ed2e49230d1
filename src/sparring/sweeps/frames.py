"""Results as a tidy pandas frame."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sparring.sweeps.catalog import Entry
from sparring.sweeps.chunks import SCORES
from sparring.sweeps.identity import spell

Block = tuple[str | None, dict[str, np.ndarray]]
"""A metric, and the columns of some rows of it."""

_STATUSES = ("finished", "diverged", "failed")
_OWN = (
    "experiment",
    "subject",
    "setting",
    "current",
    "seed",
    "status",
    "metric",
    "step",
    "seconds",
    "value",
    *SCORES,
)


def frame(entries: Sequence[Entry], metrics: Sequence[str] | None, *, curves: bool) -> pd.DataFrame:
    """A row for each point of each curve, or for each curve. A failed run has one row, with no metric."""
    blocks = [
        (number, metric, columns)
        for number, entry in enumerate(entries)
        for metric, columns in (*(_points if curves else _scores)(entry), *_failures(entry))
        if metric is None or metrics is None or metric in metrics
    ]
    lengths = np.array([len(columns["seed"]) for _, _, columns in blocks], int)

    def joined(name: str, kind: type) -> np.ndarray:
        parts = (each[name] if name in each else np.full(len(each["seed"]), np.nan) for _, _, each in blocks)
        return np.concatenate([np.empty(0, kind), *parts])

    table = _settings(entries).take(np.repeat([number for number, _, _ in blocks], lengths).astype(int))
    return table.reset_index(drop=True).assign(
        seed=joined("seed", int),
        status=pd.Categorical.from_codes(joined("status", np.int8), _STATUSES),
        metric=pd.Categorical([metric for _, metric, _ in blocks]).repeat(lengths),
        **{name: joined(name, float) for name in (("step", "seconds", "value") if curves else SCORES)},
    )


def _settings(entries: Sequence[Entry]) -> pd.DataFrame:
    """A row for each. Text is categorical, since each row is about to be repeated thousands of times."""
    rows = [
        {
            "experiment": each.plan.name,
            "subject": each.point.subject,
            "setting": each.point.id,
            "current": each.current,
        }
        | {
            f"parameters.{key}" if key in _OWN else key: _cell(value)
            for key, value in each.parameters.items()
        }
        for each in entries
    ]
    table = pd.DataFrame(rows) if rows else pd.DataFrame(columns=_OWN[:4])
    return table.astype(dict.fromkeys(table.select_dtypes(exclude=["number", "bool"]), "category"))


def _cell(value: Any) -> Any:
    return spell(value) if isinstance(value, list | dict) else value


def _points(entry: Entry) -> Iterator[Block]:
    for chunk in entry.chunks():
        for metric, series in chunk.series.items():
            columns = {
                "seed": chunk.seeds.repeat(len(series.steps)),
                "status": chunk.diverged.astype(np.int8).repeat(len(series.steps)),
                "step": np.tile(series.steps, len(chunk.seeds)),
                "value": series.values.ravel(),
            }
            yield metric, columns | ({} if series.seconds is None else {"seconds": series.seconds.ravel()})
        if not chunk.series:  # It diverged before anything was measured.
            yield None, {"seed": chunk.seeds, "status": chunk.diverged.astype(np.int8)}


def _scores(entry: Entry) -> Iterator[Block]:
    for summary in entry.held.summaries.values():
        runs = {"seed": summary.seeds, "status": summary.diverged.astype(np.int8)}
        for metric in sorted({name for name, _ in summary.scores}):
            yield metric, runs | {score: summary.scores[metric, score] for score in SCORES}
        if not summary.scores:
            yield None, runs


def _failures(entry: Entry) -> Iterator[Block]:
    if seeds := sorted(entry.held.failed):
        yield (
            None,
            {"seed": np.array(seeds), "status": np.full(len(seeds), _STATUSES.index("failed"), np.int8)},
        )
