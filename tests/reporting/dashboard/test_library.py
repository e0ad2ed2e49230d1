import json
import os
import shutil
from pathlib import Path

import pytest

import sparring
from sparring.errors import InputError
from sparring.reporting.dashboard.library import Library, NotFoundError
from sparring.storage.lock import Lock
from sparring.sweeps.folder import SweepFolder

from toys import synthetic_runs
from toys.synthetic_runs import column, panels, write_run


def drawn(page):
    return [each["name"] for each in panels(page).get("Rating", {"series": []})["series"]]


def test_a_folder_lists_its_runs_and_draws_the_chosen_ones(tmp_path):
    for name in ("a", "deeper/b", "deeper/c"):
        write_run(tmp_path / name)
    library = Library(tmp_path)
    assert [cell["text"] for cell in column(panels(library.page())["Runs"], "Run")] == drawn(library.page())
    assert drawn(library.page()) == ["a", "deeper/b", "deeper/c"]
    assert drawn(library.page("deeper", ["deeper/c", "a"])) == ["c"]
    assert drawn(library.page("", [""])) == []
    assert library.page("deeper/b")["trail"] == [(tmp_path.name, "."), ("deeper", "deeper")]


def test_every_run_that_an_address_names_is_drawn_or_mentioned(tmp_path, monkeypatch):
    monkeypatch.setattr("sparring.reporting.dashboard.library._MOST_RUNS", 2)
    for age, name in enumerate("abcdefghi"):
        os.utime(write_run(tmp_path / name).path / "manifest.json", (1000 - age, 1000 - age))
    library = Library(tmp_path)
    assert (library.page()["drawn"], library.page()["notices"]) == (["a", "b"], [])
    page = library.page("", ["", "i", "deleted"])
    assert drawn(page) == ["i"]
    assert [each["text"] for each in page["notices"]] == [
        "The address names deleted, which this folder does not hold."
    ]
    page = library.page("", list("abcdefghi"))
    assert drawn(page) == list("abcdefgh")
    assert [each["text"] for each in page["notices"]] == ["A chart holds 8, which leaves out i."]


def test_runs_that_are_scored_differently_are_not_silently_compared(tmp_path):
    write_run(tmp_path / "hands")
    write_run(tmp_path / "chips", stake=2.0)
    library = Library(tmp_path)
    (notice,) = library.page()["notices"]
    assert [line.partition(":")[0] for line in notice["text"].splitlines()] == ["chips", "hands"]
    assert library.page("", ["chips"])["notices"] == []


def test_an_empty_folder_becomes_a_run_and_follows_it(tmp_path):
    library = Library(tmp_path)
    assert library.page()["notices"][0]["title"] == "No runs here yet"
    write_run(tmp_path, ending="crashed")
    with Lock(tmp_path / "lock"):
        assert library.page()["state"] == "training"
        with (tmp_path / "metrics.jsonl").open("a") as file:
            file.write(json.dumps(synthetic_runs.rows(30)[-1]) + "\n")
        assert library.page()["axis"]["end"] == 30_000
    assert library.page()["state"] == "crashed"


def test_a_damaged_run_says_why_and_spares_the_others(tmp_path):
    write_run(tmp_path / "good")
    (write_run(tmp_path / "torn").path / "manifest.json").write_text("{")
    library = Library(tmp_path)
    assert column(panels(library.page())["Runs"], "State") == [{"state": "finished"}, {"state": "unreadable"}]
    assert "manifest.json cannot be read" in library.page("torn")["notices"][0]["text"]


def spoil(file):
    """One line, or some bytes of a checkpoint, change, and the file keeps its length."""
    content = file.read_bytes()
    file.write_bytes(content[:-20] + b"?" * 10 + content[-10:])


@pytest.mark.parametrize(
    ("pattern", "harm"),
    [
        ("checkpoints/*20000*", spoil),
        ("metrics.jsonl", spoil),
        ("evaluations.jsonl", spoil),
        ("policies/*1.safetensors", Path.unlink),
    ],
)
def test_damage_is_named_as_soon_as_it_is_done(pattern, harm, tmp_path):
    write_run(tmp_path / "run")
    earlier = write_run(tmp_path / "earlier", metrics=synthetic_runs.rows(10), ending="crashed")
    shutil.copytree(earlier.path / "checkpoints", tmp_path / "run" / "checkpoints", dirs_exist_ok=True)
    library = Library(tmp_path)
    assert (library.page("run")["state"], library.page("run")["notices"]) == ("finished", [])
    harm(file := next((tmp_path / "run").glob(pattern)))
    (notice,) = library.page("run")["notices"]
    assert (notice["title"], notice["command"]) == (
        "This run is damaged",
        f"sparring check {tmp_path / 'run'}",
    )
    assert str(file) in notice["text"]
    assert "Rating" in panels(library.page("run"))
    assert column(panels(library.page())["Runs"], "State")[-1] == {"state": "damaged"}
    assert str(file) in sparring.report(tmp_path / "run").read_text()
    assert any(str(file) in each for each in sparring.status(tmp_path / "run").damage)


