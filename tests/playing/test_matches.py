"""Mixed tables, replayed deals, and matches that end at a precision."""

import json
from contextlib import closing

import numpy as np
import pytest
from typer.testing import CliRunner

import sparring
from sparring.cli.main import app
from sparring.games.spaces import Discrete
from sparring.games.spec import GameSpec, Role, Seat
from sparring.metagame.scoring import Scores
from sparring.playing.batches import open_batch
from sparring.playing.playout import evaluate
from sparring.playing.rotation import Rotation
from sparring.playing.seating import gather
from sparring.policies.bots import RandomBot

from toys.small_runs import FOLDER

TRICKS, LOWEST = (f"python:{FOLDER / 'card_games.py'}:{name}" for name in ("Tricks", "lowest"))
QUEUE, ZERO, ONE = (f"python:{FOLDER / 'scored_games.py'}:{name}" for name in ("Queue", "zero", "one"))


def test_teams_that_tie_split_their_places():
    rank = np.array([[0, 1, 2, 3], [0, 0, 2, 3], [1, 0, 1, 1], [5, 5, 5, 5]])
    places = Scores(np.zeros(4, int), rank, None, None).places
    assert places == pytest.approx(np.array([[12, 0, 0, 0], [6, 6, 0, 0], [0, 4, 4, 4], [3, 3, 3, 3]]) / 12)


def test_a_mixed_table_is_rotated_through_every_seat():
    """Of the two who go to the front, the one in the lower seat is first."""
    result = sparring.match(QUEUE, ONE, ZERO, ONE, games=60)
    assert (result.copies, result.chance, result.replayed) == (1, 1 / 3, None)
    assert (result.score_by_team[0], result.score_by_team[2]) == (1, 0.5)
    assert 0.5 < result.score_by_team[1] < 1  # The other one sits before it in only some deals.
    first, second, third = (each.places for each in result.by_policy)
    assert first == pytest.approx([result.wins / 60, 1 - result.wins / 60, 0])
    assert (second, third) == ([0, 0, 1], pytest.approx([first[1], first[0], 0]))
    assert result.places == result.by_policy[0].places


def test_one_among_copies_is_said_to_be_so():
    printed = CliRunner().invoke(app, ["match", QUEUE, ONE, ZERO, "--games", "60"]).stdout
    assert f"against 2 copies of {ZERO}" in printed
    assert "1st 100.0%, 2nd 0.0%, 3rd 0.0%" in printed
    assert "an equal player has 0.333" in printed
    found = json.loads(
        CliRunner().invoke(app, ["match", QUEUE, ZERO, ONE, ONE, "--games=60", "--json"]).stdout
    )
    assert (found["places"], found["chance"], found["policies"]) == ([0, 0, 1], 1 / 3, [ZERO, ONE, ONE])
    result = sparring.match(game=QUEUE, first=ONE, second=ZERO, games=60)
    assert (result.copies, result.by_policy[1].places) == (2, [0, 0.5, 0.5])


def spec_of(*teams):
    seats = [Seat(f"seat_{index}", team) for index, team in enumerate(teams)]
    return GameSpec("partners", seats, [Role("player", Discrete(1), Discrete(2))], turn_based=True)


def test_partners_stay_together_as_the_teams_change_places():
    for teams, turned in [((0, 1, 0, 1), [1, 0, 3, 2]), ((1, 1, 0, 0), [2, 3, 0, 1])]:
        rotation = Rotation.of(spec_of(*teams), [RandomBot()] * 4, range(4))
        assert rotation.lineups.tolist() == [[0, 1, 2, 3], turned]
        assert rotation.home.tolist() == [teams[0], 1 - teams[0]]


def test_each_deal_has_everyone_in_every_seat_and_the_deals_have_every_order():
    rotation = Rotation.of(spec_of(0, 1, 2, 3), [RandomBot()] * 4, range(4))
    lineups, home, _ = rotation.schedule(400, np.random.default_rng(0))
    by_deal = lineups.reshape(100, 4, 4)
    assert (np.roll(by_deal[:, :-1], 1, axis=2) == by_deal[:, 1:]).all()
    assert (lineups[np.arange(400), home] == 0).all()
    assert len(np.unique(lineups, axis=0)) == 24


@pytest.mark.parametrize(("teams", "counts"), [((0, 1, 2, 3), "2 or 4"), ((0, 0, 1), "2")])
def test_a_table_of_the_wrong_size_is_refused(teams, counts):
    with pytest.raises(sparring.InputError, match=f"takes {counts} policies, and not 3"):
        Rotation.of(spec_of(*teams), [RandomBot()] * 3, range(3))


@pytest.mark.parametrize(
    ("game", "bot", "games"),
    [("leduc_poker", "random", 600), pytest.param(TRICKS, LOWEST, 72, marks=pytest.mark.slow)],
    ids=["compiled", "hosted"],
)
def test_replaying_a_deal_cancels_all_the_luck_between_equal_bots(game, bot, games):
    """With three players, the rotation does not divide a batch."""
    result = sparring.match(game, bot, bot, games=games, game_args={"players": 3} if game == TRICKS else None)
    assert (result.replayed, result.deals) == (True, games // result.teams)
    assert result.score == pytest.approx(0.5, abs=1e-9)
    assert result.places == pytest.approx([result.chance] * result.teams)
    assert result.distinct_games > 20


@pytest.mark.slow
def test_a_game_that_ignores_its_seed_is_found_out():
    result = sparring.match(TRICKS, LOWEST, LOWEST, games=71, game_args={"players": 3, "seeded": False})
    assert (result.replayed, result.games) == (False, 71)
    assert result.score_interval[0] < 0.5 < result.score_interval[1]


def test_chance_after_the_first_move_is_replayed_too():
    game, players = (
        sparring.make_game(f"python:{FOLDER / 'card_games.py'}:Draws"),
        gather([RandomBot()], 2).players,
    )
    seating, deals = np.ones((9, 2), int), np.arange(9) // 3
    with closing(open_batch(game, 7)) as batch:
        played = evaluate(batch, players, seating, np.zeros(9, int), np.random.default_rng(0), deals)
    by_deal = played.results.utility[:, 0].reshape(3, 3)
    assert (by_deal == by_deal[:, :1]).all()
    assert len(np.unique(by_deal)) == 3


def test_a_match_goes_on_until_its_interval_is_narrow_enough_or_it_reaches_its_limit(caplog):
    result = sparring.match("tic_tac_toe", "scripted", "random", within=0.01)
    assert 0.018 < np.ptp(result.score_interval) <= 0.02
    assert result.games == result.wins + result.draws + result.losses == 2 * result.deals
    assert not caplog.text
    assert sparring.match("tic_tac_toe", "scripted", "random", within=0.01, games=301).games == 301
    assert "limit of 301 games" in caplog.text


@pytest.mark.parametrize("within", [0, -0.1, 1e-9, 2, float("nan"), "0.02"])
def test_a_precision_that_is_out_of_range_is_refused(within):
    with pytest.raises(sparring.InputError, match="--within"):
        sparring.match("tic_tac_toe", "random", "random", within=within)
