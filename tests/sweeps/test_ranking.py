"""`results` and `load_results`, on curves whose scores can be worked out on paper."""

import csv
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import sparring
from sparring.reporting.plots.bands import band
from sparring.reporting.views.sweep import overview
from sparring.sweeps.candidates import read_candidates
from sparring.sweeps.curves import mean_curve
from sparring.sweeps.folder import Failure, SettingFolder

from toys.sweeps import BAIRD, command, made_up, write

CURVES = {
    1: [[3, 1, 2], [5, 3, 4]],  # The least area, 3.
    2: [[9, 5, 1], [9, 5, 1]],  # The best end.
    3: [[0, 0, 0], [0, np.nan, np.nan]],
}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return made_up(
        tmp_path_factory.mktemp("out"), "my_tdc", {"alpha": [*CURVES]}, lambda alpha: CURVES[alpha]
    )


def best(out, **options):
    (found,) = sparring.results(out, best=True, **options)
    return found.parameters["alpha"]


def test_the_figures_are_means_and_standard_errors_over_runs(out):
    first, _, lost = sparring.results(out)
    assert first.metrics["rmspbe"] == pytest.approx(
        {"auc": 3, "auc_stderr": 1, "final": 3, "final_stderr": 1}
    )
    assert (lost.runs, lost.diverged, lost.metrics["rmspbe"]["auc"]) == (2, 1, None)
    assert [each.metrics["rmspbe"]["auc"] for each in overview(out)["tables"][0]["top"]] == [3, 5]


def test_the_best_goes_by_the_criterion_and_has_not_diverged(out):
    assert best(out) == 1
    assert best(out, by="final") == best(out, metric="rmsve") == best(out, lower=False) == 2
    assert best(out, where=["alpha>=2", "rule.kind=tdc"]) == 2


def test_separate_seeds_take_the_luck_out_of_the_best_figure(tmp_path):
    noise = np.random.default_rng(0).normal(size=(40, 20, 1))  # No setting is better than another.
    made_up(tmp_path, "noise", {"alpha": [*range(40)]}, lambda alpha: noise[alpha])
    (lucky,) = (each for each in sparring.results(tmp_path) if each.best)
    (fair,) = sparring.results(tmp_path, best=True, select_runs=5)
    assert lucky.metrics["rmspbe"]["auc"] == pytest.approx(noise.mean(axis=(1, 2)).min())
    assert (fair.index, fair.runs) == (noise[:, :5].mean(axis=(1, 2)).argmin(), 15)
    assert fair.metrics["rmspbe"]["auc"] == pytest.approx(noise[fair.index, 5:].mean())


def test_the_best_figure_is_unbiased_by_default(tmp_path):
    noise = np.random.default_rng(1).normal(size=(10, 6, 1))
    made_up(tmp_path, "noise", {"alpha": [*range(10)]}, lambda alpha: noise[alpha])
    left_out = [
        noise[np.delete(noise, seed, axis=1).mean(axis=(1, 2)).argmin(), seed, 0] for seed in range(6)
    ]
    (found,) = sparring.results(tmp_path, best=True)
    assert found.index == noise.mean(axis=(1, 2)).argmin()
    assert found.metrics["rmspbe"]["auc"] == pytest.approx(np.mean(left_out))
    assert np.mean(left_out) > noise[found.index].mean() + 0.1
    for flags in ([], ["--format", "latex"], ["--best"], ["--best", "--format", "latex"]):
        assert f"{np.mean(left_out):.4g}" in command("results", tmp_path, *flags)


def test_the_best_is_chosen_on_the_seeds_that_all_settings_have(tmp_path):
    scores = {1: [[5], [5], [0], [0]], 2: [[4], [4]]}
    made_up(tmp_path, "uneven", {"alpha": [1, 2]}, lambda alpha: scores[alpha])
    assert best(tmp_path) == 2


@pytest.mark.parametrize(("failed", "reason"), [(False, "4 of 6 runs finished"), (True, "and 2 failed")])
def test_nothing_is_best_while_runs_are_missing_or_have_failed(tmp_path, failed, reason):
    out = made_up(tmp_path / "out", "td", {"alpha": [1, 2, 3]}, lambda alpha: [[alpha], [alpha]])
    (file,) = out.glob("*/*/alpha=1-*/seeds-*")
    file.unlink()
    if failed:
        SettingFolder([file.parent]).add_failure(Failure(seeds=[0, 1], error="It broke."))
    found = sparring.results(out)
    assert [(each.runs, each.missing + each.failed, each.best) for each in found] == [(0, 2, False)] + [
        (2, 0, False)
    ] * 2
    for style in ("table", "latex"):
        table = command("results", out, "--format", style)
        assert (reason in table, "0 of 2" in table, "textbf" in table) == (True, True, False)
    for flags in (["--best"], ["--best", "--format", "latex"], ["--write-best", tmp_path / "best.yaml"]):
        assert reason in command("results", out, *flags, status=2)
    assert not (tmp_path / "best.yaml").exists()
    assert best(out, where=["index!=0"]) == 2


