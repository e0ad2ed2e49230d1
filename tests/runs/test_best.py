import numpy as np
import pytest

import sparring
from sparring.policies.files import Header
from sparring.policies.settings import NetworkSettings
from sparring.runs.migration import with_logged_exploitability
from sparring.runs.ratings import best_member, unclear_gain
from sparring.runs.records import LearnerRecord, Member, Position, RunState

from toys import small_runs

HEADER = Header(game=sparring.make_game("tic_tac_toe").spec, network=NetworkSettings(), roles=("player",))


def rated(strengths, games, random):
    """Members with these strengths, in logits, that have each played every earlier one."""
    members = [
        Member(number=n, learner="main", side=0, steps=n, sha256="", elo=0, rated=True)
        for n in range(len(strengths))
    ]
    pairings = [
        (f"@{n}/0", f"@{m}/0", random.binomial(games, 1 / (1 + np.exp(strengths[m] - strengths[n]))), games)
        for n in range(len(strengths))
        for m in range(n)
    ]
    learners = {"main": LearnerRecord(header=HEADER, teams=(0, 1), elo=0)}
    position = Position(budget=1, stage_name="main")
    return RunState(position=position, learners=learners, members=members, pairings=pairings)


def test_among_equals_the_final_policy_is_seldom_passed_over():
    random = np.random.default_rng(0)
    assert np.mean([best_member(rated(np.zeros(10), 8, random), 0) is None for _ in range(100)]) >= 0.95


def test_a_member_that_is_clearly_stronger_is_chosen():
    state = rated([0, 0.5, 2, 0.5, 1], 200, np.random.default_rng(0))
    assert best_member(state, 0).number == 2
    state.mixture = {1: [0.2, 0.2], 4: [0.8, 0.8]}
    assert best_member(state, 0).number == 2


def test_a_member_that_has_lost_to_the_final_policy_is_not_chosen_for_routing_others():
    state = rated([0, 0, 0, 3, 0], 200, np.random.default_rng(0))
    assert best_member(state, 0).number == 3
    state.pairings[-1] = state.pairings[-1]._replace(points=110)
    assert best_member(state, 0) is None


def test_snapshots_are_told_apart_from_the_second_too_unless_it_is_known_to_be_as_good():
    strengths, random = [0, 3, 3, 3, 3], np.random.default_rng(0)
    assert unclear_gain(rated(strengths, 20, random))[0].number == 1
    assert unclear_gain(rated(strengths, 2000, random)) is None
    assert unclear_gain(rated([0, 2, 3, 4, 5], 20, random)) is None
    assert unclear_gain(rated(np.zeros(5), 20, random))[0].number == 0


def test_without_such_a_member_a_mixture_gives_its_heaviest():
    state = rated([0, 0, 1, 0], 200, np.random.default_rng(0))
    state.mixture = {2: [0.7, 0.7], 3: [0.3, 0.3]}
    assert best_member(state, 0).number == 2


def test_a_final_policy_that_was_never_frozen_is_the_best_if_it_is_the_least_exploitable():
    state = rated([0], 1, np.random.default_rng(0))
    state.members[0].exploitability, state.exploitability = 0.46, 0.06
    assert best_member(state, 0) is None


def test_a_run_of_format_1_goes_by_the_exploitability_that_it_logged():
    state = rated([0, 0, 2], 200, np.random.default_rng(0))
    state.exploitability = 0.3
    log = [{"steps": steps, "stage": "main", "exploitability": each} for steps, each in ((1, 0.1), (2, 0.3))]
    assert best_member(with_logged_exploitability(state, lambda: log), 0).number == 1


def test_where_exploitability_is_exact_the_best_is_the_least_exploitable(tmp_path):
    run = small_runs.train(
        "kuhn_poker", tmp_path, 8, {"gate.every": small_runs.UPDATE, "ppo.learning_rate": 0.05}
    )
    exact = [
        sparring.exploitability("kuhn_poker", f"{tmp_path}@{member.number}").exploitability
        for member in run.members
    ]
    assert [member.exploitability for member in run.members] == pytest.approx(exact, abs=1e-6)
    assert sparring.exploitability("kuhn_poker", f"{tmp_path}@best").exploitability == min(exact) < exact[-1]
