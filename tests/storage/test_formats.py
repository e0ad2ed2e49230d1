from dataclasses import dataclass

import pytest

from sparring.errors import InputError
from sparring.storage.formats import FORMAT_VERSION, check_format, to_json


@pytest.mark.parametrize(
    ("header", "words"),
    [
        ({}, "is not a Sparring run file"),
        ([1], "is not a Sparring run file"),
        ({"kind": "run", "format": "pt"}, "is not a Sparring run file"),
        ({"kind": "policy", "format": 1}, "policy file, not the run file"),
        ({"kind": "run", "format": FORMAT_VERSION + 1}, "newer Sparring"),
    ],
)
def test_only_a_known_format_of_the_right_kind_passes(header, words):
    check_format({"kind": "run", "format": 1}, "run", "x.json")
    with pytest.raises(InputError, match=f"^x.json .*{words}"):
        check_format(header, "run", "x.json")


@dataclass
class Result:
    interval: tuple[float, float]


def test_what_is_not_finite_is_null_and_the_rest_is_kept():
    data = {"NaN": float("nan"), 3: Result((-float("inf"), 0.1)), "name": "Infinity"}
    assert to_json(data) == '{"NaN":null,"3":{"interval":[null,0.1]},"name":"Infinity"}'
