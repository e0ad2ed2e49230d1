"""A band shows how the runs or trials around a mean vary. It stays within what the metric can be."""

import re
from collections.abc import Callable

import numpy as np

from sparring.sweeps.curves import margin
from sparring.sweeps.ranking import Ranking

Band = tuple[np.ndarray, np.ndarray]
Range = tuple[float, float]
UNBOUNDED = (-np.inf, np.inf)

_SHARES = re.compile(r"(^|/)(score|wins|evaluation|truncated|ppo/clipped|accuracy)(/|$)")
_SIZES = re.compile(r"exploitability|nash_conv|error|cross_entropy|(^|/)(games|length|ppo/value|ppo/kl)(/|$)")


def _around_mean(half: Callable[[np.ndarray], np.ndarray]) -> Callable[[np.ndarray], Band]:
    return lambda values: (values.mean(axis=0) - half(values), values.mean(axis=0) + half(values))


KINDS: dict[str, Callable[[np.ndarray], Band] | None] = {
    "ci": _around_mean(margin),
    "stderr": _around_mean(lambda values: values.std(axis=0, ddof=1) / np.sqrt(len(values))),
    "std": _around_mean(lambda values: values.std(axis=0, ddof=1)),
    "quartiles": lambda values: (np.quantile(values, 0.25, axis=0), np.quantile(values, 0.75, axis=0)),
    "range": lambda values: (values.min(axis=0), values.max(axis=0)),
    "none": None,
}


def band(values: np.ndarray, kind: str, within: Range = UNBOUNDED) -> Band | None:
    """Give the lower and the upper edge, over the first axis. A single run has none."""
    if (edges := KINDS[kind]) is None or len(values) < 2:
        return None
    with np.errstate(all="ignore"):
        low, high = edges(values)
    return low.clip(*within), high.clip(*within)


def range_of(metric: str, ranking: Ranking) -> Range:
    """Give the least and the most that one of a sweep's metrics can be."""
    if metric.startswith(("user/", "info/")):
        return UNBOUNDED
    if _SHARES.search(metric):
        return 0, 1
    return (
        (0, np.inf) if ranking.candidates[0].plan.records_only_errors or _SIZES.search(metric) else UNBOUNDED
    )
