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
_STYLE: dict[Any, Any] = {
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
    band: tuple[np.ndarray, np.ndarray] | None = None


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


def save(panels: Sequence[Panel], file: Path) -> None:
    if len(panels) > _MOST_PANELS:
        raise InputError(f"That would be {len(panels)} panels. Narrow it with --where or --parameter.")
    rows = -(-len(panels) // _COLUMNS)
    columns = -(-len(panels) // rows)
    with drawing(file, (5.5 * columns, 4.2 * rows)) as figure:
        for number, panel in enumerate(panels, 1):
            panel(figure.add_subplot(rows, columns, number))


@contextmanager
def drawing(file: Path, inches: tuple[float, float]) -> Iterator[Figure]:
    """Give a figure and save it. Without pyplot, it needs no display and leaves a notebook's alone."""
    image = io.BytesIO()
    with matplotlib.rc_context(_STYLE):
        yield (figure := Figure(figsize=inches, dpi=150, layout="constrained"))
        figure.savefig(image, format=format_of(file), metadata={"Creator": _SIGNATURE})
    with writing(file):
        file.parent.mkdir(parents=True, exist_ok=True)
    write_atomic(file, image.getvalue())


def draw(axes: Axes, line: Line, colour: int, marker: str = "") -> Line2D:
    marker = marker or ("o" if len(line.x) == 1 else "")
    if line.band is not None:
        axes.fill_between(line.x, *line.band, color=f"C{colour}", alpha=0.2, linewidth=0)
    style = _DASHES[colour // 10 % len(_DASHES)]  # There are ten colours.
    return axes.plot(line.x, line.y, color=f"C{colour}", linestyle=style, marker=marker, markersize=4)[0]


def mark_diverged(axes: Axes, x: np.ndarray, colour: int, *, on_top: bool) -> None:
    """Draw crosses along the edge that is worst."""
    edge = np.full(len(x), 0.97 if on_top else 0.03)
    axes.plot(x, edge, color=f"C{colour}", linestyle="", marker="x", transform=axes.get_xaxis_transform())


def scale(axes: Axes, values: np.ndarray, top: float = np.inf) -> None:
    """Show up to `top`. Values that are never negative get a logarithmic axis if they span over 30 times."""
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
        return
    room = 0.1 * (np.ptp(shown) or shown.max() or 1)
    low, high = (shown.min() - room, shown.max() + room) if (values > top).any() else axes.get_ylim()
    axes.set_ylim(max(low, -room / 2), high)  # The band of a few runs may reach far below zero.
