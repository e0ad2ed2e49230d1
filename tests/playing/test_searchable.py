import pytest

import sparring
from sparring.errors import InputError
from sparring.games.catalog import make_game
from sparring.playing.searchable import obstacle

from toys.hosted_games import Pile, host
from toys.untrained_policies import make_policy


@pytest.mark.parametrize(("name", "reason"), [("kuhn_poker", "hides"), ("rock_paper_scissors", "same time")])
def test_unfair_or_impossible_search_is_refused_with_what_to_use_instead(name, reason, tmp_path):
    make_policy(make_game(name).spec).save(file := tmp_path / "policy.safetensors")
    with pytest.raises(InputError, match=f"mcts cannot play {name}: .*{reason}.*such as random"):
        sparring.match(name, "mcts:10", "random")
    with pytest.raises(
        InputError, match=f"search cannot play {name}: .*{reason}.*safetensors without search"
    ):
        sparring.match(name, f"search:10:{file}", "random")
    with pytest.raises(InputError, match=f"alphazero cannot play {name}: .*{reason}.*algorithm: ppo"):
        sparring.train({"game": name, "algorithm": "alphazero"}, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_hosted_game_needs_copies(monkeypatch):
    assert obstacle(host(Pile)) is None
    monkeypatch.delattr(Pile, "copy")
    assert "no method `copy(seed)`" in obstacle(host(Pile))


@pytest.mark.slow
def test_the_libraries_games_that_can_be_searched():
    searched = ["pgx:othello", "pgx:backgammon", "openspiel:mancala", "openspiel:pig"]
    refused = [
        "pgx:kuhn_poker",
        "openspiel:oshi_zumo",
        "openspiel:phantom_ttt",
        "pettingzoo:classic.tictactoe_v3",
    ]
    assert [name for name in searched + refused if obstacle(make_game(name)) is None] == searched
    with pytest.raises(InputError, match="4,672 actions, so mcts has room for at most 3,591 simulations"):
        sparring.match("pgx:chess", "mcts:100000", "random")
