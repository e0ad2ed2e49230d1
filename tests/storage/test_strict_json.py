from dataclasses import dataclass

from sparring.storage.strict_json import to_json


@dataclass
class Result:
    interval: tuple[float, float]


def test_what_is_not_finite_is_null_and_the_rest_is_kept():
    data = {"NaN": float("nan"), 3: Result((-float("inf"), 0.1)), "name": "Infinity"}
    assert to_json(data) == '{"NaN":null,"3":{"interval":[null,0.1]},"name":"Infinity"}'
