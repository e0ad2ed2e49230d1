"""`record`, `play --record`, `imitate`, and the `imitation` section."""

import json
import shutil

import numpy as np
import pytest

import sparring

from toys import logs, small_runs
from toys.small_runs import FOLDER, StopAt, lesson, outcome, own
from toys.sweeps import command
from toys.unity_build import build, wire
from toys.unity_build.agents import Behaviour, Sensor
from toys.unity_demos import write_demo

SMALL = {"network.hidden": [32], "imitation.minibatch": 64}
UPDATE = 16 * 64
ARCHERY = f"python:{FOLDER / 'mixed_actions.py'}:Archery"
LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


def imitate(game, file, out, updates=10, settings=None, **options):
    settings = SMALL | (settings or {})
    return sparring.imitate(
        game, file, out=out, steps=updates * UPDATE, overrides=settings, progress=False, **options
    )


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    """A bot that takes the last empty square, against random moves. Only its own decisions are kept."""
    path = tmp_path_factory.mktemp("log") / "last.jsonl"
    sparring.record("tic_tac_toe", own("last_legal"), "random", games=300, first_only=True, out=path)
    return path


@pytest.fixture(scope="module")
def fit(log, tmp_path_factory):
    return imitate("tic_tac_toe", log, tmp_path_factory.mktemp("fit") / "run")


def agreement(policy, log):
    lines, policy = logs.read(log)[:200], sparring.load_policy(policy)
    return np.mean(
        [policy.probabilities(each["observation"], each["legal"])[each["action"]] for each in lines]
    )


def test_a_log_holds_whole_games_by_the_rules_and_is_never_replaced(tmp_path):
    arguments = "record", "tic_tac_toe", "random", "--games", 300, "--out", (path := tmp_path / "a.jsonl")
    printed, lines = json.loads(command(*arguments, "--json")), logs.read(path)
    assert printed == {"path": str(path), "games": 300, "decisions": len(lines)}
    assert list(lines[0]) == ["game", "seat", "observation", "legal", "action"]
    for game in range(300):
        stones = np.zeros((2, 9), int)
        for turn, line in enumerate(each for each in lines if each["game"] == game):
            assert not stones[:, LINES].all(axis=2).any()
            seat = turn % 2
            assert (line["seat"], line["legal"]) == (seat, (~stones.any(axis=0)).tolist())
            assert np.reshape(line["observation"], (9, 2)).T.tolist() == stones[[seat, 1 - seat]].tolist()
            stones[seat, line["action"]] = 1
        assert stones.sum() == 9 or stones[:, LINES].all(axis=2).any()
    assert "never replaced" in command(*arguments, status=2)
    assert logs.read(path) == lines


def test_play_records_the_persons_own_decisions_even_if_they_leave(tmp_path, monkeypatch):
    typed = iter(["check", "quit"])
    monkeypatch.setattr("builtins.input", lambda prompt: next(typed))
    sparring.play("kuhn_poker", own("first_legal"), games=3, seed=0, record=(path := tmp_path / "me.jsonl"))
    assert [(line["game"], line["seat"], line["action"]) for line in logs.read(path)] == [(0, 0, 0)]
    with pytest.raises(sparring.InputError, match="never replaced"):
        sparring.play("kuhn_poker", "random", record=path)


def test_the_fitted_policy_follows_the_log_and_is_a_run_without_a_value(fit, log):
    lines = logs.read(log)
    assert all(line["action"] == np.flatnonzero(line["legal"])[-1] for line in lines)
    assert (fit.decisions, fit.roles["player"]["held_out_games"]) == (len(lines), 30)
    assert fit.accuracy > 0.95
    assert fit.chance == pytest.approx(np.mean([1 / sum(line["legal"]) for line in lines]), abs=0.05)
    assert agreement(fit, log) > 0.9
    assert sparring.check(fit)["state"] == "finished"
    assert not sparring.status(fit).diagnoses
    with pytest.raises(sparring.InputError, match="has no value"):
        sparring.load_policy(fit).value(lines[0]["observation"])


