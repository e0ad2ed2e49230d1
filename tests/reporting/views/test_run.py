import json
import os
import re
import shlex
import socket
import time
from collections import Counter

import numpy as np
import pytest

import sparring
from sparring.metagame.elo import expected_score
from sparring.objects.registry import refer
from sparring.reporting.dashboard.library import Library
from sparring.reporting.views.document import to_json
from sparring.reporting.views.run import run_page
from sparring.runs.run import Run
from sparring.storage.lock import Lock

from toys import synthetic_runs
from toys.synthetic_runs import column, evaluation, panels, write_run


def latest_shares(stack):
    return {band["name"]: band["y"][-1] for band in stack["bands"] if band["y"][-1]}


def test_a_self_play_run_shows_what_applies_and_nothing_else(tmp_path):
    shown = panels(run_page(write_run(tmp_path)))
    assert set(shown) == {
        *("Rating", "Score against the bots", "Who beats whom", "Meta-Nash weights"),
        *("Whom the learner is playing", "Active policies", "Frozen policies"),
        *(
            "Steps a second",
            "Return",
            "Game length",
            "Entropy",
            "Value loss",
            "Settings",
            "Seed and versions",
        ),
    }
    rating = shown["Rating"]["series"][0]
    assert [rating[key][-1] for key in ("x", "low", "y", "high")] == [20_000, 185, 190, 195]
    assert set(shown["Steps a second"]["series"][0]["y"]) == {2000}
    assert latest_shares(shown["Whom the learner is playing"]) == {"itself": 0.8, "@0": 0.2}
    assert latest_shares(shown["Meta-Nash weights"]) == {"@2": 1}
    assert dict(shown["Seed and versions"]["entries"])["jax"] == "0.0.7"
    assert dict(shown["Settings"]["entries"])["gate.every"] == "1000"


def test_snapshots_that_met_only_bots_get_no_heat_map(tmp_path):
    shown = panels(run_page(write_run(tmp_path, pairings=[(f"@{n}/0", "random/0", 3, 4) for n in range(3)])))
    assert not {"Who beats whom", "Meta-Nash weights"} & set(shown)
    # 400 log10(3), and 1.96 * 400 / ln(10) / sqrt(4 * 3/4 * 1/4).
    assert column(shown["Frozen policies"], "Rating") == ["191 ± 393"] * 3


def test_the_nash_weights_of_a_ring_are_those_of_rock_paper_scissors(tmp_path):
    # Each weight is in proportion to the margin between the other two.
    ring = synthetic_runs.round_robin([[], [0.6], [0.3, 0.8]])
    stack = panels(run_page(write_run(tmp_path, pairings=ring)))["Meta-Nash weights"]
    assert latest_shares(stack) == pytest.approx({"@0": 3 / 6, "@1": 2 / 6, "@2": 1 / 6}, abs=1e-3)
    assert [band["y"][0] for band in stack["bands"]] == [0, 1, 0]


def test_an_agent_that_improves_is_not_pooled_with_its_weak_exploiters(tmp_path):
    ratings = [0 if n % 2 else 100 + 10 * n for n in range(40)]
    scores = [[expected_score(own, other) for other in ratings] for own in ratings]
    run = write_run(
        tmp_path,
        metrics=synthetic_runs.rows(40),
        members=40,
        lineages=("main", "main_exploiter"),
        pairings=synthetic_runs.round_robin(scores),
    )
    shown = panels(run_page(run))
    heat_map = shown["Who beats whom"]
    assert [heat_map["lineages"][row] for row in heat_map["rows"]] == ["main"] * 10 + ["main_exploiter"] * 10
    assert heat_map["rows"][:2] == ["@0..2", "@4..6"]
    assert heat_map["values"][1][0] == pytest.approx(expected_score(150, 110), abs=1e-3)
    weights = shown["Meta-Nash weights"]
    assert latest_shares(weights) == {"@36..38": 1}
    for band in weights["bands"]:
        since = min(steps for steps, share in zip(weights["x"], band["y"], strict=True) if share)
        assert since >= synthetic_runs.STEP * int(band["name"].rpartition(".")[2])


def test_chance_among_equals_does_not_look_like_a_cycle(tmp_path):
    noise = np.random.default_rng(0).binomial(64, 0.5, (12, 12)) / 64
    run = write_run(tmp_path, members=12, pairings=synthetic_runs.round_robin(noise, games=64))
    assert list(latest_shares(panels(run_page(run))["Meta-Nash weights"]).values()) == [1]


def test_the_page_leads_with_exploitability_where_it_is_known(tmp_path):
    history = [evaluation(0, 0.004, random=0.46, scores={"random": 0.5})]
    page = run_page(write_run(tmp_path, evaluations=history))
    first, second, *_ = page["tiles"]
    assert first == ("Exploitability", "0.004", "", "An equilibrium has 0, and random play 0.46.")
    assert second.note == "Not clearly above random, which an equilibrium need not be."
    assert page["sections"][0]["panels"][0]["title"] == "Exploitability"


