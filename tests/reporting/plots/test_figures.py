"""What `plot` draws, read back from the axes."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import sparring
from sparring.reporting.plots import figures

from toys.sweeps import BAIRD, command, made_up

ERRORS = {(1, 1): 4, (2, 1): 2, (4, 1): 7, (8, 1): np.nan, (1, 2): 3, (2, 2): 5, (4, 2): 20, (8, 2): np.nan}
NAME = r"_odd $\frac$ <b>"

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    def curves(alpha, ratio):
        return np.array([[9, ERRORS[alpha, ratio]]]) + np.array([[-1], [0], [1]])

    folder = made_up(tmp_path_factory.mktemp("out"), "tdc", {"alpha": [1, 2, 4, 8], "ratio": [1, 2]}, curves)
    return made_up(folder, NAME, {}, lambda: [[0, 0]], BAIRD | {"rule": "td"})


@pytest.fixture
def drawn(out):
    def draw(**options):
        (axes,) = sparring.plot(out, by="final", as_figure=True, **options).axes
        assert not list(out.glob("*.png"))
        return axes

    return draw


def heights(axes):
    return [np.array(line.get_ydata()).tolist() for line in axes.get_lines()]


def legend(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def test_curves_are_those_of_each_files_best_setting(drawn):
    axes = drawn()
    assert heights(axes) == [[0, 0], [9, 2]]
    assert legend(axes) == [f"{NAME} (n=1)", "tdc alpha=2 ratio=1 (n=3)"]


@pytest.mark.parametrize(
    ("band", "half"),  # The runs lie at -1, 0 and 1 from the mean. Student's t for 2 degrees is 4.303.
    [(None, 4.303 / 3**0.5), ("stderr", 1 / 3**0.5), ("std", 1), ("quartiles", 0.5), ("range", 1)],
)
def test_each_kind_of_band_has_its_width_and_no_error_goes_below_zero(drawn, band, half):
    (shaded,) = drawn(band=band).collections
    edges = shaded.get_paths()[0].vertices[:, 1]
    assert (edges.min(), edges.max()) == pytest.approx((max(0, 2 - half), 9 + half), abs=1e-3)
    assert not drawn(band="none").collections


def test_labels_size_and_axes_can_be_chosen(drawn):
    axes = drawn(title=NAME, xlabel="Time", ylabel="Error", labels=["TD", "TDC"], size="7x3", log="y")
    assert (axes.get_title(), axes.get_xlabel(), axes.get_ylabel()) == (NAME, "Time", "Error")
    assert (legend(axes), axes.figure.get_size_inches().tolist()) == (["TD", "TDC"], [7, 3])
    assert (axes.get_xscale(), axes.get_yscale()) == ("linear", "log")
    assert 0 < axes.get_ylim()[0] < 2 < 9 < axes.get_ylim()[1]
    assert drawn(kind="sensitivity", parameter="alpha", log="none").get_xscale() == "linear"


def test_curves_by_value_of_another_metric_and_from_other_seeds(drawn):
    assert heights(drawn(parameter="ratio"))[1:] == [[9, 2], [9, 3]]
    assert heights(drawn(y="rmsve"))[1] == [1, 8]
    assert heights(drawn(select_runs=2, where=["rule.kind=tdc"])) == [[10, 3]]


def test_sensitivity_chooses_the_other_keys_anew_or_holds_them(drawn):
    axes = drawn(kind="sensitivity", parameter="alpha")
    _, curve, crosses = axes.get_lines()
    np.testing.assert_array_equal(curve.get_xydata(), [[1, 3], [2, 2], [4, 7], [8, np.nan]])
    assert (crosses.get_xdata().tolist(), axes.get_xscale(), legend(axes)) == ([8], "log", [NAME, "tdc"])
    assert heights(drawn(kind="sensitivity", parameter="alpha", slice=True))[1][:3] == [4, 2, 7]


def test_a_waterfall_counts_an_error_that_grew_as_diverged(drawn):
    axes = drawn(kind="waterfall")
    assert heights(axes)[2] == [4, 2, 7, 3, 5]
    assert axes.get_xticklabels()[1].get_text() == "tdc\n3 of 8 diverged"


@pytest.mark.parametrize(
    ("values", "kind"),
    [([1, 20], "linear"), ([0.01, 1e5], "log"), ([0, 1e-16, 0.01, 1e5], "symlog"), ([-1, 1, 1e5], "linear")],
)
def test_the_scale_shows_every_value(values, kind):
    (axes := Figure().add_subplot()).plot(values)
    figures.scale(axes, np.array(values))
    assert axes.get_yscale() == kind
    assert axes.get_ylim()[0] < min(values) < max(values) < axes.get_ylim()[1]


@pytest.mark.parametrize(
    ("kind", "name", "mark"),
    [
        ("sensitivity", "a.png", b"\x89PNG"),
        ("waterfall", "a.PDF", b"%PDF"),
        ("curves", "a.svg", rb"$\frac$ &lt;b&gt;"),
    ],
)
def test_files_of_each_format_are_written(out, tmp_path, kind, name, mark):
    command("plot", out, "--kind", kind, "--out", tmp_path / "new" / name)
    assert mark in (tmp_path / "new" / name).read_bytes()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--out a.jpg", ".png, .svg or .pdf"),
        ("--kind waterfal", "Did you mean 'waterfall'"),
        ("--x seconds", "no time of their own"),
        ("--y rmsev", "Did you mean 'rmsve'"),
        ("--kind sensitivity --parameter beta", "no file sweeps it"),
        ("--slice", "--slice is for"),
        ("--label one", "one for each of the 2 names"),
        ("--size 600x400", "1 to 50 inches"),
        ("--size wide", "as in 6x4"),
        ("--band stdev", "Did you mean 'std"),
    ],
)
def test_bad_flags_are_refused(out, flags, message):
    assert message in command("plot", out, *flags.split(), status=2)


@pytest.mark.parametrize("name", ["a.png", "a.svg", "a.pdf"])
def test_only_an_earlier_figure_is_replaced(tmp_path, name):
    out, file = made_up(tmp_path / "out", "td", {}, lambda: [[1, 2]]), tmp_path / name
    for _ in range(2):
        command("plot", out, "--out", file)
    file.write_bytes(paper := b"A paper that embeds " + file.read_bytes())
    assert "--force" in command("plot", out, "--out", file, status=2)
    assert file.read_bytes() == paper
    command("plot", out, "--out", file, "--force")
    assert figures.is_figure(file)


def test_an_unfinished_sweep_has_a_line_for_each_setting_and_no_best(tmp_path):
    made_up(tmp_path, "td", {"alpha": [1, 2, 3]}, lambda alpha: [[alpha]] * alpha)
    text = sparring.plot(tmp_path, out=tmp_path / "a.svg").read_text()
    for words in ("td: 6 of 9 runs finished", "alpha=1 (n=1 of 3)", "alpha=2 (n=2 of 3)", "alpha=3 (n=3)"):
        assert words in text
    assert "6 of 9 runs finished" in command("plot", tmp_path, "--kind", "sensitivity", status=2)


def test_the_curve_of_a_lucky_winner_is_cross_validated(tmp_path):
    scores = {1: [[0], [4], [4]], 2: [[3], [3], [3]]}  # The first wins only by its first seed.
    made_up(tmp_path, "td", {"alpha": [1, 2]}, lambda alpha: scores[alpha])
    (axes,) = sparring.plot(tmp_path, as_figure=True).axes
    assert (heights(axes), legend(axes)) == ([[11 / 3]], ["td alpha=1 (n=3, cross-validated)"])
