"""The kinds of panel that `assets/` can draw. A page is plain data, and all its text is drawn as text."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

Panel = dict[str, Any]
Page = dict[str, Any]
Series = dict[str, Any]
Notice = dict[str, Any]
Cell = str | dict[str, Any]
"""A cell is text, or `text` with one of `path` (a link), `share` (a bar), `state` or `choice` (a box)."""


class Tile(NamedTuple):
    """A tile shows one large figure. The unit stands beside it, and the note below."""

    label: str
    figure: str
    unit: str = ""
    note: str = ""


def numbers(values: Iterable[float | None]) -> list[float | None]:
    """Round to the four digits that a chart shows. JSON has no NaN, so what is not finite is null."""
    return [float(f"{x:.4g}") if x is not None and math.isfinite(x) else None for x in values]


def series(name: str, points: Sequence[Sequence[Any]], colour: int | None = None) -> Series | None:
    """Make a curve. A point is (steps, value), or (steps, value, low, high) with an interval."""
    if not points:
        return None
    steps, *columns = zip(*points, strict=True)
    values = dict(zip(("y", "low", "high"), map(numbers, columns), strict=False))
    return {"name": name, "colour": colour, "x": [round(x) for x in steps], **values}


def lines(title: str, curves: Iterable[Series | None], note: str = "", **axis: Any) -> Panel | None:
    """Make a chart. `axis` may hold a `range` that is always in view, a `level` to mark, `log` and `named`.

    `named` keeps the legend when there is only one curve.
    """
    drawn = [curve for curve in curves if curve and any(y is not None for y in curve["y"])]
    return _panel("lines", title, note, series=drawn, **axis) if drawn else None


def stack(
    title: str, note: str, history: Sequence[tuple[int, Mapping[str, float]]], ages: Mapping[str, float]
) -> Panel | None:
    """Make a chart of shares, which add up to 1 at each step and hold until the next.

    Those named in `ages` are coloured from 0, the oldest, to 1.
    """
    names = dict.fromkeys(name for _, shares in history for name, share in shares.items() if share > 0)
    bands = [
        {"name": name, "age": ages.get(name), "y": [round(shares.get(name, 0), 4) for _, shares in history]}
        for name in sorted(names, key=lambda name: ages.get(name, 2))
    ]
    steps = [steps for steps, _ in history]
    return _panel("stack", title, note, x=steps, bands=bands) if bands else None


def table(title: str, rows: Sequence[Mapping[str, Cell]], note: str = "") -> Panel | None:
    """Make a table from rows by column name. A column that is empty throughout is left out."""
    names = dict.fromkeys(name for row in rows for name in row)
    columns = [name for name in names if any(row.get(name) for row in rows)]
    cells = [[row.get(name, "") for name in columns] for row in rows]
    return _panel("table", title, note, columns=columns, rows=cells) if rows else None


def facts(title: str, entries: Mapping[str, str], note: str = "") -> Panel | None:
    return _panel("facts", title, note, entries=list(entries.items())) if entries else None


def sections(panels: Mapping[str, Iterable[Panel | None]]) -> list[dict[str, Any]]:
    """Make a section for each title. Whatever does not apply to a run is None, and is left out."""
    kept = {title: [panel for panel in each if panel] for title, each in panels.items()}
    return [{"title": title, "panels": each} for title, each in kept.items() if each]


def notice(title: str, text: str, command: str = "", *, is_fault: bool = False) -> Notice:
    """Make a notice, in which each line is a paragraph. A fault is red, whatever the state of the page."""
    return {"title": title, "text": text, "command": command, "is_fault": is_fault}


def _panel(kind: str, title: str, note: str, **content: Any) -> Panel:
    return {"kind": kind, "title": title, "note": note, **content}
