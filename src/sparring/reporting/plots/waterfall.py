"""Waterfalls: every setting's score, in a column for each file, which shows how hard a method is to tune."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from sparring.reporting.plots.figures import Panel, mark_diverged
from sparring.sweeps.candidates import Candidate
from sparring.sweeps.curves import mean_curve
from sparring.sweeps.ranking import Ranking, by_subject, estimate

_JITTER = 0.25


def panels(rankings: Sequence[Ranking]) -> list[Panel]:
    """Return a panel for each subject. It chooses nothing, so a sweep may be unfinished, but not outdated."""
    for ranking in rankings:
        if ranking.is_outdated:
            ranking.require_decided()
    groups = by_subject(rankings)
    return [partial(_panel, rankings=alike) for alike in groups if any(map(Ranking.tried, alike))]


def scores_of(ranking: Ranking) -> np.ndarray:
    """Return each setting's score, or NaN if it diverged or its error ends above its first value."""
    return np.array([_score(each, ranking) for each in ranking.tried()], float)


def _score(candidate: Candidate, ranking: Ranking) -> float | None:
    if candidate.plan.records_only_errors:
        curve = mean_curve(candidate.chunks(ranking.reporting), ranking.metric)
        if curve is not None and curve.mean[-1] > curve.mean[0]:
            return None
    return estimate(candidate.scores(ranking.metric, ranking.by, ranking.reporting))[0]


def _panel(axes: Axes, rankings: Sequence[Ranking]) -> None:
    generator, first = np.random.default_rng(0), rankings[0]
    labels = []
    for number, ranking in enumerate(rankings):
        scores = scores_of(ranking)
        x, lost = number + generator.uniform(-_JITTER, _JITTER, len(scores)), np.isnan(scores)
        axes.plot(x[~lost], scores[~lost], "o", color=f"C{number}", fillstyle="none", markersize=5)
        mark_diverged(axes, x[lost], number, on_top=first.lower)
        lines = ranking.name, f"{lost.sum()} of {len(scores)} diverged", ranking.undecided
        labels.append("\n".join(filter(None, lines)))
    axes.margins(y=0.12)
    axes.set_xticks(range(len(labels)), labels, fontsize="small", rotation=45 if len(labels) > 3 else 0)
    axes.set(title=first.subject, ylabel=f"{first.metric} ({first.by})", xlim=(-0.5, len(labels) - 0.5))