@pytest.mark.parametrize(("stake", "words"), [(None, "1 for a win"), (13.0, "1 is 13 a game")])
def test_the_page_says_what_a_score_counts(stake, words, tmp_path):
    page = run_page(write_run(tmp_path, stake=stake))
    assert words in {tile.label: tile.note for tile in page["tiles"]}["Against random"]
    assert words in panels(page)["Score against the bots"]["note"]


def test_an_earlier_stages_exploitability_is_not_shown_as_the_runs(tmp_path):
    page = run_page(write_run(tmp_path, evaluations=[evaluation(0, 0.004), evaluation(1)]))
    assert "Exploitability" not in [tile.label for tile in page["tiles"]]


@pytest.mark.parametrize(
    ("rating", "note"),
    [
        (-90, "Below random."),
        (40, "Not clearly above random."),
        (130, "Not clearly above its first weights, at 70 ± 49."),
        (200, ""),
    ],
)
def test_a_rating_is_progress_only_if_its_interval_says_so(rating, note, tmp_path):
    history = [evaluation(0, rating=rating, rating_low=rating - 75, rating_high=rating + 75)]
    run = write_run(tmp_path, members=1, pairings=[("@0/0", "random/0", 120, 200)], evaluations=history)
    assert run_page(run)["tiles"][0] == ("Rating", str(rating), "± 75", note)


def test_a_psro_run_shows_its_own_table_and_mixtures(tmp_path):
    history = [evaluation(0, 0.5, {0: [1, 1]}), evaluation(1, 0.25, {0: [0.25, 0.25], 1: [0.75, 0.75]})]
    contents = {"members": 2, "pairings": [], "payoffs": [[0, -2], [2, np.nan]], **synthetic_runs.PSRO}
    shown = panels(run_page(write_run(tmp_path, evaluations=history, **contents)))
    assert shown["Who beats whom"]["values"] == [[0, -2], [2, None]]
    assert shown["Who beats whom"]["games"] == [[50, 50], [50, 0]]
    assert [band["y"] for band in shown["Meta-Nash weights"]["bands"]] == [[1, 0.25], [0, 0.75]]
    assert shown["Exploitability"]["series"][0]["y"] == [0.5, 0.25]


def test_each_side_has_its_own_weights(tmp_path):
    run = write_run(tmp_path, members=4, pairings=[], payoffs=np.ones((4, 4)), **synthetic_runs.PSRO)
    run.members[1].side = run.members[3].side = 1
    run.checkpoint().state.mixture = {0: [0.25, 0], 2: [0.75, 0], 3: [0, 1]}
    shown = panels(run_page(run))
    members, totals = shown["Frozen policies"], Counter()
    for side, weight in zip(column(members, "Side"), column(members, "Weight"), strict=True):
        totals[side] += weight["share"] if weight else 0
    assert totals == pytest.approx({"0": 1, "1": 1})
    assert "The rows are side 0, and the columns side 1." in shown["Who beats whom"]["note"]


def test_a_run_with_the_users_scheme_and_algorithm_shows_its_mixture_settings_and_faults(tmp_path):
    own = {"scheme": "python:/far/own.py:Champion", "algorithm": "python:/far/own.py:DualClip"}
    history = [evaluation(0, mixture={0: [1, 1]}), evaluation(1, mixture={2: [1, 1]})]
    metrics = synthetic_runs.rows(**{"ppo/entropy": lambda index: 0.5**index})
    page = run_page(write_run(tmp_path, evaluations=history, metrics=metrics, **own))
    shown = panels(page)
    assert page["subtitle"][1:3] == ["python:own.py:Champion", "python:own.py:DualClip"]
    assert latest_shares(shown["Meta-strategy"]) == {"@2": 1}
    assert shown["Rating"]["series"][0]["name"] == "mixture"
    assert "ppo.epochs" in dict(shown["Settings"]["entries"])
    assert "Raise ppo.entropy" in next(each["advice"] for each in page["diagnoses"])


@pytest.mark.parametrize(
    ("ending", "notice"),
    [("finished", None), ("stopped", "This run was stopped"), ("crashed", "This run ended without saving")],
)
def test_each_ending_looks_like_what_it_is(ending, notice, tmp_path):
    page = run_page(write_run(tmp_path, ending=ending))
    shown = [(each["title"], each["command"]) for each in page["notices"]]
    assert (page["state"], shown) == (ending, [(notice, f"sparring resume {tmp_path}")] if notice else [])


@pytest.mark.parametrize(
    "code",
    [{"callbacks": ["python:hooks.py:make"]}, {"game": "python:go.py:Go"}, {"gate": "python:gates.py:Mine"}],
)
def test_the_command_that_resumes_a_run_with_code_trusts_it(code, tmp_path):
    (notice,) = run_page(write_run(tmp_path / "a run", ending="crashed", **code))["notices"]
    assert shlex.split(notice["command"]) == ["sparring", "resume", str(tmp_path / "a run"), "--trust"]
    assert "runs the code" in notice["text"]


