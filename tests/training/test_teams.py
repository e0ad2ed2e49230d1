"""Team rewards and ratings, annealed shaping, and sides that take turns."""

import numpy as np
import pytest

import sparring

from toys.small_runs import FOLDER, UPDATE, GameLog, StopAt, last, lesson, own, train


@pytest.mark.parametrize(("rewards", "gives"), [({}, True), ({"rewards": "own"}, False)])
def test_a_member_who_left_early_is_credited_with_what_its_team_earns_later(tmp_path, rewards, gives):
    run = train(lesson("Sacrifice"), tmp_path, 20, {"stages": [{"name": "main"} | rewards]})
    assert run.experiment["network"]["critic"] == "central"
    assert sparring.load_policy(run).probabilities(0)[int(gives)] > 0.9


@pytest.mark.parametrize(("shaping", "pull"), [(1, 0), ({"start": 1, "end": 0, "over": 0.1}, 2)])
def test_misleading_shaping_is_outgrown_only_when_it_is_annealed(tmp_path, shaping, pull):
    settings = {"game.args.effort": 2.0, "shaping": shaping, "evaluation.games": 0}
    assert sparring.load_policy(train(lesson("Tug"), tmp_path, 20, settings)).probabilities(0)[pull] > 0.9


def test_a_team_game_is_rated_by_openskill_beside_elo(tmp_path):
    settings = {"game.args.effort": 0.0, "shaping": 1, "evaluation.games": 0, "gate.every": 5 * UPDATE}
    run = train(lesson("Tug"), tmp_path, 20, settings)
    learner, founder = run.status().learners["main"], run.members[0]
    # Without learning, skills wander between 22 and 27, and Elo ratings stay within 10 of 1200.
    assert learner.skill[0] > 28 > 21 > founder.skill.mu
    assert learner.elo > 1240 > 1160 > founder.elo
    assert (last(run, "skill/mu"), last(run, "skill/sigma")) == learner.skill


@pytest.mark.parametrize(
    ("game", "settings"),
    [("Stall", {}), ("Tug", {"game.args.effort": 0.0, "shaping": 1})],
    ids=["teams of one", "teams of two"],
)
def test_stages_gates_and_schedules_go_by_steps_whatever_the_size_of_a_team(tmp_path, game, settings):
    stages = [{"name": "a", "steps": 3 * UPDATE}, {"name": "b"}]
    timed = {"stages": stages, "gate.every": 2 * UPDATE, "evaluation.games": 0}
    run = train(lesson(game), tmp_path, 4, settings | timed)
    assert [(row["steps"] / UPDATE, row["stage"]) for row in run.metrics()] == [*enumerate("aaab", 1)]
    assert [row["learning_rate"] for row in run.metrics()] == pytest.approx([1e-2, 7.75e-3, 5.5e-3, 3.25e-3])
    assert [member.steps / UPDATE for member in run.members] == [0, 2, 4]


@pytest.mark.slow
def test_seats_that_join_leave_and_return_all_learn_and_absent_ones_give_no_samples(tmp_path):
    settings = {"matchmaker": "latest", "evaluation.games": 0, "game.workers": 0, "ppo.gae_lambda": 0}
    run = train(f"python:{FOLDER / 'irregular_turns.py'}:Shifts", tmp_path, 8, settings)
    # A seat that is present has two legal actions, and an absent one's mask allows all three.
    assert 0.6 < run.metrics()[0]["ppo/entropy"] <= np.log(2) + 1e-6
    assert last(run, "return") > 2.7  # Of 3, for which each of a seat's decisions must be right.


@pytest.mark.slow
@pytest.mark.parametrize("teams", [2, 3])
def test_a_tournament_rates_mixed_line_ups(teams):
    policies = [own("first_legal"), "random", own("last_legal")]
    result = sparring.tournament(lesson("Tug"), policies, games=100, game_args={"teams": teams})
    weak, middling, strong = (skill.mu for skill in result.skills)
    assert weak + 3 < middling < strong - 3


@pytest.mark.slow
def test_unequal_sides_take_turns_and_a_stop_keeps_the_rest_of_a_turn(tmp_path):
    log, settings = GameLog(), {"scheme.turn": 3 * UPDATE, "evaluation.games": 0}
    run = train(lesson("Hunt"), tmp_path, 10, settings, callbacks=[log, StopAt(tmp_path, 4)])
    assert run.status().state == "stopped"
    rows = sparring.resume(run, callbacks=[log], trust=True, progress=False).metrics()
    assert [row["learner"] for row in rows] == ["hunter"] * 3 + ["prey"] * 3 + ["hunter"] * 3 + ["prey"]
    for row, games in zip(rows, log.batches, strict=True):  # A ghost's returns are never the learner's.
        seat, other = {"hunter": (0, "prey"), "prey": (1, "hunter")}[row["learner"]]
        assert row[f"return/{row['learner']}"] == pytest.approx(np.mean(games.returns[:, seat]))
        assert f"return/{other}" not in row
