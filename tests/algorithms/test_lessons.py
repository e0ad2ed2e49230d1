"""Each feature has a task that it solves, and a control that fails without it."""

import numpy as np
import pytest

import sparring

from toys import small_runs
from toys.small_runs import last, lesson


def train(game, out, updates, settings=None):
    """Without the rating games, which cost more than these lessons do."""
    return small_runs.train(game, out, updates, {"evaluation.games": 0} | (settings or {}))


@pytest.mark.slow
def test_a_seat_that_moves_twice_running_learns_both_moves(tmp_path):
    run = train(lesson("Twice"), tmp_path, 30)
    result = sparring.match(lesson("Twice"), run, "random")
    # Perfect play draws only when random play is perfect too, one game in four.
    assert result.score_by_team == pytest.approx({0: 0.875, 1: 0.875}, abs=0.04)


@pytest.mark.slow
def test_two_against_one_gives_each_side_a_learner_a_pool_and_a_rating(tmp_path):
    run = small_runs.train(lesson("Hunt"), tmp_path, 40, {"gate.every": 2048})
    learners = run.status().learners
    assert {name: learner.steps for name, learner in learners.items()} == {"hunter": 10240, "prey": 10240}
    assert [member.learner for member in run.members] == ["hunter", "prey"] * 6
    assert all(learner.rating > 200 for learner in learners.values())
    assert run.rating("random", side=0).value == run.rating("random", side=1).value == 0
    result = sparring.match(lesson("Hunt"), run, "random")
    assert result.score_by_team == pytest.approx({0: 1 - 1 / 8, 1: 1 - 1 / 18}, abs=0.04)
    hunters, prey = f"{tmp_path}@10", f"{tmp_path}@11"
    assert list(sparring.match(lesson("Hunt"), prey, hunters).score_by_team) == [1]
    with pytest.raises(sparring.InputError, match="cannot fill the seats"):
        sparring.match(lesson("Hunt"), hunters, hunters)


@pytest.mark.slow
@pytest.mark.parametrize(("loss", "lies"), [(["sender", "receiver"], True), (["sender"], False)])
def test_a_gradient_reaches_a_sender_only_through_its_frozen_receiver(tmp_path, loss, lies):
    deceive = {"name": "deceive", "train": ["sender"], "loss": loss, "advantages": {"receiver": "sender"}}
    settings = {
        "network.messages": {"size": 16, "hidden": [32], "links": "everyone"},
        "matchmaker": "latest",
        # A ReLU that has died, or a receiver that is certain, passes no gradient for one of the secrets.
        "network.activation": "tanh",
        "ppo.entropy": 0.8,
        "ppo.learning_rate": 3e-3,
        "stages": [{"name": "agree", "steps": 7680}, deceive | {"args": {"deceit": 1.0}}],
    }
    run = train(lesson("Signal"), tmp_path / "run", 55, settings)
    agreed = sparring.load_policy(f"{run.path}@agree")
    final = sparring.load_policy(run)

    def believed(policy):
        guesses = [
            policy.start(seed=i).act_together({"sender": i % 2, "receiver": 0})["receiver"]
            for i in range(100)
        ]
        return np.mean(np.array(guesses) == np.arange(100) % 2)

    assert believed(agreed) > 0.8
    # A message that is only spoilt leaves the receiver right half the time. A lie must flip both secrets.
    assert believed(final) < 0.1 if lies else believed(final) > 0.8
    frozen = [np.asarray(policy.networks["receiver"].actor.weight) for policy in (agreed, final)]
    assert frozen[0].tobytes() == frozen[1].tobytes()


@pytest.mark.slow
@pytest.mark.parametrize(("memory", "success"), [(16, 1.0), (0, 0.5)])
def test_a_masked_recall_needs_memory(tmp_path, memory, success):
    run = train(lesson("Recall"), tmp_path, 80, {"network.memory": memory})
    assert last(run, "return") == pytest.approx(success, abs=0.15)
    # Here it plays as a frozen opponent does, from either seat, and game after game.
    assert sparring.match(lesson("Recall"), run, run).mean_return == pytest.approx(success, abs=0.06)
    if memory:
        policy = sparring.load_policy(run)
        for pair in (0, 1):
            player = policy.start(greedy=True)
            assert [player.act(seen, [0, 1, 0, 1]) for seen in (pair, 2, 2)][-1] in (1, 3)
            player = policy.start(greedy=True)
            player.act(pair, [1, 1, 1, 1]), player.act(2, [1, 1, 1, 1])
            assert player.act(2, [0, 1, 0, 1]) == 2 * pair + 1
        with pytest.raises(sparring.InputError, match="has memory"):
            policy.act(0)


