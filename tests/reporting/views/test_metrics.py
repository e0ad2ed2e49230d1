"""Whatever an algorithm logs is shown with its meaning, and every rating with its simulations."""

import pytest

import sparring
from sparring import Description, Metric
from sparring.algorithms.checked import CheckedAlgorithm
from sparring.api.train import set_up
from sparring.objects.registry import refer
from sparring.reporting.dashboard.library import Library
from sparring.reporting.views.run import run_page

from toys import small_runs
from toys.synthetic_runs import column, evaluation, panels, rows, write_run

PULL = Metric("Pull of the magnet", "How far the policy is from its magnet.", "log")


def test_a_described_metric_has_its_title_meaning_and_scale_for_every_role(tmp_path):
    metrics = rows(
        **{"games/pull/striker": 0.1, "games/pull/goalie": 0.2, "games/self": 5, "ratings/mean": 7}
    )
    shown = panels(
        run_page(write_run(tmp_path, metrics=metrics, description=Description({"games/pull": PULL})))
    )
    chart = shown[PULL.title]
    assert (chart["note"], chart["log"]) == (PULL.meaning, True)
    assert {each["name"]: each["y"][-1] for each in chart["series"]} == {"goalie": 0.2, "striker": 0.1}
    assert {"ratings/mean", "ppo/entropy"} <= set(shown)
    assert not {"Entropy", "games/self"} & set(shown)


def test_no_metric_is_left_out_however_many_there_are(tmp_path):
    described = {f"own/{n}": Metric(f"Own {n}", "It is mine.") for n in range(20)}
    others = {f"user/{n:02}": n for n in range(20)}
    metrics = rows(**dict.fromkeys(described, 1.0), **others)
    shown = panels(run_page(write_run(tmp_path, metrics=metrics, description=Description(described))))
    listed = dict(shown["Other metrics"]["entries"])
    assert {each.title for each in described.values()} | set(others) <= {*shown, *listed}
    assert listed["user/19"] == "19"


def test_runs_share_a_chart_only_if_their_metrics_mean_the_same(tmp_path):
    for name, meaning in (("a", "Squared."), ("b", "Squared."), ("c", "Absolute.")):
        write_run(tmp_path / name, description=Description({"ppo/value": Metric("Error", meaning)}))
    charts = [each for each in Library(tmp_path).page()["sections"][-1]["panels"] if each["title"] == "Error"]
    names = {each["note"]: [curve["name"] for curve in each["series"]] for each in charts}
    assert names == {"Squared.": ["a", "b"], "Absolute.": ["c"]}


def test_every_rating_names_its_simulations(tmp_path):
    bots = {"search:512:runs/a": 0.1, "search:8:runs/a": 0.4, "old/best": 0.6, "new/best": 0.5}
    description = Description(simulations=16)
    run = write_run(tmp_path / "run", evaluations=[evaluation(3, scores=bots)], description=description)
    page, folder = run_page(run), panels(Library(tmp_path).page())
    shown = panels(page)
    assert page["tiles"][0][:3] == ("Rating", "30", "± 5 with 16 simulations")
    for title in ("Rating", "Score against the bots", "Who beats whom", "Frozen policies"):
        assert "rated with 16 simulations" in shown[title]["note"]
    for table in (shown["Active policies"], folder["Runs"]):
        assert column(table, "Rating") == ["30 ± 5 with 16 simulations"]
    assert folder["Rating"]["series"][0]["name"] == "run with 16 simulations"
    names = [each["name"] for each in shown["Score against the bots"]["series"]]
    assert names == ["search:512:a", "search:8:a", "old/best", "new/best"]
    assert sparring.status(run).simulations == 16


@pytest.mark.parametrize(
    ("algorithm", "section"), [("dqn", "dqn"), ("exact", "mixing"), ("python:a.py:A", "ppo")]
)
def test_only_the_section_that_the_algorithm_reads_is_listed(algorithm, section, tmp_path):
    keys = dict(panels(run_page(write_run(tmp_path, algorithm=algorithm)))["Settings"]["entries"])
    assert {key.partition(".")[0] for key in keys} & {"ppo", "dqn", "sac", "mixing"} == {section}


@pytest.mark.parametrize(
    ("settings", "logged"),
    [
        ({"algorithm": "dqn", "scheme": "nfsp"}, {"dqn/error", "nfsp/cross_entropy"}),
        ({"algorithm": "sac"}, {"sac/error", "sac/entropy", "sac/temperature"}),
        ({"curiosity": {}}, {"ppo/kl", "curiosity/reward", "curiosity/forward", "curiosity/inverse"}),
    ],
)
def test_an_algorithm_that_wraps_another_describes_both(settings, logged):
    setup, _ = set_up({"game": "rock_paper_scissors"} | settings, None, trust=False)
    assert logged <= set(setup.algorithm.describe().metrics)


class Idle(sparring.Algorithm):
    def start(self, spec, networks, key):
        return 0.0

    def improve(self, plan, numbers, weights, experience, key):
        return weights._replace(state=weights.state + 1), {"pull": weights.state, "spare": 7.0}

    def describe(self):
        return Description({"pull": PULL})


class Mistaken(Idle):
    def describe(self):
        return {"pull": PULL}


def test_a_description_of_the_wrong_type_is_refused():
    with pytest.raises(sparring.InputError, match=r"describe .* should give a `sparring\.Description`"):
        CheckedAlgorithm(refer(Mistaken), {}, "adam")


@pytest.mark.slow
def test_a_users_algorithm_is_shown_with_its_own_meanings(tmp_path):
    small_runs.train("rock_paper_scissors", tmp_path, 3, {"algorithm": Idle, "evaluation.games": 0})
    shown = panels(Library(tmp_path).page())
    assert (shown[PULL.title]["note"], shown[PULL.title]["series"][0]["y"]) == (PULL.meaning, [0, 1, 2])
    assert shown["user/spare"]["series"][0]["y"] == [7] * 3


@pytest.mark.slow
def test_all_that_alphazero_logs_has_a_meaning_and_its_ratings_name_their_simulations(tmp_path, capsys):
    experiment = {"game": "tic_tac_toe", "algorithm": "alphazero", "network": {"hidden": [16]}}
    small = {"alphazero.games": 16, "alphazero.simulations": 4, "evaluation.games": 8, "evaluation.bots": []}
    run = sparring.train(experiment, out=tmp_path, steps=4096, overrides=small)
    logged = {key for row in run.metrics() for key in row if key.startswith("alphazero/")}
    page = Library(tmp_path).page()
    charts = [each for each in panels(page).values() if each["kind"] == "lines"]
    assert len(logged) > 2
    assert logged <= {each["series"][0]["name"] for each in charts if each["note"]}
    assert next(tile for tile in page["tiles"] if tile.label == "Rating").unit.endswith("with 0 simulations")
    assert "with 0 simulations" in capsys.readouterr().err
    assert {key.partition(".")[0] for key, _ in panels(page)["Settings"]["entries"]} & {
        "ppo",
        "alphazero",
    } == {"alphazero"}
