import io
import json
import re
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence
from typer.testing import CliRunner

import sparring
from sparring.cli.main import app
from sparring.errors import GameError, InputError
from sparring.games.catalog import BUILT_IN

from toys.card_games import Tricks
from toys.rendered_games import GREYS
from toys.small_runs import FOLDER, own, start_command
from toys.untrained_policies import make_policy

SHOWY = f"python:{FOLDER / 'rendered_games.py'}"
ARGS = {"matrix": {"payoffs": [[0, 1, 2], [3, -4, 5]]}}
QUICK = ("tic_tac_toe", "kuhn_poker", "matrix")
ADAPTED = (
    "pettingzoo:connect_four_v3",
    "pettingzoo:mpe2.simple_tag_v4",
    "openspiel:goofspiel(num_cards=4)",
    "race:CartPole-v1",
    "pgx:tic_tac_toe",
    "jaxmarl:MPE_simple_tag_v3",
    "jaxmarl:SMAX",
)


def frames(path):
    with Image.open(path) as gif:
        return [
            (np.array(each.convert("RGB")), each.info["duration"]) for each in ImageSequence.Iterator(gif)
        ]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def play(monkeypatch, capsys):
    def typing(lines, *arguments, **flags):
        monkeypatch.setattr(sys, "stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
        return sparring.play(*arguments, **flags), capsys.readouterr().out

    return typing


@pytest.mark.parametrize(
    "game",
    [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in (*BUILT_IN, *ADAPTED)],
)
def test_a_game_is_filmed_with_a_frame_for_each_position(game):
    film = sparring.watch(game, "random", "random", steps=3, game_args=ARGS.get(game))
    boards = [pixels[60:-32] for pixels, _ in frames(film.path)]
    assert len(boards) == film.steps + 1
    assert (boards[0] != boards[-1]).any()
    assert (film.rank is None) == (film.result == "Stopped by --steps 3")


def test_the_film_shows_each_position_up_to_the_last_and_says_who_won():
    film = sparring.watch(f"{SHOWY}:Shades", "random", "random", fps=5)
    assert (film.steps, film.rank, film.utility) == (2, [1, 0], [-1, 1])
    assert film.result == "Step 2: won by player_1 (+1)"
    pictures, durations = zip(*frames("game.gif"), strict=True)
    assert [int(pixels[200, 200, 0]) for pixels in pictures] == pytest.approx(GREYS, abs=2)
    assert durations == (1000, 200, 3000)


def test_a_seed_decides_the_film_and_a_file_is_replaced_only_by_force():
    command = ["watch", "tic_tac_toe", "random", "random", "--json"]
    assert json.loads(CliRunner().invoke(app, command).stdout)["path"] == "game.gif"
    first = Path("game.gif").read_bytes()
    refused = CliRunner().invoke(app, [*command, "--seed", "1"])
    assert (refused.exit_code, "--force" in refused.stderr, Path("game.gif").read_bytes()) == (2, True, first)
    for seed, same in ((1, False), (0, True)):
        sparring.watch("tic_tac_toe", "random", "random", seed=seed, force=True)
        assert (Path("game.gif").read_bytes() == first) == same


def test_a_policy_for_one_role_takes_that_side(play):
    whole = make_policy(sparring.make_game("matrix", **ARGS["matrix"]).spec)
    header = whole.header.model_copy(update={"roles": ("column",)})
    column = replace(whole, header=header, members=({"column": whole.networks["column"]},))
    assert sparring.watch("matrix", column, "random", game_args=ARGS["matrix"]).policies == ["random", "mine"]
    assert play(["0", "0"], "matrix", column, games=2, game_args=ARGS["matrix"])[1].count("You are row") == 2
    with pytest.raises(InputError, match="cannot fill the other seats"):
        play([], "matrix", column, seat="column", game_args=ARGS["matrix"])


@pytest.mark.parametrize(
    ("game", "flags", "error", "message"),
    [
        (f"python:{FOLDER / 'nonconforming_games.py'}:HostedGuess", {}, InputError, "no method `render`"),
        (f"{SHOWY}:blind", {}, InputError, "neither 'rgb_array' nor 'ansi'"),
        (f"{SHOWY}:without_a_mode", {}, InputError, "has to take render_mode='rgb_array'"),
        (f"{SHOWY}:Shades", {"game_args": {"fault": "raises"}}, GameError, "`render`.*no screen"),
        (f"{SHOWY}:Shades", {"game_args": {"fault": "floats"}}, GameError, r"not float64\[8, 8, 3\]"),
        ("tic_tac_toe", {"out": "game.mp4"}, InputError, "should end in .gif"),
        ("tic_tac_toe", {"out": "absent/game.gif"}, InputError, "a folder that exists"),
        ("tic_tac_toe", {"fps": float("nan")}, InputError, "at most 50"),
        ("tic_tac_toe", {"steps": 0}, InputError, "at least 1"),
    ],
    ids=lambda value: value[-20:] if isinstance(value, str) else "",
)
def test_what_cannot_be_filmed_is_refused_and_leaves_no_file(game, flags, error, message, tmp_path):
    with pytest.raises(error, match=message):
        sparring.watch(game, "random", "random", **flags)
    assert not list(tmp_path.iterdir())


def test_a_person_is_asked_again_until_the_move_is_legal(play):
    result, shown = play(["5", "1", "5", "10", "", "x", "4", "6"], "tic_tac_toe", own("first_legal"))
    assert re.findall(r"'(\w+)' is not a legal move", shown) == ["1", "5", "10", "x"]
    assert re.findall(r"player_1 plays (\d)", shown) == ["1", "2"]
    assert shown.endswith("O O 3\nX X X\n7 8 9\nYou are X.\nYou win (+1).\n")
    assert (result.games, result.wins, result.utility) == (1, 1, 1)


def test_seats_rotate_and_only_finished_games_count(play):
    result, shown = play([*"546", *"98", "quit", "1"], "tic_tac_toe", own("first_legal"), games=5)
    assert re.findall(r"You are (player_\d)", shown) == ["player_0", "player_1", "player_0"]
    assert (result.games, result.wins, result.draws, result.losses, result.utility) == (2, 1, 0, 1, 0)
    assert shown.endswith("You left the game.\n")


def test_a_simultaneous_move_is_shown_only_afterwards(play):
    result, shown = play(["P"], "rock_paper_scissors", own("first_legal"), seat="column")
    assert shown.endswith("(or quit): \nYou chose paper, and they chose rock.\nYou win (+1).\n")
    assert "plays" not in shown
    assert result.wins == 1


def test_an_opponents_secret_moves_change_nothing_that_is_shown(play):
    first, last = (
        play(["x(1,1)"], "openspiel:phantom_ttt", own(bot))[1].replace(bot, "")
        for bot in ("first_legal", "last_legal")
    )
    assert first == last
    assert "...\n.x.\n..." in first


@pytest.mark.slow
def test_a_pettingzoo_game_is_shown_in_its_own_words(play, monkeypatch):
    _, shown = play(["quit"], Tricks, "random", seed=0)
    hand = re.search(r"You hold \[(\d+), (\d+), (\d+)\]. On the table: \[\]", shown).groups()
    assert f"Moves: {', '.join(f'card {card}' for card in hand)}\n" in shown
    monkeypatch.delattr(Tricks, "describe")
    _, shown = play(["quit"], Tricks, "random", seed=0)
    assert re.search(r"On the table: .*\nYou observe:\nhand: \[[01 ]{23}\]\ntrick: \[0", shown)
    monkeypatch.setitem(Tricks.metadata, "perfect_information", False)
    assert "On the table" not in play(["quit"], Tricks, "random", seed=0)[1]


def test_a_game_with_no_text_shows_the_seats_own_observation(play):
    result, shown = play(["2"], f"{SHOWY}:blind", "random", seat=1)
    assert "You observe:\n[2. 1.]\nMoves: 0, 1, 2\n" in shown
    assert result.wins == 1


@pytest.mark.parametrize(
    ("game", "flags", "message"),
    [
        ("tennis", {}, "not played in turns.*sparring watch"),
        ("kuhn_poker", {"seat": 2}, "are player_0, player_1"),
        ("kuhn_poker", {"games": 0}, "at least 1"),
    ],
)
def test_what_cannot_be_played_is_refused(game, flags, message):
    with pytest.raises(InputError, match=message):
        sparring.play(game, "random", **flags)


def test_the_end_of_input_leaves_and_json_stands_alone():
    command = ["play", "tic_tac_toe", own("first_legal")]
    plain, as_json = (CliRunner().invoke(app, [*command, *flag], input="5\n") for flag in ([], ["--json"]))
    assert (plain.exit_code, plain.stdout) == (0, as_json.stderr)
    assert json.loads(as_json.stdout)["games"] == 0


def test_the_manual_shows_a_real_hand(play):
    page = (Path(__file__).parents[2] / "docs" / "guides/watching.md").read_text()
    hand = re.search(r"```text\n(.*?)```", page, re.DOTALL)[1]
    typed, expected = re.findall(r"quit\): (.*)", hand), re.sub(r"(quit\): ).*\n", r"\1", hand)
    assert any(play(typed, "kuhn_poker", "random", seed=seed)[1] == f"\n{expected}" for seed in range(200))


@pytest.mark.slow
def test_ctrl_c_at_the_prompt_leaves_without_a_traceback():
    # A background job ignores SIGINT, and would hand that on to its children.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = start_command("play", "kuhn_poker", "random", stdin=subprocess.PIPE)
    signal.signal(signal.SIGINT, inherited)
    with process:
        assert any(line.startswith("Moves:") for line in process.stdout)
        process.send_signal(signal.SIGINT)
        assert (process.wait(120), process.stderr.read()) == (130, "Interrupted.\n")


def test_a_person_is_asked_for_each_element_of_a_mixed_action(play):
    game = f"python:{FOLDER / 'mixed_actions.py'}:Archery"
    first, second, *switches = re.findall(
        r"\d", play(["quit"], game, "scripted", seed=0)[1].split("observe:")[1]
    )[:4]
    aim, bow = str(3.2 + 2 * int(second)), str(1 + int(first))
    result, shown = play(["6.5", "nan", "far", aim, "3", bow, *switches], game, "scripted", seed=0)
    assert re.findall(r"'([\w.]+)' is not", shown) == ["6.5", "nan", "far", "3"]
    assert re.findall(r"action\.(\S+)", shown) == ["shot.0", "shot.1", "switches[0]", "switches[1]"]
    assert (result.draws, result.utility) == (1, 1)
