"""The results of a sweep as text, CSV and LaTeX."""

import csv
import io
import math
from collections.abc import Iterable, Sequence

from sparring.experiments.sweeps.identity import spell
from sparring.experiments.sweeps.rows import Result

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\\": r"\textbackslash{}", "±": r"$\pm$"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
)


def as_text(results: Sequence[Result]) -> str:
    """A table for each file and subject."""
    blocks = []
    for subject, name in dict.fromkeys((each.subject, each.experiment) for each in results):
        group = [each for each in results if (each.subject, each.experiment) == (subject, name)]
        keys, first = _keys(group), group[0]
        rows = [["index", *keys, "runs", "auc", "final", ""]]
        rows += [
            [
                str(each.index),
                *_values(each, keys),
                str(each.runs),
                _score(each, "auc"),
                _score(each, "final"),
                _remarks(each),
            ]
            for each in group
        ]
        better = "lower" if first.lower_is_better else "higher"
        title = f"{name} on {subject}: {first.ranked_by}, {better} is better"
        blocks.append("\n".join([title, *aligned(rows)]))
    return "\n\n".join(blocks) + "\n" if blocks else "No run has finished yet.\n"


def as_csv(results: Sequence[Result]) -> str:
    """Every metric, at full precision."""
    keys, text = _keys(results), io.StringIO()
    figures = list(
        dict.fromkeys(
            (name, part) for each in results for name, parts in each.metrics.items() for part in parts
        )
    )
    counts = ("runs", "diverged", "failed", "best", "current")
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["experiment", "subject", "index", *keys, *counts, *map(".".join, figures)])
    for each in results:
        numbers = (each.metrics.get(name, {}).get(part) for name, part in figures)
        writer.writerow(
            [
                each.experiment,
                each.subject,
                each.index,
                *_values(each, keys),
                *(spell(getattr(each, name)) for name in counts),
                *numbers,
            ]
        )
    return text.getvalue()


def as_latex(results: Sequence[Result], by: str) -> str:
    """A row for each setting, with each file's best in bold."""
    keys = _keys(results)
    rows = [
        [
            *map(_escaped, [each.experiment, each.subject, *_values(each, keys), str(each.runs)]),
            _escaped(_score(each, by), bold=each.best),
        ]
        for each in results
    ]
    metrics = ", ".join(dict.fromkeys(each.ranked_by for each in results))
    return _tabular(["experiment", "subject", *keys, "runs", f"{metrics} ({by})"], rows)


def as_latex_comparison(best: Sequence[Result], by: str) -> str:
    """A row for each file and a column for each subject, with the best of each column in bold."""
    subjects = list(dict.fromkeys(each.subject for each in best))
    cells: dict[tuple[str, str], str] = {}
    for subject in subjects:
        column = [each for each in best if each.subject == subject]
        winner = min(column, key=lambda each: _badness(each, by))
        cells |= {
            (each.experiment, subject): _escaped(_score(each, by), bold=each is winner) for each in column
        }
    names = dict.fromkeys(each.experiment for each in best)
    return _tabular(
        ["", *subjects],
        [[_escaped(name), *(cells.get((name, subject), "--") for subject in subjects)] for name in names],
    )


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _keys(results: Iterable[Result]) -> list[str]:
    return list(dict.fromkeys(key for each in results for key in each.parameters))


def _values(result: Result, keys: Iterable[str]) -> list[str]:
    return [spell(result.parameters.get(key, "")) for key in keys]


def _score(result: Result, by: str) -> str:
    """The mean ± its standard error."""
    figures = result.metrics.get(result.ranked_by, {})
    mean, stderr = figures.get(by), figures.get(f"{by}_stderr")
    return (
        "-" if mean is None else f"{mean:.4g}" + ("" if stderr is None else f" ± {float(f'{stderr:.2g}'):g}")
    )


def _badness(result: Result, by: str) -> float:
    mean = result.metrics[result.ranked_by][by]
    return math.inf if mean is None else mean if result.lower_is_better else -mean


def _remarks(result: Result) -> str:
    remarks = {
        "best": result.best,
        "outdated": not result.current,
        f"{result.diverged} diverged": result.diverged,
        f"{result.failed} failed: {(result.error or '').partition(chr(10))[0][:80]}": result.failed,
    }
    return ", ".join(remark for remark, holds in remarks.items() if holds)


def _escaped(text: str, *, bold: bool = False) -> str:
    return f"\\textbf{{{text.translate(_ESCAPES)}}}" if bold else text.translate(_ESCAPES)


def _tabular(heading: list[str], rows: list[list[str]]) -> str:
    first, *others = (" & ".join(row) + r" \\" for row in (list(map(_escaped, heading)), *rows))
    begin = f"\\begin{{tabular}}{{l{'r' * (len(heading) - 1)}}}"
    return "\n".join([begin, r"\hline", first, r"\hline", *others, r"\hline", r"\end{tabular}", ""])
