"""The PSRO family with oracles, where every figure is exact."""

import itertools

import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy as spiel_policy
from open_spiel.python.algorithms import exploitability as spiel_exploitability
from open_spiel.python.algorithms import policy_aggregator
from scipy.optimize import linprog

import sparring
from sparring.policies.files import StoredPolicy
from sparring.runs.selection import stored_policy

from toys.small_runs import StopAt, assert_started_anew, outcome

KINDS = ["pipeline", "sequential", "naive", "dch", "rectified", "fictitious_play", "anytime"]
SOLVERS = ["nash", "max_entropy_nash", "fictitious_play", "uniform", "replicator", "alpha_rank"]
RANDOM_GAME = {"name": "matrix", "args": {"size": 12, "seed": 3}}
# Rock, paper, scissors, and a fourth action that wins 2/5 against each of them.
COUNTER_EXAMPLE = [[0, -1, 1, -0.4], [1, 0, -1, -0.4], [-1, 1, 0, -0.4], [0.4, 0.4, 0.4, 0]]


def train(out, scheme, steps, game=RANDOM_GAME, algorithm="exact", callbacks=(), **settings):
    experiment = {"game": game, "scheme": scheme, "algorithm": algorithm, "steps": steps, **settings}
    return sparring.train(experiment, out=out, progress=False, callbacks=callbacks)


def strategies(run):
    """Each member's mixed strategy in a symmetric matrix game."""
    return np.array(
        [np.exp(stored_policy(run, str(m.number)).weights["player.actor.weight"][:, 0]) for m in run.members]
    )


def double_oracle(payoffs, rounds):
    population = [np.full(len(payoffs), 1 / len(payoffs))]
    for _ in range(rounds):
        meta, size = np.array(population) @ payoffs @ np.array(population).T, len(population)
        mixture = linprog(np.zeros(size), meta, np.zeros(size) + 1e-12, np.ones((1, size)), [1]).x
        population.append(np.eye(len(payoffs))[(payoffs @ (mixture @ population)).argmax()])
    return np.array(population)


def test_a_pipeline_of_one_is_sequential_psro_which_is_the_double_oracle_algorithm(tmp_path):
    payoffs = np.triu(np.random.default_rng(0).uniform(-1, 1, (15, 15)), 1)
    game = {"name": "matrix", "args": {"payoffs": (payoffs - payoffs.T).tolist()}}
    pipeline = train(tmp_path / "pipeline", {"kind": "pipeline", "workers": 1}, 5, game)
    assert outcome(pipeline) == outcome(train(tmp_path / "sequential", "sequential", 5, game))
    np.testing.assert_allclose(strategies(pipeline), double_oracle(payoffs - payoffs.T, 5), atol=1e-6)


def test_rectified_psro_stalls_on_the_counter_example_where_psro_does_not(tmp_path):
    game = {"name": "matrix", "args": {"payoffs": COUNTER_EXAMPLE}}
    uniform = stored_policy(train(tmp_path / "any", "sequential", 1, game), "0")
    logits = np.float32([[0], [-60], [-60], [-60]])
    StoredPolicy(uniform.header, uniform.weights | {"player.actor.weight": logits}).write(
        rock := tmp_path / "rock.safetensors"
    )
    plain, rectified = (
        train(tmp_path / kind, kind, 30, game, start_from=str(rock)) for kind in ("sequential", "rectified")
    )
    assert plain.status().exploitability == pytest.approx(0, abs=1e-6)
    assert rectified.status().exploitability == pytest.approx(0.4)
    assert set(strategies(rectified).argmax(axis=1)) == {0, 1, 2}


@pytest.mark.parametrize("populations", ["shared", "per_seat"])
def test_only_the_lowest_level_freezes_and_higher_ones_train_meanwhile(tmp_path, populations):
    run = train(
        tmp_path,
        {"kind": "pipeline", "workers": 3, "populations": populations, "refresh": 1},
        300,
        algorithm="mixing",
    )
    for side in {member.side for member in run.members}:
        workers = [
            int(member.learner.split("_")[1])
            for member in run.members[1:]
            if member.side == side and member.steps
        ]
        assert len(workers) > 4
        assert workers == [number % 3 for number in range(len(workers))]
    assert len({learner.steps for learner in run.status().learners.values()}) == 1


@pytest.mark.parametrize("gate", [{"every": 5}, "steps"])
def test_under_a_steps_gate_each_level_trains_for_its_own_steps(tmp_path, gate):
    run = train(tmp_path, "pipeline", 300 if gate == "steps" else 60, algorithm="mixing", gate=gate)
    assert run.experiment["gate"] == {"kind": "steps", "every": 5}
    waits = np.diff([member.steps for member in run.members])
    assert len(waits) > 3
    assert waits.min() >= 4 * 3  # The three workers take turns, and each needs five.


