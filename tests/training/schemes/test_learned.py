"""Schemes whose learners see only sampled games."""

from types import SimpleNamespace

import numpy as np
import pytest

import sparring
from sparring.training.opponents import Opponents
from sparring.training.schemes.gates import Spell
from sparring.training.schemes.matchmakers import History

from toys.small_runs import UPDATE, GameLog, StopAt, answer, assert_started_anew, last, lesson, outcome, train
from toys.training_states import freeze, new_state

REPLAY = {
    "games": 64,
    "length": 8,
    "capacity": 4096,
    "minibatch": 128,
    "learning_rate": {"start": 1e-2, "end": 1e-3},
}
SMALL = {"dqn": REPLAY, "sac": REPLAY}
NFSP = {"kind": "nfsp", "capacity": 2000}
REGULARISED = {"ppo.entropy": {"start": 0.5, "end": 0.1}}
ONE_THREAD = {"PJRT_NPROC": "1"}
GROWING = ["pipeline", "sequential", "naive", "dch", "rectified", "fictitious_play", "anytime", "league"]


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["ppo", "dqn", "sac"])
def test_every_scheme_runs_with_every_learner(tmp_path, algorithm):
    for number, scheme in enumerate(["self_play", NFSP, *GROWING]):
        run = train(
            "kuhn_poker",
            tmp_path / str(number),
            60,
            SMALL
            | {"scheme": scheme, "algorithm": algorithm, "gate.every": 4 * UPDATE}
            | {"evaluation.games": 0, "evaluation.every": 60 * UPDATE},
        )
        assert len(run.members) > 2, scheme
        # Untrained, every scheme ends at 0.458. Trained, seeds end below 0.29, but plain self-play cycles.
        assert run.status().exploitability < (0.4 if scheme == "self_play" else 0.33), scheme


@pytest.mark.slow
@pytest.mark.parametrize(
    ("updates", "settings"),
    [
        (200, {"algorithm": "sac", "scheme": "fictitious_play", "gate.every": 8 * UPDATE}),
        (200, REGULARISED | {"matchmaker": "latest", "gate.every": "1G"}),
        (300, REGULARISED | {"scheme": "league", "gate.every": 10 * UPDATE}),
    ],
    ids=["sac", "self_play", "league"],
)
def test_what_has_no_kuhn_preset_also_approaches_the_equilibrium(tmp_path, updates, settings):
    rarely = {"evaluation.games": 0, "evaluation.every": updates * UPDATE}
    run = train("kuhn_poker", tmp_path, updates, SMALL | settings | rarely)
    assert run.status().exploitability < 0.2  # Seeds end between 0.06 and 0.14.


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["dqn", "sac"])
def test_replay_learners_handle_double_moves_and_truncation(tmp_path, algorithm):
    settings = SMALL | {"algorithm": algorithm, f"{algorithm}.discount": 0.95, "evaluation.games": 0}
    assert (
        last(
            train(lesson("Twice"), tmp_path / "twice", 30, settings | {"opponents.fixed": {"random": 1}}),
            "score/random",
        )
        > 0.78
    )
    annuity = train(lesson("Annuity"), tmp_path / "annuity", 60, settings)
    assert sparring.load_policy(annuity).probabilities(0)[1] > 0.9
    ending = train({"name": lesson("Annuity"), "args": {"truncates": False}}, tmp_path / "ends", 60, settings)
    assert sparring.load_policy(ending).probabilities(0)[1] < 0.1


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {
            "scheme": {
                "kind": "pipeline",
                "payoffs": "sampled",
                "games": 64,
                "refresh": 2,
                "populations": "per_seat",
                "workers": 2,
            }
        },
        {"scheme": NFSP, "algorithm": "dqn"},
        {"scheme": "league"},
    ],
    ids=["pipeline", "nfsp", "league"],
)
def test_the_whole_state_resumes_exactly_and_a_new_run_takes_only_weights(tmp_path, settings):
    settings = SMALL | settings | {"gate.every": 2 * UPDATE}
    unbroken = train("kuhn_poker", tmp_path / "unbroken", 26, settings)
    run = train("kuhn_poker", tmp_path / "run", 26, settings, callbacks=[StopAt(tmp_path / "run", 3)])
    for updates in (8, 13, 26):
        run = sparring.resume(run, callbacks=[StopAt(run.path, updates)], progress=False)
    assert (outcome(run), run.mixture) == (outcome(unbroken), unbroken.mixture)
    assert len(run.members) > 3
    anew = train("kuhn_poker", tmp_path / "anew", 1, settings | {"start_from": f"{run.path}@-1"})
    assert_started_anew(anew, run.members[-1], UPDATE)


def test_a_pipeline_level_meets_only_the_policies_below_it(tmp_path):
    log = GameLog()
    train("kuhn_poker", tmp_path, 3, {"scheme": {"kind": "pipeline", "exploration": 1}}, callbacks=[log])
    assert [set(games.opponent) for games in log.batches] == [
        {"@0"},
        {"@0", "@worker_0"},
        {"@0", "@worker_0", "@worker_1"},
    ]


