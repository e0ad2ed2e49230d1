"""A policy plays another variant of its game only when it is asked to."""

import functools
from dataclasses import replace

import numpy as np
import pytest

import sparring
from sparring.errors import InputError
from sparring.games.settings import GameSettings
from sparring.games.spaces import Box, Discrete
from sparring.games.spec import GameSpec, Seat
from sparring.policies.transfer import require_transferable, seen_as
from sparring.runs.policies import parse_policy

from toys.card_games import lowest
from toys.small_runs import FOLDER
from toys.untrained_policies import make_policy

TRICKS = f"python:{FOLDER / 'card_games.py'}:Tricks"


@functools.cache
def tricks(players):
    """With its teams and results stated, it is opened without random games."""
    teams = [[f"player_{seat}"] for seat in range(players)]
    return sparring.make_game(
        GameSettings(name=TRICKS, args={"players": players}, teams=teams, results="rewards")
    )


@pytest.mark.parametrize(("known", "given"), [(4, 3), (3, 4)])
def test_a_transferred_policy_decides_as_it_did_and_can_be_saved(known, given, tmp_path):
    policy, game = make_policy(tricks(known).spec), tricks(given)
    policy.save(tmp_path / "mine.safetensors")
    reference = parse_policy(f"transfer:{tmp_path}/mine.safetensors")
    reference.player(game, reference.load(False)).save(tmp_path / "moved.safetensors")
    moved, seen = sparring.load_policy(tmp_path / "moved.safetensors"), game.reset(0).observations[0]
    for seat in range(given):
        expected = policy.probabilities(seen, seat=seat % known)
        np.testing.assert_allclose(moved.probabilities(seen, seat=seat), expected, atol=1e-6)


@pytest.mark.slow
def test_the_refusal_says_how_to_ask_and_a_file_then_plays_as_its_policy(tmp_path):
    policy, game = make_policy(tricks(4).spec, normalise=False), tricks(3)
    names = [sparring.export(policy, tmp_path / file)["path"] for file in ("p.safetensors", "p.onnx")]
    for name in names:
        with pytest.raises(InputError, match=f"To let it play all the same, name it transfer:{name}"):
            sparring.match(game, name, "random")
        with pytest.raises(InputError, match="since that is no variant of its own"):
            sparring.match("tic_tac_toe", f"transfer:{name}", "random")
    asked = [f"transfer:{name}" for name in names]
    ours, its = (sparring.match(game, name, lowest, games=30, greedy=True) for name in asked)
    assert ours.score_by_team == its.score_by_team
    experiment = {"game": game.settings.model_dump(), "opponents": {"fixed": dict.fromkeys(asked, 0.5)}}
    assert set(asked) <= set(sparring.check(experiment)["evaluation"]["bots"])


def test_spaces_must_fit_but_for_their_bounds():
    known = GameSpec.symmetric("openspiel:dice(sides=4)", Box((3,), 0, 4), Discrete(2), turn_based=True)

    def variant(observation, action):
        return GameSpec.symmetric("openspiel:dice()", observation, action, turn_based=True)

    require_transferable("mine", known, ["player"], variant(Box((3,), 0, 6), Discrete(2)), asked=True)
    for other, what in [
        (variant(Box((4,)), Discrete(2)), "observations"),
        (variant(Box((3,)), Discrete(3)), "actions"),
    ]:
        with pytest.raises(InputError, match=f"the {what} differ"):
            require_transferable("mine", known, ["player"], other, asked=True)
        with pytest.raises(InputError, match="does not fit") as refusal:
            require_transferable("mine", known, ["player"], other, asked=False)
        assert "transfer:" not in str(refusal.value)


def test_a_further_seat_is_taken_for_one_of_its_own_team():
    base = GameSpec.symmetric("ball", Box((3,)), Discrete(2), turn_based=False)
    pairs, trios = (
        replace(base, seats=[Seat(str(n), n // size) for n in range(2 * size)]) for size in (2, 3)
    )
    assert (seen_as(pairs, trios), seen_as(trios, pairs)) == ((0, 1, 0, 2, 3, 2), (0, 1, 3, 4))
