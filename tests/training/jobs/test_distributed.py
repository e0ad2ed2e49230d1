"""The coordinator with workers. Real Ray is in tests/executors/test_ray.py."""

import subprocess

import numpy as np
import pytest

import sparring
from sparring.api import workers as workers_api
from sparring.policies.files import StoredPolicy
from sparring.storage.tensors import digest

from toys.small_runs import QUICK_START, UPDATE, GameLog, StopAt, flags, lesson, start_command, train
from toys.untrained_policies import save_small
from toys.worker_failures import Saboteur, Unreliable, audit, survivors

SAMPLED = {"payoffs": "sampled", "games": 64, "refresh": 2}
CREW = {"workers": 3, "evaluators": 2, "silence": 600}


@pytest.fixture
def unreliable(monkeypatch):
    executor = Unreliable(seed=0, losses=0.02)
    monkeypatch.setattr(workers_api, "open_executor", executor.opened)
    return executor


@pytest.mark.parametrize(
    "scheme",
    [
        {"kind": "pipeline", "populations": "per_seat", "workers": 2} | SAMPLED,
        {"kind": "pipeline", "restart": "member"} | SAMPLED,
        {"kind": "pipeline"},
        *({"kind": kind} | SAMPLED for kind in ("sequential", "naive", "dch", "rectified", "anytime")),
        {"kind": "league"},
    ],
    ids=lambda scheme: "-".join(map(str, scheme.values())),
)
@pytest.mark.slow
def test_late_lost_and_repeated_results_lose_nothing_and_count_once(tmp_path, unreliable, scheme):
    settings = {"scheme": scheme, "gate.every": 2 * UPDATE}
    run = train("kuhn_poker", tmp_path, 60, settings, callbacks=[StopAt(tmp_path, 25)], **CREW)
    run = sparring.resume(run, progress=False, workers=2, evaluators=0, silence=600)
    audit(run)
    assert run.status().steps == 60 * UPDATE <= unreliable.labels["PlayAndLearn"] * UPDATE
    assert len(run.members) > 3
    assert run.status().exploitability == pytest.approx(
        sparring.exploitability("kuhn_poker", run).exploitability
    )


@pytest.mark.slow
def test_one_learner_on_a_worker_learns_exactly_what_it_would_inline(tmp_path, unreliable):
    unreliable.losses = 0.1
    inline = train("kuhn_poker", tmp_path / "inline", 12, {"gate.every": 3 * UPDATE})
    crew, stop = {"workers": 1, "silence": 600}, StopAt(tmp_path / "remote", 5)
    remote = train(
        "kuhn_poker", tmp_path / "remote", 12, {"gate.every": 3 * UPDATE}, callbacks=[stop], **crew
    )
    assert remote.status().state == "stopped"
    remote = sparring.resume(remote, progress=False, **crew)
    audit(remote)
    assert [each.sha256 for each in remote.members] == [each.sha256 for each in inline.members]


@pytest.mark.slow
def test_a_workers_time_for_compiling_is_counted_once(tmp_path):
    class Compiling(list):
        def on_update(self, progress):
            self.append(progress.position.compile_seconds)

    settings = {"gate.every": "1M", "evaluation.every": "1M", "evaluation.games": 0}
    train("kuhn_poker", tmp_path, 20, settings, callbacks=[seconds := Compiling()], workers=1, evaluators=0)
    assert seconds[0] > 0  # It is known by the end of the update that it held up.
    assert seconds[10] == seconds[-2]


@pytest.mark.slow
def test_stages_end_on_time_with_learners_in_parallel(tmp_path, unreliable):
    stages = [{"name": "first", "steps": 5 * UPDATE}, {"name": "second", "learners": ["prey"]}]
    run = train(
        lesson("Hunt"), tmp_path, 9, {"stages": stages, "evaluation.games": 0}, workers=2, silence=600
    )
    audit(run)
    assert [row["stage"] for row in run.metrics()] == ["first"] * 5 + ["second"] * 4
    assert {row["learner"] for row in run.metrics()[5:]} == {"prey"}


@pytest.mark.slow
def test_a_hosted_game_is_stepped_in_shards_whose_games_outlast_an_update(tmp_path):
    log, game = GameLog(), "pettingzoo:pettingzoo.classic.tictactoe_v3"
    settings = {"ppo.length": 4, "opponents.fixed": {"random": 1}, "evaluation.games": 0}
    run = train(game, tmp_path, 30, settings, callbacks=[log], workers=2, evaluators=0)
    audit(run)
    assert log.column("length").sum() > run.status().steps - 64 * 9
    assert np.mean(log.column("score")[-400:]) > 0.7


def test_every_shards_first_rollout_is_played_by_the_weights_that_were_loaded(tmp_path, unreliable):
    """Nothing is learned, so a ratio differs from one only where other weights made the decision."""
    game, start = "pettingzoo:pettingzoo.classic.tictactoe_v3", tmp_path / "start.safetensors"
    save_small(game, start)
    settings = {"ppo.length": 4, "opponents.fixed": {"random": 1}, "evaluation.games": 0}
    settings |= {"start_from": str(start), "ppo.learning_rate": 0, "ppo.clip": 1e-3}
    crew = {"workers": 2, "evaluators": 0, "silence": 600}
    run = train(game, tmp_path / "run", 0.5, settings, **crew)
    run = sparring.resume(run, steps=UPDATE, progress=False, **crew)
    assert run.status().weights_sha256 == digest(StoredPolicy.read(start).weights)
    assert [row["ppo/clipped"] for row in run.metrics()] == [0, 0]
    assert unreliable.labels["Play"] >= 2 * 2


@pytest.mark.slow
def test_real_workers_and_the_coordinator_can_be_killed_and_frozen(tmp_path):
    def start(*arguments):
        return start_command(*arguments, env=QUICK_START, stdout=subprocess.DEVNULL, stderr=None)

    settings = {"scheme": {"kind": "pipeline", "workers": 2} | SAMPLED, "gate": {"every": 20 * UPDATE}}
    saboteur = Saboteur(start, tmp_path, ["--workers", 2, "--silence", 5], seed=0)
    saboteur.train("kuhn_poker", "--steps", "1G", *flags(settings | {"checkpoint.seconds": 0.5}))
    try:
        for harm in ("kill learner", "freeze evaluator"):
            saboteur.harm(harm)
        check_a_live_run(tmp_path)
        audit(saboteur.finish())
    finally:
        saboteur.process.kill()
    assert not survivors(saboteur.former_workers)


def check_a_live_run(folder):
    shown = start_command("status", folder).communicate()[0]
    assert all(word in shown for word in ("learner-1", "evaluator-0", "s ago", "pending"))
    assert sparring.match("kuhn_poker", f"{folder}@worker_1", f"{folder}@0", games=64).games == 64


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"evaluators": 2}, "--evaluators is for workers"),
        ({"workers": 0}, "--workers 0: should be at least 1"),
        ({"workers": 1, "cpus": 0}, "--cpus 0"),
        ({"workers": 1, "silence": -1}, "--silence -1"),
    ],
)
def test_an_impossible_crew_is_refused_before_there_is_a_folder(tmp_path, options, message):
    with pytest.raises(sparring.InputError, match=message):
        train("kuhn_poker", tmp_path / "run", 1, **options)
    assert not (tmp_path / "run").exists()
