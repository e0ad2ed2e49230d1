"""Problems and settings as the arrays that the compiled loop takes. The axes are those of `learner`."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array, Float

from sparring.prediction.experience import Purpose, generator
from sparring.prediction.model import Problem
from sparring.prediction.settings import Prediction

PerSetting = Float[Array, "1 1 1 S"]


class Tables(NamedTuple):
    """The tables hold what differs between runs."""

    outcomes: Float[Array, "2F+3 O R"]
    """Each outcome has x, x', the reward, γ and ρ."""
    shares: Float[Array, "O R"]
    initial_w: Float[Array, "F 1 R 1"]
    initial_h: Float[Array, "F 1 R 1"]
    """This is a standard normal draw."""
    projected_error: Float[Array, "F+1 rows 1 R 1"]
    value_error: Float[Array, "F+1 rows 1 R 1"]
    ideal_h: Float[Array, "F+1 F 1 R 1"] | None


class Numbers(NamedTuple):
    """The numbers hold what differs between settings."""

    alphas: tuple[PerSetting, PerSetting]
    lambda_: PerSetting
    initial_h: PerSetting
    rule: dict[str, PerSetting]
    step_size: dict[str, PerSetting]


def tabulate_runs(setting: Prediction, problems: Sequence[Problem], seeds: Sequence[int]) -> Tables:
    count = max(len(problem.outcomes.state) for problem in problems)

    def stack(table: Callable[[Problem], np.ndarray]) -> Any:
        return np.stack(list(map(cache(table), problems)), axis=-1)

    def per_run(table: Callable[[Problem], np.ndarray]) -> Any:
        return stack(table)[..., None, :, None]

    rule, features = setting.rule, problems[0].features.shape[1]
    draws: Any = np.stack([generator(seed, Purpose.INITIAL_H).normal(size=features) for seed in seeds], -1)
    return Tables(
        outcomes=stack(lambda problem: _padded(_outcomes(problem), count)),
        shares=stack(lambda problem: _padded(problem.outcomes.share, count)),
        initial_w=per_run(Problem.fixed_point if rule.kind == "lstd" else _initial_weights),
        initial_h=draws[:, None, :, None],
        projected_error=per_run(lambda problem: problem.projected_error().T),
        value_error=per_run(lambda problem: problem.value_error().T),
        ideal_h=per_run(lambda problem: problem.ideal_h(rule.lambda_ or 0.0).T) if rule.ideal_h else None,
    )


def tabulate_settings(settings: Sequence[Prediction]) -> Numbers:
    def row(values: Sequence[float | None]) -> Any:
        return np.array([value or 0.0 for value in values]).reshape(1, 1, 1, -1)

    def rows(sections: Sequence[dict[str, float]]) -> dict[str, PerSetting]:
        return {name: row([section[name] for section in sections]) for name in sections[0]}

    return Numbers(
        alphas=(row([one.alpha for one in settings]), row([one.secondary_alpha() for one in settings])),
        lambda_=row([one.rule.lambda_ for one in settings]),
        initial_h=row([one.initial_h for one in settings]),
        rule=rows([one.rule.numbers() for one in settings]),
        step_size=rows([one.step_size.numbers() for one in settings]),
    )


def _outcomes(problem: Problem) -> Float[np.ndarray, "2F+3 O"]:
    outcomes = problem.outcomes
    features = np.pad(problem.features, ((0, 1), (0, 0))).T
    gamma = problem.gamma * (outcomes.next_state < len(problem.features))
    x, next_x = features[:, outcomes.state], features[:, outcomes.next_state]
    return np.vstack([x, next_x, outcomes.reward, gamma, outcomes.rho])


def _initial_weights(problem: Problem) -> Float[np.ndarray, "F"]:
    weights = problem.initial_weights
    return np.zeros(problem.features.shape[1]) if weights is None else weights


def _padded(table: np.ndarray, count: int) -> np.ndarray:
    """Pad a table with outcomes that never occur, since a user's problem may have more for another seed."""
    return np.pad(table, [(0, 0)] * (table.ndim - 1) + [(0, count - table.shape[-1])])
