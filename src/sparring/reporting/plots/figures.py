"""What all figures share: panels side by side, a line with a band, and the file."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sparring.errors import InputError
from sparring.reporting.plots.bands import Band
from sparring.reporting.plots.style import Style
from sparring.storage.atomic import write_atomic, writing

Panel = Callable[[Axes], None]

_OPENINGS = {
    "png": b"\x89PNG",
    "svg": b'<?xml version="1.0" encoding="utf-8" standalone="no"?>\n<!DOCTYPE svg',
    "pdf": b"%PDF-1.4\n%\xac\xdc \xab\xba\n",
}
"""Matplotlib begins files so. A paper that embeds a figure may hold its signature, but begins otherwise."""
_SIGNATURE = "Drawn by Sparring"
_COLUMNS = 3
_MOST_PANELS = 36
_ROUNDING = 1e-9
_DASHES = ("-", "--", "-.")
_DEFAULTS: dict[Any, Any] = {
    "text.parse_math": False,  # Names are the user's text.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "legend.fontsize": "small",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # Journals refuse Type 3 fonts.
}


@dataclass(frozen=True)
class Line:
    label: str
    x: np.ndarray
    y: np.ndarray
    band: Band | None = None
    is_error: bool = False
    """It may fall by orders of magnitude."""


def format_of(file: Path) -> str:
    if (kind := file.suffix.lower().removeprefix(".")) not in _OPENINGS:
        raise InputError(f"--out {file}: the name should end in .png, .svg or .pdf.")
    return kind


def is_figure(file: Path) -> bool:
    """Tell whether Sparring drew this file."""
    with suppress(OSError):
        content = file.read_bytes()
        return content.startswith(_OPENINGS[format_of(file)]) and _SIGNATURE.encode() in content
    return False


def arranged(panels: Sequence[Panel], style: Style) -> Figure:
    if len(panels) > _MOST_PANELS:
        raise InputError(f"That would be {len(panels)} panels. Narrow it with --where or --parameter.")
    rows = -(-len(panels) // _COLUMNS)
    columns = -(-len(panels) // rows)
    with drawing((5.5 * columns, 4.2 * rows)) as figure:
        for number, panel in enumerate(panels, 1):
            panel(figure.add_subplot(rows, columns, number))
        style.apply(figure)
    return figure


@contextmanager
def drawing(inches: tuple[float, float]) -> Iterator[Figure]:
    """Give a new figure. Without pyplot, it needs no display and leaves a notebook's alone."""
    with matplotlib.rc_context(_DEFAULTS):
        yield Figure(figsize=inches, dpi=150, layout="constrained")


def save(figure: Figure, file: Path) -> None:
    image = io.BytesIO()
    with matplotlib.rc_context(_DEFAULTS):
        figure.savefig(image, format=format_of(file), metadata={"Creator": _SIGNATURE})
    with writing(file):
        file.parent.mkdir(parents=True, exist_ok=True)
    write_atomic(file, image.getvalue())


def draw(axes: Axes, line: Line, colour: int, marker: str = "") -> Line2D:
    known = np.pad(np.isfinite(line.y), 1)
    marked = None if marker else known[1:-1] & ~known[:-2] & ~known[2:]  # A lone point would not show.
    marker = marker or ("o" if np.any(marked) else "")
    if line.band is not None:
        axes.fill_between(line.x, *line.band, color=f"C{colour}", alpha=0.2, linewidth=0)
    style = _DASHES[colour // 10 % len(_DASHES)]  # There are ten colours.
    marks: dict[str, Any] = {"marker": marker, "markersize": 4, "markevery": marked}
    return axes.plot(line.x, line.y, color=f"C{colour}", linestyle=style, **marks)[0]


def mark_diverged(axes: Axes, x: np.ndarray, colour: int, *, on_top: bool) -> None:
    """Draw crosses along the edge that is worst."""
    edge = np.full(len(x), 0.97 if on_top else 0.03)
    axes.plot(x, edge, color=f"C{colour}", linestyle="", marker="x", transform=axes.get_xaxis_transform())


def scale(axes: Axes, values: np.ndarray, top: float = np.inf) -> None:
    """Show errors up to `top`, on a logarithmic axis if they span a factor of over 30."""
    shown = values[np.isfinite(values) & (values <= top)]
    if not len(shown) or shown.min() < 0:
        return
    positive = shown[shown > _ROUNDING]
    if len(positive) and positive.max() > 30 * positive.min():
        if len(positive) == len(shown):
            axes.set_yscale("log")
            axes.set_ylim(positive.min() / 1.5, positive.max() * 1.5)
        else:  # An exact solution, such as LSTD's, needs a place too.
            linear = 10 ** np.floor(np.log10(positive.min()))
            axes.set_yscale("symlog", linthresh=linear, linscale=0.5)
            axes.set_ylim(-0.3 * linear, positive.max() * 1.5)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("")
    elif (values > top).any():
        room = 0.1 * (np.ptp(shown) or shown.max() or 1)
        axes.set_ylim(max(shown.min() - room, -room / 2), shown.max() + room)
