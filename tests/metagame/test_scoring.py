from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparring.games.spaces import Discrete
from sparring.games.spec import GameSpec, ranks_from_utilities
from sparring.metagame import bradley_terry
from sparring.metagame.elo import ELO_PER_LOGIT
from sparring.metagame.scoring import Scoring
from sparring.playing.results import Results
from sparring.runs.records import Position, RunState
from sparring.training.evaluation import scoring as run_scoring
from sparring.training.schemes.gates import Spell, WinRate


def table(players):
    return GameSpec.symmetric("table", Discrete(1), Discrete(2), players=players, turn_based=True)


def ended(utilities):
    utility = np.array(utilities, np.float32)
    spec = table(utility.shape[1])
    return spec, utility, np.array([ranks_from_utilities(spec, each) for each in utility])


def scored(scoring, utilities, home=0):
    spec, utility, rank = ended(utilities)
    return scoring.scores(spec, np.full(len(utility), home), utility, rank)


def test_a_win_is_first_alone_and_a_score_counts_every_other_team():
    scores = scored(Scoring(), [[9, 1, 2, 3], [9, 1, 9, 3], [2, 1, 9, 3], [2, 2, 2, 2], [0, 1, 2, 3]])
    assert scores.record() == (1, 2, 2)
    assert scores.score == pytest.approx([1, 5 / 6, 1 / 3, 0.5, 0])


@given(
    st.integers(2, 5).flatmap(lambda n: st.lists(st.integers(-9, 9), min_size=n, max_size=n)),
    st.sampled_from(["ranks", "amounts", "baselines"]),
)
def test_the_scores_of_a_games_teams_average_a_half(utility, measure):
    baselines = tuple((team, team + 1.0) for team in range(len(utility)))
    scoring = {"ranks": Scoring(), "amounts": Scoring(stake=20), "baselines": Scoring(baselines=baselines)}
    scores = [scored(scoring[measure], [utility], home).score[0] for home in range(len(utility))]
    assert np.mean(scores) == pytest.approx(0.5)
    assert 0 <= min(scores) <= max(scores) <= 1


@pytest.mark.parametrize("prizes", [(1, -1), (1, 0), (3, -1, -1, -1), (1, 0, -1), (4, 3, 2, 1)])
def test_amounts_that_only_restate_the_places_score_as_the_places_do(prizes):
    games = [np.roll(prizes, shift) for shift in range(len(prizes))]
    scoring = Scoring.inferred(*ended(games))
    assert scoring.measure == "amounts"
    assert scored(scoring, games).score == pytest.approx(scored(Scoring(), games).score)


@pytest.mark.parametrize(
    ("games", "measure"),
    [
        ([[5, -5], [-1, 1]], "amounts"),
        ([[4.9, -5], [-1, 0.98]], "amounts"),
        ([[-1.03, 0.98], [-1.01, 0.95]], "amounts"),
        ([[5, 3], [1, 9]], "ranks"),
        ([[1, -1], [-1, -1]], "ranks"),
        ([[0, 0], [0, 0]], "ranks"),
        ([[15, 3], [11, 9]], "baselines"),
    ],
)
def test_random_games_tell_what_a_score_should_count(games, measure):
    assert Scoring.inferred(*ended(games)).measure == measure


def test_a_declared_result_that_differs_from_the_utilities_stands():
    spec, utility, rank = ended([[5, -5], [-1, 1]])
    assert Scoring.inferred(spec, utility, rank[::-1]).measure == "ranks"


def test_a_pot_above_the_stake_widens_it_and_a_runs_stored_ratings_follow():
    spec, utility, rank = ended([[-1, 1], [10, -10]])
    stage = SimpleNamespace(game=SimpleNamespace(spec=spec))
    position, pairings = Position(budget=1, stage_name="main"), [("a", "b", 8, 8, 1)]
    state = RunState(position=position, learners={}, scoring=Scoring(stake=1), pairings=pairings)
    results = Results.none(spec)._replace(home=np.zeros(2, int), utility=utility, rank=rank)
    assert run_scoring.scored(state, stage, results).score == pytest.approx([0.45, 1])
    assert (state.scoring.stake, state.pairings) == (10, [("a", "b", 4.4, 8, pytest.approx(0.01))])


@pytest.mark.parametrize(
    ("scoring", "games", "draw", "rate"),
    [
        (Scoring(), [[1, -1]] * 6 + [[0, 0]] * 2 + [[-1, 1]] * 2, 0, 0.6),
        (Scoring(), [[1, -1]] * 6 + [[0, 0]] * 2 + [[-1, 1]] * 2, 0.5, 0.7),
        (Scoring(), [[2, 3, 1]] * 10, 0, 0.5),
        (Scoring(stake=50), [[-1, 1]] * 9 + [[21, -21]], 0, 0.7),
    ],
)
def test_a_win_rate_gate_opens_at_the_share_of_what_was_won(scoring, games, draw, rate):
    scores = scored(scoring, games)
    spell = Spell.starting(0).extended(1, scores.tallies(scores.others > 0), np.zeros(10))
    assert spell.scores == pytest.approx(scores.score)
    assert WinRate(rate=rate - 1e-6, games=10, draw=draw).opens(spell)
    assert not WinRate(rate=rate + 1e-3, games=10, draw=draw).opens(spell)


def test_the_interval_of_a_rating_by_amounts_covers_the_truth_and_is_not_far_too_wide():
    random, truth, covered = np.random.default_rng(0), ELO_PER_LOGIT * np.log(0.53 / 0.47), []
    for _ in range(400):
        scores = random.normal(0.53, 0.15, 500)
        dispersion = bradley_terry.Dispersion().including(scores, np.arange(500) % 2).ratio
        low, high = bradley_terry.fit([("a", "b", scores.sum(), 500)], "b", dispersion).interval("a")
        covered.append(low <= truth <= high)
    assert 0.93 < np.mean(covered) < 0.985