def test_the_plateau_does_not_depend_on_the_unit_of_reward(tmp_path):
    def frozen_at(unit):
        game = {"name": "matrix", "args": {"payoffs": (unit * np.array(COUNTER_EXAMPLE)).tolist()}}
        return [
            member.steps for member in train(tmp_path / str(unit), "sequential", 9, game, "mixing").members
        ]

    assert frozen_at(2.0**-10) == frozen_at(2.0**10) == [0, 8]


@pytest.mark.parametrize(
    ("kind", "solver", "algorithm"), list(itertools.product(KINDS, SOLVERS, ["exact", "mixing"]))
)
def test_every_combination_runs_or_is_refused_with_the_reason(tmp_path, kind, solver, algorithm):
    scheme, gate = {"kind": kind, "solver": solver}, {"kind": "plateau", "least": 2, "most": 2}
    if {"fictitious_play": "uniform", "anytime": "nash"}.get(kind, solver) != solver:
        with pytest.raises(sparring.InputError, match=f"scheme.solver: {kind} has its own way to mix"):
            train(tmp_path, scheme, 6, algorithm=algorithm)
        return
    run = train(tmp_path, scheme, 6, algorithm=algorithm, gate=gate, evaluation={"every": 6})
    assert len(run.members) > 1
    weights = np.array([odds[0] for odds in run.mixture.values()])
    mixture, payoffs = (
        weights @ strategies(run)[list(run.mixture)],
        np.asarray(sparring.make_game("matrix", size=12, seed=3).payoffs)[0],
    )
    assert run.status().exploitability == pytest.approx((payoffs @ mixture).max(), abs=1e-5)


@pytest.mark.parametrize(
    ("experiment", "reason"),
    [
        ({"algorithm": "exact"}, "needs a PSRO scheme"),
        ({"algorithm": "mixing", "scheme": "league"}, "needs a PSRO scheme"),
        ({"algorithm": "exact", "scheme": "nfsp"}, "needs a PSRO scheme"),
        ({"algorithm": "exact", "scheme": "pipeline", "game": "connect_four"}, "algorithm: .*connect_four"),
        ({"scheme": {"kind": "pipeline", "payoffs": "exact"}, "game": "connect_four"}, "scheme.payoffs"),
        ({"scheme": {"kind": "sequential", "workers": 2}}, "has one learner"),
        ({"scheme": {"kind": "rectified", "populations": "per_seat"}}, "needs a shared population"),
        ({"scheme": "pipeline", "matchmaker": "pfsp"}, "picks its own opponents"),
        ({"scheme": "league", "learners": {"mine": {}}}, "makes its own"),
        ({"scheme": "pipeline", "game": "openspiel:kuhn_poker(players=3)"}, "needs two teams"),
        ({"algorithm": "dqn", "network": {"memory": 8}}, "no memory"),
        ({"algorithm": "dqn", "game": "race:Pendulum-v1"}, "needs Discrete actions"),
    ],
)
def test_what_cannot_work_is_refused(experiment, reason):
    with pytest.raises(sparring.InputError, match=reason):
        sparring.check({"game": "kuhn_poker"} | experiment)


def test_a_general_sum_game_takes_the_general_sum_solvers(tmp_path):
    dilemma = {"name": "matrix", "args": {"payoffs": [[3, 0], [5, 1]], "column_payoffs": [[3, 5], [0, 1]]}}
    with pytest.raises(sparring.InputError, match="nash is for zero-sum games"):
        train(tmp_path, {"kind": "sequential", "solver": "nash"}, 4, dilemma)
    run = train(
        tmp_path, {"kind": "sequential", "solver": "alpha_rank", "populations": "per_seat"}, 4, dilemma
    )
    assert run.status().exploitability < 1e-3
    assert run.payoffs().mean[2, 3] == run.payoffs().mean[3, 2] == pytest.approx(1)


@pytest.mark.parametrize(
    ("kind", "steps", "bound"),
    [
        ("sequential", 30, 1e-6),
        ("pipeline", 90, 1e-6),
        ("naive", 120, 1e-6),
        ("rectified", 60, 1e-6),
        ("anytime", 2000, 0.05),
        ("fictitious_play", 200, 0.03),
        ("dch", 120, 0.15),  # It only ever mixes its three levels.
    ],
)
def test_kuhn_poker_is_solved(tmp_path, kind, steps, bound):
    populations = "shared" if kind == "rectified" else "per_seat"
    run = train(tmp_path, {"kind": kind, "populations": populations}, steps, "kuhn_poker")
    assert run.status().exploitability < bound