def test_a_run_that_was_given_objects_is_offered_no_command_that_would_fail(tmp_path):
    (notice,) = run_page(write_run(tmp_path, ending="stopped", callbacks=[refer(sparring.Callback)]))[
        "notices"
    ]
    assert notice["command"] == f"sparring.resume({str(tmp_path)!r}, objects=[...])"


def test_a_sweeps_run_is_left_to_the_sweep(tmp_path):
    (place,) = synthetic_runs.write_sweep(tmp_path, {0.1: []})
    (notice,) = run_page(write_run(place / "seed-0", ending="crashed"))["notices"]
    assert not notice["command"]
    assert f"sweep in {tmp_path}. Give the same sparring sweep command again" in notice["text"]


@pytest.mark.parametrize(
    ("host", "age", "state"),
    [("far", 5, "unknown"), ("far", 900, "crashed"), (socket.gethostname(), 5, "crashed")],
)
def test_a_run_that_another_machine_is_writing_is_not_called_crashed(host, age, state, tmp_path):
    write_run(tmp_path, ending="crashed")
    with Lock(tmp_path / "lock"):
        holder = (tmp_path / "lock").read_text().replace(f"on {socket.gethostname()}", f"on {host}")
    (tmp_path / "lock").write_text(holder)
    for name in ("lock", "metrics.jsonl"):
        os.utime(tmp_path / name, (time.time() - age,) * 2)
    page = Library(tmp_path).page()
    assert (page["state"], bool(page["notices"][0]["command"])) == (state, state == "crashed")


def test_a_run_with_no_data_shows_only_its_setup(tmp_path):
    write_run(tmp_path, ending=None)
    with Lock(tmp_path / "lock"):
        page = run_page(Run(tmp_path))
    assert (page["state"], page["notices"][0]["title"], page["tiles"]) == ("starting", "No data yet", [])
    assert [section["title"] for section in page["sections"]] == ["Setup"]


def test_workers_show_only_while_the_run_is_live(tmp_path):
    run = write_run(tmp_path, ending="crashed")
    worker = {"name": "w0", "host": "node", "pid": 7, "job": None, "silent_seconds": 2.2, "jobs_done": 5}
    activity = {"written": 0, "workers": [worker], "pending": ["@2 against @0"], "pending_count": 61}
    (tmp_path / "activity.json").write_text(json.dumps(activity))
    assert "Workers" not in panels(run_page(run))
    with Lock(tmp_path / "lock"):
        shown = panels(run_page(run))
    assert shown["Workers"]["rows"] == [["w0", "idle", "5", "2 s ago", "node", "7"]]
    assert column(shown["Pending match-ups"], "Job") == ["@2 against @0"]


def test_odd_numbers_and_a_half_written_line_break_nothing(tmp_path):
    metrics = synthetic_runs.rows(
        **{"user/odd": lambda i: [float("nan"), float("inf"), "text", None, 3][i % 5]}
    )
    run = write_run(tmp_path, metrics=metrics)
    whole = to_json(run_page(run))
    for name in ("metrics.jsonl", "evaluations.jsonl"):
        with (tmp_path / name).open("a") as file:
            file.write('{"steps": 21000, "retu')
    assert to_json(run_page(run)) == whole
    assert panels(json.loads(whole))["user/odd"]["series"][0]["y"] == [3] * 4


@pytest.mark.parametrize("log", ["metrics.jsonl", "evaluations.jsonl"])
def test_a_value_of_the_wrong_kind_in_a_log_breaks_nothing(log, tmp_path):
    history = [evaluation(i, 0.3, {0: [1, 1]}, 1.0, rivals={0: [0.5, 9]}) for i in range(12)]
    run = write_run(
        tmp_path, metrics=synthetic_runs.rows(12), evaluations=history, pairings=[], **synthetic_runs.PSRO
    )
    *earlier, last = (tmp_path / log).read_text().splitlines()
    for value in re.finditer(r'(?<=: )("\w+"|[-\d.]+|\[.*?]|{[^{]*?})', last):
        for odd in ("null", '"x"', "[]", "NaN"):
            line = last[: value.start()] + odd + last[value.end() :]
            (tmp_path / log).write_text("\n".join([*earlier, line, ""]))
            assert {"Rating", "Entropy"} <= set(panels(json.loads(to_json(run_page(run)))))


def test_a_page_does_not_grow_with_the_run(tmp_path):
    def size(members):
        pairings = [
            (f"@{n}/0", name, 40, 64) for n in range(members) for name in ("random/0", f"@{n // 2}/0")
        ]
        history = [evaluation(n, opponents={f"@{n}": 1.0}) for n in range(0, members, members // 100)]
        contents = {
            "metrics": synthetic_runs.rows(10 * members),
            "evaluations": history,
            "pairings": pairings,
        }
        return len(to_json(run_page(write_run(tmp_path / str(members), members=members, **contents))))

    assert size(1000) < 1.5 * size(100)
