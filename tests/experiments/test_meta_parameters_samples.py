"""Experiment files that others have published, which are kept outside the repository."""

import json
import math

import numpy as np
import pytest

from sparring.errors import InputError
from sparring.experiments.documents import read_document
from sparring.experiments.meta_parameters import translate

from toys import shared_files
from toys.prediction_settings import curves

pytestmark = pytest.mark.slow

SAMPLES = shared_files.SHARED / "samples" / "sweeps" / "experiments"
LACKING = SAMPLES / "archive" / "collisionjournalpaper" / "adagrad" / "gtd2_not.json"
RUNNABLE = sorted(set(SAMPLES.rglob("*.json")) - {LACKING})


@pytest.fixture(autouse=True)
def _samples_are_there():
    shared_files.require(SAMPLES)


def test_the_one_sample_that_cannot_run_says_what_it_lacks():
    assert len(RUNNABLE) >= 27
    with pytest.raises(InputError, match="stored 9 x 6 x 50 table, which Sparring does not have"):
        translate(read_document(LACKING))


@pytest.mark.parametrize("path", RUNNABLE, ids=lambda path: str(path.relative_to(SAMPLES)))
def test_every_setting_is_read_and_the_gentlest_one_runs(path):
    file, meta = translate(read_document(path)), json.loads(path.read_text())["metaParameters"]
    assert file.count == math.prod(np.size(values) for values in meta.values())
    assert not [note for note in file.notes if "not a known key" in note]
    settings = [file.setting(index) for index in range(file.count)]
    gentlest = min(settings, key=lambda each: (each.alpha or 0, each.secondary_alpha(), each.rule.beta or 0))
    (found,) = curves([gentlest], [0])
    assert np.isfinite(found["rmspbe"]).all()
    assert gentlest.rule.kind == "lstd" or np.ptp(found["rmsve"]) > 0
