"""A payoff matrix is read from inline numbers, or a CSV file as a spreadsheet or a data frame wrote it."""

import csv
import re
from contextlib import suppress
from itertools import filterfalse
from pathlib import Path
from typing import Any

import numpy as np

from sparring.errors import InputError
from sparring.storage.tensors import read_tensors
from sparring.storage.text import read_text

KIND = "payoffs"
"""The kind of file in which a run stores a table, and the name of its one array."""
MAX_BYTES = 32 * 2**20
MAX_SIDE = 5000
"""A table has at most this many rows and columns, with their labels."""

_COMMENT = re.compile(r"(^\s*+|(?<=[\d,;])\s++)(#+(\s|$)|//).*")  # Not #N/A, nor the label #1.
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)
_INLINE = "The numbers can also be given inline, as in payoffs: [[0, 1], [-1, 0]]."

Rows = dict[int, list[str]]
"""A table's cells are kept by their line numbers."""


def read_payoffs(source: Any, key: str, folder: Path = Path()) -> np.ndarray:
    """The matrix that the argument `key` gives. A relative path starts from `folder`."""
    if isinstance(source, str | Path):
        path = folder / Path(source).expanduser()
        source = read_tensors(path, KIND)[1].get(KIND) if path.suffix == ".safetensors" else _read_table(path)
    try:
        matrix = np.asarray(source)
    except ValueError:
        raise InputError(f"matrix: every row of '{key}' needs the same number of entries.") from None
    if matrix.dtype.kind == "U":
        with suppress(ValueError):  # Numbers in quotes.
            matrix = matrix.astype(float)
    if matrix.ndim != 2 or matrix.size == 0 or matrix.dtype.kind not in "iuf":
        raise InputError(
            f"matrix: '{key}' should be a CSV file's path, or rows of numbers: [[0, 1], [-1, 0]]."
        )
    if not (np.abs(matrix) <= np.finfo(np.float32).max).all():
        raise InputError(f"matrix: '{key}' holds a number that is not finite in float32.")
    return matrix.astype(float)


def constant_sum(payoffs: np.ndarray) -> float:
    """The number c if A + Aᵀ = c in every cell, as in a table of win rates, and otherwise 0."""
    if payoffs.shape[0] != payoffs.shape[1]:
        return 0.0
    sums, tolerance = payoffs + payoffs.T, 1e-6 * np.abs(payoffs).max()
    return float(sums[0, 0]) if np.ptp(sums) <= tolerance < abs(sums[0, 0]) else 0.0


def _read_table(path: Path) -> np.ndarray:
    lines = read_text(path, MAX_BYTES, "Export the table as CSV.").replace("−", "-").split("\n")
    lines = [_COMMENT.sub("", line) if "#" in line or "//" in line else line for line in lines]
    try:
        _refuse_fence(lines)
        delimiter = _delimiter(lines)
        cells = _split(lines, delimiter)
        rows = _strip_labels(dict(cells))
        _check_cells(rows)
        _refuse_unmarked_labels(rows)
        numbers = " ".join(map(" ".join, rows.values()))
        if "," in numbers or delimiter == ";":
            _check_decimal_marks(numbers.split(), delimiter)
        matrix = np.array(numbers.replace(",", ".").split(), float).reshape(len(rows), -1)
        header = [row for number, row in cells.items() if number < min(rows)]
        _refuse_empty_column(matrix, header[-1] if header else [])
        _refuse_totals(matrix, "row", cells[max(rows)][0])
        _refuse_totals(matrix.T, "column", header[-1][-1] if header else "0")
    except csv.Error as error:
        raise InputError(
            f"{path}: a cell is longer than the limit of {csv.field_size_limit():,} characters. "
            "Part the numbers with commas, semicolons or tabs, and the rows with line breaks."
        ) from error
    except ValueError as error:
        raise InputError(f"{path}: {error} {_INLINE}") from error
    return matrix


def _refuse_fence(lines: list[str]) -> None:
    for number, line in enumerate(lines, 1):
        if line.lstrip().startswith("```"):
            raise ValueError(f"line {number} has ```. Remove the code fence, above the table and below it.")


def _delimiter(lines: list[str]) -> str | None:
    """The last line with a digit shows the delimiter, as a title may hold anything. None means spaces."""
    last = next((line.strip() for line in reversed(lines) if re.search(r"\d", line)), "")
    return next((mark for mark in ";\t," if len(next(csv.reader([last], delimiter=mark))) > 1), None)