def test_the_leagues_shares_gates_and_resets_follow_the_paper(tmp_path):
    state = new_state(tmp_path, {"game": "kuhn_poker", "scheme": "league", "gate": {"every": 100}})
    league, (main, main_exploiter, league_exploiter) = state.scheme, state.population.learners.values()
    freeze(state, [main, main, main_exploiter])

    def seen(learner, history, steps=0):
        spell = Spell.starting(0).extended(steps, np.zeros((0, 3)), np.zeros(0))
        return SimpleNamespace(name=learner.name, gate=learner.gate, history=history, spell=spell)

    def shares(learner, history):
        return league.opponents(seen(learner, history), *learner.candidates())

    def record(against_main, *against_members):
        return History(np.array([against_main, 0.5, 0.5, *against_members]), np.zeros(6))

    # The hard weights of the scores 1, 0.5 and 0 are 0, 0.2 and 0.8. The exploiter is also a weak spot.
    assert shares(main, record(0.5, 1, 0.5, 0)) == pytest.approx([0.35, 0, 0, 0, 0.1, 0.55])
    # An even score against the newest snapshot is no weak spot, but against an older one it is.
    assert shares(main, record(0.5, 1, 0.5, 1)) == pytest.approx([0.5, 0, 0, 0, 0.5, 0])
    assert shares(main, record(0.5, 0.5, 1, 1)) == pytest.approx([0.35, 0, 0, 0.65, 0, 0])
    assert shares(main, record(0.5, 0.8, 0.8, 0.8))[0] == pytest.approx(0.5)
    assert shares(league_exploiter, record(0.5, 1, 0.5, 0)) == pytest.approx([0, 0, 0, 0, 0.2, 0.8])
    assert shares(main_exploiter, record(0.3, 1, 0.5, 0)) == pytest.approx([1, 0, 0, 0, 0, 0])
    assert shares(main_exploiter, record(0.1, 1, 0.5, 0)) == pytest.approx([0.5, 0, 0, 0, 0.5, 0])

    def opens(learner, steps, results):
        return league.should_freeze(seen(learner, results, steps))

    strong, weak = record(0.8, 0.8, 0.6, 0.8), record(0.6, 0.8, 0.8, 0.8)
    assert [
        opens(main_exploiter, *case) for case in ((99, strong), (100, strong), (199, weak), (200, weak))
    ] == [False, True, False, True]
    assert [opens(league_exploiter, 100, each) for each in (strong, weak)] == [False, True]
    random = np.random.default_rng(0)
    resets = [
        np.mean([league.restart(each, random) == 3 for _ in range(2000)])
        for each in (main, main_exploiter, league_exploiter)
    ]
    assert resets == pytest.approx([0, 1, 0.25], abs=0.03)


def test_two_nfsp_learners_meet_each_others_response_in_the_share_anticipation(tmp_path):
    learners = {"first": {"seat": 0}, "second": {"seat": 1}}
    experiment = {"game": "kuhn_poker", "scheme": NFSP | {"anticipation": 0.25}, "learners": learners}
    state = new_state(tmp_path, experiment)
    first, second = state.population.learners.values()
    freeze(state, [second])
    second.playing_weights = lambda: {name: array + 1 for name, array in second.weights().items()}
    opponents = Opponents(state.setup, state.population, "first")
    odds = opponents.prepare([state.scheme.opponents(first, *first.candidates())], (0,), None).odds[1]
    assert odds[odds > 0].tolist() == [0.25, 0.75]
    biases = {index: weights["player.actor.bias"].tolist() for index, weights in opponents.weights.items()}
    assert [biases[index] for index in np.flatnonzero(odds) - 1] == [[1, 1], [0, 0]]


@pytest.mark.slow
def test_pinned_learners_answer_each_for_its_own_seat(tmp_path):
    run = train(lesson("Twice"), tmp_path, 4, {"learners": {"first": {"seat": 0}, "second": {"seat": 1}}})
    policy = sparring.load_policy(run)
    assert sparring.load_policy(f"{tmp_path}@best").header.odds().tolist() == [[1, 0], [0, 1]]
    for seat, name in enumerate(("first", "second")):
        assert (
            policy.start(seat).probabilities(1).tolist()
            == sparring.load_policy(f"{tmp_path}@{name}").probabilities(1).tolist()
        )


@pytest.mark.slow
def test_a_small_openspiel_game_trains_compiled_and_logs_its_exploitability(tmp_path):
    game = "openspiel:kuhn_poker(players=3)"
    run = train(game, tmp_path, 20)
    assert run.experiment["dqn"]["games"] == 256  # The default of a compiled game.
    assert last(run, "exploitability") == pytest.approx(sparring.exploitability(game, run).exploitability)
    assert last(run, "exploitability") < 0.4  # Uniform play's is 0.6875.


def test_uniform_play_has_its_known_exploitability():
    assert sparring.exploitability("leduc_poker", "random").nash_conv == pytest.approx(4.747222222, abs=1e-8)


@pytest.mark.slow
def test_the_learned_exploiter_comes_within_a_tenth_of_the_exact_value():
    found = answer("exploitability", "leduc_poker", "random", "--learn", "--steps", "1M", env=ONE_THREAD)
    assert not found["exact"]
    assert 0.9 * 2.373611 < found["exploitability"] < 2.373611 + 4 * found["standard_error"]


@pytest.mark.slow
def test_a_large_game_gets_a_lower_bound_and_says_why():
    found = sparring.exploitability("connect_four", "random", steps="200k", games=1000, progress=False)
    assert (found.exact, found.nash_conv) == (False, 2 * found.exploitability)
    assert found.exploitability > 0.6
    assert "nodes" in found.reason


@pytest.mark.slow
@pytest.mark.parametrize(("preset", "bound"), [("kuhn_poker", 0.01), ("kuhn_nfsp", 0.04)])
def test_the_kuhn_presets_converge(tmp_path, preset, bound):
    """A single NFSP run ends anywhere near 0.01 to 0.02. The benchmark takes the median of three."""
    assert answer("train", preset, "--out", tmp_path, env=ONE_THREAD)["exploitability"] <= bound
    assert not sparring.status(tmp_path).diagnoses
