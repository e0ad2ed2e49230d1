"""Each rule at its edges, on written runs. `test_trained.py` has the faults in real ones."""

import numpy as np
import pytest

import sparring
from sparring.algorithms.description import OF_DQN, Description
from sparring.games.spaces import Box, Discrete
from sparring.games.spec import GameSpec
from sparring.runs.records import Rating

from toys import synthetic_runs
from toys.synthetic_runs import evaluation, round_robin, rows

RING = [[0.5, 0.2, 0.8], [0.8, 0.5, 0.2], [0.2, 0.8, 0.5]]
POKER = {"stake": 13.0, "dispersion": 0.04}
LADDER = [[0.7] * 3] * 3
CONTINUOUS = GameSpec.symmetric("toy", Discrete(1), Box((2,)), turn_based=False)
ALONE = GameSpec.symmetric("toy", Discrete(1), Discrete(2), players=1, turn_based=True)
THREE = GameSpec.symmetric("toy", Discrete(1), Discrete(2), players=3, turn_based=True)
FALLING = rows(**{"ppo/entropy": lambda i: 0.5**i})
ONE_SIDED = rows(**{"wins/team_0": 0.03, "wins/team_1": 0.95})
DECIDED = {"wins/team_0": 0.5, "wins/team_1": 0.5}
SEARCH = Description(self_play_only=True, simulations=0)
STRICT = {"kind": "win_rate", "rate": 0.9}


def diagnose(run):
    return sparring.status(run).diagnoses


def evaluations(exploitability=lambda i: None, **entries):
    return [evaluation(i, exploitability(i), **entries) for i in range(20)]


def paid(utility):
    """The second team wins nearly every game, and has this mean utility."""
    return [row | {"utility/team_0": -utility, "utility/team_1": utility} for row in ONE_SIDED]


def swinging(index):
    return (0.1, 0.2, 0.3, 0.2)[index % 4]


