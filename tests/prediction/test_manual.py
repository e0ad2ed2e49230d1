"""The guide to prediction is followed to the letter, and its reference lists every key."""

import pytest

import sparring
from sparring.prediction.choices import Features, ProblemChoice, RuleChoice, StepSizeChoice
from sparring.prediction.settings import MEASURES, Prediction

from toys.manual import DOCS, follow

PAGE = (DOCS / "reference/prediction.md").read_text()


def test_every_key_kind_and_measure_is_documented():
    choices = (Features, ProblemChoice, RuleChoice, StepSizeChoice)
    tables = [{kind: keys for kind, keys in each.TAKES.items() if kind != "python"} for each in choices]
    names = {name for table in tables for kind, keys in table.items() for name in (kind, *keys)}
    assert {
        name for name in (*names, *MEASURES, *Prediction.model_fields) if f"`{name}`" not in PAGE
    } == set()


@pytest.mark.slow
def test_the_examples_run_and_learn(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    follow("guides/prediction.md")
    assert [each.runs for each in sparring.results(tmp_path / "results")] == [20] * 9
    gentle, bold = (each.metrics["rmsve"] for each in sparring.results(tmp_path / "mine"))
    assert bold["auc"] < gentle["auc"]
    assert bold["final"] < 1e-6
    assert sparring.check(tmp_path / "gtd2.json")["count"] == 6
