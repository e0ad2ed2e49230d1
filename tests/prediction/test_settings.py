import pytest

from sparring.errors import InputError
from sparring.experiments.documents import Document
from sparring.experiments.validation import validate
from sparring.prediction.choices import RuleChoice
from sparring.prediction.settings import Prediction


def read(**changes):
    data = {"problem": "baird", "rule": "tdc", "alpha": 0.1} | changes
    return validate(Prediction, Document.from_data(data, "mine.yaml"))


@pytest.mark.parametrize("kind", sorted(set(RuleChoice.TAKES) - {"python"}))
def test_a_dump_reads_back_as_the_same_setting(kind):
    changes = {"lstd": {"alpha": None}, "linear_kernel": {"batch": 2}, "gaussian_kernel": {"batch": 2}}
    setting = read(rule=kind, problem={"features": "tiles"}, **changes.get(kind, {}))
    assert Prediction.model_validate(setting.model_dump(mode="json")) == setting


def test_defaults_that_are_spelt_out_change_nothing():
    spelt = read(rule={"kind": "TDC", "lambda": 0}, ratio=1, steps="5k", measures=["rmsve"])
    assert spelt.model_dump() == read().model_dump()
    assert read(ratio=4).secondary_alpha() == read(alpha_h=0.4).secondary_alpha() == 0.4


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"alpha": None}, "alpha.*is required"),
        ({"alpha": -1}, "alpha.*at least 0"),
        ({"rule": "tcd"}, "tcd"),
        ({"rule": "lstd"}, "alpha.*lstd solves the model at once"),
        ({"rule": "td", "ratio": 2}, "ratio.*td does not learn h"),
        ({"rule": "td", "step_size": "secondary_adagrad"}, "is for h"),
        ({"rule": {"kind": "tdc", "ideal_h": True}, "alpha_h": 1}, "with ideal_h does not learn h"),
        ({"rule": {"kind": "tdrc", "lambda": 0.5}}, "lambda.*no effect on tdrc"),
        ({"rule": {"kind": "td", "lambda": 0.5}, "replay": 1}, "replay.*in order"),
        ({"rule": "etd", "batch": 4}, "batch.*in order"),
        ({"rule": "linear_kernel"}, "batch.*is required"),
        ({"rule": "python"}, "function.*is required"),
        ({"ratio": 1, "alpha_h": 1}, "one of ratio and alpha_h"),
        ({"capacity": 5}, "capacity.*replay is 0"),
        ({"replay": 1, "batch": 2}, "no trajectory to replay"),
        ({"problem": {"kind": "baird", "states": 3}}, "states.*no effect on baird"),
        ({"problem": {"features": {"kind": "clusters", "size": 6}}}, "at most 5 clusters"),
        ({"steps": "2M"}, "record_every.*100,000 points"),
        ({"measures": ["h_nrom"]}, "h_norm"),
    ],
)
def test_a_mistake_is_refused_with_its_key(changes, message):
    with pytest.raises(InputError, match=f"mine.yaml.*{message}"):
        read(**changes)
