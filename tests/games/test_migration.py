import pytest

from sparring.games.catalog import make_game
from sparring.games.migration import stated
from sparring.games.settings import GameSettings
from sparring.games.spaces import Box, Discrete
from sparring.games.spec import GameSpec, Role, Seat


def recorded(name, agents, observation=None, turn_based=False, **facts):
    """As the release described a game: agents of one name were rivals."""
    seats = [Seat(agent, team) for team, agent in enumerate(agents.split())]
    return GameSpec(name, seats, [Role("player", observation or Box((1,)), Discrete(2))], turn_based, **facts)


def reopened(name, spec, **args):
    return make_game(GameSettings(**stated({"name": name, "args": args, "teams": None}, spec)))


def test_a_stored_run_keeps_its_teams_channels_and_lack_of_a_graph():
    board = Box((4, 5, 9), 0, 1, channels_first=True)
    spec = recorded("pettingzoo:rounds", "p_0 p_1", board, truncates=True, append_seat=True)
    game = reopened("python:toys.self_describing_games:Relay", spec, pays="shared", shape=[4, 5, 9])
    assert (game.spec, game.abilities.graph) == (spec, False)


def test_a_stored_run_keeps_its_simultaneous_moves():
    assert not reopened(
        "pettingzoo:toys.self_describing_games", recorded("pettingzoo:countdown", "north south")
    ).spec.turn_based


def test_a_stored_run_keeps_its_results_and_its_arguments():
    spec = recorded("pettingzoo:rounds", "p_0 p_1")
    assert (
        reopened("python:toys.self_describing_games:Rounds", spec, declares="cards").settings.results
        == "declared"
    )
    assert (
        reopened("python:toys.self_describing_games:switches", spec, fog="no").instance.env.given["fog"]
        == "no"
    )


def test_a_stored_run_keeps_its_uncentred_table():
    rates = [[0.5, 0.75], [0.25, 0.5]]
    spec = recorded("matrix_2x2", "row column", append_seat=True)
    assert reopened("matrix", spec, payoffs=rates).payoffs[0].tolist() == rates


@pytest.mark.parametrize("name", ["tic_tac_toe", "pgx:hex"])
def test_a_game_that_states_its_own_teams_is_left_alone(name):
    assert stated({"name": name, "args": {}}, recorded(name, "a b")) == {"name": name, "args": {}}
