"""`plot`, which needs no JAX."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from sparring.api.results import Folder, criterion_of, paths_of, rankings_of
from sparring.errors import InputError, suggest
from sparring.reporting.plots import curves, figures, sensitivity, waterfall
from sparring.reporting.plots.style import Style
from sparring.runs.folder import RunFolder
from sparring.runs.run import Run
from sparring.sweeps.ranking import require_metric

_KINDS = ("curves", "sensitivity", "waterfall", "episodes")


def plot(
    *folders: Folder | Sequence[Folder],
    out: Folder | None = None,
    kind: str = "curves",
    metric: str | None = None,
    y: str | None = None,
    x: str = "steps",
    parameter: str | None = None,
    slice: bool = False,
    by: str = "auc",
    lower: bool | None = None,
    select_runs: int | None = None,
    where: Sequence[str] = (),
    as_launched: bool = False,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    labels: Sequence[str] = (),
    size: str | tuple[float, float] | None = None,
    log: str | None = None,
    band: str | None = None,
    force: bool = False,
    as_figure: bool = False,
) -> Path | Figure:
    """Draw sweeps or single runs to a PNG, SVG or PDF file, and return its path.

    The file is `out`, or `KIND.png` in the first folder. Without `force`, only an earlier figure is replaced.
    With `as_figure`, it returns the Matplotlib figure, and writes a file only if `out` is given.
    The best setting is chosen as in `results`, from the arguments that have the same names.

    The `kind` `"curves"` draws each file's best curve of `y`, which is by default `metric`, against `x`,
    which is `"steps"` or `"seconds"`. With `parameter`, it draws the best curve at each value of that key.
    `"sensitivity"` draws the score against each swept key, or against `parameter`, and `slice` holds the
    other keys at the best setting's values. `"waterfall"` draws every setting's score. `"episodes"` draws the
    rewards that `comms_evaluate` wrote, from their run or their file.

    `labels` replace the names in the legend, in order, and `size` is the width and height in inches. `log`
    names the logarithmic axes, as `"x"`, `"y"`, `"xy"` or `"none"`. `band` is `"ci"`, `"stderr"`, `"std"`,
    `"quartiles"`, `"range"` or `"none"`.
    """
    paths, style = paths_of(folders), Style(title, xlabel, ylabel, labels, size, log, band)
    kind = "episodes" if kind == "curves" and paths[0].suffix.lower() == ".parquet" else kind
    _require_fitting_flags(kind, x, y, parameter, slice)
    file = None if as_figure and out is None else _free_file(paths[0], out, kind, force)
    if kind == "episodes":
        panels = _episode_panels(paths, band or "std")
    else:
        runs = {name: Run(path) for name, path in _named(p for p in paths if RunFolder(p).exists).items()}
        if runs and kind != "curves":
            name = next(iter(runs))
            raise InputError(f"A {kind} plot compares the settings of a sweep, and {name} is one run.")
        sweeps = [path for path in paths if not RunFolder(path).exists]
        rankings = rankings_of(sweeps, criterion_of(metric, by, select_runs, lower), where, as_launched)
        if kind == "curves":
            require_metric([each for ranking in rankings for each in ranking.candidates], y)
            panels = curves.panels(rankings, runs, x, y or metric, parameter, band or "ci")
        elif kind == "sensitivity":
            panels = sensitivity.panels(rankings, parameter, band or "ci", sliced=slice)
        else:
            panels = waterfall.panels(rankings)
    if not panels:
        raise InputError("There is nothing to draw: no setting has finished without diverging.")
    figure = figures.arranged(panels, style)
    if file:
        figures.save(figure, file)
    return file if file and not as_figure else figure


def _free_file(first: Path, out: Folder | None, kind: str, force: bool) -> Path:
    folder = first.parent if first.is_file() else first
    figures.format_of(file := folder / f"{kind}.png" if out is None else Path(out).expanduser())
    if file.exists() and not (force or figures.is_figure(file)):
        raise InputError(
            f"{file} exists, and is not an earlier figure. Choose another --out, or add --force."
        )
    return file


def _episode_panels(paths: list[Path], band: str) -> list[figures.Panel]:
    from sparring.comms import rewards
    from sparring.reporting.plots import messages

    return messages.episode_panels({name: rewards.read(path) for name, path in _named(paths).items()}, band)


def _require_fitting_flags(kind: str, x: str, y: str | None, parameter: str | None, sliced: bool) -> None:
    for flag, value, choices in (("kind", kind, _KINDS), ("x", x, ("steps", "seconds"))):
        if value not in choices:
            raise InputError(f"--{flag} {value}: there is no such choice. {suggest(value, choices)}")
    if kind != "curves" and (y or x != "steps"):
        raise InputError("--x and --y are for --kind curves.")
    if kind != "sensitivity" and sliced:
        raise InputError("--slice is for --kind sensitivity.")
    if kind in ("waterfall", "episodes") and parameter:
        raise InputError("--parameter is for curves and sensitivity.")


def _named(paths: Iterable[Path]) -> dict[str, Path]:
    """Name them by their last parts, or by their whole paths if two of those are equal."""
    listed = list(paths)
    named = {path.resolve().name: path for path in listed}
    return named if len(named) == len(listed) else {str(path): path for path in listed}
