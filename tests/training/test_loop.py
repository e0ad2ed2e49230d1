"""Gates, opponents, stages and callbacks, in whole runs."""

import shutil

import jax
import numpy as np
import pytest

import sparring
from sparring.policies.files import StoredPolicy
from sparring.runs.selection import stored_policy
from sparring.storage.tensors import digest
from sparring.training.schemes.gates import Either, Plateau, Spell, WinRate

from toys.small_runs import QUICK_START, UPDATE, GameLog, StopAt, answer, last, lesson, outcome, own, train
from toys.untrained_policies import save_small

GAME = "tic_tac_toe"
ONLY_THE_FOUNDER = {"matchmaker.latest": 0, "gate.every": "1G", "evaluation.games": 0}


def snapshot_updates(run):
    return [member.steps // UPDATE for member in run.members]


def test_the_step_gate_does_not_drift(tmp_path):
    assert snapshot_updates(train(GAME, tmp_path, 10, {"gate.every": 2.5 * UPDATE})) == [0, 3, 5, 8, 10]


def test_the_win_rate_gate_needs_the_rate_and_the_games():
    def opens(gate, scores, steps=1):
        tallies = np.equal.outer(scores, [1, 0.5, 0])
        return gate.opens(Spell.starting(0).extended(steps, tallies, np.zeros(0)))

    gate = WinRate(rate=0.6, games=5)
    assert opens(gate, [0, 0, 0, 1, 1, 1, 0, 0])
    assert not opens(gate, [1, 1, 1, 1])
    assert not opens(gate, [1, 1, 0.5, 0.5, 0])
    assert opens(WinRate(rate=0.6, games=5, draw=0.5), [1, 1, 0.5, 0.5, 0])
    either = Either(every=100, rate=0.6, games=5)
    assert [opens(either, *case) for case in (([0], 99), ([0], 100), ([1] * 5, 1))] == [False, True, True]


@pytest.mark.parametrize(
    ("returns", "frozen_after"),
    [
        ([0, 0, 0, 0, 0, 0, 0, 0, 0], 4),  # The first check never freezes.
        ([0, 0, 1, 1, 2, 2, 1.5, 2.6, 9], 8),
        ([5, 5, 0, 9, 9, 9, 9, 9, 9], 4),  # The comparison is of means, with the check before.
        (range(20), 11),  # The cap.
    ],
)
def test_the_plateau_rule(returns, frozen_after):
    gate, spell = Plateau(delta=0.1, every=20, least=10, most=110), Spell.starting(1005)
    for utility in returns:
        spell = spell.extended(spell.steps + 10, np.zeros((0, 3)), np.full(3, utility))
        if gate.opens(spell):
            break
    assert spell.length == 10 * frozen_after


def test_a_learner_is_frozen_exactly_when_it_has_won_enough(tmp_path):
    log = GameLog()
    settings = {"gate": {"kind": "win_rate", "rate": 0.6, "games": 100}, "matchmaker.latest": 0.2}
    run = train(GAME, tmp_path, 40, settings, callbacks=[log])
    expected, scores = [0], []
    for games in log.batches:
        scores += [score for score, name in zip(games.score, games.opponent, strict=True) if name != "@main"]
        if len(scores) >= 100 and scores[-100:].count(1) >= 60:
            expected, scores = [*expected, games.steps], []
    assert [member.steps for member in run.members] == expected
    assert 1 < len(expected) < 20


def test_the_users_own_rules(tmp_path):
    log = GameLog()
    gate = {"kind": "python", "factory": own("AfterGames"), "args": {"games": 150}}
    run = train(GAME, tmp_path / "run", 10, {"matchmaker": own("Oldest"), "gate": gate}, callbacks=[log])
    assert set(log.column("opponent")) == {"@0"}
    assert 3 <= len(run.members) <= 1 + len(log.column("score")) // 150
    with pytest.raises(sparring.InputError, match=r"Broken.shares \(.*small_runs.py\) should give 2 weights"):
        train(GAME, tmp_path / "broken", 1, {"matchmaker": own("Broken")})


def test_a_snapshot_that_leaves_the_window_starts_no_game_and_finishes_its_own(tmp_path):
    log = GameLog()
    settings = {"matchmaker": {"kind": "window", "size": 1, "latest": 0}, "gate.every": 3 * UPDATE}
    train(GAME, tmp_path, 9, settings, callbacks=[log])
    met = [set(games.opponent) for games in log.batches]
    assert [met[update] for update in (2, 3, 5, 8)] == [{"@0"}, {"@0", "@1"}, {"@1"}, {"@2"}]


def test_snapshots_stay_as_they_were_and_nothing_recompiles_as_they_join(tmp_path):
    traces, counts, hashes = [], [], {}

    class Watch:
        def on_snapshot(self, member, path):
            hashes[member.number] = digest(StoredPolicy.read(path).weights)

        def on_update(self, progress):
            counts.append(len(traces))

    def listen(event, *_, **__):
        if event.endswith("jaxpr_to_mlir_module_duration"):
            traces.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        stages = [
            {"name": "a", "steps": 8 * UPDATE},
            {"name": "b", "rewards": "team", "args": {"shaping": 0.5}},
        ]
        settings = {"gate.every": UPDATE, "stages": stages, "network.hidden": [7]}  # A shape of its own.
        run = train(lesson("Stall"), tmp_path, 24, settings, callbacks=[Watch()])
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
    assert counts[0] > 0
    assert counts == [counts[0]] * 24
    assert [digest(stored_policy(run, str(number)).weights) for number in range(25)] == list(hashes.values())
    assert len(set(hashes.values())) == 25
    assert run.members[-1].sha256 == run.status().weights_sha256


@pytest.mark.parametrize(("learning_rate", "least", "most"), [(0, 0.27, 0.33), (1e-2, 0, 0.12)])
def test_a_snapshot_samples_as_its_learner_did_whatever_that_learns_later(
    tmp_path, learning_rate, least, most
):
    """Both start out quitting at 0.3 a move. A greedy snapshot never would, and learning teaches not to."""
    start, log = tmp_path / "quitter.safetensors", GameLog()
    save_small(lesson("Stall"), start)
    stored = StoredPolicy.read(start)
    weights = {name: np.zeros_like(array) for name, array in stored.weights.items()}
    StoredPolicy(stored.header, weights | {"player.actor.bias": np.log(np.float32([0.7, 0.3]))}).write(start)
    settings = ONLY_THE_FOUNDER | {"start_from": str(start), "ppo.learning_rate": learning_rate}
    train(lesson("Stall"), tmp_path / "run", 40, settings, callbacks=[log])
    del log.batches[:25]
    score, length, team = map(log.column, ("score", "length", "team"))
    own_moves = (length + 1 - team) // 2
    assert (score == 1).sum() / (length - own_moves).sum() == pytest.approx(0.3, abs=0.03)
    assert least <= (score == 0).sum() / own_moves.sum() < most


def test_what_is_saved_or_exported_amid_games_against_a_snapshot_is_the_learner(tmp_path):
    folder, file = tmp_path / "run", tmp_path / "exported.safetensors"
    run = train(GAME, folder, 6, ONLY_THE_FOUNDER, callbacks=[StopAt(folder, 3)])
    sparring.export(run, file)
    # The same run with a gate at that step shows what the learner's weights were.
    founder, learner, _ = train(
        GAME, tmp_path / "twin", 6, ONLY_THE_FOUNDER | {"gate.every": 3 * UPDATE}
    ).members
    for path in (file, folder / "policy.safetensors"):
        assert digest(StoredPolicy.read(path).weights) == learner.sha256 != founder.sha256


@pytest.mark.slow
def test_bots_and_outside_policies_get_their_share_and_a_rating(tmp_path):
    outside = train(GAME, tmp_path / "outside", 30, {"network.hidden": [16, 16], "ppo.discount": 0.99})
    shares = {own("dice"): 0.1, f"{outside.path}@-1": 0.3, "scripted": 0.2}
    log = GameLog()
    run = train(
        GAME, tmp_path / "run", 30, {"opponents.fixed": shares, "evaluation.games": 128}, callbacks=[log]
    )
    for name, share in shares.items():
        met = log.column("opponent") == name
        assert met.mean() == pytest.approx(share, abs=0.02)
        assert met[-600:].mean() == pytest.approx(
            share, abs=0.06
        )  # By now the snapshots take turns in memory.
    assert len(run.members) > 2 * run.experiment["opponents"]["in_memory"]
    dice, trained, scripted = (run.rating(name).value for name in shares)
    assert abs(dice) < 60 < trained < scripted
    shutil.rmtree(outside.path)
    assert sparring.resume(run, steps=32 * UPDATE, trust=True, progress=False).status().steps == 32 * UPDATE


@pytest.mark.slow
def test_members_of_two_runs_play_in_a_fresh_process_when_the_runs_are_gone(tmp_path):
    for name, updates in (("weak", 1), ("strong", 30)):
        run = train(GAME, tmp_path / "run", updates, {"evaluation.games": 0}, seed=updates)
        max(run.path.glob("policies/*.safetensors")).rename(tmp_path / f"{name}.safetensors")
        shutil.rmtree(run.path)
    result = answer("match", GAME, "strong.safetensors", "weak.safetensors", cwd=tmp_path, env=QUICK_START)
    assert result["score"] > 0.6


@pytest.mark.parametrize(
    ("bot", "message"), [("cheat", "chose an illegal action"), ("crash", "raised ZeroDivisionError")]
)
def test_a_faulty_bot_is_named(bot, message):
    with pytest.raises(sparring.SparringError, match=f"small_runs.py:{bot} {message}"):
        sparring.match(GAME, "random", own(bot), games=4)


@pytest.mark.slow
def test_learners_side_by_side_meet_each_other_whatever_their_order_in_the_file(tmp_path):
    log = GameLog()
    first = train(GAME, tmp_path / "a", 12, {"learners": {"red": {}, "blue": {}}}, callbacks=[log])
    second = train(GAME, tmp_path / "b", 12, {"learners": {"blue": {}, "red": {}}}, callbacks=[GameLog()])
    owners = {f"@{member.number}": member.learner for member in first.members} | {
        "@red": "red",
        "@blue": "blue",
    }
    assert {owners[name] for name in log.column("opponent", "red")} == {"blue"}
    assert {owners[name] for name in log.column("opponent", "blue")} == {"red"}
    assert outcome(first) == outcome(second)
    assert len({member.sha256 for member in first.members}) == len(first.members) > 4


def test_learners_side_by_side_learn_only_from_their_own_decisions(tmp_path):
    """While nothing changes, a decision has a ratio of one only if the learner itself made it."""
    settings = {"learners": {"red": {}, "blue": {}}, "ppo.learning_rate": 0, "ppo.clip": 1e-5}
    rows = train(GAME, tmp_path, 4, settings | {"evaluation.games": 0}).metrics()
    assert [(row["learner"], row["ppo/clipped"]) for row in rows] == [("blue", 0), ("red", 0)] * 2
    assert all(row["ppo/entropy"] > 1 for row in rows)


def test_metrics_are_kept_by_team_and_by_opponent(tmp_path):
    log = GameLog()
    row = train(GAME, tmp_path, 3, {"matchmaker.latest": 0.5}, callbacks=[log]).metrics()[-1]
    games = log.batches[-1]
    mirror = np.array(games.opponent) == "@main"
    for name, chosen in (("self", mirror), ("past", ~mirror)):
        assert row[f"games/{name}"] == chosen.sum()
        assert row[f"score/{name}"] == pytest.approx(games.score[chosen].mean())
    for team in (0, 1):
        assert row[f"score/team_{team}"] == pytest.approx(games.score[games.team == team].mean())
        assert row[f"wins/team_{team}"] == pytest.approx(np.mean(games.score == (games.team == team)))
    assert row["utility/team_0"] == -row["utility/team_1"] != 0


@pytest.mark.slow
def test_seats_rotate_unless_the_learner_is_pinned(tmp_path):
    free, pinned = GameLog(), GameLog()
    train(lesson("Twice"), tmp_path / "free", 2, callbacks=[free])
    run = train(lesson("Twice"), tmp_path / "pinned", 30, {"learners.main.seat": 1}, callbacks=[pinned])
    assert free.column("team").mean() == 0.5
    assert set(pinned.column("team")) == {1}
    assert run.status().scores["random"] > 0.75


def test_mirror_games_move_no_elo_and_the_others_keep_its_sum(tmp_path):
    assert train(GAME, tmp_path / "mirror", 5, {"matchmaker": "latest"}).status().elo == 1200
    run = train(GAME, tmp_path / "past", 20, {"matchmaker.latest": 0, "gate.every": "1G"})
    assert run.status().elo > 1250
    assert run.status().elo + run.members[0].elo == pytest.approx(2400)
    assert sparring.load_policy(f"{run.path}@0").header.info["elo"] == run.members[0].elo


def test_shaping_changes_returns_and_no_result(tmp_path):
    plain, shaped = (
        train(
            {"name": lesson("Stall"), "args": {"shaping": bonus}},
            tmp_path / str(bonus),
            3,
            {"ppo.learning_rate": 0},
        )
        for bonus in (0.0, 5.0)
    )
    assert plain.status().learners == shaped.status().learners
    assert last(shaped, "return") > last(plain, "return") + 3
    assert last(shaped, "utility/team_0") == -last(shaped, "utility/team_1") != 0


def test_stages_end_by_steps_or_once_at_a_rating_and_callbacks_log_their_own_metrics(tmp_path):
    class Stages:
        def __init__(self):
            self.ends = []

        def on_stage_end(self, stage, steps):
            self.ends.append((stage, steps))
            return {"stages_done": len(self.ends)}

    stages, watch = (
        [{"name": "warm", "steps": 2 * UPDATE}, {"name": "climb", "rating": 200}, {"name": "rest"}],
        Stages(),
    )
    run = train(GAME, tmp_path, 40, {"stages": stages, "callbacks": [own("GameLog")]}, callbacks=[watch])
    reached = next(
        row["steps"] for row in run.metrics() if row["stage"] != "warm" and row.get("rating", 0) >= 200
    )
    assert watch.ends == [("warm", 2 * UPDATE), ("climb", reached), ("rest", 40 * UPDATE)]
    assert (last(run, "user/stages_done"), last(run, "user/longest")) == (3, 9)


def test_sides_can_take_turns(tmp_path):
    stages = [{"name": name, "steps": 3 * UPDATE, "train": [name]} for name in ("prey", "hunter")]
    run = train(lesson("Hunt"), tmp_path, None, {"stages": stages})
    assert [row["learner"] for row in run.metrics()] == ["prey"] * 3 + ["hunter"] * 3


def test_a_run_can_start_from_anothers_weights_with_new_counters(tmp_path):
    source = train(GAME, tmp_path / "source", 5)
    run = train(GAME, tmp_path / "run", 1, {"start_from": str(source.path), "ppo.learning_rate": 0})
    assert run.status().weights_sha256 == run.members[0].sha256 == source.status().weights_sha256
    assert run.status().steps == UPDATE
    assert run.status().elo + run.members[0].elo == pytest.approx(2400)
    assert sparring.check({"game": GAME, "start_from": str(source.path)})["network"]["hidden"] == [32]
    with pytest.raises(sparring.InputError, match=r"has another network.*hidden: \(32,\)"):
        train(GAME, tmp_path / "other", 1, {"start_from": str(source.path), "network.hidden": [8]})