def _split(lines: list[str], delimiter: str | None) -> Rows:
    """The cells, without the empty rows and columns around the table."""
    rows = {}
    for number, line in enumerate(lines, 1):
        cells = line.split()
        if delimiter:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        cells = list(map(str.strip, cells))
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows[number] = cells
        if max(len(rows), len(cells)) > MAX_SIDE:
            raise ValueError(f"line {number} passes the limit of {MAX_SIDE:,} rows and columns.")
    margin = min((next(at for at, cell in enumerate(row) if cell) for row in rows.values()), default=0)
    return {number: row[margin:] for number, row in rows.items()}


def _is_heading(row: list[str], below: list[list[str]]) -> bool:
    """A title may hold a number, as in "Season,2024". It is too short for the table, and no row's label."""
    if not any(map(_NUMBER.fullmatch, row)):
        return True
    if not below or len(row) >= len(below[-1]) or _NUMBER.fullmatch(row[0]):
        return False
    label, *rest = below[0]
    return not (label and not _NUMBER.fullmatch(label) and any(map(_NUMBER.fullmatch, rest)))


def _strip_labels(rows: Rows) -> Rows:
    header: list[str] = []
    while rows and _is_heading(rows[min(rows)], list(rows.values())[1:]):
        header = rows.pop(min(rows))
    if not rows:
        raise ValueError("it holds no numbers.")
    corner, *rest = rows[min(rows)]
    below = [row[0] for row in rows.values()][1:]
    # Labels may be numbers themselves, which only the corner cell gives away.
    indexed = not _NUMBER.fullmatch(corner) and (_ascending(below) or not corner)
    if indexed and below and len(rest) > 1 and _ascending(rest):
        header = ["", *rows.pop(min(rows))[1:]]
    labels = [row[0] for row in rows.values()]
    has_corner = header[:1] == [""] and len(header) == len(rows[min(rows)])
    if has_corner or not any(map(_NUMBER.fullmatch, labels)):
        columns = header[-len(labels) :]
        if columns != labels and sorted(columns) == sorted(labels):
            raise ValueError(
                "the rows and the columns list the same actions in different orders. Sort them alike."
            )
        rows = {number: row[1:] for number, row in rows.items()}
    return rows


def _refuse_unmarked_labels(rows: Rows) -> None:
    top, left = rows[min(rows)], [cell for row in rows.values() for cell in row[:1]]
    for what, cells, across in (("row", top, left), ("column", left, top)):
        counting = [[str(start + index) for index in range(len(cells))] for start in (0, 1)]
        if len(cells) > 1 and len(across) == len(cells) + 1 and cells in counting:
            raise ValueError(
                f"the first {what} counts {', '.join(cells[:3])}, so it may hold labels or payoffs. "
                "Remove the labels or make them words."
            )


def _refuse_empty_column(matrix: np.ndarray, header: list[str]) -> None:
    if header[:1] == [""] and len(header) > matrix.shape[1] + 1:
        raise ValueError(f"the column '{header[-1]}' has no payoffs.")


def _refuse_totals(matrix: np.ndarray, what: str, label: str) -> None:
    """In another language, totals still show as a labelled row of sums under a square table."""
    count, width = matrix.shape
    adds_up = count == width + 1 > 2 and np.allclose(matrix[-1], matrix[:-1].sum(axis=0))
    if _SUMMARY.fullmatch(label) or (adds_up and not _NUMBER.fullmatch(label)):
        raise ValueError(f"the last {what}, '{label}', seems to sum up the others. If so, remove it.")


def _ascending(cells: list[str]) -> bool:
    return all(cell.isdecimal() for cell in cells) and all(np.diff([int(cell) for cell in cells]) > 0)


def _check_cells(rows: Rows) -> None:
    width = max(map(len, rows.values()))
    for number, row in rows.items():
        for cell in filterfalse(_NUMBER.fullmatch, dict.fromkeys(row)):
            found = repr(cell[:40]) if cell else "an empty cell"
            raise ValueError(f"line {number} has {found} for a payoff.")
        if len(row) != width:
            raise ValueError(f"line {number} has {len(row)} payoffs, but another line has {width}.")


def _check_decimal_marks(cells: list[str], delimiter: str | None) -> None:
    commas, points = ([cell for cell in cells if mark in cell] for mark in ",.")
    if commas and points:
        raise ValueError(
            f"it has both {commas[0]} and {points[0]}. Use one decimal mark, and none for thousands."
        )
    # Where semicolons part the cells, a point usually marks thousands.
    doubtful = commas or (points if delimiter == ";" else [])
    if doubtful and all(map(_MAYBE_THOUSANDS.fullmatch, doubtful)):
        raise ValueError(
            f"the mark in {doubtful[0]} may be for decimals or thousands. Add a 0, or drop the mark."
        )