@pytest.mark.parametrize("kind", KINDS)
def test_the_whole_state_resumes_exactly_and_a_new_run_takes_only_weights(tmp_path, kind):
    scheme, settings = (
        {"kind": kind, "refresh": 2, "restart": "member"},
        {"gate": {"kind": "plateau", "least": 2, "most": 4}},
    )
    unbroken = train(tmp_path / "unbroken", scheme, 24, algorithm="mixing", **settings)
    run = train(
        tmp_path / "run", scheme, 24, algorithm="mixing", callbacks=[StopAt(tmp_path / "run", 1)], **settings
    )
    for updates in (5, 10, 11, 17, 24):
        run = sparring.resume(run, callbacks=[StopAt(run.path, updates)], progress=False)
    assert (outcome(run), run.mixture) == (outcome(unbroken), unbroken.mixture)
    anew = train(tmp_path / "anew", scheme, 3, algorithm="mixing", start_from=f"{run.path}@-1", **settings)
    assert_started_anew(anew, run.members[-1], 3)


@pytest.fixture(scope="module")
def leduc(tmp_path_factory):
    return train(
        tmp_path_factory.mktemp("leduc"), {"kind": "sequential", "populations": "per_seat"}, 16, "leduc_poker"
    )


@pytest.mark.slow
def test_the_answer_is_as_exploitable_as_openspiel_says_its_mixture_is(leduc, tmp_path):
    game = pyspiel.load_game("leduc_poker")

    def in_openspiel(number):
        policy, table = sparring.load_policy(f"{leduc.path}@{number}"), spiel_policy.TabularPolicy(game)
        for row, state in enumerate(table.states):
            if state.current_player() == leduc.members[number].side:
                table.action_probability_array[row] = policy.probabilities(
                    state.information_state_tensor(), state.legal_actions_mask()
                )
        return table

    drawn = [{number: odds[team] for number, odds in leduc.mixture.items() if odds[team]} for team in (0, 1)]
    assert min(map(len, drawn)) > 1
    mixture = policy_aggregator.PolicyAggregator(game).aggregate(
        [0, 1],
        [[in_openspiel(number) for number in each] for each in drawn],
        [list(each.values()) for each in drawn],
    )
    sparring.load_policy(leduc).save(tmp_path / "mixture.safetensors")
    ours = sparring.exploitability("leduc_poker", tmp_path / "mixture.safetensors")
    assert ours.exact
    assert ours.nash_conv == pytest.approx(spiel_exploitability.nash_conv(game, mixture), abs=1e-5)
    assert ours.exploitability == pytest.approx(leduc.status().exploitability)


@pytest.mark.slow
def test_a_mixture_plays_by_drawing_one_member_a_game(leduc):
    table = leduc.payoffs()
    odds = np.array([leduc.mixture.get(member.number, [0, 0]) for member in leduc.members]).T
    rivals = [0, 1]  # Both are uniform, so together they are the random bot.
    expected = np.mean([odds[team] @ np.nan_to_num(table.mean[:, rivals[1 - team]]) for team in (0, 1)])
    assert sparring.match("leduc_poker", leduc, "random", games=60_000).mean_return == pytest.approx(
        expected, abs=0.06
    )
    policy = sparring.load_policy(leduc)
    with pytest.raises(sparring.InputError, match="one member for a whole game"):
        policy.act(np.zeros(30))


def test_a_player_keeps_its_member(tmp_path):
    policy = sparring.load_policy(train(tmp_path, "sequential", 12))
    observation = np.ones(policy.game.roles[0].observation.size)
    games = [
        {int(player.act(observation)) for _ in range(4)}
        for player in (policy.start(0, seed=n) for n in range(40))
    ]
    assert all(len(actions) == 1 for actions in games)
    assert len(set.union(*games)) > 1


def test_sampled_payoffs_lie_within_their_errors_of_the_exact_ones_and_are_played_once(tmp_path):
    run = train(tmp_path, {"kind": "fictitious_play", "payoffs": "sampled", "games": 2000}, 4)
    before = run.payoffs()
    run = sparring.resume(run, steps=8, progress=False)
    table, members = run.payoffs(), strategies(run)
    exact = members @ np.asarray(sparring.make_game("matrix", size=12, seed=3).payoffs)[0] @ members.T
    assert (table.games == 2000).all()
    assert (np.abs(table.mean - exact) <= 4 * table.standard_error + 1e-6).all()
    assert 0.005 < table.standard_error[0, 1] < 0.02
    assert (table.mean[:5, :5] == before.mean).all()
