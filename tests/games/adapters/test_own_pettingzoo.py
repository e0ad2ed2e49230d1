"""Searching a user's PettingZoo game, and the mistakes that people make as they write one."""

import copy
import random

import pytest
from pettingzoo.utils.wrappers import BaseWrapper

import sparring
from sparring.errors import InputError
from sparring.games.catalog import make_game
from sparring.playing.searchable import obstacle

from toys.own_pettingzoo import Guess, Nim


def findings(game, **args):
    return {each.code: each.message for each in sparring.check(game, games=30, game_args=args).findings}


def test_a_copy_ends_as_the_game_does_with_the_rewards_that_are_still_owed():
    game, chooser = make_game(Nim, stones=15, toll=0.125), random.Random(0)
    for seed in range(20):
        frame, copies = game.reset(seed), []
        while not frame.terminated:
            ((seat, seen),) = frame.observations.items()
            action = {seat: chooser.randrange(min(3, seen["stones"]))}
            copies.append(game.instance.copy(seed))
            foreseen = [each.step(action) for each in copies]
            frame = game.step(action)
            assert all(
                (each.reward, each.terminated) == (frame.reward, frame.terminated) for each in foreseen
            )


@pytest.mark.slow
def test_search_leaves_a_multiple_of_four_stones():
    """That is Bouton's solution of the game."""
    found = sparring.analyse(Nim, "mcts:1000", "", "0", "2", "0,2", "2,1")
    assert [10 - sum(each.moves) - len(each.moves) - each.best - 1 for each in found] == [8, 8, 4, 4, 4]


@pytest.mark.slow
def test_alphazero_trains_only_if_asked_and_beats_random_play(tmp_path):
    assert sparring.check({"game": Nim})["algorithm"] == "ppo"
    small = {"simulations": 4, "games": 32, "length": 8}
    run = sparring.train({"game": Nim, "alphazero": small}, out=tmp_path, steps="4k", progress=False)
    assert sparring.match(Nim, run, "random", games=200, greedy=True).score > 0.9


class WithoutSeed(Nim):
    def __init__(self):
        super().__init__()
        del self.metadata["perfect_information"]

    def copy(self):
        return copy.deepcopy(self)


def wrapped():
    return BaseWrapper(Nim())


def test_a_game_that_cannot_be_searched_is_told_all_that_it_lacks():
    assert obstacle(make_game(Nim)) is None
    assert obstacle(make_game(WithoutSeed)).endswith("perfect_information and has no method `copy(seed)`")
    assert obstacle(make_game(wrapped)).endswith("the game has no method `copy(seed)`")


class Shallow(Nim):
    def copy(self, seed):
        other = super().copy(seed)
        other.pile = self.pile
        return other


class SameDice(Nim):
    def copy(self, seed):
        return copy.deepcopy(self)


class HiddenDice(Nim):
    def __init__(self):
        super().__init__(dice=True)
        self.metadata["deterministic"] = True


class OtherKey(Nim):
    mask_key = "legal_moves"


class NoDeadStep(Nim):
    def step(self, action):
        self.move(action)


class SharedAgents(Nim):
    def reset(self, seed=None, options=None):
        super().reset(seed)
        self.agents = self.possible_agents


class OnlyObservations(Guess):
    def reset(self, seed=None, options=None):
        return super().reset()[0]


class FourValues(Guess):
    def step(self, actions):
        return super().step(actions)[:4]


@pytest.mark.parametrize("dice", [False, True])
def test_a_sound_copy_has_no_findings(dice):
    assert findings(Nim, dice=dice) == {}


@pytest.mark.parametrize(
    ("game", "args", "code", "advice"),
    [
        (Shallow, {}, "shared_copy", "shares no state"),
        (SameDice, {"dice": True}, "foreseen_chance", "must seed it anew"),
        (HiddenDice, {}, "false_deterministic", "a copy went another way"),
        (OtherKey, {}, "unread_mask", "If `legal_moves` is one, name it `action_mask`"),
        (NoDeadStep, {}, "game_failed", "must call `self._was_dead_step(action)`"),
        (SharedAgents, {}, "game_failed", "self.agents = list(self.possible_agents)"),
        (OnlyObservations, {}, "game_failed", "should return (observations, infos), but returned a dict"),
        (FourValues, {}, "game_failed", "truncations, infos), but returned 4 values"),
    ],
)
def test_check_names_each_mistake(game, args, code, advice):
    found = findings(game, **args)
    assert list(found) == [code]
    assert advice in found[code]


def test_play_says_what_a_simultaneous_game_lacks():
    with pytest.raises(InputError, match="give it a method `describe`"):
        sparring.play(Guess, "random")
