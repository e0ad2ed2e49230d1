import pytest

from sparring.comms.conditions import attackers, conditions
from sparring.errors import InputError
from sparring.games.catalog import make_game
from sparring.training.config.experiment import Experiment

GAME = {
    "name": "python:toys.self_describing_games:Relay",
    "args": {"pays": "apart", "names": "guide_0 guide_1 mole_0"},
    "teams": "by_name",
}


def study(*trained):
    stages = [{"name": f"s{index}", "steps": 1, "train": roles} for index, roles in enumerate(trained)]
    return Experiment.model_validate({"game": GAME, "network": {"messages": 2}, "stages": stages})


def test_the_role_that_trains_against_the_first_team_is_the_one_that_is_cut():
    experiment = study(["guide"], ["mole"])
    rivals = attackers(experiment, make_game(experiment.game))
    found = conditions(experiment, experiment.stages[1], rivals)
    assert found["off"].wiring.astype(int).tolist() == [[1, 1, 0], [1, 1, 0], [0, 0, 0]]
    assert found["muted"].wiring.astype(int).tolist() == [[1, 1, 0]] * 3


def test_where_the_stages_show_no_attacker_it_has_to_be_named():
    experiment = study(None)
    game = make_game(experiment.game)
    with pytest.raises(InputError, match="--attacker ROLE, one of guide, mole"):
        attackers(experiment, game)
    assert (attackers(experiment, game, "mole"), attackers(experiment, game, "none")) == (("mole",), ())
