import pickle

import numpy as np
import pytest

from sparring.errors import GameError, InputError
from sparring.games.catalog import make_game
from sparring.games.checker import check_game
from sparring.games.settings import GameSettings

from toys import self_describing_games

TOYS = "python:toys.self_describing_games"
FOUR = "north east south west"


def rounds(settings=None, **args):
    return make_game(GameSettings(name=f"{TOYS}:Rounds", **settings or {}), **args)


def first_outcome(game, *picks):
    with game.batch(1) as batch:
        batch.reset(0)
        while not (outcome := batch.step({"player": np.array([picks])})[0]).done[0]:
            pass
    return outcome


@pytest.mark.parametrize(
    ("args", "teams"),
    [
        ({"pays": "duel"}, [0, 1]),
        ({"pays": "apart"}, [0, 1]),
        ({"pays": "one_point", "rounds": 2001}, [0, 1]),
        ({"pays": "duel", "wage": 1.0}, [0, 1]),
        ({"pays": "shared", "declares": "places"}, [0, 1]),
        ({"pays": "one_winner", "names": FOUR}, [0, 1, 2, 3]),
        ({"pays": "shared", "names": "cook_0 cook_1 waiter_0"}, [0, 0, 0]),
        ({"pays": "crossed", "names": FOUR}, [0, 1, 0, 1]),
    ],
)
def test_teams_follow_how_the_agents_fare(args, teams):
    assert rounds(**args).spec.teams.tolist() == teams


@pytest.mark.parametrize(
    ("args", "doubt"),
    [
        ({"pays": "mostly_shared"}, "do well together"),
        ({"pays": "nothing"}, "paid nothing"),
        ({"pays": "crashes"}, "always fared alike"),
        ({"pays": "one_winner", "names": "hero rival_0 rival_1 rival_2"}, "seem to be allies"),
        ({"pays": "nothing", "wage": -0.1}, "always fared alike"),
        ({"pays": "crossed", "names": "red_0 red_1 blue_0 blue_1"}, "seem to be allies"),
    ],
)
def test_teams_that_random_games_do_not_settle_have_to_be_stated(args, doubt):
    with pytest.raises(InputError, match=rf"{doubt}.*game\.teams"):
        rounds(**args)
    assert rounds({"teams": "together"}, **args).spec.num_teams == 1


def test_what_is_settled_opens_the_same_game_without_playing():
    game = rounds(pays="crossed", names=FOUR)
    before = self_describing_games.Rounds.resets
    assert make_game(game.settings).spec == pickle.loads(pickle.dumps(game.make))().spec == game.spec
    assert self_describing_games.Rounds.resets == before


@pytest.mark.parametrize(
    ("args", "utility"),
    [
        ({"declares": "score_line", "rounds": 2}, [2, -2]),
        ({"declares": "places"}, [1, -1]),
        ({"declares": "reversed_places", "rounds": 2}, [-1, 1]),
        ({"declares": "reversed_words"}, [-1, 1]),
        ({"declares": "reversed_places", "pays": "apart"}, [-1, 1]),
    ],
)
def test_a_result_counts_if_it_was_written_as_one(args, utility):
    assert first_outcome(rounds(**args), 1, 0).utility.tolist() == [utility]


def test_a_result_that_only_names_who_won_the_chips_leaves_them_as_the_utilities():
    assert first_outcome(rounds(pays="chips", declares="places"), 1, 0).utility[0, 0] in (2, 7)


@pytest.mark.parametrize(
    "args",
    [{"declares": "cards"}, {"declares": "reversed_places"}, {"declares": "score_line", "pays": "apart"}],
)
def test_keys_that_may_mean_something_else_are_refused_until_that_is_stated(args):
    with pytest.raises(InputError, match=r"game\.results"):
        rounds(**args)
    assert first_outcome(rounds({"results": "rewards"}, **args), 1, 0).rank.tolist() == [[0, 1]]


def test_a_contradiction_that_random_games_missed_is_an_error_when_it_comes():
    game = rounds({"results": "consistent", "teams": "by_name"}, declares="reversed_places")
    with pytest.raises(GameError, match=r"ranks contradict its returns.*game\.results"):
        first_outcome(game, 1, 0)


@pytest.mark.parametrize(("habit", "turn_based"), [("none", True), ("in_secret", False)])
def test_a_module_with_both_factories_is_played_in_turns_if_a_move_is_seen_at_once(habit, turn_based):
    game = make_game("pettingzoo:toys.self_describing_games", habit=habit)
    assert game.spec.turn_based == game.make().spec.turn_based == turn_based
    assert check_game(game, 20).errors == ()


def test_the_last_reward_of_an_agent_that_leaves_at_once_is_paid():
    game = make_game(f"{TOYS}:Countdown", habit="leaves_at_once")
    game.reset(0)
    assert [game.step({turn % 2: 1}).reward for turn in range(4)][-1] == [-1, 1]


def test_a_reward_that_last_never_gives_is_an_error_in_play_and_in_a_check():
    game = make_game(f"{TOYS}:Countdown", habit="never_accumulates")
    with pytest.raises(GameError, match="_accumulate_rewards"):
        game.batch(2)
    assert "_accumulate_rewards" in check_game(game, 5).errors[0].message


def test_an_endless_game_fails_before_it_is_played():
    with pytest.raises(GameError, match=r"not ended after 40 steps.*game\.max_steps"):
        rounds({"max_steps": 40}, rounds=10**9).batch(2)
