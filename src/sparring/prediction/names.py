"""The names of agents and problems in `metaParameters` files, as dotted keys of a `Prediction`.

Letter case does not matter.
"""

import difflib
import re
from collections.abc import Iterable
from typing import Any

from sparring.errors import InputError
from sparring.prediction.settings import USUAL_STEPS

_RULES = {
    "TD": "td",
    "TDC": "tdc",
    "GTD2": "gtd2",
    "HTD": "htd",
    "ReghTDC": "tdrc",
    "TDRC": "tdrc",
    "ReghGTD2": "regularised_gtd2",
    "TDRCC": "tdc++",
    "TDC++": "tdc++",
    "VTrace": "vtrace",
    "VTraceGTD2": "vtrace_gtd2",
    "SmoothTDC": "smoothed_tdc",
    "ETD": "etd",
    "ETDC": "etdc",
    "LinearKernel": "linear_kernel",
    "GaussianKernel": "gaussian_kernel",
}
_SUFFIXES = {
    "": "constant",
    "adagrad": "adagrad",
    "amsgrad": "amsgrad",
    "schedule": "schedule",
    "secondaryAdagrad": "secondary_adagrad",
    "AdaGradPNorm": "adagrad_p_norm",
}
_AGENTS = {"LSTD": ("lstd", "constant")} | {
    name + suffix: (rule, step_size)
    for name, rule in _RULES.items()
    for suffix, step_size in _SUFFIXES.items()
}
_FAMILIES = {"small": (5, 3000), "medium": (9, 5000), "": (19, 10_000)}  # States and steps.
_LEFT_ZERO_STEPS = {"tabular": 200, "inverted": 500, "dependent": 400}
_FEATURES = {
    "tabular": "tabular",
    "inverted": "inverted",
    "dependent": "dependent",
    "randomcluster": "clusters",
    "outerrandomcluster": "outer_clusters",
    "tc": "tiles",
}
_WALK = re.compile(rf"(small|medium|)chain({'|'.join(_FEATURES)}|)(\d\d)(\d\d)(leftzero|)")
_EXAMPLES = (
    *("Baird", "Boyan", "Collision", "SmallChainTabular4060", "SmallChainInverted5050LeftZero"),
    *("SmallChainRandomCluster1090", "MediumChainTC5050", "ChainDependent2575", "randomwalk_inverted"),
)


def read_agent(name: str) -> dict[str, Any]:
    """Read a rule's name with a step size's suffix, as in `TDCadagrad`."""
    for known, (rule, step_size) in _AGENTS.items():
        if known.lower() == name.lower():
            return {"rule.kind": rule, "step_size.kind": step_size}
    suffixes = ", ".join(filter(None, _SUFFIXES))
    choices = f"Choose from {', '.join(_RULES)} and LSTD, with a suffix from {suffixes} or none."
    raise InputError(f"there is no agent '{name}'. {_nearest(name, _AGENTS, 0.6) or choices}")


def read_problem(name: str, representation: Any = None) -> dict[str, Any]:
    """Read a problem's name. `representation` completes older names that lack one, such as `Chain2575`."""
    lower = re.sub(r"^randomwalk_(\w+)$", r"smallchain\g<1>4060", name.lower())
    if lower in ("baird", "boyan", "collision"):
        return {"problem.kind": lower, "steps": USUAL_STEPS[lower]}
    if lower == "collisionjournalpaper":
        raise InputError(
            f"{name} takes its features from a stored 9 x 6 x 50 table, which Sparring does not have. "
            "Use Collision, which draws features of the same kind, or write the problem in Python."
        )
    found = _WALK.fullmatch(lower)
    if not found or (found[1] and not found[2]):
        choices = f"Names look like these: {', '.join(_EXAMPLES)}."
        raise InputError(f"there is no problem '{name}'. {_nearest(name, _EXAMPLES, 0.8) or choices}")
    family, features, left, right, left_zero = found.groups()
    if int(left) + int(right) != 100:
        raise InputError(
            f"the digits of {name} are the percentages of left and right, and should sum to 100."
        )
    features = features or str(representation or "tabular").lower()
    if features not in _FEATURES:
        raise InputError(f"representation should be Tabular, Inverted or Dependent, not '{representation}'.")
    return _walk(family, _FEATURES[features], int(left) / 100, bool(left_zero))


def _walk(family: str, features: str, left: float, left_zero: bool) -> dict[str, Any]:
    states, steps = _FAMILIES[family]
    clustered = features.endswith("clusters")
    if family == "small":
        steps = 10_000 if clustered else _LEFT_ZERO_STEPS.get(features, steps) if left_zero else steps
    return {
        "problem.kind": "random_walk",
        "problem.states": states,
        "problem.left": left,
        "problem.left_reward": 0 if left_zero else -1,
        "problem.features.kind": features,
        **({"problem.features.size": states // 2 + 1} if clustered else {}),
        "steps": steps,
    }


def _nearest(name: str, known: Iterable[str], cutoff: float) -> str:
    spellings = {choice.lower(): choice for choice in known}
    near = difflib.get_close_matches(name.lower(), spellings, n=1, cutoff=cutoff)
    return f"Did you mean '{spellings[near[0]]}'?" if near else ""
