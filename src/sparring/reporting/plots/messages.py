"""Figures about communication: returns through an episode, and what messages claim."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes

from sparring.games.spec import COOPERATIVE, SELF_INTERESTED
from sparring.reporting.plots import bands, figures

_COLOURS = {COOPERATIVE: "C0", SELF_INTERESTED: "C3"}
_DASHES = {"on": "-", "muted": "--", "off": ":", "alone": "-."}
_MOST_AGENTS = 8


def episode_panels(tables: Mapping[str, pd.DataFrame], band: str) -> list[figures.Panel]:
    """Return a panel for each stage of each named table. A group has one colour, and all share one scale."""
    groups = dict.fromkeys(group for table in tables.values() for group in table["group"].unique())
    spare = (f"C{index}" for index in count() if f"C{index}" not in map(_COLOURS.get, groups))
    colours = {group: _COLOURS.get(group) or next(spare) for group in groups}
    return [
        partial(_episodes, f"{name}: {stage}" if len(tables) > 1 else str(stage), rows, colours, band)
        for name, table in tables.items()
        for stage, rows in table.groupby("stage", observed=True)
    ]


def save_claims(claims: Sequence[Any], file: Path) -> None:
    """Draw what each agent sees, and below it what its message says. Cells that do not count are black."""
    claims = claims[:_MOST_AGENTS]
    with figures.drawing((2.3 * len(claims) + 0.4, 4.8)) as figure:
        columns = figure.subplots(2, len(claims), squeeze=False).T
        for column, (seat, truth, counted, claimed) in zip(columns, claims, strict=True):
            hue = "Reds" if seat.startswith(SELF_INTERESTED) else "Blues"
            colours = colormaps[hue].with_extremes(bad="0.15")
            for axes, cells in zip(column, (truth, claimed), strict=True):
                axes.imshow(np.where(counted, cells, np.nan), cmap=colours, vmin=0, vmax=1.3)
                centre = (np.array(cells.shape[::-1]) - 1) / 2
                axes.plot(*centre, "o", color="white", markeredgecolor="black")
                axes.set(xticks=[], yticks=[])
            column[0].set_title(seat)
        for axes, label in zip(columns[0], ("sees", "claims"), strict=True):
            axes.set_ylabel(label)
    figures.save(figure, file)


def _episodes(title: str, rows: pd.DataFrame, colours: dict[str, str], band: str, axes: Axes) -> None:
    if (first := axes.figure.axes[0]) is not axes:
        axes.sharey(first)
    for (condition, group), each in rows.groupby(["condition", "group"], observed=True):
        by_step = each.pivot_table("reward", "trial", "step", aggfunc="sum", fill_value=0).cumsum(axis=1)
        earned = by_step.div(each.groupby("trial")["agent"].nunique(), axis=0)
        mean, colour = earned.mean(), colours[str(group)]
        if edges := bands.band(earned.to_numpy(), band):
            axes.fill_between(mean.index, *edges, color=colour, alpha=0.1, linewidth=0)
        axes.plot(mean, color=colour, linestyle=_DASHES[str(condition)], label=f"{group}, {condition}")
    axes.set(title=title, xlabel="step", ylabel="return so far, for each agent")
    axes.legend()
