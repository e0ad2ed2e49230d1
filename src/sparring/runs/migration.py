"""This module restates a run of an older format, so that it means today what it meant when it was stored."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from sparring.algorithms import description
from sparring.games.migration import stated
from sparring.games.spec import GameSpec
from sparring.runs.records import RunState

_FORMAT_1: dict[str, Any] = {
    "evaluation.score": "ranks",
    "network.messages.links": "everyone",
    "ppo.warmup": 0,
    "dqn.reward_unit": 1.0,
    "sac.reward_unit": 1.0,
}
"""Format 1 lacked the settings with these dotted keys, and these values do what it did."""


def upgraded(experiment: dict[str, Any], spec: GameSpec | None = None) -> dict[str, Any]:
    """Restate an experiment of format 1 in today's settings. `spec` is the game as its policies record it."""
    experiment = copy.deepcopy(experiment)
    for key, value in _FORMAT_1.items():
        *sections, name = key.split(".")
        holder: Any = experiment
        for section in sections:
            holder = holder.get(section) if isinstance(holder, dict) else None
        if isinstance(holder, dict):
            holder.setdefault(name, value)
    if spec is not None:
        experiment["game"] = stated(experiment["game"], spec, [each["args"] for each in experiment["stages"]])
    return experiment


def described(experiment: dict[str, Any]) -> description.Description:
    """Format 1 stored no description of the algorithm, and had only these that log numbers."""
    known = {"ppo": description.OF_PPO, "dqn": description.OF_DQN, "sac": description.OF_SAC}
    found = known.get(experiment["algorithm"], description.Description())
    return found.including(description.AVERAGING_METRICS | description.CURIOSITY_METRICS)


def with_logged_exploitability(state: RunState, evaluations: Callable[[], list[dict[str, Any]]]) -> RunState:
    """Format 1 kept no member's exploitability, but it logged a sole learner's at each evaluation."""
    unmeasured = state.exploitability is not None and all(m.exploitability is None for m in state.members)
    if not unmeasured or state.mixture or len(state.learners) > 1:
        return state
    stage = state.position.stage_name
    logged = {row["steps"]: row["exploitability"] for row in evaluations() if row["stage"] == stage}
    members = [m.model_copy(update={"exploitability": logged.get(m.steps)}) for m in state.members]
    return state.model_copy(update={"members": members})


def upgraded_tensors(tensors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Give a checkpoint's arrays today's names. Format 1 kept a score for each game of a spell."""
    for name in [name for name in tensors if name.endswith("/spell/scores")]:
        outcomes = tensors.pop(name)[:, None] == np.array([[1, 0.5, 0]])
        tensors[name.replace("/spell/scores", "/spell/tallies")] = outcomes.astype(np.float32)
    return tensors
