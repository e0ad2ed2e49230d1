import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from open_spiel.python.algorithms import exploitability, policy_aggregator

from sparring.errors import InputError
from sparring.exact import values
from sparring.exact.enumeration import tree_of
from sparring.games.catalog import make_game

from toys import spiel_policies

seeds = st.integers(0, 2**32 - 1)


def exactly(expected):
    return pytest.approx(expected, abs=1e-10, rel=0)


def random_profile(tree, generator):
    draws = [(generator.random(legal.shape) ** 4 + 1e-9) * legal for legal in tree.legal]
    return [rows / rows.sum(axis=1, keepdims=True) for rows in draws]


def both(name):
    """Our tree, and the hosted game that OpenSpiel judges."""
    return tree_of(make_game(name)), make_game(f"openspiel:{name.removeprefix('openspiel:')}")


@pytest.fixture(scope="module")
def kuhn():
    return tree_of(make_game("kuhn_poker"))


@pytest.fixture(scope="module")
def leduc():
    return tree_of(make_game("leduc_poker"))


@pytest.mark.parametrize(
    "name",
    [
        "kuhn_poker",
        "leduc_poker",
        "openspiel:leduc_poker(suit_isomorphism=True)",  # Chance is not uniform.
        "openspiel:kuhn_poker(players=3)",
        "openspiel:liars_dice(dice_sides=3)",
        "openspiel:dark_hex(board_size=2)",  # A seat moves twice running, and tensors merge states.
        "openspiel:goofspiel(num_cards=3,imp_info=True)",  # Simultaneous, with chance between the moves.
        "openspiel:oshi_zumo(coins=3,size=1,horizon=3)",
        "openspiel:matching_pennies_3p",
        "openspiel:repeated_game(stage_game=matrix_pd(),num_repetitions=3)",  # General-sum, paid early.
        "openspiel:tiny_hanabi",
        "openspiel:cliff_walking(horizon=3)",
    ],
)
def test_random_policies_are_worth_what_openspiel_says(name):
    tree, hosted = both(name)
    game = hosted.instance.game
    ours, theirs = spiel_policies.profile(tree, 1), spiel_policies.Policy(game, hosted.spec, 1)
    returns = spiel_policies.returns(game, theirs)
    assert values.expected_returns(tree, ours) == exactly(returns)
    assert values.nash_conv(tree, ours) == exactly(exploitability.nash_conv(game, theirs))


@pytest.mark.parametrize(
    "name",
    ["kuhn_poker", "openspiel:kuhn_poker(players=3)", pytest.param("leduc_poker", marks=pytest.mark.slow)],
)
def test_mixtures_are_worth_what_openspiel_says(name):
    tree, hosted = both(name)
    game, seats = hosted.instance.game, list(range(hosted.spec.num_seats))
    weights = np.random.default_rng(0).dirichlet(np.ones(3), len(seats))
    members = [spiel_policies.profile(tree, seed) for seed in range(3)]
    ours = [values.mix(tree, seat, [member[seat] for member in members], weights[seat]) for seat in seats]
    policies = [spiel_policies.Policy(game, hosted.spec, seed) for seed in range(3)]
    theirs = policy_aggregator.PolicyAggregator(game).aggregate(seats, [policies] * len(seats), weights)
    returns = spiel_policies.returns(game, theirs)
    assert values.expected_returns(tree, ours) == exactly(returns)
    assert values.nash_conv(tree, ours) == exactly(exploitability.nash_conv(game, theirs))


def test_a_member_has_no_say_where_its_own_play_never_leads(kuhn):
    passes, bets = np.tile([1.0, 0.0], (6, 1)), np.tile([0.0, 1.0], (6, 1))
    opening = ~kuhn.observations[0][:, 5:].any(axis=1)
    mixture = values.mix(kuhn, 0, [passes, bets], [1, 3])
    assert mixture[opening].tolist() == [[0.25, 0.75]] * 3
    assert mixture[~opening].tolist() == [[1, 0]] * 3
    assert values.mix(kuhn, 0, [passes, bets], [0, 1])[~opening].tolist() == [[0.5, 0.5]] * 3


def payoff_matrix(tree, *strategies):
    """Give each seat's payoffs, which are the same from either seat's side."""
    first, second = (
        [values.realisation(tree, seat, each) for each in own] for seat, own in enumerate(strategies)
    )
    by_rows = np.stack([values.payoffs_against(tree, 0, plan, second) for plan in first], axis=1)
    by_columns = np.stack([values.payoffs_against(tree, 1, plan, first) for plan in second], axis=2)
    assert by_rows == exactly(by_columns[::-1])
    return by_rows


