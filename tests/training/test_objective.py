"""With default settings, a learner maximises what is rated."""

import numpy as np
import pytest

import sparring
from sparring.games.spaces import Discrete
from sparring.games.spec import GameSpec
from sparring.playing.results import Results
from sparring.training.config.experiment import Experiment
from sparring.training.objective import Objective

from toys import small_runs

SPEC = GameSpec.symmetric("duel", Discrete(1), Discrete(2), turn_based=False, truncates=True)
REPLAY = {"games": 64, "length": 8, "capacity": 4096, "minibatch": 128, "learning_rate": 1e-2}


def train(name, out, updates, settings=None, callbacks=(), **args):
    game = {"name": f"python:{small_runs.FOLDER / 'objective_games.py'}:{name}", "args": args}
    return small_runs.train(
        game, out, updates, {"evaluation.games": 0} | (settings or {}), callbacks=callbacks
    )


def chance_of_1(run):
    return sparring.load_policy(run).probabilities(0)[1]


def after(returns, utility, rank, truncated=False, length=1, **settings):
    """The numbers at the start of a run, after one finished game."""
    objective = Objective(Experiment.model_validate({"game": "duel"} | settings), SPEC)
    game = {"rank": rank, "utility": utility, "returns": returns, "length": length, "truncated": truncated}
    objective.note(Results.none(SPEC)._replace(**{key: np.array([value]) for key, value in game.items()}))
    return objective.at(0.0)


@pytest.mark.parametrize(
    "args",
    [{}, {"bribe": 5.0}, {"stake": 0.0}, {"stake": 0.0, "bribe": 5.0}],
    ids=["no reward", "a reward for losing", "only a rank", "only a rank, and a reward for losing"],
)
def test_a_declared_result_is_learned(tmp_path, args):
    assert chance_of_1(train("Bribe", tmp_path, 40, **args)) > 0.95


def test_without_shaping_only_the_rewards_are_learned(tmp_path):
    assert chance_of_1(train("Bribe", tmp_path, 20, {"shaping": None}, bribe=5.0)) < 0.05


def test_what_the_games_have_shown_survives_a_resume(tmp_path):
    unbroken = train("Bribe", tmp_path / "unbroken", 6, bribe=5.0)
    stopped = train(
        "Bribe", tmp_path / "run", 6, callbacks=[small_runs.StopAt(tmp_path / "run", 2)], bribe=5.0
    )
    assert small_runs.outcome(sparring.resume(stopped, progress=False, trust=True)) == small_runs.outcome(
        unbroken
    )


@pytest.mark.parametrize(
    ("returns", "utility", "rank"),
    [([3.0, 1.0], [3.0, 1.0], [0, 1]), ([3e-8, 0.0], [5e-17, 0.0], [0, 1]), ([3.0, 1.0], [0.0, 0.0], [0, 0])],
    ids=["summed", "rounded", "no result"],
)
def test_rewards_that_no_result_overrules_keep_their_whole_weight(returns, utility, rank):
    assert after(returns, utility, rank)["shaping"] == 1


def test_ranks_that_contradict_the_utilities_are_the_result():
    assert after([3.0, 1.0], [3.0, 1.0], [1, 0])["by_rank"]
    assert not after([0.0, 0.0], [3.0, 1.0], [0, 7])["by_rank"]


def test_only_a_game_that_is_cut_off_without_a_result_is_discounted():
    summed, declared = ([3.0, 1.0], [3.0, 1.0], [0, 1]), ([3.0, 1.0], [1.0, -1.0], [0, 1])
    assert after(*summed, truncated=True)["discount"] == 0.99
    assert after(*summed)["discount"] == after(*declared, truncated=True)["discount"] == 1
    checked = sparring.check({"game": "connect_four", "scheme": "pipeline"})
    assert [checked[name]["discount"] for name in ("ppo", "dqn", "sac")] == [1, 1, 1]


@pytest.mark.slow
@pytest.mark.parametrize(("discount", "waits"), [("auto", True), (0.99, False)])
def test_a_late_reward_is_worth_as_much_as_an_early_one(tmp_path, discount, waits):
    run = train("Detour", tmp_path, 100, {"ppo.discount": discount})
    assert chance_of_1(run) == pytest.approx(float(waits), abs=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["dqn", "sac"])
@pytest.mark.parametrize("stake", [1e-4, 1e4])
def test_replay_learners_do_not_depend_on_the_unit_of_reward(tmp_path, algorithm, stake):
    run = train("Bribe", tmp_path, 40, {"algorithm": algorithm, algorithm: REPLAY}, stake=stake, paid=1.0)
    assert chance_of_1(run) > 0.95


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["dqn", "sac"])
def test_a_replay_learners_value_is_in_the_games_units(tmp_path, algorithm):
    settings = {"algorithm": algorithm, algorithm: REPLAY, "shaping": None}
    run = train("Bribe", tmp_path, 40, settings, bribe=1e4, stake=0.0)
    assert sparring.load_policy(run).value(0) == pytest.approx(1e4, rel=0.2)


def test_a_stated_temperature_is_an_amount_of_reward():
    assert sparring.check({"game": "kuhn_poker", "dqn": {"temperature": 0.5}})["dqn"]["reward_unit"] == 1
