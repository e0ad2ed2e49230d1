import json

import numpy as np
import onnxruntime
import pyspiel
import pytest
from open_spiel.python.algorithms import exploitability
from open_spiel.python.policy import tabular_policy_from_callable
from typer.testing import CliRunner

import sparring
from sparring.cli.main import app
from sparring.exact import enumeration
from sparring.reporting.views.run import run_page

from toys.enumerable_games import Guess
from toys.small_runs import StopAt, outcome, train

KUHN = "openspiel:kuhn_poker"


@pytest.fixture(scope="module")
def kuhn(tmp_path_factory):
    return sparring.solve(KUHN, out=tmp_path_factory.mktemp("kuhn"), progress=False)


def by_openspiel(name, run):
    """Measure the stored network as it plays, with none of Sparring's trees."""
    game, policy = pyspiel.load_game(name.removeprefix("openspiel:")), sparring.load_policy(run)

    def probabilities(state):
        seen = state.information_state_tensor(), state.legal_actions_mask()
        return dict(enumerate(policy.probabilities(*seen, seat=state.current_player())))

    return (
        exploitability.nash_conv(game, tabular_policy_from_callable(game, probabilities)) / game.num_players()
    )


def test_it_ends_as_soon_as_it_meets_the_target_and_openspiel_agrees(kuhn):
    status, figures = sparring.status(kuhn), [row["exploitability"] for row in kuhn.metrics()]
    assert (status.state, status.steps, status.diagnoses) == ("finished", status.budget, [])
    assert figures[-1] <= 0.001 < min(figures[:-1])
    assert status.exploitability == pytest.approx(by_openspiel(KUHN, kuhn), abs=1e-6)
    assert status.exploitability == pytest.approx(sparring.exploitability(KUHN, kuhn).exploitability)
    assert [member.steps for member in kuhn.members[:5]] == [0, 10, 20, 40, 80]
    assert run_page(kuhn)["tiles"][0].figure == f"{status.exploitability:.3g}"


