import shutil

import pytest

import sparring
from sparring.games.settings import GameSettings
from sparring.games.variant import Variant, as_trained, require_same_factory

from toys import small_runs

TOYS = f"python:{small_runs.FOLDER / 'scored_games.py'}"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Its last stage pays action 0, and the game's default pays action 1."""
    stages = [
        {"name": "first", "steps": 4 * small_runs.UPDATE, "args": {"target": 1}},
        {"name": "second", "args": {"target": 0}},
    ]
    return small_runs.train(
        f"{TOYS}:Target",
        tmp_path_factory.mktemp("run"),
        16,
        {"stages": stages, "gate.every": 4 * small_runs.UPDATE, "evaluation.games": 128},
    )


def zero_against_one(game, **options):
    return sparring.match(game, f"{TOYS}:zero", f"{TOYS}:one", games=16, trust=True, **options).score


def test_a_run_stands_for_the_game_of_its_last_stage(run):
    assert zero_against_one(run) == zero_against_one(run.path / "experiment.yaml") == 1
    assert zero_against_one(run, game_args={"target": 1}) == 0


def test_members_of_an_earlier_stage_are_rated_again_in_the_last_stages_game(run):
    """The second member has learned the move that the last stage punishes."""
    assert run.members[1].steps == run.stages["first"]
    assert run.rating(1).high < 0 < run.rating(-1).low


def test_a_bare_name_takes_the_policys_arguments_and_others_can_be_asked_for(run):
    def score(policy, **args):
        return sparring.match(
            f"{TOYS}:Target", policy, f"{TOYS}:one", games=16, greedy=True, game_args=args
        ).score

    assert score(run) == score(run.path / "policy.safetensors") == 1
    assert score(run, target=1) == 0
    with pytest.raises(sparring.InputError, match="different values of target"):
        sparring.match(f"{TOYS}:Target", run, f"{run.path}@first")


def test_another_factory_is_refused_until_it_is_said_to_be_the_same(run, tmp_path):
    with pytest.raises(sparring.InputError, match="trained on python:scored_games:Target"):
        sparring.match(f"{TOYS}:Insurance", run, "random")
    shutil.copy(small_runs.FOLDER / "scored_games.py", tmp_path / "renamed.py")
    game = "{name: 'python:renamed.py:Target', args: {target: 0}, same_as: ['python:scored_games:Target']}"
    (tmp_path / "game.yaml").write_text(f"game: {game}")
    assert sparring.match(tmp_path / "game.yaml", run, f"{TOYS}:one", games=16, greedy=True).score == 1


@pytest.mark.parametrize(
    "name", ["python:/moved/stones.py:env", "python:pack.stones:raw_env", "pettingzoo:stones", "pgx:othello"]
)
def test_a_game_is_the_same_wherever_it_lies_and_however_it_is_reached(name):
    trained_on = Variant.of(GameSettings(name="python:/home/stones.py:env"))
    assert "home" not in trained_on.model_dump_json()
    require_same_factory("policy", trained_on, GameSettings(name=name))


def test_stated_teams_come_along_unless_the_arguments_change():
    trained = GameSettings(name="python:a.py:env", args={"seats": 2}, teams=(("a", "b"),), timeout=1)
    variants = {"policy": Variant.of(trained)}
    assert as_trained(GameSettings(name=trained.name), variants) == trained.replace(timeout=60)
    assert as_trained(GameSettings(name=trained.name, args={"seats": 3}), variants).teams is None