@pytest.mark.parametrize("truncates", [True, False])
def test_only_a_truncated_game_is_bootstrapped(tmp_path, truncates):
    game = {"name": lesson("Annuity"), "args": {"truncates": truncates}}
    run = small_runs.train(game, tmp_path, 60, {"ppo.discount": 0.95, "ppo.entropy": 0.2})
    goes_on = sparring.load_policy(run).probabilities(0)[1]
    assert goes_on > 0.9 if truncates else goes_on < 0.3
    assert run.status().rating is None


@pytest.mark.parametrize("normalise", [True, False])
def test_continuous_actions_on_huge_observations_need_the_normaliser(tmp_path, normalise):
    run = train(lesson("Aim"), tmp_path, 50, {"network.normalise": normalise})
    miss = -sparring.match(lesson("Aim"), run, "random", greedy=True).mean_return
    assert miss < 0.15 if normalise else miss > 0.6


@pytest.mark.parametrize(("critic", "explained"), [("central", True), ("separate", False)])
def test_only_a_central_critic_explains_what_is_in_the_global_state(tmp_path, critic, explained):
    game = {"name": lesson("Aim"), "args": {"luck": 3.0}}
    error = last(
        train(game, tmp_path, 30, {"network.normalise": True, "network.critic": critic}), "ppo/value"
    )
    assert error < 1 if explained else error > 5  # The luck's variance is 6.


def test_the_users_own_trunk_trains_and_loads_only_on_trust(tmp_path):
    settings = {"network.normalise": True, "network.trunk": lesson("Trunk")}
    run = train(lesson("Aim"), tmp_path, 50, settings)
    with pytest.raises(sparring.InputError, match=r"learning_games.py:Trunk.*--trust"):
        sparring.load_policy(run)
    assert sparring.match(lesson("Aim"), run, "random", greedy=True, trust=True).mean_return > -0.2


@pytest.mark.slow
@pytest.mark.parametrize("trunk", ["auto", "residual"])
def test_convolutions_learn_from_pixels(tmp_path, trunk):
    run = train(lesson("Spot"), tmp_path, 25, {"network.trunk": trunk, "network.channels": [8]})
    assert run.experiment["network"]["trunk"] == {"auto": "conv"}.get(trunk, trunk)
    assert sparring.match(lesson("Spot"), run, "random").mean_return > 0.95


def test_a_kl_penalty_holds_the_policy_back(tmp_path):
    def moved(weight):
        settings = {"ppo.kl": weight, "ppo.value_clip": 0.2, "ppo.clip": 10}
        return np.mean(
            [row["ppo/kl"] for row in train(lesson("Twice"), tmp_path / str(weight), 4, settings).metrics()]
        )

    assert moved(20) < moved(0) / 10


def test_an_entropy_bonus_keeps_the_policy_random(tmp_path):
    assert last(train(lesson("Twice"), tmp_path / "high", 20, {"ppo.entropy": 10}), "ppo/entropy") > 0.65
    assert last(train(lesson("Twice"), tmp_path / "none", 20, {"ppo.entropy": 0}), "ppo/entropy") < 0.1


@pytest.mark.slow
def test_tic_tac_toe_is_learned_from_both_seats(tmp_path):
    run = sparring.train("tic_tac_toe_ppo", out=tmp_path, progress=False)
    against_random = sparring.match("tic_tac_toe", run, "random", games=2000)
    assert against_random.score_by_team[0] > 0.97
    assert against_random.score_by_team[1] > 0.88
    assert against_random.losses < 40
    assert not sparring.status(tmp_path).diagnoses
    assert min(sparring.match("tic_tac_toe", run, "scripted").score_by_team.values()) > 0.5
