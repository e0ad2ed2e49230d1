"""A sweep's page says what `results` says."""

import hashlib
import subprocess
import sys
from statistics import fmean

import pytest

import sparring
from sparring.reporting.dashboard.library import Library
from sparring.sweeps.folder import Failure, SettingFolder, SweepFolder

from toys.synthetic_runs import column, panels, write_run, write_sweep

LAUNCHER = """
import pathlib, sys
from sparring.sweeps import folder, launchers
with launchers.launching(folder.SweepFolder(pathlib.Path(sys.argv[1])), "launch"):
    input("At work.\\n")
"""


def notices(page):
    return {each["title"]: each["text"] for each in page["notices"]}


def test_the_final_value_stands_beside_the_area(tmp_path):
    write_sweep(tmp_path / "rates", {0.1: [[0, 6], [0, 10]], 0.2: [[12, 2], [14, 4]]})
    library = Library(tmp_path)
    assert column(panels(library.page())["Sweeps"], "Best") == ["rate=0.2"]
    table = panels(library.page("rates"))["rates on toy"]
    assert table["columns"] == ["Index", "rate", "Runs", "Area", "Final", "Remarks"]
    assert table["rows"] == [
        ["1", "0.2", "2", "8 ± 1", "3 ± 1", "best"],
        ["0", "0.1", "2", "4 ± 1", "8 ± 2", ""],
    ]


def test_nothing_is_best_while_runs_are_missing(tmp_path):
    write_sweep(tmp_path / "rates", {0.1: [3.0, 5.0], 0.2: [7.0, 9.0], 0.4: []})
    library = Library(tmp_path)
    assert "Best" not in panels(library.page())["Sweeps"]["columns"]
    page = library.page("rates")
    assert (page["state"], page["progress"]["text"]) == ("stopped", "4 of 6 runs")
    assert "Remarks" not in panels(page)["rates on toy"]["columns"]
    assert "No setting is best, since 4 of 6 runs finished." in panels(page)["rates on toy"]["note"]


def test_a_sweep_whose_launcher_is_killed_says_that_it_has_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr("sparring.reporting.dashboard.library._QUEUE_SECONDS", 1e-9)
    write_sweep(tmp_path / "rates", {0.1: [3.0, 5.0], 0.2: [7.0]})
    library = Library(tmp_path)
    command = [sys.executable, "-c", LAUNCHER, tmp_path / "rates"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as launcher:
        launcher.stdout.readline()
        assert (library.page("rates")["state"], notices(library.page("rates"))) == ("active", {})
        launcher.kill()
    assert column(panels(library.page())["Sweeps"], "State") == [{"state": "stopped"}]
    assert "same sparring sweep command again" in notices(library.page("rates"))["This sweep has stopped"]


def test_a_failed_run_is_shown_with_its_cause(tmp_path):
    _, place = write_sweep(tmp_path, {0.1: [3.0, 5.0], 0.2: []})
    SettingFolder([place]).add_failure(Failure(seeds=[0, 1], error="KeyError: 'torque'"))
    page = Library(tmp_path).page()
    assert page["state"] == "failed"
    assert notices(page) == {"Some runs failed": "rates on toy, rate=0.2: 2 runs. KeyError: 'torque'"}


def test_a_damaged_result_is_named(tmp_path):
    _, place = write_sweep(tmp_path, {0.1: [3.0, 5.0], 0.2: [7.0, 9.0]})
    (file,) = place.iterdir()
    file.write_bytes(file.read_bytes()[:-1] + b"?")
    page = Library(tmp_path).page()
    assert (page["state"], page["progress"]["text"]) == ("damaged", "2 of 4 runs")
    assert str(file) in notices(page)["Some results are damaged"]


def test_the_runs_of_a_dropped_setting_are_marked_and_not_drawn(tmp_path):
    for place in write_sweep(tmp_path, {0.1: [3.0, 5.0], 0.2: [7.0, 9.0]}):
        write_run(place / "seed-0")
    (plan,) = SweepFolder(tmp_path).plans()
    SweepFolder(tmp_path).add_plan(plan.model_copy(update={"settings": plan.settings[:1]}), [plan])
    library = Library(tmp_path)
    for path in ("", "toy"):
        shown = panels(library.page(path))
        assert column(shown["Runs"], "State") == [{"state": "finished"}, {"state": "outdated"}]
        assert len(shown["Rating"]["series"]) == 1
    both = [cell["choice"] for cell in column(shown["Runs"], "Run")]
    names = [each["name"] for each in panels(library.page("", both))["Rating"]["series"]]
    assert names == ["rate=0.1/seed-0", f"{place.name}/seed-0 (outdated)"]


def test_an_open_page_notices_that_the_code_was_edited(tmp_path):
    (code := tmp_path / "game.py").write_text("PRIZE = 1")
    files = {str(code): hashlib.sha256(code.read_bytes()).hexdigest()}
    write_sweep(tmp_path / "rates", {0.1: [3.0, 5.0]}, files)
    library = Library(tmp_path / "rates")
    assert library.page()["state"] == library.page()["state"] == "finished"
    code.write_text("PRIZE = 100")
    assert library.page()["state"] == "outdated"
    assert str(code) in notices(library.page())["No setting of rates on toy is best"]


@pytest.mark.slow
def test_a_real_sweep_shows_its_best_setting_and_its_runs(tmp_path):
    (file := tmp_path / "rates.yaml").write_text(
        "{game: {name: matrix, args: {size: 8}}, steps: 12, algorithm: mixing, scheme: pipeline,"
        " gate: {kind: plateau, delta: 0.01}, sweep: {mixing.rate: [0.01, 0.5]}}"
    )
    sparring.sweep([file], runs=1, out=tmp_path / "out")
    page = Library(tmp_path).page("out")
    assert page["state"] == "finished"
    runs = [sparring.load_run(folder) for folder in tmp_path.glob("out/*/*/*/seed-0")]
    areas = {
        str(run.experiment["mixing"]["rate"]): fmean(row["exploitability"] for row in run.evaluations())
        for run in runs
    }
    best = panels(page)["rates on matrix"]
    assert column(best, "mixing.rate") == sorted(areas, key=areas.get)
    assert list(map(float, column(best, "Area"))) == pytest.approx(sorted(areas.values()), rel=1e-3)
    names = [each["name"] for each in panels(page)["Exploitability"]["series"]]
    assert names == ["mixing.rate=0.01/seed-0", "mixing.rate=0.5/seed-0"]