def test_a_sweep_is_read_again_only_when_it_has_changed(tmp_path, monkeypatch):
    synthetic_runs.write_sweep(tmp_path, {0.1: [3.0, 5.0], 0.2: []})
    library = Library(tmp_path)
    before = library.page()
    with monkeypatch.context() as patch:
        patch.delattr("sparring.reporting.dashboard.library.overview")
        assert library.page() == before
    synthetic_runs.write_sweep(tmp_path, {0.1: [], 0.2: [7.0, 9.0]})
    assert (before["state"], library.page()["state"]) == ("stopped", "finished")


@pytest.mark.parametrize(
    "path", ["..", "../outside", "run/../../outside", "link", "{outside}", "a\0", "absent"]
)
def test_no_path_leads_out(path, tmp_path):
    outside = write_run(tmp_path / "outside").path
    write_run(tmp_path / "root" / "run")
    (tmp_path / "root" / "link").symlink_to(outside)
    library = Library(tmp_path / "root")
    with pytest.raises(NotFoundError):
        library.page(path.format(outside=outside))
    assert drawn(library.page("", ["link", "../outside", "run"])) == ["run"]


@pytest.mark.parametrize(
    "name", ["manifest.json", "metrics.jsonl", "evaluations.jsonl", "checkpoints", "checkpoints/*"]
)
def test_a_file_that_links_out_is_not_read(name, tmp_path):
    file = next(write_run(tmp_path / "root" / "run").path.glob(name))
    file.symlink_to(file.rename(tmp_path / "moved"))
    assert "leads out of root" in Library(tmp_path / "root").page("run")["notices"][0]["text"]
    assert Library(tmp_path).page("root/run")["state"] == "finished"


def test_a_sweep_that_links_out_is_not_read(tmp_path):
    SweepFolder(tmp_path / "root").create()
    (plans := tmp_path / "root" / "plans").symlink_to(plans.rename(tmp_path / "moved"))
    assert "leads out of root" in Library(tmp_path / "root").page()["notices"][0]["text"]


@pytest.mark.parametrize("name", ["sweep.json", "plans/*", "*/*/*", "*/*/*/seeds-*"])
def test_nor_is_a_part_of_a_sweep_that_links_out_later(name, tmp_path):
    synthetic_runs.write_sweep(tmp_path / "root" / "rates", {0.1: [3.0, 5.0]})
    library = Library(tmp_path / "root")
    assert library.page("rates")["state"] == "finished"
    file = next((tmp_path / "root" / "rates").glob(name))
    file.symlink_to(file.rename(tmp_path / "moved"))
    assert "leads out of root" in library.page("rates")["notices"][0]["text"]
    assert column(panels(library.page())["Sweeps"], "State") == [{"state": "unreadable"}]


def test_it_changes_no_file(tmp_path):
    write_run(tmp_path / "run")
    before = {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*")}
    assert all(Library(tmp_path).page(path)["sections"] for path in ("", "run"))
    assert {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*")} == before


def test_a_missing_folder_is_waited_for_and_not_made(tmp_path):
    library = Library(tmp_path / "runs")
    assert library.page()["notices"][0]["title"] == "This folder does not exist yet"
    assert not (tmp_path / "runs").exists()
    write_run(tmp_path / "runs" / "first")
    assert drawn(library.page()) == ["first"]
    with pytest.raises(InputError, match="it is a file"):
        Library(tmp_path / "runs" / "first" / "manifest.json")


@pytest.mark.parametrize("name", ["manifest.json", "sweep.json"])
@pytest.mark.parametrize("content", ['{"name": "A web app", "kind": "site"}', "[]", "{"])
def test_another_programs_file_hides_no_run(name, content, tmp_path):
    write_run(tmp_path / "project" / "run")
    (tmp_path / "project" / "checkpoints").mkdir()
    (tmp_path / "project" / name).write_text(content)
    for path, listed in (("", "project/run"), ("project", "run")):
        page = Library(tmp_path).page(path)
        assert (page["subtitle"], drawn(page), page["notices"]) == (["1 run"], [listed], [])


def test_a_link_to_runs_that_are_not_listed_is_named(tmp_path):
    write_run(tmp_path / "root" / "run")
    (tmp_path / "root" / "latest").symlink_to(tmp_path / "root" / "run")
    (tmp_path / "root" / "borrowed").symlink_to(write_run(tmp_path / "outside").path)
    (notice,) = Library(tmp_path / "root").page()["notices"]
    assert notice["text"].splitlines()[:-1] == ["borrowed leads out of this folder."]
    assert Library(tmp_path).page()["notices"] == []
