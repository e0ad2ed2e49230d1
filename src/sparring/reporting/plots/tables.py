"""The results of a sweep as text, CSV and LaTeX."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence

from sparring.experiments.parsing import unquoted
from sparring.grouping import group_by_key
from sparring.reporting.wording import aligned
from sparring.sweeps.curves import SCORES
from sparring.sweeps.setting import spell
from sparring.sweeps.tables import Result, best_of

_FORMULA = re.compile(r"\s*[-=+@]|[\t\r]")
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\\": r"\textbackslash{}", "±": r"$\pm$"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
)


def as_text(results: Sequence[Result]) -> str:
    """Write a table for each file and subject."""
    blocks = []
    for (name, subject), group in _groups(results).items():
        keys, first = _keys(group), group[0]
        rows = [["index", *keys, "runs", *SCORES, ""]]
        for each in group:
            scores = (score_text(each, by) for by in SCORES)
            rows.append([str(each.index), *_values(each, keys), runs_text(each), *scores, remarks_text(each)])
        better = "lower" if first.lower_is_better else "higher"
        title = f"{name} on {subject}: {first.ranked_by}, {better} is better"
        blocks.append("\n".join([title, *aligned(rows), *verdict(group)]))
    return "\n\n".join(blocks) + "\n" if blocks else "No run has finished yet.\n"


def as_csv(results: Sequence[Result]) -> str:
    """Write every metric, at full precision."""
    keys, text = _keys(results), io.StringIO()
    metrics = (metric for each in results for metric in each.metrics.items())
    figures = list(dict.fromkeys((name, part) for name, parts in metrics for part in parts))
    counts = ("runs", "diverged", "failed", "best", "current", "missing")
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_inert, ["experiment", "subject", "index", *keys, *counts, *map(".".join, figures)]))
    for each in results:
        numbers = (each.metrics.get(name, {}).get(part) for name, part in figures)
        cells = [each.experiment, each.subject, str(each.index), *_values(each, keys)]
        writer.writerow([*map(_inert, cells), *(spell(getattr(each, name)) for name in counts), *numbers])
    return text.getvalue()


def as_latex(results: Sequence[Result], by: str) -> str:
    """Write a row for each setting that is not outdated, with each file's best in bold."""
    current = [each for each in results if each.current]
    keys = [key for key in _keys(current) if not key.startswith("files.")]
    rows = []
    for each in current:
        cells = [each.experiment, each.subject, *_values(each, keys), runs_text(each)]
        rows.append([*map(_escaped, cells), _escaped(score_text(each, by), bold=each.best)])
    metrics = ", ".join(dict.fromkeys(each.ranked_by for each in results))
    groups = _groups(results).items()
    notes = [f"{name} on {subject}. {line}" for (name, subject), group in groups for line in verdict(group)]
    return _tabular(["experiment", "subject", *keys, "runs", f"{metrics} ({by})"], rows, notes)


def as_latex_comparison(best: Sequence[Result], by: str) -> str:
    """Write a row for each file and a column for each subject, with the best of each column in bold."""
    columns = group_by_key((each.subject, each) for each in best)
    cells: dict[tuple[str, str], str] = {}
    for subject, column in columns.items():
        comparable = len({each.ranked_by for each in column}) == 1
        winner = min(column, key=lambda each: _badness(each, by)) if comparable else None
        for each in column:
            cells[each.experiment, subject] = _escaped(score_text(each, by), bold=each is winner)
    names = dict.fromkeys(each.experiment for each in best)
    rows = [[_escaped(name), *(cells.get((name, subject), "--") for subject in columns)] for name in names]
    return _tabular(["", *columns], rows)


def _keys(results: Iterable[Result]) -> list[str]:
    return list(dict.fromkeys(key for each in results for key in each.parameters))


def _values(result: Result, keys: Iterable[str]) -> list[str]:
    return [spell(result.parameters.get(key, "")) for key in keys]


def runs_text(result: Result) -> str:
    lacking = result.missing + result.failed
    return f"{result.runs} of {result.runs + lacking}" if lacking else str(result.runs)


def _inert(cell: str) -> str:
    """Put an apostrophe before text that starts like a formula, which a spreadsheet would run."""
    return f"'{cell}" if _FORMULA.match(cell) and isinstance(unquoted(cell), str) else cell


def verdict(group: Sequence[Result]) -> list[str]:
    """Say what a reader must know before quoting the best of one file, if anything."""
    if group[0].undecided:
        return [f"No setting is best, since {group[0].undecided}."]
    best = next((each for each in group if each.best), None)
    if best and best.cross_validated is None:
        return ["One seed both chose the best and measures it, which flatters it. Launch more with --runs."]
    if best and (fair := best_of([best])[0]).metrics != best.metrics:
        figures = ", ".join(f"{by} {score_text(fair, by)}" for by in SCORES)
        return [f"The best, cross-validated over seeds: {figures}"]
    return []


def _groups(results: Iterable[Result]) -> dict[tuple[str, str], list[Result]]:
    return group_by_key(((each.experiment, each.subject), each) for each in results)


def score_text(result: Result, by: str) -> str:
    """Write the mean ± its standard error."""
    figures = result.metrics.get(result.ranked_by, {})
    mean, stderr = figures.get(by), figures.get(f"{by}_stderr")
    error = "" if stderr is None else f" ± {float(f'{stderr:.2g}'):g}"
    return "-" if mean is None else f"{mean:.4g}{error}"


def _badness(result: Result, by: str) -> float:
    mean = result.metrics[result.ranked_by][by]
    return math.inf if mean is None else mean if result.lower_is_better else -mean


def remarks_text(result: Result) -> str:
    remarks = {
        "best": result.best,
        "outdated": not result.current,
        f"{result.diverged} diverged": result.diverged,
        f"{result.failed} failed: {(result.error or '').partition(chr(10))[0]}": result.failed,
    }
    return ", ".join(remark for remark, holds in remarks.items() if holds)


def _escaped(text: str, *, bold: bool = False) -> str:
    return f"\\textbf{{{text.translate(_ESCAPES)}}}" if bold else text.translate(_ESCAPES)


def _tabular(heading: list[str], rows: list[list[str]], notes: Iterable[str] = ()) -> str:
    first, *others = (" & ".join(row) + r" \\" for row in (list(map(_escaped, heading)), *rows))
    others += [rf"\multicolumn{{{len(heading)}}}{{l}}{{{_escaped(note)}}} \\" for note in notes]
    begin = f"\\begin{{tabular}}{{l{'r' * (len(heading) - 1)}}}"
    return "\n".join([begin, r"\hline", first, r"\hline", *others, r"\hline", r"\end{tabular}", ""])
