"""`rate` adds games to a run, and whoever reads its ratings then has them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import sparring
from sparring.cli.main import app
from sparring.reporting.views.run import run_page
from sparring.storage.lock import Lock

from toys import small_runs
from toys.small_runs import FOLDER, UPDATE, outcome
from toys.synthetic_runs import column, panels

FEW_GAMES = {"evaluation.games": 2, "gate.every": 4 * UPDATE, "evaluation.every": 4 * UPDATE}
ONE_SAVE_EACH_UPDATE = {"checkpoint.seconds": 0, "checkpoint.keep": 8}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Its final policy is no member."""
    folder = tmp_path_factory.mktemp("rate") / "run"
    return small_runs.train("tic_tac_toe", folder, 18, FEW_GAMES | ONE_SAVE_EACH_UPDATE)


@pytest.fixture(scope="module")
def rated(trained):
    folder = shutil.copytree(trained.path, trained.path.with_name("rated"))
    return folder, sparring.rate(folder, within=0.04, progress=False)


@pytest.fixture
def copy(rated, tmp_path):
    return shutil.copytree(rated[0], tmp_path / "run")


def kinds(run):
    return [found.kind for found in sparring.status(run).diagnoses]


def test_a_run_with_too_few_games_says_so_everywhere(trained, tmp_path, capsys):
    assert f"sparring rate {trained.path}" in sparring.status(trained).diagnoses[-1].advice
    assert "cannot be told apart" in (trained.path / "report.html").read_text()
    sparring.resume(trained, out=tmp_path / "more", steps=19 * UPDATE)
    assert "cannot be told apart yet: `sparring rate" in capsys.readouterr().err


def test_added_games_separate_the_final_policy_from_the_first_and_every_reader_has_them(trained, rated):
    (folder, result), before = rated, trained.status()
    first, final, after = result.ratings[0], result.ratings[-1], sparring.status(folder)
    assert (result.settled, result.final, final.policy, first.policy) == (True, ["@main"], "@main", "@0")
    assert first.gap_interval[1] < 0
    assert np.ptp(after.rating_interval) < np.ptp(before.rating_interval) / 4
    assert (after.rating, after.added_games) == (pytest.approx(final.rating), result.games)
    assert "few_games" not in kinds(folder)
    assert "cannot be told apart" not in (folder / "report.html").read_text()
    run = sparring.load_run(folder)
    assert run.rating(0).value == pytest.approx(first.rating, abs=0.1)
    assert run_page(run)["tiles"][0].figure == str(round(final.rating))
    assert column(panels(run_page(run))["Frozen policies"], "Rating")[-1].startswith(
        f"{round(first.rating)} "
    )
    fresh = sparring.match("tic_tac_toe", folder, f"{folder}@0", games=2000).score
    assert fresh == pytest.approx(1 / (1 + 10 ** (first.gap / 400)), abs=0.08)


def test_a_settled_run_gets_more_games_only_if_they_are_asked_for(copy):
    assert sparring.rate(copy, within=0.04, progress=False).games == 0
    printed = CliRunner().invoke(app, ["rate", str(copy), "--games", "600", "--json"]).stdout
    assert json.loads(printed)["games"] == 600
    lines = (copy / "ratings.jsonl").read_text().splitlines()
    assert len(set(lines)) == len(lines)


def test_added_games_change_nothing_in_a_resume_and_outlive_it(trained, copy, tmp_path):
    added = sparring.status(copy).added_games
    unrated = sparring.resume(trained, out=tmp_path / "unrated", steps=20 * UPDATE, progress=False)
    resumed = sparring.resume(copy, steps=20 * UPDATE, progress=False)
    assert resumed.checkpoint().state.pairings == unrated.checkpoint().state.pairings
    assert resumed.status().weights_sha256 == unrated.status().weights_sha256
    assert 0 < resumed.status().added_games < added  # The weights that were final are gone.


def test_games_count_only_while_the_run_has_the_weights_that_played_them(trained, copy):
    for file in sorted((copy / "checkpoints").iterdir())[-4:]:
        file.unlink()
    run = sparring.load_run(copy)
    assert len(run.members) == len(trained.members) - 1
    assert not {"@main/0", f"@{len(run.members)}/0"} & {name for each in run.pairings for name in each[:2]}
    resumed = sparring.resume(copy, progress=False)
    assert outcome(resumed)[-1] == outcome(trained)[-1]
    assert resumed.status().added_games == sparring.status(trained.path.with_name("rated")).added_games


def test_a_line_that_a_kill_cut_short_is_dropped_and_a_damaged_one_is_named(copy):
    file, added = copy / "ratings.jsonl", sparring.status(copy).added_games
    whole = file.read_text()
    file.write_text(whole + whole[:40])
    assert (sparring.status(copy).added_games, sparring.status(copy).damage) == (added, [])
    assert sparring.rate(copy, games=10, progress=False).games == 10
    assert (sparring.status(copy).added_games, sparring.status(copy).damage) == (added + 10, [])
    impossible = json.loads(whole.splitlines()[0]) | {"pairings": [["@0/0", "random/0", 9, 4]]}
    file.write_text(whole + json.dumps(impossible) + "\n")
    assert "1 damaged line" in sparring.status(copy).damage[0]


def test_a_live_run_can_be_rated_but_by_one_process_at_a_time(copy):
    newest = f"@{sparring.load_run(copy).members[-1].number}"
    with Lock(copy / "lock"):
        assert sparring.rate(copy, games=10, progress=False).final == [newest]
    with Lock(copy / "ratings.lock"), pytest.raises(sparring.InputError, match="in use by process"):
        sparring.rate(copy, progress=False)


def test_added_games_can_change_which_member_is_best(copy):
    run, line = sparring.load_run(copy), json.loads((copy / "ratings.jsonl").read_text().splitlines()[0])
    line["weights"]["@1"], line["pairings"] = run.members[1].sha256, [["@main/0", "@1/0", 10_000, 100_000]]
    (copy / "ratings.jsonl").write_text(json.dumps(line) + "\n")
    assert sparring.check(f"{copy}@best")["policy_sha256"] == run.members[1].sha256


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["format-1/psro", *(f"format-1-runs/{name}" for name in ("league", "sides", "exact"))]
)
def test_a_released_run_can_be_rated(name, tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "promises" / name, tmp_path / "run")
    result = sparring.rate(folder, games=600, progress=False)
    status = sparring.status(folder)
    assert status.added_games == result.games >= 600
    assert status.rating is not None
    assert not status.damage


@pytest.mark.slow
def test_a_table_of_three_has_places_and_is_refused_once_its_rules_change(tmp_path):
    code = Path(shutil.copy(FOLDER / "card_games.py", tmp_path / "tricks.py"))
    game = {"name": f"python:{code}:Tricks", "args": {"players": 3}}
    run = small_runs.train(game, tmp_path / "run", 2, {"evaluation.games": 0})
    with pytest.raises(sparring.InputError, match="trust"):
        sparring.rate(run)
    sparring.rate(run, games=150, progress=False, trust=True)
    run = sparring.load_run(run)
    places = run.status().learners["main"].places["random"]
    assert sum(places) == pytest.approx(1)
    assert column(panels(run_page(run))["Finishing places"], "1st")[0]["share"] == places[0]
    code.write_text(code.read_text().replace("+= 1", "+= 2"))
    assert "has changed" in small_runs.run_command("rate", run.path, "--trust").stderr