CASES = {
    "healthy": ({}, None),
    "no checkpoint": ({"ending": None}, None),
    "a ring": ({"pairings": round_robin(RING)}, "cycling"),
    "a ring that may be chance": ({"pairings": round_robin(RING, games=10)}, "few_games"),
    "a ring in chips": ({"pairings": round_robin(0.5 + (np.array(RING) - 0.5) / 10), **POKER}, "cycling"),
    "a ring in PSRO": ({"pairings": round_robin(RING), **synthetic_runs.PSRO}, None),
    "a ring near an equilibrium": (
        {"pairings": round_robin(RING), "evaluations": evaluations(lambda i: 0.01)},
        None,
    ),
    "swings": ({"evaluations": evaluations(swinging, random=0.0)}, "cycling"),
    "swings in PSRO": ({"evaluations": evaluations(swinging), **synthetic_runs.PSRO}, None),
    "swings far below random play": ({"evaluations": evaluations(swinging, random=2.4)}, None),
    "swings on the way down": ({"evaluations": evaluations(lambda i: swinging(i) + 1 - i / 20)}, None),
    "swings that die out": ({"evaluations": evaluations(lambda i: swinging(i) * (i < 15))}, None),
    "a steady orbit": (
        {"evaluations": evaluations(lambda i: (0.17, 0.19, 0.2)[i % 3], random=0.0)},
        "cycling",
    ),
    "an orbit that shrinks, and stays worse than random play": (
        {"evaluations": evaluations(lambda i: (0.5 - i / 60) * (1, 0.7)[i % 2], random=0.0)},
        "cycling",
    ),
    "a policy that is stuck": ({"evaluations": evaluations(lambda i: 0.2 + i % 2 / 1000, random=0.0)}, None),
    "ripples": ({"evaluations": evaluations(lambda i: 1 + swinging(i) / 2)}, None),
    "one relapse": ({"evaluations": evaluations(lambda i: 0.1 if i == 8 else 0.3)}, None),
    "a loss to the past": ({"evaluations": evaluations(rivals={0: [0.3, 200]})}, "forgetting"),
    "a loss that may be chance": ({"evaluations": evaluations(rivals={0: [0.3, 20]})}, None),
    "a loss of chips to the past": (
        {"evaluations": evaluations(rivals={0: [0.46, 200]}), **POKER},
        "forgetting",
    ),
    "a loss to the newest": ({"evaluations": evaluations(rivals={2: [0.3, 200]})}, None),
    "a loss to one not yet saved": ({"evaluations": evaluations(rivals={7: [0.3, 200]})}, None),
    "a loss long ago": (
        {"evaluations": [evaluation(0, rivals={0: [0.3, 200]}), *evaluations(rivals={1: [0.7, 200]})[1:]]},
        None,
    ),
    "flat scores": ({"evaluations": evaluations(scores={"random": 0.52})}, "no_progress"),
    "flat scores and a rating that has surely risen above random": (
        {"evaluations": evaluations(scores={"random": 0.52}), "rating": Rating(value=38, low=29, high=47)},
        None,
    ),
    "flat scores and a rating that may be random's": (
        {"evaluations": evaluations(scores={"random": 0.52}), "rating": Rating(value=8, low=-1, high=17)},
        "no_progress",
    ),
    "a small gain that is sure": (
        {"evaluations": evaluations(scores={"random": 0.56}), "pairings": round_robin(LADDER, games=5000)},
        None,
    ),
    "a larger gain that may be chance": (
        {"evaluations": evaluations(scores={"random": 0.6}), "pairings": round_robin(LADDER, games=40)},
        "no_progress",
    ),
    "a gain of a chip a hand": ({"evaluations": evaluations(scores={"random": 0.54}), **POKER}, None),
    "no gain in chips": ({"evaluations": evaluations(scores={"random": 0.505}), **POKER}, "no_progress"),
    "flat scores at the start": ({"evaluations": evaluations(scores={"random": 0.52})[:3]}, None),
    "flat scores in PSRO": (
        {"evaluations": evaluations(scores={"random": 0.5}), **synthetic_runs.PSRO},
        "no_progress",
    ),
    "flat scores before PSRO's first response": (
        {"evaluations": evaluations(scores={"random": 0.5}), "members": 1, **synthetic_runs.PSRO},
        None,
    ),
    "flat scores in poker": (
        {"evaluations": evaluations(lambda i: 1 / (1 + i), scores={"random": 0.45})},
        None,
    ),
    "flat scores in poker that was learned at once": (
        {"evaluations": evaluations(lambda i: 0.3, random=2.4, scores={"random": 0.45})},
        None,
    ),
    "flat scores in poker that was never learned": (
        {"evaluations": evaluations(lambda i: 2.3, random=2.4, scores={"random": 0.5})},
        "no_progress",
    ),
    "flat scores against an unbeatable random bot": (
        {"evaluations": evaluations(lambda i: 0.3, random=0.0, scores={"random": 0.5})},
        None,
    ),
    "no entropy at an equilibrium": ({"metrics": FALLING, "evaluations": evaluations(lambda i: 0.01)}, None),
    "no entropy": ({"metrics": FALLING}, "entropy_collapse"),
    "no entropy where search explores": ({"metrics": FALLING, "description": SEARCH}, None),
    "no entropy under another name": (
        {"metrics": rows(**{"user/h": lambda i: 0.5**i}), "description": Description(entropy="user/h")},
        "entropy_collapse",
    ),
    "no entropy in a best response": ({"metrics": FALLING, **synthetic_runs.PSRO}, None),
    "no entropy and no opponent": ({"metrics": FALLING, "spec": ALONE}, None),
    "a narrower Gaussian": (
        {"metrics": rows(**{"ppo/entropy": lambda i: 2 - i / 5}), "spec": CONTINUOUS},
        None,
    ),
    "a Gaussian spike": (
        {"metrics": rows(**{"ppo/entropy": lambda i: 2 - i}), "spec": CONTINUOUS},
        "entropy_collapse",
    ),
    "one seat wins": ({"metrics": ONE_SIDED}, "seat_advantage"),
    "one seat wins the hands and the chips": ({"metrics": paid(1.0), **POKER}, "seat_advantage"),
    "one seat wins the hands and loses chips": ({"metrics": paid(-1.0), **POKER}, None),
    "one seat beats a bot": ({"metrics": ONE_SIDED, "opponents": {"fixed": {"random": 1.0}}}, None),
    "stalling sets in": ({"metrics": rows(truncated=lambda i: min(1, i / 10), **DECIDED)}, "timeouts"),
    "always cut off and drawn": ({"metrics": rows(truncated=1.0)}, "timeouts"),
    "a fixed length with a result": ({"metrics": rows(truncated=1.0, **DECIDED)}, None),
    "a fixed length alone": ({"metrics": rows(truncated=1.0), "spec": ALONE}, None),
    "a gate too strict": ({"members": 1, "gate": STRICT}, "gate_shut"),
    "a strict gate that opens": ({"members": 15, "gate": STRICT}, None),
    "a gate beyond the budget": ({"members": 1, "gate": {"every": "1M"}}, "gate_shut"),
    "a gate that is due": ({"members": 1, "gate": {"every": "30k"}, "ending": "stopped"}, None),
}


