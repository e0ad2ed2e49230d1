import io
import json
import sys

import numpy as np
import pyspiel
import pytest

import sparring
from sparring.errors import InputError

from toys.small_runs import own
from toys.sweeps import command
from toys.untrained_policies import make_policy

GAME = "tic_tac_toe"
THREAT = [0, 3, 1, 4]
"""Crosses win at once in cell 2."""
FORK = [0, 1, 4, 8]
"""Crosses win in three moves, from cell 3 or 6."""


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    file = tmp_path_factory.mktemp("policy") / "policy.safetensors"
    make_policy(sparring.make_game(GAME).spec).save(file)
    return file


def state_after(moves):
    state = pyspiel.load_game(GAME).new_initial_state()
    for move in moves:
        state.apply_action_with_legality_check(move)
    return state


def test_search_proves_a_forced_win_and_its_line_ends_in_it(policy):
    threat, fork, lost = sparring.analyse(GAME, f"search:400:{policy}", THREAT, FORK, [*FORK, 6])
    assert (threat.best, threat.line, threat.line_names, threat.probabilities[2]) == (2, [2], ["3"], 1)
    assert fork.best in (3, 6)
    assert [(each.seat, each.value, each.proven) for each in (fork, lost)] == [
        ("player_0", 1, True),
        ("player_1", -1, True),
    ]
    assert state_after(FORK + fork.line).returns() == [1, -1]


def test_without_search_it_gives_the_policys_own_probabilities_and_greedy_game(policy):
    lists, loaded = [[], [4], THREAT] * 22, sparring.load_policy(policy)  # They fill more than one batch.
    for moves, found in zip(lists, sparring.analyse(GAME, policy, *lists), strict=True):
        state = state_after(moves)
        for ply, move in enumerate(found.line):
            planes, mover = np.reshape(state.observation_tensor(0), (3, 3, 3)), state.current_player()
            board = np.stack([planes[2 - mover], planes[1 + mover]], axis=-1)
            expected = loaded.probabilities(board, state.legal_actions_mask())
            assert move == expected.argmax()
            if ply == 0:
                np.testing.assert_allclose(found.probabilities, expected, atol=1e-5)
            state.apply_action(move)
        assert (found.moves, found.best, state.is_terminal()) == (moves, found.line[0], True)


def test_the_command_shows_each_position_and_lists_them_as_json(policy):
    arguments = "analyse", GAME, f"search:400:{policy}", "0,3,1,4", ""
    first, second = json.loads(command(*arguments, "--json"))
    assert (first["moves"], first["best"], first["value"], second["moves"]) == (THREAT, 2, 1, [])
    assert sum(second["probabilities"]) == pytest.approx(1)
    shown = command(*arguments)
    for part in (
        "X X 3\nO O 6",
        "a proven value of +1.00 for player_0",
        "line: 2 (by name: 3)",
        "At the start",
    ):
        assert part in shown


@pytest.mark.slow
def test_a_hosted_game_is_analysed_in_its_own_words():
    (found,) = sparring.analyse("openspiel:connect_four", "mcts:100", "0,1,0,1,0,1")
    assert (found.best, found.value, found.line_names, found.board[-7:]) == (0, 1, ["x0"], "xo.....")


def test_a_seed_fixes_the_deal_and_no_line_looks_into_a_hidden_card(tmp_path):
    make_policy(sparring.make_game("kuhn_poker").spec).save(file := tmp_path / "policy.safetensors")
    first, _, again = sparring.analyse("kuhn_poker", file, "", "0", "", seed=3)
    assert first == again
    assert first.line == [first.best]
    assert len({sparring.analyse("kuhn_poker", file, "", "", seed=seed)[0].board for seed in range(8)}) > 1


@pytest.mark.parametrize(
    ("game", "player", "moves", "message"),
    [
        (GAME, "mcts:5", "4,4", "moves 4,4: move 2 is 4, and the legal actions there are 0, 1, 2, 3, 5,"),
        (GAME, "mcts:5", "-1", "move 1 is -1"),
        (GAME, "mcts:5", "9" * 30, "move 1 is 999"),
        (GAME, "mcts:5", "0,3,1,4,2", "the game is over after move 5"),
        (GAME, "mcts:5", "4,,5", "list of actions' numbers"),
        (GAME, "mcts:5", 4, "list of actions' numbers"),
        (GAME, "random", "", "random has no value"),
        ("rock_paper_scissors", "random", "", "Only a game of turns"),
    ],
)
def test_what_cannot_be_analysed_is_refused(game, player, moves, message):
    with pytest.raises(InputError, match=message):
        sparring.analyse(game, player, moves)


def test_a_hint_names_the_winning_move_and_costs_no_turn(monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.StringIO("5\n4\nHint\n6\n"))
    assert sparring.play(GAME, own("first_legal")).wins == 1
    assert "mcts:1000 would play 6, and gives you a value of +1.00." in capsys.readouterr().out
