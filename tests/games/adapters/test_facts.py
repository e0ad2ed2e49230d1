import importlib

import pyspiel
import pytest

from sparring.errors import InputError
from sparring.games.adapters import inference, jaxmarl
from sparring.games.adapters.facts import known_facts
from sparring.games.adapters.pettingzoo_names import _library_games
from sparring.games.catalog import make_game
from sparring.games.checks.compiled import inspect_chance
from sparring.games.settings import GameSettings

ONE_TEAM = [
    "hanabi_v5",
    "cooperative_pong_v6",
    "knights_archers_zombies_v11",
    "pistonball_v6",
    "multiwalker_v10",
    "pursuit_v6",
    "collect_treasure_v1",
    "simple_v3",
    "simple_formation_v2",
    "simple_line_v2",
    "simple_reference_v3",
    "simple_spread_v4",
    "simple_speaker_listener_v4",
    "MPE_simple_spread_v3",
    "MPE_simple_speaker_listener_v4",
    "MPE_simple_reference_v3",
    "switch_riddle",
    "HeuristicEnemySMAX",
    "hanabi",
    "overcooked",
    "overcooked_v2",
    "jaxnav",
]
SIDES = {
    "simple_adversary_v3": [{"adversary"}, {"agent"}],
    "simple_push_v3": [{"adversary"}, {"agent"}],
    "simple_tag_v4": [{"adversary"}, {"agent"}],
    "simple_tag_v3": [{"adversary"}, {"agent"}],
    "simple_crypto_v3": [{"alice", "bob"}, {"eve"}],
    "simple_world_comm_v3": [{"leadadversary", "adversary"}, {"agent"}],
    "SMAX": [{"ally"}, {"enemy"}],
}
"""As the libraries' pages describe their games. In all the others, each player is alone."""


def documented_games(library):
    if library == "pgx":
        pgx = importlib.import_module("pgx")
        return [name for name in pgx.available_envs() if not name.startswith(("minatar", "2048"))]
    if library == "jaxmarl":
        return jaxmarl._import_quietly().registered_envs
    return [name for name, module in _library_games().items() if ".atari." not in module]


@pytest.mark.slow
@pytest.mark.parametrize(("library", "fewest"), [("pettingzoo", 22), ("pgx", 14), ("jaxmarl", 16)])
def test_every_library_game_opens_with_its_documented_teams(monkeypatch, library, fewest):
    monkeypatch.delattr(inference, "random_games")
    opened, refusals = {}, []
    for name in documented_games(library):
        try:
            opened[name] = make_game(f"{library}:{name}").spec
        except InputError as error:  # It lacks a dependency, or cannot be played at all.
            refusals.append(str(error))
    assert len(opened) >= fewest, refusals
    for name, spec in opened.items():
        sides = [
            {s.name.rpartition("_")[0] for s in spec.seats if s.team == t} for t in range(spec.num_teams)
        ]
        if name.removeprefix("MPE_") in SIDES:
            assert sides == SIDES[name.removeprefix("MPE_")], name
        else:
            assert spec.num_teams == (1 if name in ONE_TEAM else spec.num_seats), name


@pytest.mark.parametrize(
    ("name", "teams"),
    [
        ("pettingzoo:simple_crypto_v3", [1, 0, 0]),
        ("pettingzoo:simple_reference_v3", [0, 0]),
        ("openspiel:python_team_dominoes", [0, 1, 0, 1]),
        ("openspiel:tiny_hanabi", [0, 0]),
    ],
)
def test_allies_with_other_names_are_one_team(name, teams):
    assert make_game(name).spec.teams.tolist() == teams


def test_ataris_doubles_pair_the_first_with_the_third():
    names = ["first_0", "second_0", "third_0", "fourth_0"]
    facts = known_facts("pettingzoo.atari.base_atari_env", "volleyball_pong_v3")
    assert facts.teams(names, GameSettings(name="g")) == (("first_0", "third_0"), ("second_0", "fourth_0"))


@pytest.mark.slow
def test_a_jaxmarl_game_that_the_table_lacks_is_tested_in_random_games(monkeypatch):
    monkeypatch.setattr(jaxmarl, "known_facts", lambda library, game: None)
    assert make_game("jaxmarl:coin_game", num_outer_steps=1, shared_rewards=True).spec.num_teams == 1


@pytest.mark.parametrize(
    ("reference", "others"),
    [
        ("tic_tac_toe", ["tic_tac_toe", "pgx:tic_tac_toe", "pettingzoo:tictactoe_v3"]),
        ("kuhn_poker", ["kuhn_poker", "pgx:kuhn_poker"]),
        ("leduc_poker", ["leduc_poker", "pgx:leduc_holdem", "pettingzoo:leduc_holdem_v4"]),
        ("matrix_rps", ["rock_paper_scissors", "pettingzoo:rps_v2"]),
        pytest.param("backgammon", ["pgx:backgammon"], marks=pytest.mark.slow),
        pytest.param("chess", ["pgx:chess", "pettingzoo:chess_v6"], marks=pytest.mark.slow),
        pytest.param("hanabi", ["pettingzoo:hanabi_v5", "jaxmarl:hanabi"], marks=pytest.mark.slow),
    ],
)
def test_every_library_says_of_a_game_what_openspiel_says(reference, others):
    kind = pyspiel.load_game(reference).get_type()
    for name in others:
        spec = make_game(name).spec
        assert spec.perfect_information is (kind.information == kind.Information.PERFECT_INFORMATION), name
        assert spec.zero_sum is (kind.utility == kind.Utility.ZERO_SUM), name
        if kind.chance_mode == kind.ChanceMode.DETERMINISTIC:
            assert spec.deterministic is not False, name
        elif spec.deterministic:  # All its chance must then be drawn in `reset`.
            assert list(inspect_chance(make_game(name), seed=0)) == [], name
