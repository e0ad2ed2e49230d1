import numpy as np
import pytest

from sparring.comms.decoder import Samples, average_precision, fit


def test_average_precision_is_that_of_scikit_learns_documented_example():
    score = average_precision(np.array([0, 0, 1, 1], bool), np.array([0.1, 0.4, 0.35, 0.8]))
    assert score == pytest.approx(0.83, abs=0.005)


def test_equal_scores_earn_the_chance_level():
    assert average_precision(np.arange(10) < 3, np.zeros(10)) == pytest.approx(0.3)


def test_a_decoder_reads_its_own_code_and_no_other():
    random = np.random.default_rng(0)
    ours, theirs = random.normal(size=(2, 9, 16)).astype(np.float32)

    def samples(code):
        truth = random.random((1024, 3, 3)) < 0.3
        return Samples(truth.reshape(-1, 9) @ code, truth, np.ones_like(truth))

    decoder = fit(samples(ours), samples(ours), 10, random)
    assert decoder.score(samples(ours)) > 0.99
    assert decoder.score(samples(theirs)) < 0.5
