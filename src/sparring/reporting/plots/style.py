"""A style holds what the user has asked of a figure's looks, and is applied once its panels are drawn."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from sparring.errors import InputError, suggest
from sparring.grouping import group_by_key
from sparring.reporting.plots import bands

_LOGS = ("x", "y", "xy", "none")
_INCHES = (1, 50)


@dataclass(frozen=True)
class Style:
    """Whatever is None or empty is left as the panels drew it."""

    title: str | None = None
    xlabel: str | None = None
    ylabel: str | None = None
    labels: Sequence[str] = ()
    size: str | tuple[float, float] | None = None
    log: str | None = None
    band: str | None = None

    def __post_init__(self) -> None:
        for flag, value, choices in (("log", self.log, _LOGS), ("band", self.band, bands.KINDS)):
            if value is not None and value not in choices:
                raise InputError(f"--{flag} {value}: there is no such choice. {suggest(value, choices)}")

    def apply(self, figure: Figure) -> None:
        if self.size is not None:
            figure.set_size_inches(_inches(self.size))
        if self.title is not None:
            (figure.axes[0].set_title if len(figure.axes) == 1 else figure.suptitle)(self.title)
        names = {"xlabel": self.xlabel, "ylabel": self.ylabel}
        for axes in figure.axes:
            axes.set(**{key: text for key, text in names.items() if text is not None})
            if self.log is not None:
                _set_scales(axes, self.log)
        if self.labels:
            _relabel(figure, [self.labels] if isinstance(self.labels, str) else self.labels)


def _inches(size: str | tuple[float, float]) -> tuple[float, float]:
    problem = "--size {}: should be a width and a height of {} to {} inches, as in 6x4".format(size, *_INCHES)
    try:
        width, height = map(float, re.split("[xX×,]", size) if isinstance(size, str) else size)
    except (TypeError, ValueError):
        raise InputError(problem) from None
    if not all(_INCHES[0] <= side <= _INCHES[1] for side in (width, height)):
        raise InputError(problem)
    return width, height


def _set_scales(axes: Axes, log: str) -> None:
    lines = [line for line in axes.get_lines() if line.get_transform() == axes.transData]
    points = np.concatenate([np.empty((0, 2)), *(np.asarray(line.get_xydata()) for line in lines)])
    for name, values in zip("xy", points.T, strict=True):
        if name in log and ((values < 0).any() or not (values > 0).any()):
            raise InputError(f"--log {log}: {getattr(axes, f'get_{name}label')()} is not always positive.")
        if getattr(axes, f"get_{name}scale")() != (scale := "log" if name in log else "linear"):
            axes.set(**{f"{name}scale": scale})
            axes.autoscale(axis=name)  # type: ignore[arg-type]


def _relabel(figure: Figure, labels: Sequence[str]) -> None:
    """Lines that have one name in several panels keep one name."""
    legends = filter(None, (axes.get_legend() for axes in figure.axes))
    texts: list[Text] = [text for legend in legends for text in legend.get_texts()]
    by_name = group_by_key((text.get_text().replace("\n", " "), text) for text in texts)
    if len(labels) != len(by_name):
        names = "".join(f"\n  {name}" for name in by_name)
        raise InputError(
            f"--label: give one for each of the {len(by_name)} names in the legend, in order.{names}"
        )
    for label, alike in zip(labels, by_name.values(), strict=True):
        for text in alike:
            text.set_text(label)
