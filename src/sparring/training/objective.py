"""What a learner maximises, where its settings leave that to the game.

A game's description does not say whether its rewards add up to its result, how large they are, or whether its
time limit is ever reached. The games that the learner finishes show all three.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sparring.algorithms.settings import Schedule
from sparring.games.spec import GameSpec
from sparring.playing.results import Results
from sparring.policies.weights import Tensors
from sparring.training.config.experiment import Experiment

_FADING = Schedule(start=0.5, end=0, over=0.5)
_ENDLESS_DISCOUNT = 0.99
_KL_FACTORS = (1e-4, 1e4)  # So that a weight which has long had no effect can soon have one again.
_LARGEST_VALUE = 100  # In units of reward. It bounds the values of a game whose returns all lie far from 0.


class Objective:
    """The objective decides an `auto` in `shaping`, `discount` and `reward_unit` from the finished games.

    It also adapts the weight of PPO's KL penalty, if that has a target.
    """

    def __init__(self, experiment: Experiment, spec: GameSpec) -> None:
        self._experiment, self._spec = experiment, spec
        self.saved: Tensors = {
            "games": np.zeros((), np.int64),
            "truncated": np.zeros((), np.int64),
            "declared": np.zeros((), bool),  # A result has differed from the sum of the rewards.
            "ranked": np.zeros((), bool),  # The ranks have said what the utilities did not.
            "returns": np.zeros(2),  # The lowest and the highest.
            "utility": np.zeros(2),
        }

    def note(self, results: Results) -> None:
        """Add these finished games to the evidence."""
        if not len(results.length):
            return
        saved = self.saved
        ranges = {}
        for key, values in (("returns", results.returns), ("utility", results.utility)):
            values = np.append(values, saved[key] if saved["games"] else [])
            ranges[key] = np.array([values.min(), values.max()])
        ranked = saved["ranked"] | results.ranks_overrule_utilities(self._spec)
        self.saved = (
            saved
            | ranges
            | {
                "games": np.asarray(saved["games"] + len(results.length)),
                "truncated": np.asarray(saved["truncated"] + results.truncated.sum()),
                "declared": np.asarray(saved["declared"] | ranked | results.utilities_differ_from_returns),
                "ranked": np.asarray(ranked),
            }
        )

    def adapt(self, losses: Mapping[str, float], used: Mapping[str, Any]) -> dict[str, float]:
        """Move the KL penalty's weight towards its target by RLlib's rule, and give the weight to log."""
        if (target := used.get("kl_target")) is None:
            return {}
        divergence = max((x for name, x in losses.items() if name.startswith("ppo/kl")), default=target)
        change = 1.5 if divergence > 2 * target else 0.5 if divergence < target / 2 else 1.0
        self.saved["kl_factor"] = np.asarray(np.clip(self.saved.get("kl_factor", 1.0) * change, *_KL_FACTORS))
        return {"ppo/kl_weight": used["kl"]}

    def at(self, progress: float) -> dict[str, float]:
        """Give the numbers that the settings leave open, after this fraction of the horizon."""
        shaping, settings = self._experiment.shaping, self._experiment.training
        fades = shaping == "auto" and bool(self.saved["declared"])
        by_rank = bool(self.saved["ranked"])
        schedule = _FADING if fades else shaping
        weight = schedule.at(progress) if isinstance(schedule, Schedule) else 1.0
        values = {"shaping": weight, "by_rank": float(by_rank)}
        if getattr(settings, "discount", None) == "auto":
            games_end = fades or 2 * self.saved["truncated"] < self.saved["games"]
            values["discount"] = 1.0 if games_end else _ENDLESS_DISCOUNT
        if getattr(settings, "reward_unit", None) == "auto":
            result = 1.0 if by_rank else _size(*self.saved["utility"])
            values["reward_unit"] = weight * _size(*self.saved["returns"]) + (1 - weight) * result or 1.0
        if (ppo := self._experiment.ppo).kl_target and ppo.kl:
            values["kl"] = ppo.kl.at(progress) * float(self.saved.get("kl_factor", 1.0))
        return values


def _size(low: float, high: float) -> float:
    return float(max((high - low) / 2, max(-low, high) / _LARGEST_VALUE))