@given(seeds)
def test_a_mixture_earns_the_weighted_mean_of_the_payoff_matrix(leduc, seed):
    generator = np.random.default_rng(seed)
    first, second = zip(*(random_profile(leduc, generator) for _ in range(3)), strict=True)
    x, y = generator.dirichlet(np.ones(3)), generator.dirichlet(np.ones(2))
    matrix = payoff_matrix(leduc, first, second[:2])
    assert matrix[:, 2, 1] == exactly(values.expected_returns(leduc, [first[2], second[1]]))
    mixtures = values.mix(leduc, 0, first, x), values.mix(leduc, 1, second[:2], y)
    assert values.expected_returns(leduc, mixtures) == exactly(x @ matrix @ y)


@given(seeds, st.integers(0, 1))
def test_a_best_response_is_the_best_of_all_pure_strategies(kuhn, seed, seat):
    profile = random_profile(kuhn, np.random.default_rng(seed))
    profile[seat] = None
    response, value = values.best_response(kuhn, profile, seat)
    candidates = [[strategy] for strategy in profile]
    candidates[seat] = [np.eye(2)[list(actions)] for actions in itertools.product((0, 1), repeat=6)]
    assert value == exactly(payoff_matrix(kuhn, *candidates)[seat].max())
    profile[seat] = response
    assert value == exactly(values.expected_returns(kuhn, profile)[seat])


@given(seeds, st.integers(0, 1))
def test_a_best_response_is_legal_and_earns_its_value(leduc, seed, seat):
    profile = random_profile(leduc, np.random.default_rng(seed))
    profile[seat], value = values.best_response(leduc, profile, seat)
    assert not profile[seat][~leduc.legal[seat]].any()
    assert value == exactly(values.expected_returns(leduc, profile)[seat])


def test_a_realisation_plan_multiplies_only_the_seats_own_probabilities(kuhn):
    plan = values.realisation(kuhn, 0, np.tile([0.25, 0.75], (6, 1)))
    assert plan.tolist() == [1, *[0.25, 0.75] * 3, *[0.0625, 0.1875] * 3]


def test_rock_paper_scissors():
    tree = tree_of(make_game("rock_paper_scissors"))
    throws = list(np.eye(3)[:, None])
    assert payoff_matrix(tree, throws, throws)[0].tolist() == [[0, -1, 1], [1, 0, -1], [-1, 1, 0]]
    assert values.nash_conv(tree, values.uniform_profile(tree)) == exactly(0)
    assert values.nash_conv(tree, [throws[0], throws[0]]) == 2
    assert values.best_response(tree, [throws[0], None], 1)[0].tolist() == [[0, 1, 0]]


def test_float32_probabilities_are_normalised_again(leduc):
    rounded = [strategy.astype(np.float32) for strategy in values.uniform_profile(leduc)]
    assert values.nash_conv(leduc, rounded) == exactly(values.nash_conv(leduc, values.uniform_profile(leduc)))


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda strategy: strategy[1:], r"the shape \(468, 3\)"),
        (lambda strategy: np.full_like(strategy, 1 / 3), "over the legal actions"),
        (lambda strategy: strategy * np.nan, "should be probabilities"),
        (lambda strategy: np.where(strategy == 1 / 3, [1.5, 0, -0.5], strategy), "should be probabilities"),
    ],
)
def test_a_table_that_is_no_strategy_is_refused(leduc, spoil, complaint):
    first, second = values.uniform_profile(leduc)
    with pytest.raises(InputError, match=complaint):
        values.nash_conv(leduc, [first, spoil(second)])


@pytest.mark.parametrize("weights", [[1], [0, 0], [2, -1], [np.nan, 1], [np.inf, 1]])
def test_weights_that_are_no_mixture_are_refused(kuhn, weights):
    with pytest.raises(InputError, match="as many weights"):
        values.mix(kuhn, 0, values.uniform_profile(kuhn), weights)


def test_the_number_of_seats_must_fit():
    tree = tree_of(make_game("openspiel:kuhn_poker(players=3)"))
    first, second, _ = values.uniform_profile(tree)
    with pytest.raises(InputError, match="needs 3 strategies"):
        values.expected_returns(tree, [first, second])