def test_the_accuracy_is_of_games_that_were_never_fitted(tmp_path):
    """Each game repeats one arbitrary decision, so a split by lines would give an accuracy near 1."""
    random, lines = np.random.default_rng(0), []
    for game in range(200):
        line = {"observation": random.integers(2, size=(3, 3, 2)).tolist(), "action": int(random.integers(9))}
        lines += [line | {"game": game, "seat": 0, "legal": None}] * 10
    result = imitate("tic_tac_toe", logs.write(tmp_path / "a.jsonl", lines), tmp_path / "run", 30)
    rows = sparring.load_run(result).metrics()
    assert rows[-1]["imitation/loss"] < 1
    assert result.accuracy < 0.4
    assert result.loss < rows[-1]["imitation/validation_loss"] - 0.5  # Weights from before it overfitted.


def test_a_fit_that_is_stopped_resumes_exactly(fit, tmp_path):
    experiment, run = sparring.load_run(fit).path / "experiment.yaml", tmp_path / "run"
    assert sparring.train(experiment, out=run, callbacks=[StopAt(run, 4)]).status().steps == 4 * UPDATE
    assert outcome(sparring.resume(run)) == outcome(sparring.load_run(fit))


@pytest.mark.slow
def test_mixed_actions_are_imitated_in_the_games_units(tmp_path):
    sparring.record(ARCHERY, "scripted", games=300, out=tmp_path / "a.jsonl")
    result = imitate(ARCHERY, tmp_path / "a.jsonl", tmp_path / "run", 60)
    assert (result.accuracy, result.chance) == (1, None)
    assert sparring.match(ARCHERY, result, "random", games=200).mean_return > 0.9


@pytest.mark.slow
def test_only_memory_follows_a_player_who_recalls(tmp_path):
    random, lines = np.random.default_rng(0), []
    for game, seat in np.ndindex(200, 2):
        pair = int(random.integers(2))
        for turn, (seen, action) in enumerate([(pair, 0), (2, 2 * pair + 1), (2, 2 * pair)]):
            lines.append({"turn": turn, "game": game, "seat": seat, "observation": seen, "action": action})
    lines = [line | {"legal": None} for line in sorted(lines, key=lambda line: line["turn"])]
    file, game = logs.write(tmp_path / "a.jsonl", lines), lesson("Recall")
    assert imitate(game, file, tmp_path / "without").accuracy < 0.7
    assert imitate(game, file, tmp_path / "with", 30, {"imitation.length": 8}, memory=16).accuracy == 1
    player = sparring.load_policy(tmp_path / "with").start(greedy=True)
    assert [player.act(seen, [1] * 4) for seen in (1, 2, 2)] == [0, 3, 2]


@pytest.mark.slow
def test_a_side_that_the_log_lacks_is_not_delivered(tmp_path):
    sparring.record(lesson("Hunt"), "random", games=20, out=tmp_path / "all.jsonl")
    lines = logs.read(tmp_path / "all.jsonl")
    assert [line["seat"] for line in lines] == [0, 1, 2] * 20
    prey = logs.write(tmp_path / "prey.jsonl", lines[1::3])
    assert sparring.load_policy(imitate(lesson("Hunt"), prey, tmp_path / "run", 1)).roles == ("prey",)


def test_a_bad_line_leaves_no_run_behind(log, tmp_path):
    file = logs.write(tmp_path / "a.jsonl", [*logs.read(log)[:2], "{}"])
    message = command("imitate", "tic_tac_toe", log, file, "--out", tmp_path / "run", status=2)
    assert message.startswith(f"Error: {file}, line 3: it lacks `game`")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"algorithm": "dqn"}, "dqn has no policy loss"),
        ({"algorithm": "imitation", "scheme": "nfsp"}, "plays no games"),
        ({"algorithm": "imitation", "imitation": None}, "needs recorded decisions"),
        ({"imitation": {"files": "gone.jsonl"}}, "no file .*gone.jsonl"),
    ],
)
def test_what_cannot_imitate_is_refused(log, settings, problem):
    with pytest.raises(sparring.InputError, match=problem):
        sparring.check({"game": "tic_tac_toe", "imitation": {"files": str(log)}} | settings)


def near(log, out, weight, updates=12, **options):
    settings = {"imitation": {"files": [str(log)], "weight": weight, "minibatch": 64}, "evaluation.games": 0}
    return small_runs.train("tic_tac_toe", out, updates, settings, **options)


@pytest.mark.slow
def test_the_section_keeps_self_play_near_the_log_for_as_long_as_its_weight_lasts(log, tmp_path):
    weights = {"none": 0, "kept": 1, "faded": {"start": 1, "end": 0, "over": 0.3}}
    runs = {name: near(log, tmp_path / name, weight, 60) for name, weight in weights.items()}
    found = {name: agreement(run, log) for name, run in runs.items()}
    assert found["none"] < 0.4
    assert found["kept"] > 0.85
    assert found["faded"] < found["kept"] - 0.05
    kept, none = (small_runs.last(runs[name], "imitation/loss") for name in ("kept", "none"))
    assert kept < none / 4


