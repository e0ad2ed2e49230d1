"""The base of every component's settings, and how they all read names and numbers."""

import re
from decimal import Decimal
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from sparring.durations import parse_duration

_COUNT = re.compile(r"([-+]?\d+(?:\.\d*)?(?:e[-+]?\d{1,2})?)\s*([kmg]?)", re.IGNORECASE)
_MULTIPLIERS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}


class Settings(BaseModel):
    """Frozen and validated. The docstring under a field is its help text in the reference."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    @classmethod
    def takes(cls, kind: str, key: str) -> bool:
        """Whether a section of this kind has the key. A model that serves several kinds may take fewer."""
        return key in cls.model_fields

    def replace(self, **changes: Any) -> Self:
        """A copy with these fields changed. They are not validated again."""
        return self.model_copy(update=changes)

    def amended(self, **values: Any) -> Self:
        """Replace only the fields that differ, so that the others do not come to count as given."""
        return self.replace(**{name: value for name, value in values.items() if getattr(self, name) != value})


def fold(name: object) -> str:
    """A name without its letter case and with hyphens as underscores, for comparing spellings."""
    return str(name).strip().lower().replace("-", "_")


def parse_count(value: Any) -> int:
    """Read a whole number written as `2000000`, `2_000_000`, `2e6` or `2M`."""
    if found := _COUNT.fullmatch(str(value).strip().replace("_", "")):
        number = Decimal(found[1]) * _MULTIPLIERS[found[2].lower()]
        if number == number.to_integral_value():
            return int(number)
    raise ValueError("should be a whole number, such as 2000000, 2e6 or 2M")


def _refuse_truth_value(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _require_duration(value: Any) -> Any:
    parse_duration(value)
    return value


def _require_code(value: Any) -> Any:
    if not (isinstance(value, str) and value.startswith("python:")):
        raise ValueError("should be python:FILE:NAME")
    return value


Duration = Annotated[str, BeforeValidator(_require_duration)]
Code = Annotated[str, BeforeValidator(_require_code)]
Whole = Annotated[int, BeforeValidator(parse_count), Field(ge=0)]
Count = Annotated[int, BeforeValidator(parse_count), Field(ge=1)]
Number = Annotated[float, BeforeValidator(_refuse_truth_value)]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Fraction = Annotated[Number, Field(ge=0, le=1)]
