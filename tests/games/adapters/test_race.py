import gymnasium
import numpy as np
import pytest

from sparring.errors import InputError
from sparring.games.adapters.race import open_game
from sparring.games.catalog import make_game
from sparring.games.migration import stated
from sparring.games.settings import GameSettings

from toys import tasks


def race(task, /, **args):
    return open_game(task, GameSettings(name=f"race:{task}", args=args))


def push_left(observation):
    return 0


def balance(observation):
    return int(observation[2] + observation[3] > 0)


def run(game, *policies, seed=7):
    history = [game.reset(seed)]
    while not (history[-1].terminated or history[-1].truncated):
        history.append(
            game.step({seat: policies[seat](seen) for seat, seen in history[-1].observations.items()})
        )
    return history[-1], np.sum([frame.reward for frame in history], axis=0).tolist()


def steps_before_falling():
    task, steps = gymnasium.make("CartPole-v1"), 1
    task.reset(seed=7)
    while not task.step(0)[2]:
        steps += 1
    return steps


def test_the_bonus_is_in_the_reward_and_not_in_the_utility():
    game, fall = race("CartPole-v1", bonus=5, max_episode_steps=30), steps_before_falling()
    last, rewards = run(game, push_left, balance)
    assert game.spec.name == "race:CartPole-v1"
    assert (rewards, last.utility, last.rank) == ([fall, 35], [fall, 30], [1, 0])
    assert (last.truncated, last.alive, list(last.observations)) == (True, [False, True], [1])


def test_copies_share_the_seed_so_equal_play_draws_without_a_bonus():
    last, rewards = run(race("CartPole-v1", ties="drawn"), push_left, push_left)
    assert (rewards, last.rank, last.terminated) == ([steps_before_falling()] * 2, [0, 0], True)


def test_joint_leaders_share_the_bonus():
    _, rewards = run(
        race("CartPole-v1", players=3, ties="drawn", max_episode_steps=30), balance, push_left, balance
    )
    assert rewards == [30.5, steps_before_falling(), 30.5]


def test_the_losers_pay_the_penalty():
    game = race("CartPole-v1", players=3, bonus=2, penalty=0.5, max_episode_steps=30)
    assert run(game, push_left, balance, push_left)[1] == [(lost := steps_before_falling() - 0.5), 32, lost]


def test_of_equal_returns_the_sooner_wins_and_then_a_fair_lot():
    game = race(f"python:{tasks.__file__}:Errand")
    for seed in range(5):
        last, _ = run(game, lambda day: int(day[0] > 1), lambda day: 1, seed=seed)
        assert (last.utility, last.rank) == ([1, 1], [1, 0])
    ranks = [run(game, push_left, push_left, seed=seed)[0].rank for seed in range(400)]
    assert sorted(set(map(tuple, ranks))) == [(0, 1), (1, 0)]
    assert np.mean(ranks, axis=0) == pytest.approx([0.5, 0.5], abs=0.07)


def test_copies_can_have_seeds_of_their_own_and_a_lone_one_gets_no_bonus():
    first, second = race("CartPole-v1", seeds="separate").reset(7).observations.values()
    assert (first != second).all()
    assert run(race("CartPole-v1", players=1), push_left)[1] == [steps_before_falling()]


def test_a_task_keeps_an_argument_that_the_race_has_too_and_so_does_a_released_run():
    errand = f"python:{tasks.__file__}:Errand"
    game = race(errand, penalty=9, ties="drawn", task={"penalty": 0.25})
    assert run(game, push_left, push_left)[1] == [-1, -1]
    args = stated({"name": f"race:{errand}", "args": {"penalty": 0.25, "bonus": 2}}, game.spec)["args"]
    assert args == {"bonus": 2, "ties": "drawn", "task": {"penalty": 0.25}}


def test_a_task_that_is_named_as_a_game_is_told_how_to_race():
    with pytest.raises(InputError, match=r"Gymnasium task, .* race:python:.*tasks.py:Errand"):
        make_game(f"python:{tasks.__file__}:Errand")


def test_a_mask_in_the_info_is_used():
    _, info = gymnasium.make("Taxi-v4").reset(seed=1)
    assert race("Taxi-v4").reset(1).legal[1].tolist() == info["action_mask"].tolist()


@pytest.mark.parametrize(
    ("task", "args", "message"),
    [
        ("CartPol-v1", {}, "CartPole"),
        ("CartPole-v1", {"players": 0}, "game.args.players"),
        ("CartPole-v1", {"bonus": "big"}, "game.args.bonus"),
        ("CartPole-v1", {"poles": 2}, "poles"),
    ],
)
def test_bad_input(task, args, message):
    with pytest.raises(InputError, match=message):
        race(task, **args)


def test_a_mask_in_the_observation_is_used_for_every_branch():
    game = race("toys.self_describing_games:Ladder-v0")
    assert game.reset(0).legal[1].tolist() == [True, True, False, True]
    assert game.spec.roles[0].mask_key == "action_mask"


def test_a_copy_that_is_truncated_before_the_others_end_keeps_its_last_observation():
    last, _ = run(
        race("toys.self_describing_games:Ladder-v0"), lambda seen: [1, 1], lambda seen: [seen["rung"], 1]
    )
    assert (last.terminated, {seat: seen["rung"] for seat, seen in last.cut_off.items()}) == (True, {0: 2})