@pytest.mark.slow
def test_the_section_resumes_exactly_works_on_workers_and_knows_its_files(log, tmp_path):
    shutil.copy(log, mine := tmp_path / "mine.jsonl")
    whole, stopped = near(mine, tmp_path / "whole", 1), tmp_path / "stopped"
    near(mine, stopped, 1, callbacks=[StopAt(stopped, 5)])
    assert outcome(sparring.resume(stopped)) == outcome(whole)
    on_worker = near(mine, tmp_path / "worker", 1, workers=1, evaluators=0)
    assert on_worker.status().weights_sha256 == whole.status().weights_sha256
    logs.write(mine, logs.read(log)[1:])
    with pytest.raises(sparring.InputError, match=r"mine\.jsonl has changed"):
        sparring.resume(stopped, steps=10**5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "section"),
    [("sac", {"games": 64, "length": 8}), ("alphazero", {"games": 32, "simulations": 2, "minibatch": 128})],
)
def test_other_algorithms_are_kept_near_the_log_too(log, tmp_path, algorithm, section):
    def trained(weight):
        experiment = {"game": "tic_tac_toe", "algorithm": algorithm, algorithm: section, "steps": 6144}
        experiment |= {"imitation": {"files": str(log), "weight": weight}, "evaluation": {"games": 0}}
        return sparring.train(experiment, out=tmp_path / str(weight), overrides=SMALL, progress=False)

    assert agreement(trained(10), log) > 0.6 > 0.4 > agreement(trained(0), log)


@pytest.mark.slow
def test_a_stopped_fit_says_so_and_goes_on_under_other_settings(log, tmp_path):
    (tmp_path / "stopper.py").write_text(
        f"from toys.small_runs import StopAt\nmake = lambda: StopAt({str(tmp_path / 'run')!r}, 2)"
    )
    settings = {"callbacks": [f"python:{tmp_path / 'stopper.py'}:make"], "seed": 3}
    with pytest.raises(sparring.SparringError, match=r"stopped before its end\. `sparring resume"):
        imitate("tic_tac_toe", log, tmp_path / "run", settings=settings, trust=True)
    options = {"overrides": {"checkpoint.keep": 5}, "out": tmp_path / "copy", "trust": True}
    copy = sparring.resume(tmp_path / "run", progress=False, **options)
    assert (copy.status().state, copy.experiment["seed"]) == ("finished", 3)


@pytest.mark.slow
def test_ppo_holds_an_imitated_policy_still_while_its_critic_learns(fit, log, tmp_path):
    resolved = sparring.check({"game": "tic_tac_toe", "start_from": fit.run})["ppo"]
    assert (resolved["warmup"], resolved["learning_rate"]["start"]) == (8 * 256 * 32, 3e-4)
    assert sparring.check({"game": "tic_tac_toe", "algorithm": "ppo"})["ppo"]["warmup"] == 0

    def trained(warmup):
        settings = {"start_from": fit.run, "ppo.warmup": warmup * small_runs.UPDATE, "evaluation.games": 0}
        return small_runs.train("tic_tac_toe", tmp_path / str(warmup), 10, settings)

    held, free = trained(40), trained(0)
    assert agreement(held, log) == agreement(fit, log) > agreement(free, log) + 0.1
    errors = [row["ppo/value"] for row in held.metrics()]
    assert errors[-1] < errors[0] / 2
    assert sparring.load_policy(held).value(np.zeros((3, 3, 2))) != 0


@pytest.mark.slow
def test_a_demo_file_is_imitated_for_a_unity_build(tmp_path):
    sensor, targets = Sensor("VectorSensor", [2]), np.linspace(-0.8, 0.8, 100).tolist()
    episodes = [[(sensor.floats(wire.floats([target, 0])), [], [target])] * 2 for target in targets]
    demo = write_demo(tmp_path / "Aim.demo", Behaviour("Aim?team=0", (), 1), episodes)
    result = imitate(f"unity:{build(tmp_path, 'aim')}", demo, tmp_path / "run", 20)
    assert (result.decisions, result.accuracy) == (100, 1)
