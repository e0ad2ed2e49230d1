"""What all figures share: panels side by side, a line with a band, and the file."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sparring.errors import InputError
from sparring.storage.atomic import write_atomic, writing

Panel = Callable[[Axes], None]

FORMATS = ("png", "svg", "pdf")
_COLUMNS = 3
_MOST_PANELS = 36
_STYLE = {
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
    if (kind := file.suffix.lower().removeprefix(".")) not in FORMATS:
        raise InputError(f"--out {file}: the name should end in .png, .svg or .pdf.")
    return kind


def save(panels: Sequence[Panel], file: Path) -> None:
    """Drawn without pyplot, so that it needs no display and leaves a notebook's figures alone."""
    if len(panels) > _MOST_PANELS:
        raise InputError(f"That would be {len(panels)} panels. Narrow it with --where or --parameter.")
    columns, image = min(len(panels), _COLUMNS), io.BytesIO()
    rows = -(-len(panels) // columns)
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(5.5 * columns, 4.2 * rows), dpi=150, layout="constrained")
        for number, panel in enumerate(panels, 1):
            panel(figure.add_subplot(rows, columns, number))
        figure.savefig(image, format=format_of(file))
    with writing(file):
        file.parent.mkdir(parents=True, exist_ok=True)
    write_atomic(file, image.getvalue())


def draw(axes: Axes, line: Line, colour: int, marker: str = "") -> None:
    marker = marker or ("o" if len(line.x) == 1 else "")
    axes.plot(line.x, line.y, color=f"C{colour}", marker=marker, markersize=4, label=line.label)
    if line.band is not None:
        axes.fill_between(line.x, *line.band, color=f"C{colour}", alpha=0.2, linewidth=0)


def scale(axes: Axes, values: np.ndarray, top: float = np.inf) -> None:
    """Show up to `top`, on a logarithmic axis if the values are positive and span more than 30 times."""
    shown = values[np.isfinite(values) & (values <= top)]
    if not len(shown):
        return
    if shown.min() > 0 and shown.max() > 30 * shown.min():
        axes.set_yscale("log")
        axes.set_ylim(shown.min() / 1.5, shown.max() * 1.5)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("")
    elif (values > top).any():
        room = 0.1 * (np.ptp(shown) or abs(shown.max()))
        axes.set_ylim(shown.min() - room, shown.max() + room)