@pytest.mark.parametrize("case", CASES)
def test_a_rule_fires_on_its_fault_and_not_on_what_only_resembles_it(case, tmp_path):
    contents, kind = CASES[case]
    assert [found.kind for found in diagnose(synthetic_runs.write_run(tmp_path, **contents))] == [
        kind
    ] * bool(kind)


def test_the_evidence_for_a_cycle_is_its_games(tmp_path):
    (found,) = diagnose(synthetic_runs.write_run(tmp_path, pairings=round_robin(RING)))
    assert found.evidence == (
        "@0 scores 0.80 against @2, @2 scores 0.80 against @1, and @1 scores 0.80 against @0, "
        "each over at least 200 games."
    )


def test_the_evidence_for_a_narrow_cycle_is_its_exploitability(tmp_path):
    (found,) = diagnose(synthetic_runs.write_run(tmp_path, evaluations=evaluations(swinging)))
    assert found.evidence == (
        "Exploitability has fallen and come back 4 times. It averaged 0.18 in the first quarter of the run, "
        "and swung between 0.10 and 0.30 in the second half."
    )


@pytest.mark.parametrize(
    ("contents", "named"),
    [
        ({}, {"scheme=pipeline", "ppo.entropy"}),
        ({"matchmaker": "latest"}, {"scheme=pipeline", "leave out matchmaker", "ppo.entropy"}),
        ({"algorithm": "dqn", "description": OF_DQN}, {"scheme=pipeline"}),
        ({"algorithm": "python:own.py:Own", "description": Description()}, {"scheme=pipeline"}),
        ({"description": SEARCH}, set()),
        ({"spec": THREE}, {"matchmaker=pfsp", "ppo.entropy"}),
    ],
)
def test_the_advice_for_a_cycle_names_only_what_the_experiment_can_take(contents, named, tmp_path):
    (found,) = diagnose(synthetic_runs.write_run(tmp_path, pairings=round_robin(RING), **contents))
    remedies = "scheme=pipeline", "leave out matchmaker", "matchmaker=pfsp", "ppo.entropy"
    assert {each for each in remedies if each in found.advice} == named


@pytest.mark.parametrize("case", ["a ring", "a loss to the past", "flat scores"])
def test_an_algorithms_own_advice_replaces_what_it_could_not_follow(case, tmp_path):
    contents, kind = CASES[case]
    description = Description(advice={kind: "Search deeper."}, self_play_only=True)
    (found,) = diagnose(synthetic_runs.write_run(tmp_path, description=description, **contents))
    assert "Search deeper." in found.advice
    assert not any(word in found.advice for word in ("scheme", "matchmaker", "opponents", "learning rate"))


def test_a_gate_that_counts_no_games_is_explained(tmp_path):
    (found,) = diagnose(synthetic_runs.write_run(tmp_path, members=1, gate=STRICT, matchmaker="latest"))
    assert "90% over 1,000 games" in found.evidence
    assert "current self do not count" in found.advice