def test_a_name_is_no_formula_in_a_spreadsheet(tmp_path):
    made_up(
        tmp_path,
        "@SUM(A1)",
        {"problem.left_reward": [-2]},
        lambda **_: [[1]],
        BAIRD | {"problem": "random_walk"},
    )
    (row,) = csv.DictReader(command("results", tmp_path, "--format", "csv").splitlines())
    assert (row["experiment"], row["problem.left_reward"]) == ("'@SUM(A1)", "-2")


def test_a_band_is_students_interval(out):
    curve, values = mean_curve(read_candidates([out])[0].chunks(), "rmspbe"), np.array(CURVES[1])
    expected = stats.t.interval(0.95, 1, values.mean(axis=0), stats.sem(values))
    np.testing.assert_allclose(band(curve.runs, "ci"), expected)


def test_the_frame_is_tidy(out):
    frame = sparring.load_results(out)
    assert len(frame) == 3 * 2 * 2 * 3
    assert not frame.duplicated(["alpha", "seed", "metric", "step"]).any()
    curve = frame.query("alpha == 1 and seed == 1 and metric == 'rmspbe'")
    assert curve[["step", "value"]].to_numpy().tolist() == [[0, 5], [10, 3], [20, 4]]
    scores = sparring.load_results(out, metrics="rmspbe", curves=False)
    np.testing.assert_array_equal(scores["auc"], [2, 4, 5, 5, 0, np.nan])
    assert scores["status"].tolist() == ["finished"] * 5 + ["diverged"]


def test_a_sweep_with_no_results_yet_is_empty(tmp_path):
    for file in made_up(tmp_path, "early", {}, lambda: [[1]]).rglob("*.safetensors"):
        file.unlink()
    assert command("results", tmp_path).endswith("No setting is best, since 0 of 1 runs finished.\n")
    assert sparring.load_results(tmp_path).empty
    assert "0 of 1 runs finished" in command("plot", tmp_path, status=2)


def test_the_table_as_text_csv_and_latex(out):
    assert [line.split() for line in command("results", out).splitlines()[2:]] == [
        ["0", "1", "2", "3", "±", "1", "3", "±", "1", "best"],
        ["1", "2", "2", "5", "±", "0", "1", "±", "0"],
        ["2", "3", "2", "-", "-", "1", "diverged"],
    ]
    rows = csv.DictReader(command("results", out, "--format", "csv").splitlines())
    assert [(row["alpha"], row["rmspbe.auc"]) for row in rows] == [("1", "3.0"), ("2", "5.0"), ("3", "")]
    assert r"my\_tdc & baird & 1 & 2 & \textbf{3 $\pm$ 1} \\" in command("results", out, "--format", "latex")


def test_the_latex_comparison_has_the_best_file_in_bold(out, tmp_path):
    other = made_up(tmp_path, "50% & $x$", {"alpha": [4]}, lambda alpha: [[1]])
    lines = command("results", out, other, "--best", "--format", "latex").splitlines()
    assert lines[4:6] == [r"50\% \& \$x\$ & \textbf{1} \\", r"my\_tdc & 3 $\pm$ 1 \\"]


@pytest.mark.parametrize("name", ["best.yaml", "best.json", "folder"])
def test_the_best_setting_is_written_as_an_experiment(out, tmp_path, name):
    (chosen,) = sparring.results(out, by="final", best=True, write_best=tmp_path / name)
    (file,) = (path for path in tmp_path.rglob("*") if path.is_file())
    assert [setting["id"] for setting in sparring.check(file)["settings"]] == [chosen.id]
    write(file, "edited")
    assert "exists" in command("results", out, "--write-best", tmp_path / name, status=2)
    assert file.read_text() == "edited"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--metric rmsbpe", "Did you mean 'rmspbe'"),
        ("--by end", "auc, final"),
        ("--format xml", "csv, latex, table"),
        ("--select-runs 2", "none to report"),
        ("--where alpah=1", "Did you mean 'alpha'"),
        ("--where alpha", "should read like"),
        ("--where alpha>big", "cannot be ordered"),
        ("--where alpha=7", "No setting has alpha=7"),
        ("nowhere", "nowhere is not a sweep"),
    ],
)
def test_bad_flags_are_refused(out, flags, message):
    assert message in command("results", out, *flags.split(), status=2)


def test_reading_results_or_the_status_needs_no_jax(out):
    program = "import sparring, sys; sparring.results(sys.argv[1]); sparring.status(sys.argv[1])\n"
    program += "assert 'jax' not in sys.modules"
    subprocess.run([sys.executable, "-c", program, out], check=True)
