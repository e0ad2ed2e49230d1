"""The compiled loop against one step at a time, and what it measures."""

import numpy as np
import pytest

from sparring.prediction.choices import RuleChoice, StepSizeChoice
from sparring.prediction.settings import MEASURES

from toys.prediction_reference import Textbook
from toys.prediction_settings import curves, own, setting

MEASURED = ["h_norm", "step_size_w", "step_size_h"]
AMSGRAD = {"kind": "amsgrad", "momentum": 0.7, "curve": 0.9}
RANDOM = own("random_problem")
CASES = {
    "td with replay": setting("td", replay=3, capacity=5, step_size={"kind": "schedule", "n0": 7}),
    "td(λ)": setting({"kind": "td", "lambda": 0.6}, problem="boyan", step_size="adagrad"),
    "vtrace": setting("vtrace", step_size=AMSGRAD),
    "gtd2(λ)": setting({"kind": "gtd2", "lambda": 0.4}, ratio=2, step_size="secondary_adagrad"),
    "gtd2 with ideal h": setting({"kind": "gtd2", "ideal_h": True}, problem="baird", alpha=0.01),
    "tdc(λ)": setting({"kind": "tdc", "lambda": 0.7}, problem=RANDOM, alpha_h=0.3, initial_h=2),
    "tdc(λ) with ideal h": setting({"kind": "tdc", "lambda": 0.5, "ideal_h": True}),
    "tdc in batches": setting("tdc", batch=4, step_size="adagrad", initial_h=1),
    "tdrc with replay": setting({"kind": "tdrc", "beta": 0.8}, replay=2, step_size=AMSGRAD),
    "regularised_gtd2": setting("regularised_gtd2", step_size={"kind": "adagrad_p_norm", "p": 3}),
    "tdc++": setting({"kind": "tdc++", "beta": 0.5}, problem="collision"),
    "htd(λ)": setting({"kind": "htd", "lambda": 0.8}, ratio=0.5),
    "vtrace_gtd2": setting("vtrace_gtd2"),
    "etd(λ)": setting({"kind": "etd", "lambda": 0.3}, problem=RANDOM),
    "etdc": setting("etdc", alpha=0.02),
    **{
        f"smoothed_tdc by {average}": setting({"kind": "smoothed_tdc", "average": average, "span": 4})
        for average in ("ema", "ema_x", "buffer", "window")
    },
    "linear_kernel": setting("linear_kernel", batch=3),
    "gaussian_kernel": setting({"kind": "gaussian_kernel", "bandwidth": 0.7}, batch=2, step_size="adagrad"),
    "many features": setting("tdc", problem={"factory": RANDOM, "args": {"states": 30, "features": 26}}),
}


@pytest.mark.parametrize("case", CASES)
def test_it_learns_as_the_textbook_does(case):
    first = setting(**CASES[case].model_dump() | {"measures": MEASURED, "record_every": 7})
    settings, seeds = [first, first.replace(alpha=first.alpha / 3)], [5, 2, 9]
    for each, found in zip(settings, curves(settings, seeds), strict=True):
        for row, seed in enumerate(seeds):
            for name, expected in Textbook(each, seed).curves().items():
                np.testing.assert_allclose(found[name][row], expected, rtol=1e-6, atol=1e-12, err_msg=name)
        assert np.ptp(found["rmsve"], axis=1).max() > 1e-4


def test_the_cases_cover_every_rule_and_step_size():
    assert {each.rule.kind for each in CASES.values()} == set(RuleChoice.TAKES) - {"lstd", "python"}
    assert {each.step_size.kind for each in CASES.values()} == set(StepSizeChoice.TAKES)


def test_lstd_stays_at_the_fixed_point():
    (found,) = curves([setting("lstd", alpha=None, problem={"features": "dependent"})], [0])
    np.testing.assert_allclose(found["rmsve"], 0.092986, atol=1e-6)
    np.testing.assert_allclose(found["rmspbe"], 0, atol=1e-12)


def test_the_spread_and_the_mean_of_updates_are_those_of_all_transitions():
    # At w = 0 and h = 0 only the two exits move anything: each is 1 step in 18, with ρr = -0.8 and 1.2.
    (found,) = curves([setting("tdc", problem="random_walk", alpha=0, steps=1, measures=MEASURES)], [0])
    for name in "wh":
        assert found[f"update_mean_{name}"].item() == pytest.approx((0.8 + 1.2) / 18 / 5)
        assert found[f"update_spread_{name}"].item() == pytest.approx((0.8 + 1.2) * 17**0.5 / 18 / 5)


def test_a_kernel_rule_is_measured_over_all_pairs():
    measures = ["update_mean_w", "update_spread_w"]
    kernel = setting("linear_kernel", problem=own("doubling"), batch=1, alpha=0, steps=1, measures=measures)
    # Half of all steps go right, with ρ = 2, and from either state alike. With w = 1, δ = 1.8 - x.
    steps = [(2, 1), (2, 2), (0, 1), (0, 2)]
    pairs = [x * y * rho * (1.8 - x) * other * (y - 1.8) for rho, x in steps for other, y in steps]
    (found,) = curves([kernel], [0])
    assert found["update_mean_w"].item() == pytest.approx(abs(np.mean(pairs)))
    assert found["update_spread_w"].item() == pytest.approx(np.std(pairs))


def test_emphasis_and_correction_converge_where_td_diverges():
    options = {"problem": own("doubling"), "alpha": 0.002, "steps": 8000, "record_every": 7999}
    td, etd, tdc = curves([setting(rule, **options) for rule in ("td", "etd", "tdc")], range(9))
    start = 2.5**0.5
    assert np.median(td["rmsve"][:, -1]) > 5 * start
    assert np.median(etd["rmsve"][:, -1]) < start / 2
    assert np.median(tdc["rmsve"][:, -1]) < 0.9 * start  # It converges slowly here, and reaches 0.84.


def test_lambda_moves_td_from_its_fixed_point_towards_the_best_fit():
    problem = {"factory": own("doubling"), "args": {"gamma": 0.5, "rewards": [[[0, 1, 0]] * 2] * 2}}
    options = {"problem": problem, "alpha": 0.001, "steps": 12_000, "record_every": 11_999}
    settings = [setting({"kind": "td", "lambda": value}, **options) for value in (1e-9, 1)]
    bootstrapped, monte_carlo = (found["rmsve"][:, -1].mean() for found in curves(settings, range(16)))
    # Both values are 2. TD(0) solves 1 + 2(1 - w) = 0, and least squares gives w = 6 / 5.
    assert bootstrapped == pytest.approx(np.hypot(1.5 - 2, 3 - 2) / 2**0.5, abs=0.03)
    assert monte_carlo == pytest.approx(np.hypot(1.2 - 2, 2.4 - 2) / 2**0.5, abs=0.02)
