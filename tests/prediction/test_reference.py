"""Against the original's measured figures, and its published table."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from sparring.experiments.documents import Document
from sparring.experiments.meta_parameters import translate
from sparring.prediction.problems import make_problems

from toys import shared_files
from toys.prediction_settings import curves
from toys.small_runs import USERS_ENVIRONMENT

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
RUNS = 200


@pytest.fixture(scope="module")
def reference():
    return json.loads(
        (shared_files.require(shared_files.SHARED / "reference") / "prediction.json").read_text()
    )


def read(experiment):
    return translate(Document.from_data(experiment, "the reference"))


def distance(values, mean, stderr):
    """Between the areas under the curves, in combined standard errors."""
    areas = values.mean(axis=1)
    return (areas.mean() - mean) / np.hypot(areas.std(ddof=1) / np.sqrt(len(areas)), stderr)


def test_every_case_is_within_four_standard_errors(reference):
    distances = {}
    for case in reference["cases"]:
        file = read(case["experiment"])
        assert file.parameters(case["index"]) == case["setting"]
        setting = file.setting(case["index"])
        (found,) = curves([setting], range(RUNS))
        assert (setting.steps, found["rmspbe"].shape[1]) == (case["steps"], case["curve_points"])
        for name in ["rmspbe"] if setting.problem.kind == "boyan" else ["rmspbe", "rmsve"]:
            distances[case["name"], name] = distance(
                found[name], case[name]["auc_mean"], case[name]["auc_stderr"]
            )
    print({case: round(float(value), 2) for case, value in distances.items()})
    assert len(distances) >= 22
    assert {case: value for case, value in distances.items() if not abs(value) < 4} == {}


def test_the_spread_of_updates_is_within_four_standard_errors(reference):
    case, names = reference["update_variance_case"], ["update_spread_w", "update_spread_h"]
    setting = read(case["experiment"] | {"subsample": 100, "measures": names}).setting(0)
    (found,) = curves([setting], range(RUNS))
    for name, mean, stderr in zip(names, case["auc_mean"][1:], case["auc_stderr"][1:], strict=True):
        print(name, value := distance(found[name], mean, stderr))
        assert abs(value) < 4


def test_the_problems_have_the_originals_fixed_points_and_values(reference):
    for name, known in reference["problem_constants"].items():
        setting = read({"agent": "LSTD", "problem": name, "metaParameters": {}}).setting(0)
        (problem,) = make_problems(setting.problem, [0])
        np.testing.assert_allclose(
            problem.fixed_point(), known["td_fixed_point_weights"], atol=5e-4, err_msg=name
        )
        if name != "Boyan":
            np.testing.assert_allclose(problem.values, known["v_star"][: len(problem.values)], atol=1e-6)


def test_the_command_reproduces_the_published_table():
    command = [sys.executable, ROOT / "benchmarks" / "prediction_table.py", "--runs", "40"]
    finished = subprocess.run(command, env=USERS_ENVIRONMENT, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert "24 of 24" in finished.stdout