def test_the_export_bluffs_a_third_of_the_second_seats_jacks(kuhn, tmp_path):
    sparring.export(kuhn, tmp_path / "kuhn.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "kuhn.onnx")
    seen = {
        "observation": np.int8([[0, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0]]),
        "legal": np.ones((1, 2), bool),
    }
    (found,) = session.run(["probabilities"], seen)
    assert found[0] == pytest.approx([2 / 3, 1 / 3], abs=0.02)


def test_a_stopped_run_is_usable_and_resumes_exactly(kuhn, tmp_path):
    experiment = {"game": KUHN, "algorithm": "cfr"}
    stopped = sparring.train(experiment, out=tmp_path, callbacks=[StopAt(tmp_path, 3)], progress=False)
    assert (stopped.status().state, stopped.status().steps) == ("stopped", 30)
    assert stopped.status().exploitability == pytest.approx(
        sparring.exploitability(KUHN, stopped).exploitability
    )
    assert outcome(sparring.resume(tmp_path, progress=False)) == outcome(kuhn)
    further = sparring.resume(tmp_path, steps=1000, progress=False).status()
    assert (further.steps, further.exploitability < kuhn.status().exploitability) == (1000, True)


def test_the_command_solves_a_table_with_unequal_sides(tmp_path):
    (tmp_path / "table.csv").write_text("2,-1,5\n-1,1,4\n")
    command = [
        "solve",
        str(tmp_path / "table.csv"),
        "--target",
        "1e-4",
        "--out",
        str(tmp_path / "run"),
        "--json",
    ]
    result = CliRunner().invoke(app, command)
    assert json.loads(result.stdout)["exploitability"] <= 1e-4
    assert "has about 7 nodes" in result.stderr
    policy = sparring.load_policy(tmp_path / "run")
    assert policy.probabilities([1], seat="row") == pytest.approx([0.4, 0.6], abs=1e-3)
    assert policy.probabilities([1], seat="column") == pytest.approx([0.4, 0.6, 0], abs=1e-3)


def test_a_game_of_the_users_with_one_seat(tmp_path):
    policy = sparring.load_policy(sparring.solve(Guess(), out=tmp_path, progress=False))
    assert [policy.act([coin, 1, 0], [1, 1], greedy=True) for coin in (0, 1)] == [5, 6]


def test_three_players_get_their_steps_and_an_honest_figure(tmp_path, caplog):
    run = sparring.solve(game := f"{KUHN}(players=3)", steps=20, out=tmp_path, progress=False)
    assert run.status().exploitability == pytest.approx(by_openspiel(game, run), abs=1e-6)
    assert "has not reached 0.001" in caplog.text


@pytest.mark.parametrize(
    ("game", "options", "problem"),
    [
        (f"{KUHN}(players=3)", {}, "since it has 3 players.*--steps"),
        ("openspiel:matrix_pd", {}, "no constant sum.*--steps"),
        ("openspiel:dark_hex(board_size=2)", {}, "do not show all that a seat has seen.*--steps"),
        ("openspiel:deep_sea", {"steps": 10}, "cannot be solved: it has imperfect recall"),
        ("openspiel:tiny_hanabi", {"steps": 10}, "team-mates"),
        ("tennis", {}, "are continuous"),
        ("connect_four", {}, "more than 4,000,000 nodes. Raise the limit with --tree-limit"),
        (KUHN, {"tree_limit": 53}, "more than 53 nodes"),
        (KUHN, {"target": float("nan")}, "--target nan"),
    ],
)
def test_a_refusal_says_why_and_writes_nothing(tmp_path, game, options, problem):
    with pytest.raises(sparring.InputError, match=problem):
        sparring.solve(game, out=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_a_tree_past_the_limit_is_measured_and_not_built(tmp_path, monkeypatch):
    monkeypatch.delattr(enumeration, "openspiel_histories")
    with pytest.raises(sparring.InputError, match=r"more than 100,000 nodes \(about 3\d0,000\)"):
        sparring.solve("openspiel:liars_dice", tree_limit="100k", out=tmp_path)


@pytest.mark.parametrize("key", ["scheme", "shaping"])
def test_settings_that_would_be_ignored_are_refused(key):
    with pytest.raises(sparring.InputError, match=f"{key}: cfr solves the whole game"):
        sparring.check({"game": KUHN, "algorithm": "cfr", key: {"scheme": "league", "shaping": 0.5}[key]})


@pytest.mark.slow
def test_a_learner_cannot_beat_it_as_a_fixed_opponent(kuhn, tmp_path):
    run = train(KUHN, tmp_path, 20, {"opponents.fixed": {str(kuhn.path): 1.0}, "evaluation.games": 0})
    assert sparring.match(KUHN, run, kuhn, games=20_000).mean_return < 0.02


def test_a_table_leaves_the_method_and_the_network_as_they_would_be(kuhn):
    afresh, started = (
        sparring.check({"game": KUHN} | start) for start in ({}, {"start_from": str(kuhn.path)})
    )
    assert (started["algorithm"], started["network"]) == (afresh["algorithm"], afresh["network"])


@pytest.mark.slow
def test_a_network_that_starts_from_it_is_nearly_as_hard_to_exploit(kuhn, tmp_path):
    run = train(KUHN, tmp_path, 1, {"start_from": str(kuhn.path), "evaluation.games": 0})
    assert run.experiment["network"]["trunk"] == "mlp"
    assert run.members[0].exploitability < 0.005


def test_seats_that_share_a_policy_get_the_symmetric_equilibrium(tmp_path):
    # In this game of Chicken, daring a tenth of the time leaves the other indifferent.
    args = {"payoffs": [[0, -1], [1, -10]], "column_payoffs": [[0, 1], [-1, -10]]}
    run = sparring.solve("matrix", game_args=args, steps=2000, out=tmp_path, progress=False)
    assert run.status().exploitability <= 0.001
    assert sparring.load_policy(run).probabilities([1]) == pytest.approx([0.9, 0.1], abs=0.02)
