import jax
import numpy as np
import pytest

from sparring.errors import InputError
from sparring.prediction.loop import compiled_advance
from sparring.prediction.running import Limits, run

from toys.prediction_settings import curves, own, setting

SEEDS = range(3, 10)
FAMILIES = {
    "traces on random problems": lambda alpha: setting(
        {"kind": "tdc", "lambda": 5 * alpha},
        alpha=alpha,
        problem="collision",
        step_size="schedule",
        initial_h=1,
    ),
    "replay": lambda alpha: setting("gtd2", alpha=alpha, replay=2, capacity=9, step_size="adagrad"),
}


def assert_same(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        for name in theirs:
            np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-9, err_msg=name)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_run_is_the_same_however_the_work_is_cut(family):
    settings = [FAMILIES[family](alpha) for alpha in (0.1, 0.05, 0.02, 0.01)]
    whole = curves(settings, SEEDS)
    # Two chunks of settings, tiles that do not divide the seeds, and segments that do not end at a record.
    cut = Limits(chunk=1000, tile=36, segment=111, settings=2)
    assert len(list(run(settings, SEEDS, cut))) > len(settings)
    assert_same(curves(settings, SEEDS, cut), whole)
    alone = curves(settings[2:3], [SEEDS[4]], Limits(segment=7))
    assert_same(alone, [{name: values[4:5] for name, values in whole[2].items()}])
    assert len(np.unique(whole[0]["rmsve"][:, -1])) == len(SEEDS)


def test_other_numbers_and_seeds_compile_nothing():
    curves([setting({"kind": "tdrc", "beta": beta}, alpha=0.1) for beta in (1, 2)], [0, 1])
    compiled = compiled_advance()._cache_size()
    curves([setting({"kind": "tdrc", "beta": beta}, alpha=0.3, ratio=4) for beta in (0, 8)], [7, 8])
    assert compiled_advance()._cache_size() == compiled


def test_a_diverged_run_is_marked_and_stops_no_other():
    settings = [setting("td", problem=own("doubling"), alpha=alpha, steps=995) for alpha in (50, 0.01)]
    wild, tame = run(settings, [0, 1])
    assert wild.diverged.all()
    assert np.isfinite(wild.metrics["rmsve"][:, 0]).all()
    assert np.isnan(wild.metrics["rmsve"][:, -1]).all()
    assert (np.isnan(wild.metrics["rmsve"]) == np.isnan(wild.metrics["rmspbe"])).all()
    assert not tame.diverged.any()
    assert np.isfinite(tame.metrics["rmsve"]).all()
    assert tame.steps.tolist() == list(range(1, 995, 10))


def test_the_caller_keeps_its_own_precision():
    for part in run([setting({"kind": "tdrc", "beta": beta}) for beta in (1, 2)], [0, 1]):
        assert part.metrics["rmsve"].dtype == np.float64
        assert not jax.config.jax_enable_x64


def test_no_seeds_are_no_work_and_negative_ones_are_refused():
    assert not list(run([setting("td")], []))
    with pytest.raises(InputError, match="0 or more"):
        list(run([setting("td")], [-1]))
