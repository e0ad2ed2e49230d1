from contextlib import closing

import numpy as np
import pytest

from sparring.games.catalog import make_game
from sparring.playing.single import SingleGame
from sparring.policies.bots import RandomBot
from sparring.policies.python_bots import PythonBot
from sparring.policies.searching import RolloutSearch

from toys import library_games
from toys.hosted_games import Hunt, host
from toys.untrained_policies import make_policy


def test_a_policy_with_memory_plays_as_it_does_alone():
    game = make_game("tic_tac_toe")
    policy, random, remembered = make_policy(game.spec, memory=8), np.random.default_rng(0), 0
    for _ in range(8):
        player, board = policy.start(0, greedy=True), np.zeros((9, 2), np.int8)
        with closing(SingleGame(game, [policy, RandomBot()], [0, 1], random, greedy=True)) as shown:
            while shown.ending is None:
                ((seat, move),) = shown.step().items()
                if seat == 0:
                    seen = board.reshape(3, 3, 2), ~board.any(axis=1)
                    assert move == player.act(*seen)
                    remembered += move != policy.start(0, greedy=True).act(*seen)
                board[move, seat] = 1
    assert remembered, "memory never mattered, so this showed nothing"


@pytest.mark.slow
def test_a_hosted_game_searches_for_its_bot():
    game, random = make_game("openspiel:tic_tac_toe"), np.random.default_rng(0)
    for _ in range(10):
        with closing(SingleGame(game, [RandomBot(), RolloutSearch(2000)], [0, 1], random, False)) as shown:
            while shown.ending is None:
                shown.step()
            assert shown.ending.rank[1] == 0
            assert shown.render().count(".") == 9 - shown.steps


@pytest.mark.parametrize("name", library_games.OPENSPIEL)
def test_an_openspiel_game_has_text_for_every_position(name):
    game, random = make_game(name), np.random.default_rng(0)
    frame, shown = game.reset(0), game.instance
    views = {shown.describe(0)}
    while not frame.terminated:
        moves = {seat: random.choice(np.flatnonzero(legal)) for seat, legal in frame.legal.items()}
        assert all(shown.action_name(seat, action) for seat, action in moves.items())
        frame = game.step(moves)
        views.add(shown.describe(0))
    assert len(views) > 1
    assert shown.render()


def test_a_bot_can_take_one_seat_of_a_team():
    game = host(Hunt)

    def bot(hunt):
        return PythonBot("bot", game.spec, lambda _, legal: hunt if len(legal) else [0.5, 0])

    players, random = [bot([0, 1]), bot([1, 2])], np.random.default_rng(0)
    with closing(SingleGame(game, players, [0, 0], random, False, seats={2: 1})) as shown:
        moves = {seat: move.tolist() for seat, move in shown.step().items()}
    assert moves == {0: [0, 1], 1: [0.5, 0], 2: [1, 2]}
