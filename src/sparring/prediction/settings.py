"""One setting of a prediction experiment. Importing it does not import JAX."""

import json
import math
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import AfterValidator, Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from sparring import plugins
from sparring.prediction.choices import ProblemChoice, RuleChoice, StepSizeChoice
from sparring.settings import Count, NonNegative, Settings, Whole

T = TypeVar("T")
Measure = Literal[
    "rmspbe",
    "rmsve",
    "update_spread_w",
    "update_spread_h",
    "update_mean_w",
    "update_mean_h",
    "step_size_w",
    "step_size_h",
    "h_norm",
]
MEASURES: tuple[Measure, ...] = get_args(Measure)
ERRORS = MEASURES[:2]
"""The measures that every run records, and of which less is better."""
MAX_POINTS = 100_000
USUAL_STEPS = {"random_walk": 3000, "baird": 5000, "boyan": 10_000, "collision": 20_000, "python": 10_000}


def _with_errors(measures: tuple[Measure, ...]) -> tuple[Measure, ...]:
    return tuple(name for name in MEASURES if name in ERRORS or name in measures)


def _usual_steps(fields: dict[str, Any]) -> int:
    return USUAL_STEPS[fields["problem"].kind] if "problem" in fields else 1


def _usual_ratio(fields: dict[str, Any]) -> float | None:
    return 1.0 if "rule" in fields and fields["rule"].learns_h and fields.get("alpha_h") is None else None


class Prediction(Settings):
    """Learn the values of a target policy from another policy's transitions."""

    problem: ProblemChoice
    rule: RuleChoice
    alpha: NonNegative | None = None
    """The step size of w. Every rule but `lstd` needs it."""
    alpha_h: NonNegative | None = None
    """The step size of h, in place of `ratio`."""
    ratio: NonNegative | None = Field(default_factory=_usual_ratio)
    """The step size of h as a multiple of `alpha`; by default 1."""
    step_size: StepSizeChoice = Field(default_factory=lambda: StepSizeChoice(kind="constant"))
    initial_h: NonNegative = 0.0
    """The standard deviation of the normal draw that h starts from."""
    replay: Annotated[Whole, Field(le=1024)] = 0
    """Further updates after each step, each from one stored transition."""
    capacity: Annotated[Count, Field(le=1_000_000)] | None = Field(
        default_factory=lambda fields: 100 if fields.get("replay") else None
    )
    """The number of recent transitions that `replay` draws from; by default 100."""
    batch: Annotated[Count, Field(le=4096)] | None = None
    """Average each update over this many independent transitions, in place of following a trajectory."""
    steps: Count = Field(default_factory=_usual_steps)
    """Transitions, or with `batch`, updates. The default goes by the problem."""
    record_every: Count = 10
    """Measure after the first step, and from then on at this interval."""
    measures: Annotated[tuple[Measure, ...], AfterValidator(_with_errors)] = ERRORS
    """What to record beside the two errors."""

    @model_validator(mode="after")
    def _check_step_sizes(self) -> Self:
        name = self.rule.kind + (" with ideal_h" if self.rule.ideal_h else "")
        if self.rule.kind == "lstd":
            self._refuse("lstd solves the model at once", "alpha", "replay", "batch")
            if self.step_size.kind != "constant":
                raise ValueError("step_size: has no effect, since lstd solves the model at once. Remove it")
        elif self.alpha is None:
            raise ValueError("alpha: is required, as in alpha: 0.03125")
        if not self.rule.learns_h:
            self._refuse(f"{name} does not learn h", "alpha_h", "ratio", "initial_h")
            if self.step_size.kind in ("secondary_adagrad", "adagrad_p_norm"):
                raise ValueError(f"step_size: {self.step_size.kind} is for h, which {name} does not learn")
        elif (self.alpha_h is None) == (self.ratio is None):
            raise ValueError("ratio: give one of ratio and alpha_h")
        return self

    @model_validator(mode="after")
    def _check_experience(self) -> Self:
        if not self.replay:
            self._refuse("replay is 0", "capacity")
        elif self.capacity is None:
            raise ValueError("capacity: is required with replay")
        if self.replay and self.batch:
            raise ValueError("replay: a batch has no trajectory to replay. Remove one of the two")
        if self.rule.remembers and (self.replay or self.batch):
            name = f"{self.rule.kind} with lambda above 0" if self.rule.lambda_ else self.rule.kind
            raise ValueError(f"{'replay' if self.replay else 'batch'}: {name} needs its transitions in order")
        if self.rule.paired and not self.batch:
            raise ValueError(f"batch: is required, since {self.rule.kind} needs independent transitions")
        if self.steps > MAX_POINTS * self.record_every:
            raise ValueError(f"record_every: a curve holds at most {MAX_POINTS:,} points. Record less often")
        return self

    def _refuse(self, reason: str, *keys: str) -> None:
        for key in keys:
            if getattr(self, key) != (0 if key in ("replay", "initial_h") else None):
                raise ValueError(f"{key}: has no effect, since {reason}. Remove it")

    @model_serializer(mode="wrap")
    def _dump(self, handler: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key: value for key, value in handler(self).items() if value is not None}

    def secondary_alpha(self) -> float:
        """The step size of h, however it was given."""
        return self.alpha_h if self.alpha_h is not None else (self.ratio or 0.0) * (self.alpha or 0.0)

    def anchored(self, folder: Path) -> Self:
        """A copy in which the files of `python:` references are absolute."""
        factory, function = self.problem.factory, self.rule.function
        return self.replace(
            problem=self.problem.replace(factory=factory and plugins.anchor(factory, folder)),
            rule=self.rule.replace(function=function and plugins.anchor(function, folder)),
        )

    def code(self) -> list[str]:
        """The references to the user's code."""
        return [reference for reference in (self.problem.factory, self.rule.function) if reference]

    def batch_key(self) -> Hashable:
        """Equal for settings that differ only in numbers which the compiled loop takes as arrays."""
        rule = self.rule
        return (
            json.dumps(self.problem.model_dump(mode="json"), sort_keys=True),
            (rule.kind, rule.function, tuple(sorted(rule.numbers())), rule.average, rule.span, rule.ideal_h),
            rule.lambda_ if rule.ideal_h else bool(rule.lambda_),  # The ideal h is solved for one lambda.
            (self.step_size.kind, self.replay, self.capacity, self.batch),
            (self.steps, self.record_every, self.measures),
        )


def even_parts(items: Sequence[T], most: int) -> list[Sequence[T]]:
    """Cut settings or seeds into the fewest parts, alike but for the last, so that few shapes compile."""
    size = math.ceil(len(items) / math.ceil(len(items) / max(1, most)))
    return [items[start : start + size] for start in range(0, len(items), size)]
